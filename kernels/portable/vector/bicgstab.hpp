// The passes of BiCGStab.
#pragma once

#include "portable/vector/progress.hpp"
#include "portable/vector/sweep.hpp"

namespace mxp::portable::bicgstab {

/// A quotient that fails is 0, which leaves the iterate as it is.
KOKKOS_INLINE_FUNCTION Scalar ratio(Scalar above, Scalar below) {
  const Scalar quotient = above / below;
  return is_finite(quotient) ? quotient : 0;
}

struct UpdateDirection {
  static constexpr int sums = 0;
  BicgstabData data;
  Scalar beta = 0, omega = 0;

  KOKKOS_FUNCTION bool prepare() {
    const BicgstabScalars s = *data.scalars;
    beta = ratio(s.rho * s.alpha, s.last_rho * s.omega);
    omega = s.omega;
    return is_running(data.progress);
  }
  template <class Window>
  KOKKOS_FUNCTION void visit(Window at) const {
    at.store(data.p, plus(at.load(data.r), beta, plus(at.load(data.p), -omega, at.load(data.v))));
  }
};

struct HalfStep {
  static constexpr int sums = 0;
  BicgstabData data;
  Scalar alpha = 0;

  KOKKOS_FUNCTION bool prepare() {
    alpha = ratio(data.scalars->rho, data.scalars->shadow_v);
    return is_running(data.progress);
  }
  template <class Window>
  KOKKOS_FUNCTION void visit(Window at) const {
    at.store(data.r, plus(at.load(data.r), -alpha, at.load(data.v)));
  }
};

struct UpdateResidual {
  static constexpr int sums = 2;
  BicgstabData data;
  Scalar alpha = 0, omega = 0;

  KOKKOS_FUNCTION bool prepare() {
    const BicgstabScalars s = *data.scalars;
    alpha = ratio(s.rho, s.shadow_v);
    omega = ratio(conjugate(s.s_t), s.t_t);
    return is_running(data.progress);
  }
  template <class Window>
  KOKKOS_FUNCTION void visit(Window at, Sums<sums>& sum) const {
    const auto y = plus(plus(at.load(data.y), alpha, at.load(data.m_p)), omega, at.load(data.m_s));
    const auto r = plus(at.load(data.r), -omega, at.load(data.t));
    sum.of[0] += squares(r);
    sum.of[1] += dot(at.load(data.shadow), r);
    at.store(data.y, y);
    at.store(data.r, r);
  }
  KOKKOS_FUNCTION void finish(Sums<sums> total) const {
    BicgstabScalars& s = *data.scalars;
    s.alpha = alpha;
    s.omega = omega;
    s.last_rho = s.rho;
    s.rho = total.of[1];
    end_step(data.progress, real_part(total.of[0]));
    if (alpha == 0 || omega == 0 || s.rho == 0) halt(data.progress, Halt::breakdown);
  }
};

}  // namespace mxp::portable::bicgstab
