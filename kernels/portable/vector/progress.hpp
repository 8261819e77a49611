// How a Krylov kernel ends a step.
#pragma once

#include "api/krylov.hpp"
#include "formats/bits.hpp"
#include "portable/execution.hpp"

namespace mxp::portable {

KOKKOS_INLINE_FUNCTION bool is_running(const Progress* progress) { return progress->halt == Halt::none; }

/// The first reason counts.
KOKKOS_INLINE_FUNCTION void halt(Progress* progress, Halt reason) {
  if (is_running(progress)) progress->halt = reason;
}

/// Why a method cannot divide by this, if it cannot.
KOKKOS_INLINE_FUNCTION Halt fault_of_divisor(Scalar divisor) {
  return !is_finite(divisor) ? Halt::not_finite : divisor == 0 ? Halt::breakdown : Halt::none;
}

/// Records the step's norm, and halts the inner solve at its limits.
KOKKOS_INLINE_FUNCTION void end_step(Progress* progress, double squares) {
  const InnerLimits limits = progress->limits;
  const double norm = Kokkos::sqrt(squares / progress->first_squares);
  const int step = ++progress->steps;
  progress->norms[step % Progress::window] = norm;
  if (!Kokkos::isfinite(norm)) halt(progress, Halt::not_finite);
  if (norm <= limits.tolerance || (step >= limits.late_step && norm <= limits.late_tolerance)) {
    halt(progress, Halt::converged);
  }
  if (norm >= limits.divergence) halt(progress, Halt::diverged);
  if (step >= limits.last_step) halt(progress, Halt::last_step);
}

}  // namespace mxp::portable
