#include "solvers/direct/dense/deflation.hpp"

#include <algorithm>
#include <cmath>

#include "solvers/direct/dense/row_operations.hpp"

namespace mxp::dense {
namespace {

constexpr Size least_rank = 32, most_rank = 128;
/// By which a step must reduce the error further. A Gaussian matrix gains about the square root of the rank.
constexpr double least_gain = 4;

}  // namespace

std::unique_ptr<Deflation> Deflation::try_to_make(Factorization& factorization, bool transposed, Size columns) {
  const Size rank = std::min({columns / 8, factorization.layout().order() / 8, most_rank}) / 8 * 8;
  if (rank < least_rank || factorization.layout().network() || factorization.format() == Format::fp64) return nullptr;
  auto deflation = std::make_unique<Deflation>(factorization, transposed, rank);
  return deflation->build() ? std::move(deflation) : nullptr;
}

Deflation::Deflation(Factorization& factorization, bool transposed, Size rank)
    : factorization_(factorization),
      backend_(factorization.layout().backend()),
      transposed_(transposed),
      multiplier_(backend_.products->make_multiplier(backend_.runtime.stream())) {
  const Size n = factorization.layout().order();
  storage_ = Buffer<Scalar>(backend_.runtime, 3 * n * rank, "deflated directions");
  z_ = packed(storage_.data(), n, rank);
  y_ = packed(z_.data + n * rank, n, rank);
  at_y_ = packed(y_.data + n * rank, n, rank);
}

void Deflation::solve(MatrixView<const Scalar> r, MatrixView<Scalar> d) {
  const Buffer<Scalar> room(backend_.runtime, rank() * r.columns, "deflated errors");
  const Block errors = packed(room.data(), rank(), r.columns);
  multiply(y_.transposed(), r, errors);
  factorization_.factors()->solve(r, d, transposed_);
  multiply(at_y_.transposed(), d, errors, -1, 1);
  multiply(z_, errors, d, 1, 1);
}

/// By a power of the sizes of the rows or the columns of the matrix that is solved with.
void Deflation::scale_rows(Block block, bool as_rows_of_a, int power) const {
  std::vector<Scalar> sizes;
  for (const std::int32_t exponent : factorization_.factors()->exponents(as_rows_of_a != transposed_))
    sizes.emplace_back(std::ldexp(1.0, -power * exponent));
  const Buffer<Scalar> scale(backend_.runtime, sizes, "scales of a dense matrix");
  for (Size k = 0; k < block.columns; ++k) {
    Scalar* const column = block.data + k * block.column_stride;
    backend_.vectors->combine(block.rows, nullptr, 1, scale.data(), column, column);
  }
}

/// Entry k of the inverse's diagonal is one over the squared distance of sample k from the span of the others. That
/// distance is what deflation leaves of a typical error.
bool Deflation::are_directions_few(MatrixView<const Scalar> gram, MatrixView<const Scalar> inverse) const {
  const auto mean_of_diagonal = [&](MatrixView<const Scalar> square) {
    std::vector<Scalar> entries(rank() * rank());
    backend_.runtime.download(entries.data(), square.data, entries.size() * sizeof(Scalar));
    double sum = 0;
    for (Size k = 0; k < rank(); ++k) sum += real_part(entries[k * (rank() + 1)]);
    return sum / static_cast<double>(rank());
  };
  const double gain = std::sqrt(mean_of_diagonal(gram) * mean_of_diagonal(inverse));
  return gain >= least_gain && gain * unit_roundoff(Format::fp32) < 0.1;  // beyond that, the samples are dependent
}

bool Deflation::build() {
  const Buffer<Scalar> room(backend_.runtime, 2 * rank() * rank(), "deflated matrix");
  const Block square = packed(room.data(), rank(), rank()),
              inverse = packed(square.data + rank() * rank(), rank(), rank());
  const Block conjugate_z = at_y_;
  backend_.vectors->map(z_.rows * rank(), 1, Function::noise, nullptr, z_.data);
  scale_rows(z_, true, 1);
  factorization_.factors()->solve(z_, z_, transposed_);
  backend_.pieces->copy(z_, conjugate_z, {.entries = Copy::Entries::conjugates});
  scale_rows(conjugate_z, false, 2);
  multiply(z_.transposed(), conjugate_z, square);
  if (!invert(square, inverse) || !are_directions_few(square, inverse)) return false;

  multiply(conjugate_z, inverse, y_);
  factorization_.factors()->solve(y_, y_, !transposed_);
  const MatrixView<const Scalar> a = factorization_.matrix();
  multiply(transposed_ ? a : a.transposed(), y_, at_y_);
  multiply(at_y_.transposed(), z_, square);
  if (!invert(square, inverse)) return false;

  const Buffer<Scalar> product(backend_.runtime, z_.rows * rank(), "deflated directions");
  multiply(z_, inverse, packed(product.data(), z_.rows, rank()));
  backend_.runtime.copy(z_.data, product.data(), product.bytes());
  return true;
}

bool Deflation::invert(MatrixView<const Scalar> square, Block inverse) const {
  RowLayout layout(backend_, rank());
  Factorization small(layout, Method::lu, {.format = Format::fp64});
  if (small.factor(square, {}) != Failure::none) return false;
  backend_.runtime.zero(inverse.data, rank() * rank() * sizeof(Scalar));
  backend_.pieces->add_to_diagonal(1, inverse);
  small.factors()->solve(inverse, inverse, false);
  return true;
}

void Deflation::multiply(MatrixView<const Scalar> a, MatrixView<const Scalar> b, Block c, double alpha, double beta) {
  multiplier_->multiply({Format::fp64}, alpha, a, b, beta, c);
}

}  // namespace mxp::dense
