// The passes of conjugate gradients.
#pragma once

#include "portable/vector/progress.hpp"
#include "portable/vector/sweep.hpp"

namespace mxp::portable::cg {

template <class Window, class T>
KOKKOS_FORCEINLINE_FUNCTION double weighted_squares(Window at, const void* weights, Pack<T> x) {
  if (weights) x = times(x, at.load(weights));
  return dot(x, x);
}

/// Takes beta from the A-orthogonality of successive directions. Unlike a ratio of rhos, that survives a replaced and
/// rescaled residual and a preconditioner that rounds.
KOKKOS_INLINE_FUNCTION void aim(const CgData& data, double r_z, double z_q, double r_p) {
  CgScalars& s = *data.scalars;
  halt(data.progress, fault_of_divisor(r_z));
  if (r_z * s.rho < 0) halt(data.progress, Halt::indefinite_preconditioner);
  s.rho = r_z;
  s.beta = s.last_curvature == 0 ? 0 : -z_q / s.last_curvature;
  s.descent = r_z + s.beta * r_p;
}

struct Turn {
  static constexpr int sums = 0;
  CgData data;
  double alpha = 0, beta = 0;

  KOKKOS_FUNCTION bool prepare() {
    alpha = data.scalars->alpha;
    beta = data.scalars->beta;
    return is_running(data.progress);
  }
  template <class Window>
  KOKKOS_FUNCTION void visit(Window at) const {
    const auto y = at.load(data.y), p = at.load(data.p), z = at.load(data.z);
    at.store(data.y, plus(y, alpha, p));
    at.store(data.p, plus(z, beta, p));
  }
};

struct Descend {
  static constexpr int sums = 3;
  CgData data;
  double alpha = 0;
  Halt fault = Halt::none;

  /// As in PETSc, only a change of sign is indefinite, so that a negative definite system solves.
  KOKKOS_FUNCTION bool prepare() {
    const CgScalars s = *data.scalars;
    fault = fault_of_divisor(s.curvature);
    if (fault == Halt::breakdown || s.curvature * s.last_curvature < 0) fault = Halt::indefinite_matrix;
    alpha = fault == Halt::none ? s.descent / s.curvature : 0;
    return is_running(data.progress);
  }
  template <class Window>
  KOKKOS_FUNCTION void visit(Window at, Sums<sums>& sum) const {
    const auto q = at.load(data.q);
    const auto r = plus(at.load(data.r), -alpha, q);
    sum.of[0] += weighted_squares(at, data.weights, r);
    sum.of[1] += dot(r, r);
    sum.of[2] += dot(r, q);
    at.store(data.r, r);
  }
  KOKKOS_FUNCTION void finish(Sums<sums> total) const {
    data.scalars->alpha = alpha;
    data.scalars->last_curvature = data.scalars->curvature;
    if (fault != Halt::none) return halt(data.progress, fault);
    const bool z_is_r = data.z == data.r;
    if (z_is_r || data.norm == Norm::unpreconditioned) end_step(data.progress, total.of[0]);
    if (z_is_r) aim(data, total.of[1], total.of[2], 0);
  }
};

struct Weigh {
  static constexpr int sums = 4;
  CgData data;
  bool ends_step;

  KOKKOS_FUNCTION bool prepare() const { return is_running(data.progress); }
  template <class Window>
  KOKKOS_FUNCTION void visit(Window at, Sums<sums>& sum) const {
    const auto r = at.load(data.r), z = at.load(data.z);
    sum.of[0] += weighted_squares(at, data.weights, data.norm == Norm::preconditioned ? z : r);
    sum.of[1] += dot(r, z);
    sum.of[2] += dot(z, at.load(data.q));
    sum.of[3] += dot(r, at.load(data.p));
  }
  KOKKOS_FUNCTION void finish(Sums<sums> total) const {
    const double squares = data.norm == Norm::natural ? Kokkos::abs(total.of[1]) : total.of[0];
    if (ends_step) {
      end_step(data.progress, squares);
    } else if (data.progress->steps == 0) {
      data.progress->first_squares = squares;
    }
    aim(data, total.of[1], total.of[2], total.of[3]);
  }
};

struct Complete {
  static constexpr int sums = 0;
  CgData data;
  void* sum;
  double alpha = 0;

  KOKKOS_FUNCTION bool prepare() {
    alpha = data.scalars->alpha;
    return true;
  }
  template <class Window>
  KOKKOS_FUNCTION void visit(Window at) const {
    at.store(sum, plus(at.load(data.y), alpha, at.load(data.p)));
  }
};

}  // namespace mxp::portable::cg
