#include "solvers/direct/dense/factored_system.hpp"

#include <algorithm>
#include <limits>

#include "formats/integers.hpp"
#include "solvers/direct/dense/row_operations.hpp"

namespace mxp::dense {
namespace {

/// |A| is formed for so many columns at a time, which is enough for a product to run at its full rate.
constexpr Size magnitude_columns = 1024;

/// The magnitudes of a column-major block, packed.
MatrixView<const Scalar> magnitudes_of(Backend& backend, MatrixView<const Scalar> block, const Buffer<Scalar>& room) {
  const MatrixView<Scalar> packed{room.data(), block.rows, block.columns, 1, block.rows};
  const bool is_packed = block.column_stride == block.rows;
  if (!is_packed) backend.pieces->copy(block, packed);
  backend.vectors->map(block.rows * block.columns, 1, Function::magnitude, is_packed ? block.data : room.data(),
                       room.data());
  return packed;
}

/// y = -A x, from several short sums. The rounding error of one long sum would limit the accuracy of refinement.
void multiply_in_slabs(Multiplier& multiplier, MatrixView<const Scalar> a, MatrixView<const Scalar> x,
                       MatrixView<Scalar> y) {
  const Size width = round_up(a.columns / 8 + 1, Size{64});
  for (Size first = 0; first == 0 || first < a.columns; first += width) {
    const Size count = std::min(width, a.columns - first);
    multiplier.multiply({Format::fp64}, -1.0, a.block(0, first, a.rows, count), x.block(first, 0, count, x.columns),
                        first == 0 ? 0.0 : 1.0, y);
  }
}

}  // namespace

void FactoredOperator::apply_with_magnitudes(const Scalar* x, Scalar* y, Scalar* of_magnitudes) {
  multiply(factorization_.layout(), factorization_.matrix(), transposed_,
           {x, y, of_magnitudes, factorization_.evidence().is_hermitian});
}

std::optional<Range> FactoredOperator::row_sums() {
  if (!transposed_ || factorization_.evidence().is_hermitian) return factorization_.evidence().row_sums;
  if (generation_of_column_sums_ != factorization_.generation()) {
    column_sums_ = find_row_sums(space_, *this);
    generation_of_column_sums_ = factorization_.generation();
  }
  return column_sums_;
}

void FactoredOperator::find_residuals(Multiplier& multiplier, MatrixView<const Scalar> b, MatrixView<const Scalar> x,
                                      MatrixView<Scalar> r) {
  RowLayout& layout = factorization_.layout();
  const MatrixView<const Scalar> a = factorization_.matrix();
  if (transposed_) {
    layout.sum([&](MatrixView<Scalar> terms) { multiply_in_slabs(multiplier, a.transposed(), x, terms); }, r);
  } else {
    multiply_in_slabs(multiplier, a, layout.whole(x), r);
  }
  space_.backend.pieces->copy(b, r, {.adds = true});
}

void FactoredOperator::find_magnitudes(Multiplier& multiplier, MatrixView<const Scalar> x, MatrixView<Scalar> y) {
  RowLayout& layout = factorization_.layout();
  Backend& backend = space_.backend;
  const MatrixView<const Scalar> a = factorization_.matrix();
  const Buffer<Scalar> of_a(backend.runtime, a.rows * std::min(magnitude_columns, a.columns), "magnitudes of a matrix");
  const Buffer<Scalar> of_x(backend.runtime, a.columns * x.columns, "magnitudes of the solutions");
  x = magnitudes_of(backend, transposed_ ? x : layout.whole(x), of_x);

  // Two digits are enough, and an underflow only makes the test of the backward error stricter.
  const bool rounds = usable_features(backend.device, backend.settings).bf16_products;
  const ProductRequest request = rounds ? ProductRequest{Format::bf16, Scaling::vector} : ProductRequest{Format::fp64};
  const auto fill = [&](MatrixView<Scalar> to) {
    for (Size first = 0; first < a.columns; first += magnitude_columns) {
      const Size count = std::min(magnitude_columns, a.columns - first);
      const MatrixView<const Scalar> part = magnitudes_of(backend, a.block(0, first, a.rows, count), of_a);
      transposed_
          ? multiplier.multiply(request, 1.0, part.transposed(), x, 0.0, to.block(first, 0, count, to.columns))
          : multiplier.multiply(request, 1.0, part, x.block(first, 0, count, x.columns), first == 0 ? 0.0 : 1.0, to);
    }
  };
  transposed_ ? layout.sum(fill, y) : fill(y);
}

void FactoredInverse::apply(const Scalar* r, Scalar* z) {
  const Size n = space_.size;
  factorization_.count_step();
  if (Factors* factors = factorization_.factors()) return factors->solve({r, n, 1, 1, n}, {z, n, 1, 1, n}, transposed_);
  space_.kernels().map(n, std::numeric_limits<double>::infinity(), Function::one, r, z);
}

}  // namespace mxp::dense
