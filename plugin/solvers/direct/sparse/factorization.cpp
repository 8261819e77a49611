#include "solvers/direct/sparse/factorization.hpp"

#include <algorithm>

namespace mxp::multifrontal {
namespace {

/// So many matrices start in FP64 after one that needed it.
constexpr int matrices_in_fp64 = 8;
/// The share of the free memory that factors may take. Refinement and the application need the rest.
constexpr double usable_memory = 0.9;

struct Names {
  const char *property, *words;
};

Names names_of(FrontMethod method, bool is_hermitian = false) {
  switch (method) {
    case FrontMethod::cholesky: return {"cholesky", "Cholesky"};
    case FrontMethod::ldlt: return {"ldlt", has_complex_scalars && is_hermitian ? "LDL^H" : "LDL^T"};
    case FrontMethod::lu: break;
  }
  return {"lu", "LU"};
}

}  // namespace

Factorization::Factorization(const VectorSpace& space, dense::Method method, const dense::FactorOptions& options,
                             Ordering ordering)
    : backend_(space.backend),
      is_symmetric_(method == dense::Method::cholesky),
      options_(options),
      ordering_(std::move(ordering)),
      matrix_(space, is_symmetric_),
      method_(is_symmetric_ ? FrontMethod::cholesky : FrontMethod::lu) {}

void Factorization::assign(const CsrBlock& a, bool is_declared_hermitian) {
  failure_ = Failure::unfinished;
  if (matrix_.assign(a, is_declared_hermitian)) {
    forget_analysis();
    was_indefinite_ = false;
    pivoting_ = Pivoting::symmetric;
    if (is_symmetric_) method_ = FrontMethod::cholesky;
  }
  is_matching_current_ = false;
  pivoting_ = std::min(pivoting_, Pivoting::unsymmetric);
}

Failure Factorization::factor(bool starts_in_fp64) {
  escalations_ = 0;
  format_ = first_format_ = first_format(starts_in_fp64);
  if (!matrix_.is_finite()) return failure_ = Failure::not_finite;
  return factor_from_here(false);
}

Format Factorization::first_format(bool starts_in_fp64) {
  chosen_by_ = "option";
  if (options_.format) return *options_.format;
  chosen_by_ = "history";
  const bool was_needed = matrices_left_in_fp64_ > 0;
  matrices_left_in_fp64_ -= was_needed;
  if ((was_needed || starts_in_fp64) && structure_ && does_fp64_fit()) return Format::fp64;
  chosen_by_ = "device";
  return usable_features(backend_.device, backend_.settings).fp16_products ? Format::fp16x2 : Format::fp32;
}

/// False if the matrix proves singular.
bool Factorization::choose_method_and_scales() {
  if (method_ == FrontMethod::lu) {
    const Equilibrium found = matrix_.scale_rows_and_columns(matching_ ? &*matching_ : nullptr);
    if (found.has_zero_line) return false;
    return matching_ || !found.has_weak_diagonal || (find_matching() && choose_method_and_scales());
  }
  const Equilibrium found = matrix_.scale_diagonal();
  method_ = found.may_be_definite && !was_indefinite_ ? FrontMethod::cholesky : FrontMethod::ldlt;
  if (!found.has_weak_diagonal) return true;
  return (matching_ || find_matching()) && !matrix_.scale_symmetrically(*matching_).has_zero_line;
}

/// Keeps the analysis if the pivots stay the same.
bool Factorization::find_matching() {
  const HostMatrix a = matrix_.to_host(true);
  std::optional<Matching> found = match(a);
  if (!found) return false;
  const bool takes_pairs =
      method_ != FrontMethod::lu || (pivoting_ == Pivoting::symmetric && is_nearly_symmetric(a, *found));
  Indices partners = takes_pairs ? pair_unknowns(a, *found) : Indices();
  if (!matching_ || found->column_of_row != matching_->column_of_row || partners != partners_) forget_analysis();
  matching_ = std::move(found);
  partners_ = std::move(partners);
  return is_matching_current_ = true;
}

void Factorization::forget_analysis() {
  factors_.reset();
  structure_.reset();
  matching_.reset();
  partners_.clear();
}

Size Factorization::available_bytes() const {
  const Size held =
      !factors_ ? 0 : factors_->layout().schedule.factor_entries * entry_bytes(factors_->layout().precision);
  return static_cast<Size>(std::min(usable_memory * static_cast<double>(backend_.runtime.available_bytes()), 1e18)) +
         held;
}

FactorLayout Factorization::plan_layout(Format precision) const {
  return {backend_.device, *structure_, sides_of(method_), precision, available_bytes()};
}

bool Factorization::does_fp64_fit() const {
  return (factors_ && factors_->layout().precision == Format::fp64) ||
         plan_layout(Format::fp64).bytes <= available_bytes();
}

void Factorization::provide_factors() {
  if (!structure_) {
    const PivotPlan plan{matching_ && partners_.empty() ? matching_->column_of_row : Indices(), partners_};
    structure_.emplace(Structure{AssemblyTree(matrix_.to_host(false).rows, plan, ordering_)});
    ++analyses_;
  }
  const Format precision = is_in_fp64() ? Format::fp64 : Format::fp32;
  if (factors_ && factors_->layout().precision == precision) return;
  factors_.reset();
  FactorLayout layout = plan_layout(precision);
  const Size available = available_bytes();
  exceeds_memory_ = layout.bytes > available;
  if (exceeds_memory_) {
    throw Error(Error::Kind::out_of_memory, "The sparse factorization needs ", (layout.bytes >> 20) + 1, " MiB for ",
                layout.schedule.factor_entries, " entries in ", name_of(precision), ", and the ",
                backend_.device.is_gpu ? "GPU" : "host", " can give ", available >> 20, " MiB");
  }
  factors_ = make_factors(matrix_, *structure_, std::move(layout));
}

Failure Factorization::factor_from_here(bool must_stay_symmetric) {
  failure_ = Failure::unfinished;
  for (;;) {
    if (!choose_method_and_scales()) return failure_ = Failure::singular;
    provide_factors();
    pivots_ =
        factors_->factor(method_, {format_, options_.scaling, is_forced()}, pivoting_ == Pivoting::large_replacements);
    flops_ += factors_->layout().schedule.flops;
    if (!pivots_.broke_down) return failure_ = Failure::none;
    if (method_ == FrontMethod::cholesky) {
      was_indefinite_ = true;
    } else if (!step_up("breakdown", must_stay_symmetric)) {
      return failure_ = Failure::singular;
    }
  }
}

bool Factorization::step_up(const char* cause, bool must_stay_symmetric) {
  const bool may_widen = !is_in_fp64() && !is_forced() && does_fp64_fit();
  if (!may_widen && method_ == FrontMethod::cholesky) return false;  // it needs no pivoting
  if (may_widen) {
    format_ = Format::fp64;
    matrices_left_in_fp64_ = matrices_in_fp64;
  } else if (!is_matching_current_) {
    if (!find_matching()) return false;
  } else if (!partners_.empty() && !must_stay_symmetric) {
    method_ = FrontMethod::lu;
    pivoting_ = Pivoting::unsymmetric;
    forget_analysis();
    find_matching();
  } else if (pivoting_ != Pivoting::large_replacements && pivots_.replaced > 0 && !must_stay_symmetric) {
    pivoting_ = Pivoting::large_replacements;
  } else {
    return false;
  }
  ++escalations_;
  escalated_by_ = cause;
  return true;
}

bool Factorization::escalate(bool must_stay_symmetric) {
  if (failure_ != Failure::none) return false;
  failure_ = Failure::unfinished;  // in case it throws
  if (step_up("slow_refinement", must_stay_symmetric)) return factor_from_here(must_stay_symmetric) == Failure::none;
  failure_ = Failure::none;
  return false;
}

bool Factorization::move_to_fp64() {
  if (is_forced() || !does_fp64_fit()) return false;
  format_ = Format::fp64;
  ++escalations_;
  escalated_by_ = "many_solves";
  factor_from_here(false);
  return true;
}

void Factorization::restore_symmetry() {
  method_ = FrontMethod::ldlt;
  pivoting_ = Pivoting::symmetric;
  forget_analysis();
  is_matching_current_ = false;
  factor_from_here(true);
}

Report Factorization::describe() const {
  Report report;
  report.say("factorization: multifrontal ", names_of(method_, matrix_.is_hermitian()).words,
             matching_ ? ", after a weighted matching" : "");
  report.set("factorization", names_of(method_).property);
  if (is_symmetric_) report.set("hermitian", matrix_.is_hermitian());
  report.set("matching", matching_.has_value());
  const std::string_view cause = escalations_ > 0 ? escalated_by_ : chosen_by_;
  report.say("format: ", name_of(format_),
             cause == "option"            ? " (-pc_mxp_format)"
             : cause == "history"         ? " (an earlier matrix needed it, or had many solves)"
             : cause == "many_solves"     ? " (refinement had cost more than fp64 factors do)"
             : cause == "slow_refinement" ? " (refinement converged too slowly around the first factors)"
             : cause == "breakdown"       ? " (the first factorization broke down)"
                                          : "");
  report.set("format", name_of(format_));
  report.set("first_format", name_of(first_format_));
  report.set("chosen_by", chosen_by_);
  report.set("escalations", escalations_);
  if (escalations_ > 0) report.set("escalated_by", escalated_by_);
  report.set("analyses", analyses_);
  if (matrix_.did_triangles_differ()) {
    report.say("the triangles differ, and the upper one is used");
    report.set("triangle", "upper");
  }
  if (!factors()) {
    report.say("failed: ", dense::describe(failure_));
    report.set("failure", dense::property_for(failure_));
    return report;
  }

  const FactorLayout& layout = factors_->layout();
  const Schedule& schedule = layout.schedule;
  report.say("fronts: ", schedule.fronts.size(), " in ", schedule.batches.size(), " batches, with ",
             schedule.factor_entries, " stored entries, ", schedule.flops, " flops and ", (layout.bytes >> 20) + 1,
             " MiB");
  report.set("fronts", schedule.fronts.size());
  report.set("entries", schedule.factor_entries);
  report.set("bytes", layout.bytes);
  if (pivots_.replaced > 0) report.say("tiny pivots that were replaced: ", pivots_.replaced);
  report.set("replaced_pivots", pivots_.replaced);
  report.add(factors_->describe());
  return report;
}

}  // namespace mxp::multifrontal
