// The passes of conjugate gradients.
#pragma once

#include "portable/vector/progress.hpp"
#include "portable/vector/sweep.hpp"

namespace mxp::portable::cg {

KOKKOS_INLINE_FUNCTION void set_alpha(const CgData& data, double alpha) {
  CgScalars& s = *data.scalars;
  data.progress->coefficients[(data.progress->steps + 1) % Progress::window] = {alpha,
                                                                                s.beta * s.last_rho / s.rho * s.beta};
  s.alpha = alpha;
  s.last_rho = s.rho;
}

/// Takes beta from the A-orthogonality of successive directions. Unlike a ratio of rhos, that survives a replaced and
/// rescaled residual and a preconditioner that rounds.
KOKKOS_INLINE_FUNCTION void set_beta(const CgData& data, double r_z, double z_q, double r_p) {
  CgScalars& s = *data.scalars;
  halt(data.progress, fault_of_divisor(r_z));
  if (r_z * s.rho < 0) halt(data.progress, Halt::indefinite_preconditioner);
  s.rho = r_z;
  s.beta = s.last_curvature == 0 ? 0 : -z_q / s.last_curvature;
  s.r_p = r_z + s.beta * r_p;
  if (Kokkos::abs(s.r_p) >= 1e-3 * Kokkos::abs(r_z)) return;
  // z lies along p, as when both are rounding errors in a row with a huge penalty. The rest would be lost in
  // cancellation.
  s.beta = 0;
  s.r_p = r_z;
}

/// As in PETSc, only a change of sign is indefinite, so that a negative definite system solves.
KOKKOS_INLINE_FUNCTION Halt fault_of_curvature(double curvature, double last_curvature) {
  const Halt fault = fault_of_divisor(curvature);
  return fault == Halt::breakdown || curvature * last_curvature < 0 ? Halt::indefinite_matrix : fault;
}

struct UpdateDirection {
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
    const auto y = at.load(data.y), p = at.load(data.p), z = at.scaled(at.load(data.z), data.diagonal);
    at.store(data.y, plus(y, alpha, p));
    at.store(data.p, plus(z, beta, p));
  }
};

struct UpdateResidual {
  static constexpr int sums = 3;
  CgData data;
  double alpha = 0;
  Halt fault = Halt::none;

  KOKKOS_FUNCTION bool prepare() {
    const CgScalars s = *data.scalars;
    fault = fault_of_curvature(s.curvature, s.last_curvature);
    alpha = fault == Halt::none ? s.r_p / s.curvature : 0;
    return is_running(data.progress);
  }
  template <class Window>
  KOKKOS_FUNCTION void visit(Window at, Sums<sums>& sum) const {
    const auto q = at.load(data.q);
    const auto r = plus(at.load(data.r), -alpha, q);
    const auto z = at.scaled(r, data.diagonal);
    sum.of[0] += squares(at.scaled(r, data.weights));
    sum.of[1] += dot(r, z);
    sum.of[2] += dot(z, q);
    at.store(data.r, r);
  }
  KOKKOS_FUNCTION void finish(Sums<sums> total) const {
    set_alpha(data, alpha);
    data.scalars->last_curvature = data.scalars->curvature;
    if (fault != Halt::none) return halt(data.progress, fault);
    const bool z_is_r = data.z == data.r;
    if (z_is_r || data.norm == Norm::unpreconditioned) {
      end_step(data.progress, data.norm == Norm::natural ? Kokkos::abs(total.of[1]) : total.of[0]);
    }
    if (z_is_r) set_beta(data, total.of[1], total.of[2], 0);
  }
};

/// Expands the products of r - alpha q, in the inner product of the diagonal and in that of the tested norm. Each step
/// starts again from the vectors, so the cancellation does not build up.
struct SingleReductionDots {
  enum { curvature, r_r, r_q, q_q, weighted_r_r, weighted_r_q, weighted_q_q };
  static constexpr int sums = 7;
  CgData data;
  double noise;  ///< the share of r . r under which a predicted square is lost in rounding

  KOKKOS_FUNCTION bool has_two_products() const {
    return data.norm != Norm::natural && (data.weights || data.diagonal);
  }

