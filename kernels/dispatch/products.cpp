#include "dispatch/products.hpp"

#include <cmath>

#include "api/error.hpp"
#include "dispatch/kernel_choice.hpp"
#include "formats/integers.hpp"

namespace mxp::dispatch {
namespace {

constexpr int first_with_mma = 75;
constexpr int first_with_fp8 = 89;

/// A later GPU has capability 90 too, when it runs Hopper's PTX or is limited to that.
bool runs_as_hopper(const Device& device) { return device.is_hopper && device.capability >= 90; }

Scaling scaling_of(const Packing& packing) {
  if (packing.inner != InnerScale::none) return Scaling::tile;
  if (packing.outer == OuterScale::none) return Scaling::automatic;
  return packing.outer == OuterScale::line ? Scaling::vector : Scaling::uniform;
}

/// FP32 or FP64 matrices that a kernel reads as they are.
bool is_plain(const ProductProblem& problem) {
  return !problem.is_packed && problem.packing.format == (problem.packing.from_fp64 ? Format::fp64 : Format::fp32);
}

ProductPlan plan_for(const ProductProblem& problem, Engine engine, const char* kernel, const char* reason) {
  const Packing& packing = problem.packing;
  const bool tensor_cores = engine != Engine::kokkos && engine != Engine::blas && tensor_core_tier(packing.format) > 0;
  return {engine, packing, !is_plain(problem), 0, {packing.format, tensor_cores, kernel, reason, scaling_of(packing)}};
}

ProductPlan portable(const ProductProblem& problem, const char* reason) {
  return plan_for(problem, Engine::kokkos, "Kokkos", reason);
}

ProductPlan choose_on_host(const Device& device, const Settings& settings, const ProductProblem& problem) {
  const char* obstacle = nullptr;
  if (problem.packing.from_fp64 && !is_plain(problem)) obstacle = "BLAS cannot carry the scales of FP64 operands";
  if (problem.is_packed && problem.writes_fp64) obstacle = "BLAS cannot add FP32 products to an FP64 matrix";
  if (!device.has_blas && device.vector_unit == VectorUnit::none) obstacle = "there is neither a fast BLAS nor AVX2";
  const KernelChoice choice = choose_kernels(settings, "a dense product", obstacle);
  if (!choice.specialized) return portable(problem, choice.reason);
  if (!device.has_blas) {
    return plan_for(problem, Engine::blas, is_plain(problem) ? "x86" : "x86 on rounded operands",
                    "no fast BLAS is loaded");
  }
  return plan_for(problem, Engine::blas, is_plain(problem) ? "BLAS" : "BLAS on rounded operands", choice.reason);
}

/// What the device or the build lacks for a format whose tensor_core_tier() is `tier`; empty if nothing.
std::string unmet_need(const Device& device, int tier) {
  if (device.capability < tier) {
    return text("compute capability ", tier / 10, '.', tier % 10, ", and the GPU runs as ", device.capability / 10, '.',
                device.capability % 10);
  }
  const bool lacks_fp8 = tier == first_with_fp8 && !device.has_fp8_mma && !runs_as_hopper(device);
  return lacks_fp8 ? "a build with CUDA 12.4 or later" : "";
}

/// Why cuBLASLt is not the way to run a low-precision product; null if it is.
const char* cublaslt_obstacle(const Device& device, const ProductProblem& problem) {
  const Packing& packing = problem.packing;
  if (packing.inner == InnerScale::tile) return "cuBLASLt has no 32 x 32 scales";
  if (packing.inner == InnerScale::block) return "MX scales take the plugin's own kernels";
  if (packing.from_fp64 || problem.writes_fp64) return "cuBLASLt cannot scale to FP64's range";
  if (packing.format == Format::e5m2) return "cuBLASLt does not multiply E5M2 by E5M2";
  if (packing.outer == OuterScale::line && !(packing.format == Format::e4m3 && runs_as_hopper(device))) {
    return "cuBLASLt has row and column scales only for E4M3 on Hopper";
  }
  if (!problem.is_aligned && device.capability >= first_with_mma) return "cuBLASLt is slow on an unaligned C";
  return nullptr;
}

/// The most tiles of C, 128 columns wide, that one multiprocessor computes.
double waves(const Device& device, const ProductProblem& problem, Size tile_rows) {
  const Size tiles = ceil_div(problem.rows, tile_rows) * ceil_div(problem.columns, 128);
  return std::ceil(static_cast<double>(tiles) / device.multiprocessors);
}

/// Whether to convert in the product's own kernel. That one is slower, but saves two launches and a trip through
/// memory.
bool splits_in_kernel(const Device& device, const ProductProblem& problem) {
  const Packing& packing = problem.packing;
  if (!runs_as_hopper(device) || problem.is_packed || packing.format != Format::fp16x2 || packing.from_fp64)
    return false;
  if (!problem.may_rescale && packing.inner != InnerScale::tile) return false;

  // Microseconds on an H100.
  const auto rows = static_cast<double>(problem.rows), columns = static_cast<double>(problem.columns);
  const auto depth = static_cast<double>(problem.depth);
  const double splitting = 5 + waves(device, problem, 128) * (2 + 1.3 * std::ceil(depth / block_length));
  const double bytes = 14 * (rows + columns) * depth + 8 * rows * columns;
  const double packing_first = 18 + bytes / 3e6 + rows * columns * depth / (1e6 * device.multiprocessors);
  return splitting < packing_first;
}

/// Three warpgroups on 192 rows keep the Tensor Cores busier than two on 128, unless they leave multiprocessors idle.
int choose_tile_rows(const Device& device, const ProductProblem& problem) {
  if (problem.packing.inner == InnerScale::block) return 128;  // MX scales need the registers
  return 1.3 * waves(device, problem, 192) < waves(device, problem, 128) ? 192 : 128;
}

}  // namespace

Packing choose_packing(Format format, Scaling scaling, bool from_fp64) {
  const auto with = [&](OuterScale outer, InnerScale inner) { return Packing{format, outer, inner, from_fp64}; };
  if (format == Format::fp64) return with(OuterScale::none, InnerScale::none);
  // E8M0 spans only FP32's range.
  if (is_microscaled(format)) return with(from_fp64 ? OuterScale::line : OuterScale::none, InnerScale::block);

  const bool needs_no_scale = !from_fp64 && encoding_of(format).exponent_bits == 8;
  if (needs_no_scale && (scaling != Scaling::tile || format == Format::fp32)) {
    return with(OuterScale::none, InnerScale::none);
  }
  if (scaling == Scaling::automatic) {  // the finest scales that the format's fastest kernel has
    scaling = from_fp64 || format == Format::e5m2 ? Scaling::tile
              : format == Format::e4m3            ? Scaling::vector
                                                  : Scaling::uniform;
  }
  if (scaling == Scaling::tile) return with(OuterScale::none, InnerScale::tile);
  return with(scaling == Scaling::vector ? OuterScale::line : OuterScale::operand, InnerScale::none);
}

int tensor_core_tier(Format format) {
  switch (describe(format).element) {
    case Element::fp64:
    case Element::fp32: return 0;
    case Element::fp16: return 70;
    case Element::tf32:
    case Element::bf16: return 80;
    case Element::e4m3:
    case Element::e5m2: return first_with_fp8;
    default: return first_with_mma;  // decoded to FP16 in the kernel
  }
}

ProductPlan choose_own_kernel(const Device& device, const ProductProblem& problem, const char* reason) {
  if (device.capability < first_with_mma) return portable(problem, reason);
  const bool widens = tensor_core_tier(problem.packing.format) == first_with_mma;
  if (!runs_as_hopper(device))
    return plan_for(problem, Engine::mma, widens ? "mma.sync, widening to FP16" : "mma.sync", reason);
  if (widens) return plan_for(problem, Engine::widening_wgmma, "wgmma, widening to BF16", reason);
  const int tile_rows = choose_tile_rows(device, problem);
  ProductPlan plan = plan_for(problem, Engine::wgmma, tile_rows == 192 ? "wgmma 192x128" : "wgmma 128x128", reason);
  plan.tile_rows = tile_rows;
  return plan;
}

ProductPlan choose_product(const Device& device, const Settings& settings, const ProductProblem& problem) {
  if (device.kind == DeviceKind::cpu) return choose_on_host(device, settings, problem);

  const Format format = problem.packing.format;
  const int tier = tensor_core_tier(format);
  if (const std::string need = unmet_need(device, tier); !need.empty() && settings.kernels != Kernels::portable) {
    if (!problem.may_fall_back || problem.is_packed) {
      throw Error(Error::Kind::unsupported, name_of(format), " products need ", need,
                  "; -mxp_kernels portable emulates the format");
    }
    ProductProblem wider = problem;
    wider.packing = choose_packing(Format::fp32, Scaling::automatic, problem.packing.from_fp64);
    ProductPlan plan = choose_product(device, settings, wider);
    plan.path.reason = "the GPU has no Tensor Cores for the requested format";
    return plan;
  }

  const char* against_cublaslt = is_plain(problem) ? nullptr : cublaslt_obstacle(device, problem);
  const char* obstacle = nullptr;
  if (against_cublaslt && device.capability < first_with_mma) obstacle = "these scales need compute capability 7.5";
  if (tier == 0 && !is_plain(problem)) obstacle = "only the Kokkos kernel reads packed FP32";
  const KernelChoice choice = choose_kernels(settings, "a dense product", obstacle);
  if (!choice.specialized) return portable(problem, choice.reason);
  if (splits_in_kernel(device, problem)) {
    ProductProblem tiled = problem;
    tiled.packing = choose_packing(format, Scaling::tile, false);
    ProductPlan plan = plan_for(tiled, Engine::splitting_wgmma, "wgmma, splitting FP32", "too small to repay packing");
    plan.converts = false;
    return plan;
  }
  if (against_cublaslt) return choose_own_kernel(device, problem, against_cublaslt);
  return plan_for(problem, Engine::cublaslt, "cuBLASLt", choice.reason);
}

}  // namespace mxp::dispatch
