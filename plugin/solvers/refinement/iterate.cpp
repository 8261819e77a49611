#include "solvers/refinement/iterate.hpp"

#include <cmath>

#include "solvers/refinement/constants.hpp"

namespace mxp {
namespace {

/// Rows that differ in scale by less than this leave a residual well within the range of FP32.
constexpr Real widest_row_scales_for_fp32 = 1e20;

bool fits_fp32(const std::optional<Range>& row_scales) {
  return row_scales && row_scales->greatest <= widest_row_scales_for_fp32 * row_scales->least;
}

}  // namespace

Iterate::Iterate(const VectorSpace& space)
    : space_(space), spare_(space.make_vector("last solution")), r_(space.make_vector("residual")) {}

void Iterate::start(const Problem& problem, const Scalar* b, Scalar* x, bool guess_is_zero) {
  problem_ = &problem;
  b_ = b;
  callers_x_ = x_ = x;
  last_x_ = spare_.data();
  uses_original_ = false;
  if (order_ < 0) order_ = space_.communicator.sum_of(static_cast<double>(space_.size));
  backward_errors_.reset();
  if (problem.second == SecondCriterion::backward_error) {
    backward_errors_.emplace(space_, 1, order_, problem.a.row_sums()->greatest);
  }

  // A backward error is relative to x, so no iterate would do on the way to the solution 0.
  const std::optional<Real> rhs_norm = guess_is_zero ? std::nullopt : std::optional(space_.norms(b).two);
  is_x_zero_ = guess_is_zero || (backward_errors_ && rhs_norm == 0 && !problem.remove_null_space);
  if (is_x_zero_) {
    space_.backend.runtime.zero(x, r_.bytes());
    space_.copy(b, r_.data());
    forget_norms();
    is_confirmed_ = true;
    backward_error_ = norms_.two == 0 ? 0 : 1;
  } else {
    measure();
  }
  reference_ = rhs_norm > 0 ? *rhs_norm : norms_.two;
}

void Iterate::correct(InnerSolver& inner) {
  add_correction(inner, last_x_);
  std::swap(x_, last_x_);
  is_x_zero_ = false;
}

void Iterate::measure() {
  Operator& a = problem_->a;
  if (backward_errors_ && !uses_original_ && backward_errors_->wants_magnitudes(as_column(x_))) {
    backward_errors_->renew(as_column(x_),
                            [&](MatrixView<Scalar> to) { a.apply_with_magnitudes(x_, r_.data(), to.data); });
  } else {
    (uses_original_ ? *problem_->original : a).apply(x_, r_.data());
  }
  is_confirmed_ = uses_original_ || !problem_->original || !a.is_copy();
  space_.kernels().combine(space_.size, b_, -1, nullptr, r_.data(), r_.data());
  forget_norms();
  if (!backward_errors_) return;
  const auto find_magnitudes = [&](MatrixView<Scalar> to) { a.magnitudes(x_, to.data); };
  backward_error_ = backward_errors_->measure(as_column(r_.data()), as_column(x_), find_magnitudes).front();
}

void Iterate::finish() {
  if (x_ != callers_x_) space_.copy(x_, callers_x_);
}

const Scalar* Iterate::preview(InnerSolver* inner) {
  if (!inner) return x_;
  add_correction(*inner, scratch(Use::input));
  return scratch(Use::input);
}

Real Iterate::norm(Norm norm) {
  if (norm == Norm::unpreconditioned || !problem_->m) return norms_.two;
  if (!weighted_norm_)
    weighted_norm_ = norm_of(norm, r_.data(), norms_.two, space_.provide(m_r_, "preconditioned residual"));
  return *weighted_norm_;
}

Real Iterate::norm_of_rhs(Norm norm) {
  if (is_x_zero_) return this->norm(norm);
  const Real two_norm = space_.norms(b_).two;
  return norm == Norm::unpreconditioned || !problem_->m ? two_norm : norm_of(norm, b_, two_norm, scratch(Use::output));
}

Residual Iterate::residual(Norm norm) {
  const bool has_changed_norm = norm != problem_->norm && problem_->m;
  if (has_changed_norm && problem_->a.row_sums() && !fits_fp32(problem_->a.row_sums())) {
    if (const std::optional<Residual> significant = residual_above_rounding()) return *significant;
  }
  const Real value = this->norm(norm);
  return {r_.data(), problem_->m && weighted_norm_ ? m_r_.data() : nullptr, value, norms_.two};
}

/// The residual with zeros in the rows where it is rounding error, unless that leaves nothing. No correction can remove
/// that error from a row with a huge penalty, and an inner product would see nothing else.
std::optional<Residual> Iterate::residual_above_rounding() {
  VectorKernels& kernels = space_.kernels();
  Scalar* const r = scratch(Use::magnitudes);
  problem_->a.magnitudes(x_, r);
  kernels.map(space_.size, 1, Function::bounded_reciprocal, r, r);
  kernels.combine(space_.size, nullptr, 1 / control::residual_rounding, r_.data(), r, r);
  kernels.map(space_.size, 1, Function::exceeds_one, r, r);
  kernels.combine(space_.size, nullptr, 1, r_.data(), r, r);
  const Real two_norm = space_.norms(r).two, value = norm_of(Norm::preconditioned, r, two_norm, scratch(Use::errors));
  return value > 0 ? std::optional(Residual{r, scratch(Use::errors), value, two_norm}) : std::nullopt;
}

/// The vector goes in with a norm of 1, so that neither M nor the natural norm's sum can overflow.
Real Iterate::norm_of(Norm norm, const Scalar* v, Real two_norm, Scalar* m_v) {
  if (two_norm == 0 || !std::isfinite(two_norm)) return two_norm;
  const Real unit = std::ldexp(1.0, std::clamp(std::ilogb(two_norm), -1000, 1000));
  Scalar* const scaled = scratch(Use::input);
  space_.kernels().scale(space_.size, 1 / unit, v, scaled);

  // The second criterion can do with the cycle that the inner solves use, and so needs no copy of it for FP64 vectors.
  const bool rounds =
      problem_->m->is_strong() && problem_->norm == Norm::unpreconditioned && fits_fp32(problem_->a.row_scales());
  rounds ? problem_->m->apply_flexibly(scaled, m_v) : problem_->m->apply(scaled, m_v);

  Real value = 0;
  if (norm == Norm::preconditioned) {
    value = space_.norms(m_v).two;
  } else {
    if (product_.empty()) product_ = Buffer<Scalar>(space_.backend.runtime, 1, "natural norm");
    space_.kernels().dot(space_.extent(Format::fp64), scaled, m_v, product_.data());
    value = std::sqrt(abs(read_back(space_.backend.runtime, product_.data())));
  }
  space_.kernels().scale(space_.size, unit, m_v, m_v);
  return unit * value;
}

control::RoundingErrors Iterate::estimate_rounding_errors() {
  const Real acceptable = control::largest_relative_residual;
  const std::optional<Range> row_sums = problem_->a.row_sums();
  if (!row_sums) return {.is_residual_acceptable = norms_.two <= acceptable * reference_};

  Scalar* const magnitudes = scratch(Use::magnitudes);
  problem_->a.magnitudes(x_, magnitudes);
  const Real level = control::residual_rounding * (space_.norms(magnitudes).two + reference_);
  control::RoundingErrors errors{.attainable = {{level, 0}},
                                 .is_residual_acceptable = level <= acceptable * reference_};
  errors.do_operators_differ = uses_original_ && do_products_differ(space_, problem_->a, *problem_->original, x_);
  if (problem_->m && problem_->norm != Norm::unpreconditioned) {
    (*errors.attainable)[control::tested] = attainable_norm(problem_->norm, magnitudes);
  }
  if (problem_->second == SecondCriterion::preconditioned_norm) {
    (*errors.attainable)[control::preconditioned] = attainable_norm(Norm::preconditioned, magnitudes);
  }

  const bool is_scaled = !errors.is_residual_acceptable && problem_->second != SecondCriterion::none;
  if (!is_scaled && !backward_errors_) return errors;
  // Rows of very different sizes excuse a residual that is large beside b, and must not hide one in the small rows.
  const Buffer<Scalar> weights = equilibrate_rows(space_, problem_->a);
  const Norms weighted = space_.norms(r_.data(), weights.data());
  errors.is_residual_acceptable |= weighted.two <= acceptable * space_.norms(b_, weights.data()).two;
  errors.is_normwise_stable =
      backward_errors_ && weighted.infinity <= control::worst_product_error(order_) * space_.norms(x_).infinity;
  return errors;
}

/// What the norm makes of rounding errors with random signs. A single sample may happen to miss the one direction that
/// M amplifies.
Real Iterate::attainable_norm(Norm norm, const Scalar* magnitudes) {
  const Buffer<Scalar> noise(space_.backend.runtime, space_.size + 1, "noise");
  space_.kernels().map(noise.size(), 2 * control::residual_rounding, Function::noise, nullptr, noise.data());
  Real largest = 0;
  Scalar* const errors = scratch(Use::errors);
  for (const int offset : {0, 1}) {
    space_.kernels().combine(space_.size, nullptr, 1, magnitudes, noise.data() + offset, errors);
    largest = std::max(largest, norm_of(norm, errors, space_.norms(errors).two, scratch(Use::output)));
  }
  return largest;
}

void Iterate::add_correction(InnerSolver& inner, Scalar* sum) {
  if (!problem_->remove_null_space) return inner.add_correction(x_, sum);
  inner.add_correction(nullptr, sum);
  problem_->remove_null_space(sum);
  space_.kernels().combine(space_.size, x_, 1, nullptr, sum, sum);
}

void Iterate::forget_norms() {
  norms_ = space_.norms(r_.data());
  weighted_norm_.reset();
}

Scalar* Iterate::scratch(Use use) { return space_.provide(scratch_[static_cast<int>(use)], "scratch vector"); }

}  // namespace mxp
