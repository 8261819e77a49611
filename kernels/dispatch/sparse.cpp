#include "dispatch/sparse.hpp"

#include <algorithm>

#include "api/error.hpp"
#include "api/tuning.hpp"
#include "formats/integers.hpp"

namespace mxp::dispatch {
namespace {

constexpr std::int32_t most_rows = INT32_MAX - (1 << 17);

void check_formats(Format storage, Format work) {
  if (work != Format::fp32 && work != Format::fp64) {
    throw Error(Error::Kind::invalid, "Sparse products accumulate in fp32 or fp64, not in ", name_of(work));
  }
  if (storage == Format::fp64 && work != Format::fp64) {
    throw Error(Error::Kind::invalid, "A sparse matrix in fp64 needs fp64 vectors");
  }
  if (storage == Format::tf32 || storage == Format::fp16x2) {
    throw Error(Error::Kind::unsupported, "A sparse matrix cannot be stored in ", name_of(storage),
                ", a format for Tensor Cores; fp32 is as small and more accurate");
  }
}

const char* obstacle_to_specialization(const Device& device, Format storage) {
  if (device.kind == DeviceKind::cuda) return nullptr;
  if (device.vector_unit == VectorUnit::none) return "no AVX2";
  return encoding_of(storage).bits < 16 ? "the x86 kernels take formats of 16 bits or more" : nullptr;
}

}  // namespace

void check_pattern(const CsrPattern& pattern) {
  if (pattern.rows < 0 || pattern.columns < 0 || pattern.entries < 0) {
    throw Error(Error::Kind::invalid, "A sparse matrix cannot have ", pattern.rows, " rows, ", pattern.columns,
                " columns and ", pattern.entries, " entries");
  }
  if (pattern.rows > most_rows || pattern.entries > most_rows) {
    throw Error(Error::Kind::unsupported, "A rank's sparse matrix is limited to ", most_rows, " rows and entries");
  }
}

void check_same_shape(const CsrPattern& pattern, const CsrPattern& of_plan) {
  if (pattern.rows != of_plan.rows || pattern.columns != of_plan.columns || pattern.entries != of_plan.entries) {
    throw Error(Error::Kind::invalid, "A sparse matrix can only be refreshed from the pattern of its plan");
  }
}

void check_has_values(bool has_values) {
  if (!has_values) throw Error(Error::Kind::invalid, "A sparse matrix was multiplied before it had values");
}

/// An H100 keeps a vector that all multiprocessors read in both halves of its cache. Each block costs a pass over y,
/// which a row with fewer than three entries in it does not repay.
int column_blocks(const Device& device, const CsrPattern& pattern, Format work) {
  if (device.cache_bytes == 0 || pattern.rows == 0) return 1;
  const Size wanted = ceil_div(pattern.columns * entry_bytes(work), device.cache_bytes * 9 / 20);
  return static_cast<int>(std::max<Size>(std::min(wanted, pattern.entries / pattern.rows / 3), 1));
}

/// With few entries in a row, the two permutations would cost most of what is saved.
bool may_gain_from_reordering(const Device& device, const CsrPattern& pattern) {
  const bool exceeds_cache =
      device.own_cache_bytes > 0 && pattern.rows * entry_bytes(Format::fp32) >= 4 * device.own_cache_bytes;
  return exceeds_cache && pattern.rows == pattern.columns && pattern.entries >= Size{8} * pattern.rows;
}

/// Looking a value up is slower than reading it from a cache, and on a CPU hardly faster than reading it from memory.
bool may_gain_from_value_table(const Device& device, const KernelChoice& kernels, Format storage, Size entries) {
  return device.cache_bytes > 0 && (device.is_gpu || !kernels.specialized) && encoding_of(storage).bits >= 32 &&
         entries * entry_bytes(storage) >= 2 * device.cache_bytes;
}

int longest_lane(const Device& device, const CsrPattern& pattern) {
  const Tuning& tuning = tuning_of(device.kind);
  if (pattern.rows < tuning.few_rows * device.multiprocessors) return tuning.longest_lane_if_few;
  return static_cast<int>(std::clamp<Size>(4 * pattern.entries / std::max(pattern.rows, 1), 64, 512));
}

KernelChoice choose_sparse_kernels(const Device& device, const Settings& settings, Format storage, Format work) {
  check_formats(storage, work);
  return choose_kernels(settings, "the sparse product", obstacle_to_specialization(device, storage));
}

SparsePath choose_sparse_path(const Device& device, const Settings& settings, const SparseRequest& request) {
  const KernelChoice kernels = choose_sparse_kernels(device, settings, request.storage, request.work);
  const bool has_paths = device.kind == DeviceKind::cuda && kernels.specialized;
  // A texture starts at an aligned address, which may lie before the vector.
  const bool texture_fits = request.columns + device.texture_alignment / 4 <= device.texture_elements;

  if (settings.fetch == Fetch::automatic) {
    if (!has_paths) return {kernels, Fetch::plain, "the only one", false};
    // Timing costs three products and a wait, and a product that runs from the cache is over too soon to repay that.
    if (request.bytes_moved < 2 * device.cache_bytes) return {kernels, Fetch::readonly, "too small to time", false};
    return {kernels, Fetch::automatic, "measured fastest", texture_fits};
  }
  if (settings.fetch != Fetch::plain && !has_paths) {
    throw Error(Error::Kind::unsupported, "-mxp_spmv_fetch ", settings.fetch == Fetch::texture ? "texture" : "readonly",
                " needs the CUDA kernel: ", device.is_gpu ? kernels.reason : "the back end is the host");
  }
  if (settings.fetch == Fetch::texture && !texture_fits) {
    throw Error(Error::Kind::unsupported, "-mxp_spmv_fetch texture cannot serve ", request.columns,
                " columns: a texture of this GPU holds ", device.texture_elements, " elements");
  }
  return {kernels, settings.fetch, "-mxp_spmv_fetch", texture_fits};
}

}  // namespace mxp::dispatch
