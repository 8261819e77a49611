#include "solvers/krylov/precision_sequence.hpp"

#include <algorithm>

#include "api/error.hpp"
#include "solvers/refinement/constants.hpp"

namespace mxp {

KrylovPrecisions::KrylovPrecisions(const KrylovChoice& choice, const VectorSpace& space, Operator& a, Preconditioner* m,
                                   std::unique_ptr<WorkSystem> rounded)
    : choice_(choice), space_(space), a_(&a), m_(m), rounded_(std::move(rounded)) {}

KrylovMethod& KrylovPrecisions::inner_solver() {
  if (method_ && choice_.round_at_restart && method_->has_full_basis()) {
    method_.reset();
    rounded_ = std::exchange(choice_.round_at_restart, nullptr)();
  }
  if (method_) return *method_;
  if (!rounded_) exact_ = std::make_unique<WorkSystem>(space_, *a_, m_, choice_.type.side_for(choice_.settings.norm));
  KrylovSettings settings = choice_.settings;
  settings.has_fp64_next = can_leave_rounded();
  if (settings.has_fp64_next) settings.largest_condition = largest_condition();
  space_.communicator.check_collectively(
      [&] { method_ = choice_.type.make(rounded_ ? *rounded_ : *exact_, settings); });
  return *method_;
}

void KrylovPrecisions::start_solve() {
  if (method_) method_->start_solve();
}

Real KrylovPrecisions::largest_condition() const {
  const Real hidden = !m_ || m_->diagonal() ? 1 : control::condition_hidden_by_preconditioner;
  return control::largest_condition_for_fp32(static_cast<double>(choice_.order)) / hidden;
}

/// If multigrid is slow, it has left a few smooth modes to CG, which a rounded operator keeps bringing back. The exact
/// one costs little beside the cycle.
bool KrylovPrecisions::leaves_rounded_early() const {
  return choice_.type.is_symmetric && can_leave_rounded() && m_ && m_->is_strong();
}

/// Otherwise a preconditioner with an iteration limit goes first, since its next precision costs less than FP64
/// vectors.
bool KrylovPrecisions::escalate() {
  choice_.round_at_restart = nullptr;
  const bool has_better_m =
      m_ && !leaves_rounded_early() && (!can_leave_rounded() || m_->iteration_limit()) && m_->escalate();
  if (!has_better_m && !can_leave_rounded()) return false;
  method_.reset();
  if (!has_better_m) rounded_.reset();
  return true;
}

/// The two norms disagree on badly scaled systems. There the rounding errors of the large rows swamp each new true
/// residual, and only FP64 can do with few of those.
bool KrylovPrecisions::change_norm(Norm norm, Preconditioner& m) {
  choice_.round_at_restart = nullptr;
  const bool must_stay_rounded = rounded_ && choice_.is_forced;
  if (must_stay_rounded && !choice_.type.is_symmetric) return false;
  method_.reset();
  if (!must_stay_rounded) rounded_.reset();
  choice_.settings.norm = norm;
  m_ = &m;
  return true;
}

bool KrylovPrecisions::change_operator(Operator& a) {
  choice_.round_at_restart = nullptr;
  if (rounded_ && choice_.is_forced) return false;
  method_.reset();
  rounded_.reset();
  a_ = &a;
  return true;
}

/// Without rounding or restarts a method would end within n steps. And k steps for one digit mean a condition number
/// near k^2, which FP32 cannot serve beyond a few million.
std::optional<int> KrylovPrecisions::iteration_limit() const {
  if (leaves_rounded_early()) return 6;
  if (m_ && m_->iteration_limit() && choice_.type.keeps_krylov_space) return m_->iteration_limit();
  if (!can_leave_rounded()) return std::nullopt;
  const Size order = std::max<Size>(choice_.order, 100), left = 2 * order - (method_ ? method_->steps_in_solve() : 0);
  return static_cast<int>(std::clamp<Size>(std::min(order, left), 1, 2000));
}

Report KrylovPrecisions::describe() const {
  const char* vectors = name_of(rounded_ ? rounded_->extent().format : Format::fp64);
  const bool is_graph = method_ && method_->was_recorded();
  Report report;
  const bool is_complex_symmetric = choice_.settings.is_complex_symmetric;
  report.say(is_complex_symmetric ? "complex symmetric " : "", choice_.type.name,
             choice_.type.restarts ? text("(", choice_.settings.restart, ")") : "", " on ", vectors,
             " vectors, Kokkos kernels", is_graph ? " in a CUDA graph" : "");
  report.set("method", choice_.type.native_name);
  if (choice_.type.restarts) report.set("restart", choice_.settings.restart);
  if (choice_.type.is_symmetric) report.set("hermitian", !is_complex_symmetric);
  report.set("vectors", vectors);
  report.set("graph", is_graph);
  if (condition_estimate() > 0) report.set("condition", condition_estimate());
  return report;
}

}  // namespace mxp
