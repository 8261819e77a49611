#include "solvers/krylov/krylov_method.hpp"

#include <algorithm>

#include "solvers/refinement/constants.hpp"

namespace mxp {

KrylovMethod::KrylovMethod(WorkSystem& work_system)
    : system(work_system),
      extent(system.extent()),
      runtime(system.space().backend.runtime),
      kernels(*system.space().backend.krylov),
      progress(runtime, 1, "progress"),
      r(system.make_vector("work residual")) {}

void KrylovMethod::start_solve() { steps_in_solve_ = 0; }

void KrylovMethod::begin(const Residual& residual, bool resumes, const InnerLimits& limits) {
  resumes = resumes && has_stepped_ && can_resume(seen_.norm_after(seen_.steps));
  if (resumes) prepare_to_resume();
  last_solves_steps_ = seen_.steps;
  seen_ = {.limits = limits};
  set(progress, seen_);
  factor_ = system.narrow(residual, r.data());
  // The convergence test may have computed M r, which a new Krylov space starts with.
  may_skip_preconditioner_ = system.reuse_preconditioned(resumes ? Residual{} : residual);
  resumes ? resume() : restart();
}

int KrylovMethod::batch() const { return system.can_skip_steps() ? 4 : 1; }

const Progress& KrylovMethod::advance(int steps) {
  const bool queues = system.space().backend.device.is_gpu && system.is_recordable();
  if (queues && steps > 1 && has_run_whole_step_ && !may_skip_preconditioner_) {
    if (!recording_) {
      recording_ = runtime.record([this] {
        for (int k = 0; k < batch(); ++k) step();
      });
    }
    // Inner solves are much alike, so most of this one can be queued before its progress is read. One that
    // has run longer is likely to go on.
    const int expected = batch() == 1 ? 1 : std::max({last_solves_steps_ - seen_.steps, seen_.steps / 2, 2 * batch()});
    for (int k = 0; k < std::min({steps, expected, Progress::window - batch()}); k += batch()) recording_->replay();
  } else {
    step();
  }
  has_stepped_ = true;
  has_run_whole_step_ |= !std::exchange(may_skip_preconditioner_, false);
  const int steps_before = seen_.steps;
  runtime.download(&seen_, progress.data(), sizeof seen_);
  steps_in_solve_ += seen_.steps - steps_before;
  review(seen_, steps_before);
  return seen_;
}

void KrylovMethod::add_correction(const Scalar* x, Scalar* sum) {
  system.add_correction(x, factor_, correction(), sum);
}

/// FP32 can gain three digits between true residuals, and one in a slow solve. FP64 needs no true residuals, unless the
/// preconditioner has an iteration limit, which counts the steps between them.
InnerTolerance KrylovMethod::tolerance() const {
  if (system.is_exact() && !system.has_iteration_limit()) return {};
  return {.reduction = system.is_exact() ? InnerTolerance{}.reduction : 1e-3, .late_reduction = 0.1, .late_step = 16};
}

Real KrylovMethod::required_reduction() const { return control::gmres_cycle_reduction; }

const int* KrylovMethod::halt_flag() const {
  static_assert(static_cast<int>(Halt::none) == 0);
  return reinterpret_cast<const int*>(&progress.data()->halt);
}

void KrylovMethod::multiply(const void* x, void* y, const void* weights, Scalar* dot, bool conjugates) {
  system.multiply(
      {.x = x, .y = y, .weights = weights, .dot = dot, .skip = halt_flag(), .conjugates_weights = conjugates});
}

Buffer<std::byte> KrylovMethod::make_preconditioned(const char* label) const {
  return system.has_preconditioner() ? system.make_vector(label) : Buffer<std::byte>();
}

}  // namespace mxp
