#include "api/buffer.hpp"
#include "formats/integers.hpp"
#include "formats/number.hpp"
#include "portable/execution.hpp"
#include "portable/vector/kernels.hpp"

namespace mxp::portable {
namespace {

/// The most that a block's condition number times its format's roundoff may be.
constexpr double tolerated_error = 0.05;
/// A product of b_ij with entry (j, i) of the inverse, which no scaling changes, is above this only if a pivot was
/// mere rounding error.
constexpr double most_cancellation = 1e14;

enum class Width : std::int16_t { fp16, fp32, fp64, not_finite };

struct alignas(4) Header {
  std::int16_t exponent;
  Width width;
};

/// Column j of every block lies at j * rows, so that neighbouring rows read neighbouring entries. Each width has a
/// plane of its own, which exists only if some block uses it and is read only for such blocks.
struct Planes {
  Size rows;
  int block_size;
  Header* headers;
  ScalarOf<Fp16>* fp16;
  Scalar32* fp32;
  Scalar* fp64;

  KOKKOS_FUNCTION int order_of(Size block) const {
    return static_cast<int>(Kokkos::min(Size{block_size}, rows - block * block_size));
  }
};

/// Gauss-Jordan elimination with row pivoting, in the FP64 plane. One thread a block.
struct Invert {
  using value_type = BlockCensus;

  Planes planes;
  CsrPattern pattern;
  const Scalar* values;
  bool is_forced;
  Width forced;

  KOKKOS_FUNCTION void init(BlockCensus& census) const { census = {}; }
  KOKKOS_FUNCTION void join(BlockCensus& census, const BlockCensus& other) const {
    census = {census.fp16 + other.fp16, census.fp32 + other.fp32, census.fp64 + other.fp64,
              census.not_finite + other.not_finite};
  }

  KOKKOS_FUNCTION void operator()(Size block, BlockCensus& census) const {
    const Size first = block * planes.block_size;
    const int order = planes.order_of(block);
    const auto a = [&](int i, int j) -> Scalar& { return planes.fp64[j * planes.rows + first + i]; };
    const auto norm = [&] {
      double largest = 0;
      for (int i = 0; i < order; ++i) {
        double sum = 0;
        for (int j = 0; j < order; ++j) sum += abs(a(i, j));
        largest = sum <= largest || Kokkos::isnan(largest) ? largest : sum;
      }
      return largest;
    };

    const auto set_to_multiple_of_identity = [&](double factor) {
      for (int i = 0; i < order; ++i) {
        for (int j = 0; j < order; ++j) a(i, j) = i == j ? factor : 0;
      }
    };

    set_to_multiple_of_identity(0);
    for_entries(first, order, [&](int i, int j, Scalar value) { a(i, j) = value; });
    double norm_of_block = norm();
    eliminate(a, order);

    bool is_singular = !Kokkos::isfinite(norm());
    for_entries(first, order,
                [&](int i, int j, Scalar value) { is_singular |= abs(a(j, i) * value) > most_cancellation; });
    if (is_singular && Kokkos::isfinite(norm_of_block)) {
      set_to_multiple_of_identity(1);
      for_entries(first, order, [&](int i, int j, Scalar value) {
        if (i == j && value != 0) a(i, i) = 1 / value;
      });
      norm_of_block = 0;
      for (int i = 0; i < order; ++i) norm_of_block = Kokkos::max(norm_of_block, 1 / abs(a(i, i)));
    }
    const double norm_of_inverse = norm();

    const double condition = norm_of_block * norm_of_inverse;
    Width width = is_forced                                                    ? forced
                  : condition * unit_roundoff(Format::fp16) <= tolerated_error ? Width::fp16
                  : condition * unit_roundoff(Format::fp32) <= tolerated_error ? Width::fp32
                                                                               : Width::fp64;
    if (!Kokkos::isfinite(condition)) width = Width::not_finite;
    const int exponent = width == Width::not_finite ? 0 : static_cast<int>(Kokkos::logb(norm_of_inverse)) - 13;
    planes.headers[block] = {static_cast<std::int16_t>(Kokkos::clamp(exponent, -1022, 1022)), width};
    join(census, {width == Width::fp16, width == Width::fp32, width == Width::fp64, width == Width::not_finite});
  }

  /// Calls visit(i, j, value) for the stored entries of the block that starts at row `first`.
  template <class Visit>
  KOKKOS_FUNCTION void for_entries(Size first, int order, const Visit& visit) const {
    for (int i = 0; i < order; ++i) {
      for (Size k = pattern.row_offsets[first + i]; k < pattern.row_offsets[first + i + 1]; ++k) {
        const Size j = pattern.column_indices[k] - first;
        if (j >= 0 && j < order) visit(i, static_cast<int>(j), values[k]);
      }
    }
  }

