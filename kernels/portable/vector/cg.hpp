// The passes of conjugate gradients.
#pragma once

#include "portable/vector/progress.hpp"
#include "portable/vector/sweep.hpp"

namespace mxp::portable::cg {

KOKKOS_INLINE_FUNCTION bool is_hermitian(const CgData& data) {
  return !has_complex_scalars || !data.is_complex_symmetric;
}

/// x . A x or x . M x, without the imaginary part that only rounding errors give it if the matrix is Hermitian.
KOKKOS_INLINE_FUNCTION Scalar as_quadratic_form(const CgData& data, Scalar sum) {
  return is_hermitian(data) ? real_part(sum) : sum;
}

KOKKOS_INLINE_FUNCTION void set_alpha(const CgData& data, Scalar alpha) {
  CgScalars& s = *data.scalars;
  data.progress->coefficients[(data.progress->steps + 1) % Progress::window] =
      is_hermitian(data) ? CgCoefficients{real_part(alpha), real_part(s.beta * s.last_rho / s.rho * conjugate(s.beta))}
                         : CgCoefficients{};
  s.alpha = alpha;
  s.last_rho = s.rho;
}

/// Takes beta from the A-orthogonality of successive directions. Unlike a ratio of rhos, that survives a replaced and
/// rescaled residual and a preconditioner that rounds.
KOKKOS_INLINE_FUNCTION void set_beta(const CgData& data, Scalar z_r, Scalar q_z, Scalar p_r) {
  CgScalars& s = *data.scalars;
  z_r = as_quadratic_form(data, z_r);
  halt(data.progress, fault_of_divisor(z_r));
  if (is_hermitian(data) && real_part(z_r) * real_part(s.rho) < 0) halt(data.progress, Halt::indefinite_preconditioner);
  s.rho = z_r;
  s.beta = s.last_curvature == 0 ? 0 : -q_z / s.last_curvature;
  s.p_r = z_r + conjugate_if(is_hermitian(data), s.beta) * p_r;
  if (abs(s.p_r) >= 1e-3 * abs(z_r)) return;
  // z lies along p, as when both are rounding errors in a row with a huge penalty. The rest would be lost in
  // cancellation.
  s.beta = 0;
  s.p_r = z_r;
}

/// As in PETSc, only a change of sign is indefinite, so that a negative definite system solves.
KOKKOS_INLINE_FUNCTION Halt fault_of_curvature(const CgData& data, Scalar curvature) {
  const Halt fault = fault_of_divisor(curvature);
  if (!is_hermitian(data)) return fault;
  const bool has_changed_sign = real_part(curvature) * real_part(data.scalars->last_curvature) < 0;
  return fault == Halt::breakdown || has_changed_sign ? Halt::indefinite_matrix : fault;
}

/// The square of the tested norm, from the sum that tested_sum() has made and from z . r.
KOKKOS_INLINE_FUNCTION Real tested_square(const CgData& data, Scalar sum, Scalar z_r) {
  return data.norm != Norm::natural ? real_part(sum) : abs(is_hermitian(data) ? z_r : sum);
}

/// The natural norm is |r^H z|^1/2 even where z . r does not conjugate, and then needs a sum of its own.
template <class Window, class Entries>
KOKKOS_FORCEINLINE_FUNCTION Scalar tested_sum(const CgData& data, Window at, const Entries& tested, const Entries& r,
                                              const Entries& z) {
  return !is_hermitian(data) && data.norm == Norm::natural ? dot(r, z) : squares(at.scaled(tested, data.weights));
}

struct UpdateDirection {
  static constexpr int sums = 0;
  CgData data;
  Scalar alpha = 0, beta = 0;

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
  Scalar alpha = 0, curvature = 0;
  Halt fault = Halt::none;

  KOKKOS_FUNCTION bool prepare() {
    const CgScalars s = *data.scalars;
    curvature = as_quadratic_form(data, s.curvature);
    fault = fault_of_curvature(data, curvature);
    alpha = fault == Halt::none ? s.p_r / curvature : 0;
    return is_running(data.progress);
  }
  template <class Window>
  KOKKOS_FUNCTION void visit(Window at, Sums<sums>& sum) const {
    const auto q = at.load(data.q);
    const auto r = plus(at.load(data.r), -alpha, q);
    const auto z = at.scaled(r, data.diagonal);
    sum.of[0] += tested_sum(data, at, r, r, z);
    sum.of[1] += dot(z, r, is_hermitian(data));
    sum.of[2] += dot(q, z, is_hermitian(data));
    at.store(data.r, r);
  }
  KOKKOS_FUNCTION void finish(Sums<sums> total) const {
    set_alpha(data, alpha);
    data.scalars->last_curvature = curvature;
    if (fault != Halt::none) return halt(data.progress, fault);
    const bool z_is_r = data.z == data.r;
    if (z_is_r || data.norm == Norm::unpreconditioned) {
      end_step(data.progress, tested_square(data, total.of[0], total.of[1]));
    }
    if (z_is_r) set_beta(data, total.of[1], total.of[2], 0);
  }
};

/// beta needs q . r for the new r. That is q . r - alpha q . q for the old one, and r = p - beta last_p gives the first
/// term. Each step measures what rounding has left of the products that should vanish, so errors do not build up.
struct UpdateAll {
  enum { tested, r_r, p_r, p_q };
  static constexpr int sums = 4;
  CgData data;
  Scalar alpha = 0, beta = 0, owed = 0;
  Real curvature = 0;
  Halt fault = Halt::none;
  bool defers_y = false;

