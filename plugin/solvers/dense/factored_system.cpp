#include "solvers/dense/factored_system.hpp"

#include <algorithm>
#include <limits>

#include "formats/bits.hpp"

namespace mxp::dense {
namespace {

/// Scales that differ by less than this many binades change dsgesv's test too little to matter.
constexpr int even_spread = 4;

bool is_even(const std::vector<std::int32_t>& exponents) {
  const auto [least, most] = std::minmax_element(exponents.begin(), exponents.end());
  return *most - *least < even_spread;
}

std::vector<double> powers_of_two(const std::vector<std::int32_t>& exponents, int sign, int offset) {
  std::vector<double> powers(exponents.size());
  std::transform(exponents.begin(), exponents.end(), powers.begin(),
                 [=](int exponent) { return two_to<double>(std::clamp(sign * (exponent + offset), -1022, 1022)); });
  return powers;
}

}  // namespace

MatrixView<const double> FactoredOperator::entries() const {
  return transposed_ ? factorization_.matrix().transposed() : factorization_.matrix();
}

void FactoredOperator::apply(const double* x, double* y) {
  space_.backend.dense->multiply(entries(), {.x = x, .y = y, .is_symmetric = factorization_.is_known_symmetric()});
}

bool FactoredOperator::magnitudes(const double* x, double* y) {
  space_.backend.dense->multiply(entries(), {.x = x, .y = y, .magnitudes = true});
  return true;
}

std::optional<double> FactoredOperator::infinity_norm() {
  if (!transposed_) return factorization_.evidence().infinity_norm;
  catch_up();
  if (!norm_) norm_ = norm_between(nullptr, std::vector<double>(space_.size, 1));
  return norm_;
}

std::optional<Equilibration> FactoredOperator::equilibration() {
  catch_up();
  if (!knows_equilibration_ && factorization_.factors()) find_equilibration();
  return equilibration_;
}

void FactoredOperator::catch_up() {
  if (generation_ == factorization_.generation()) return;
  generation_ = factorization_.generation();
  norm_.reset();
  equilibration_.reset();
  knows_equilibration_ = false;
}

double FactoredOperator::norm_between(const double* row_scale, const std::vector<double>& column_scale) {
  const Buffer<double> columns(space_.backend.runtime, column_scale, "column scales");
  const Buffer<double> sums = space_.make_vector("row sums");
  magnitudes(columns.data(), sums.data());
  return space_.norms(sums.data(), row_scale).infinity;
}

void FactoredOperator::find_equilibration() {
  knows_equilibration_ = true;
  const std::vector<std::int32_t> rows = factorization_.factors()->exponents(!transposed_);
  const std::vector<std::int32_t> columns = factorization_.factors()->exponents(transposed_);
  if (is_even(rows) && is_even(columns)) return;

  // A power of two may pass from one side to the other. This one keeps both in range.
  const int passed =
      (*std::max_element(columns.begin(), columns.end()) + *std::min_element(columns.begin(), columns.end())) / 2;
  residual_scale_ = Buffer<double>(space_.backend.runtime, powers_of_two(rows, 1, passed), "row scales");
  solution_scale_ = Buffer<double>(space_.backend.runtime, powers_of_two(columns, -1, -passed), "column scales");
  const double norm = norm_between(residual_scale_.data(), powers_of_two(columns, 1, -passed));
  if (is_finite(norm)) equilibration_ = {residual_scale_.data(), solution_scale_.data(), norm};
}

void FactoredInverse::apply(const double* r, double* z) {
  const Size n = space_.size;
  if (Factors* factors = factorization_.factors()) return factors->solve({r, n, 1, 1, n}, {z, n, 1, 1, n}, transposed_);
  space_.kernels().map(n, std::numeric_limits<double>::infinity(), Function::one, r, z);
}

}  // namespace mxp::dense