  KOKKOS_FUNCTION bool prepare() const { return is_running(data.progress); }
  template <class Window>
  KOKKOS_FUNCTION void visit(Window at, Sums<sums>& sum) const {
    if (at.first == 0) sum.of[curvature] += data.scalars->curvature;
    const auto r = at.load(data.r), q = at.load(data.q);
    const auto z = at.scaled(r, data.diagonal);
    sum.of[r_r] += dot(z, r);
    sum.of[r_q] += dot(z, q);
    sum.of[q_q] += dot(at.scaled(q, data.diagonal), q);
    if (!has_two_products()) return;
    const auto weighted_r = at.scaled(r, data.weights), weighted_q = at.scaled(q, data.weights);
    sum.of[weighted_r_r] += dot(weighted_r, weighted_r);
    sum.of[weighted_r_q] += dot(weighted_r, weighted_q);
    sum.of[weighted_q_q] += dot(weighted_q, weighted_q);
  }
  KOKKOS_FUNCTION void finish(Sums<sums> total) const {
    CgScalars& s = *data.scalars;
    const bool z_is_r = data.z == data.r;
    const Halt fault = fault_of_curvature(total.of[curvature], s.last_curvature);
    const double r_p = z_is_r ? s.r_p - s.rho + total.of[r_r] : s.r_p;  // with the true rho
    set_alpha(data, fault == Halt::none ? r_p / total.of[curvature] : 0);
    s.last_curvature = total.of[curvature];
    if (fault != Halt::none) return halt(data.progress, fault);
    if (!z_is_r && data.norm != Norm::unpreconditioned) return;

    bool is_lost = false;
    const auto square = [&](int first) {
      const double* of = total.of + first;
      const double predicted = of[0] - s.alpha * (2 * of[1] - s.alpha * of[2]), least = noise * of[0];
      const bool is_noise = least < 0 ? predicted >= least : predicted <= least;  // a diagonal may be negative
      is_lost |= is_noise;
      return is_noise ? least : predicted;
    };
    const double rho = square(r_r);
    end_step(data.progress, has_two_products() ? square(weighted_r_r) : Kokkos::abs(rho));
    if (is_lost) halt(data.progress, Halt::converged);  // only a true residual can tell how far it has come
    if (z_is_r) set_beta(data, rho, total.of[r_q] - s.alpha * total.of[q_q], 0);
  }
};

struct DeferredResidual : UpdateDirection {
  template <class Window>
  KOKKOS_FUNCTION void visit(Window at) const {
    at.store(data.r, plus(at.load(data.r), -alpha, at.load(data.q)));
  }
};

struct DeferredResidualAndDirection : UpdateDirection {
  template <class Window>
  KOKKOS_FUNCTION void visit(Window at) const {
    const auto y = at.load(data.y), p = at.load(data.p), r = plus(at.load(data.r), -alpha, at.load(data.q));
    at.store(data.y, plus(y, alpha, p));
    at.store(data.r, r);
    at.store(data.p, plus(at.scaled(r, data.diagonal), beta, p));
  }
};

struct Coefficients {
  static constexpr int sums = 4;
  CgData data;
  bool ends_step;

  KOKKOS_FUNCTION bool prepare() const { return is_running(data.progress); }
  template <class Window>
  KOKKOS_FUNCTION void visit(Window at, Sums<sums>& sum) const {
    const auto r = at.load(data.r), stored_z = at.load(data.z), z = at.scaled(stored_z, data.diagonal);
    sum.of[0] += squares(at.scaled(data.norm == Norm::preconditioned ? stored_z : r, data.weights));
    sum.of[1] += dot(r, z);
    sum.of[2] += dot(z, at.load(data.q));
    sum.of[3] += dot(r, at.load(data.p));
  }
  KOKKOS_FUNCTION void finish(Sums<sums> total) const {
    const double tested = data.norm == Norm::natural ? Kokkos::abs(total.of[1]) : total.of[0];
    if (ends_step) {
      end_step(data.progress, tested);
    } else if (data.progress->steps == 0) {
      data.progress->first_squares = tested;
    }
    set_beta(data, total.of[1], total.of[2], total.of[3]);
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