  /// A zero pivot leaves infinities or NaN.
  template <class Entry>
  KOKKOS_FUNCTION static void eliminate(const Entry& a, int order) {
    std::int8_t pivots[largest_diagonal_block];
    for (int k = 0; k < order; ++k) {
      int pivot = k;
      for (int i = k + 1; i < order; ++i) pivot = abs(a(i, k)) > abs(a(pivot, k)) ? i : pivot;
      pivots[k] = static_cast<std::int8_t>(pivot);
      for (int j = 0; j < order; ++j) Kokkos::kokkos_swap(a(k, j), a(pivot, j));
      const Scalar inverse = 1 / a(k, k);
      a(k, k) = 1;
      for (int j = 0; j < order; ++j) a(k, j) *= inverse;
      for (int i = 0; i < order; ++i) {
        if (i == k) continue;
        const Scalar multiplier = a(i, k);
        a(i, k) = 0;
        for (int j = 0; j < order; ++j) a(i, j) -= multiplier * a(k, j);
      }
    }
    for (int k = order - 1; k >= 0; --k) {
      for (int i = 0; i < order; ++i) Kokkos::kokkos_swap(a(i, k), a(i, pivots[k]));
    }
  }
};

struct Narrow {
  Planes planes;

  KOKKOS_FUNCTION void operator()(Size row) const {
    const Size block = row / planes.block_size;
    const Header header = planes.headers[block];
    for (int j = 0; j < planes.order_of(block); ++j) {
      const Size at = j * planes.rows + row;
      planes.fp64[at] *= two_to<double>(-header.exponent);
      if (header.width == Width::fp16) planes.fp16[at] = ScalarOf<Fp16>(planes.fp64[at]);
      if (header.width == Width::fp32) planes.fp32[at] = static_cast<Scalar32>(planes.fp64[at]);
    }
  }
};

template <class T>
struct Apply {
  Planes planes;
  const T* r;
  double factor;
  bool transposed;
  T* z;

  KOKKOS_FUNCTION void operator()(Size row) const {
    const Size block = static_cast<std::uint32_t>(row) / static_cast<std::uint32_t>(planes.block_size);
    const Size first = block * planes.block_size;
    const Header header = planes.headers[block];
    const Size start = transposed ? (row - first) * planes.rows + first : row;
    const Size step = transposed ? 1 : planes.rows;
    const auto product = [&](const auto* plane) {
      Scalar sum = 0;
      for (int j = 0; j < planes.order_of(block); ++j)
        sum += static_cast<Scalar>(plane[start + j * step]) * r[first + j];
      return sum;
    };
    const Scalar sum = header.width == Width::fp16   ? product(planes.fp16)
                       : header.width == Width::fp32 ? product(planes.fp32)
                                                     : product(planes.fp64);
    z[row] = static_cast<T>(factor * two_to<double>(header.exponent) * sum);
  }
};

class PortableInverse final : public BlockInverse {
 public:
  PortableInverse(Runtime& runtime, const CsrPattern& pattern, const Scalar* values, int block_size,
                  std::optional<Format> format)
      : stream_(runtime.stream()),
        rows_(pattern.rows),
        block_size_(block_size),
        headers_(runtime, ceil_div(rows_, block_size), "block headers"),
        fp64_(runtime, rows_ * block_size, "inverse blocks") {
    const Width forced = format == Format::fp16 ? Width::fp16 : format == Format::fp32 ? Width::fp32 : Width::fp64;
    Kokkos::parallel_reduce("invert_blocks", range(stream_, headers_.size()),
                            Invert{planes(), pattern, values, format.has_value(), forced}, census_);
    if (census_.fp16 > 0) fp16_ = Buffer<ScalarOf<Fp16>>(runtime, fp64_.size(), "inverse blocks");
    if (census_.fp32 > 0) fp32_ = Buffer<Scalar32>(runtime, fp64_.size(), "inverse blocks");
    Kokkos::parallel_for("narrow_blocks", range(stream_, rows_), Narrow{planes()});
    if (census_.fp64 + census_.not_finite == 0) fp64_ = {};
  }

  BlockCensus census() const override { return census_; }

  void apply(Input r, double factor, bool transposed, void* z) override {
    const auto launch = [&]<class T>(T* typed_z) {
      Kokkos::parallel_for("apply_blocks", range(stream_, rows_),
                           Apply<T>{planes(), static_cast<const T*>(r.data), factor, transposed, typed_z});
    };
    r.format == Format::fp32 ? launch(static_cast<Scalar32*>(z)) : launch(static_cast<Scalar*>(z));
  }

 private:
  Planes planes() const { return {rows_, block_size_, headers_.data(), fp16_.data(), fp32_.data(), fp64_.data()}; }

  Stream stream_;
  Size rows_;
  int block_size_;
  Buffer<Header> headers_;
  Buffer<ScalarOf<Fp16>> fp16_;
  Buffer<Scalar32> fp32_;
  Buffer<Scalar> fp64_;
  BlockCensus census_;
};

class PortableBlockDiagonal final : public BlockDiagonalKernels {
 public:
  explicit PortableBlockDiagonal(Runtime& runtime) : runtime_(runtime) {}

  std::unique_ptr<BlockInverse> invert(const CsrPattern& pattern, const Scalar* values, int block_size,
                                       std::optional<Format> format) override {
    return std::make_unique<PortableInverse>(runtime_, pattern, values, block_size, format);
  }

 private:
  Runtime& runtime_;
};

}  // namespace

std::shared_ptr<BlockDiagonalKernels> make_block_diagonal_kernels(Runtime& runtime) {
  return std::make_shared<PortableBlockDiagonal>(runtime);
}

}  // namespace mxp::portable