  KOKKOS_FUNCTION bool prepare() {
    const CgScalars s = *data.scalars;
    curvature = real_part(s.curvature);
    fault = fault_of_curvature(data, curvature);
    alpha = s.p_r / curvature;
    beta = (alpha * s.q_q + s.beta * s.p_last_q) / curvature - 1;
    owed = s.owed;
    defers_y = owed == 0 && largest_part(beta) >= 0.25;  // a smaller one would lose digits of this p
    return is_running(data.progress);
  }
  template <class Window>
  KOKKOS_FUNCTION void visit(Window at, Sums<sums>& sum) const {
    if (fault != Halt::none) return;
    const auto q = at.load(data.q), last_r = at.load(data.r), last_p = at.load(data.p);
    // Without a branch, so that these loads are in flight with the others.
    const auto weights = at.load(data.weights ? data.weights : data.r), y = at.load(defers_y ? data.r : data.y);
    const auto r = plus(last_r, -alpha, q), p = plus(r, beta, last_p);
    sum.of[tested] += squares(data.weights ? times(r, weights) : r);
    sum.of[r_r] += squares(r);
    sum.of[p_r] += dot(p, r);
    sum.of[p_q] += dot(p, q);
    if (!defers_y) at.store(data.y, plus(plus(y, owed, plus(last_p, -1.0, last_r)), alpha, last_p));
    at.store(data.r, r);
    at.store(data.p, p);
  }
  KOKKOS_FUNCTION void finish(Sums<sums> total) const {
    if (fault != Halt::none) return halt(data.progress, fault);
    set_alpha(data, alpha);
    CgScalars& s = *data.scalars;
    s = {.beta = beta,
         .rho = total.of[r_r],
         .last_rho = s.last_rho,
         .p_r = total.of[p_r],
         .last_curvature = curvature,
         .p_last_q = total.of[p_q],
         .owed = defers_y ? alpha / beta : 0};
    end_step(data.progress, real_part(total.of[tested]));
    halt(data.progress, fault_of_divisor(total.of[r_r]));
  }
};

struct RestoreDirection {
  static constexpr int sums = 0;
  CgData data;
  Scalar inverse_beta = 0;

  KOKKOS_FUNCTION bool prepare() {
    inverse_beta = data.scalars->beta == 0 ? 0 : 1 / data.scalars->beta;
    return true;
  }
  template <class Window>
  KOKKOS_FUNCTION void visit(Window at) const {
    at.store(data.p, plus({}, inverse_beta, plus(at.load(data.p), -1.0, at.load(data.r))));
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
    sum.of[weighted_r_r] += squares(weighted_r);
    sum.of[weighted_r_q] += dot(weighted_r, weighted_q);
    sum.of[weighted_q_q] += squares(weighted_q);
  }
  KOKKOS_FUNCTION void finish(Sums<sums> total) const {
    CgScalars& s = *data.scalars;
    const bool z_is_r = data.z == data.r;
    const double p_q = real_part(total.of[curvature]);
    const Halt fault = fault_of_curvature(data, p_q);
    const Scalar p_r = z_is_r ? s.p_r - s.rho + real_part(total.of[r_r]) : s.p_r;  // with the true rho
    set_alpha(data, fault == Halt::none ? p_r / p_q : 0);
    s.last_curvature = p_q;
    if (fault != Halt::none) return halt(data.progress, fault);
    if (!z_is_r && data.norm != Norm::unpreconditioned) return;

    bool is_lost = false;
    const auto square = [&](int first) {
      const Scalar* of = total.of + first;
      const double predicted = real_part(of[0] - s.alpha * (2 * of[1] - conjugate(s.alpha) * of[2])),
                   least = noise * real_part(of[0]);
      const bool is_noise = least < 0 ? predicted >= least : predicted <= least;  // a diagonal may be negative
      is_lost |= is_noise;
      return is_noise ? least : predicted;
    };
    const double rho = square(r_r);
    end_step(data.progress, has_two_products() ? square(weighted_r_r) : abs(rho));
    if (is_lost) halt(data.progress, Halt::converged);  // only a true residual can tell how far it has come
    if (z_is_r) set_beta(data, rho, conjugate(total.of[r_q]) - s.alpha * total.of[q_q], 0);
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
    sum.of[0] += tested_sum(data, at, data.norm == Norm::preconditioned ? stored_z : r, r, z);
    sum.of[1] += dot(z, r, is_hermitian(data));
    sum.of[2] += dot(at.load(data.q), z, is_hermitian(data));
    sum.of[3] += dot(at.load(data.p), r, is_hermitian(data));
  }
  KOKKOS_FUNCTION void finish(Sums<sums> total) const {
    const double tested = tested_square(data, total.of[0], total.of[1]);
    if (ends_step) {
      end_step(data.progress, tested);
    } else if (data.progress->steps == 0) {
      data.progress->first_squares = tested;
    }
    set_beta(data, total.of[1], total.of[2], total.of[3]);
    data.scalars->p_last_q = data.scalars->owed = 0;
  }
};

struct Complete {
  static constexpr int sums = 0;
  CgData data;
  void* sum;
  Scalar alpha = 0, owed = 0;

  KOKKOS_FUNCTION bool prepare() {
    alpha = data.scalars->alpha;
    owed = data.scalars->owed;
    return true;
  }
  template <class Window>
  KOKKOS_FUNCTION void visit(Window at) const {
    const auto y = at.load(data.y), p = at.load(data.p);
    at.store(sum, owed == 0 ? plus(y, alpha, p) : plus(y, owed, plus(p, -1.0, at.load(data.r))));
  }
};

}  // namespace mxp::portable::cg
