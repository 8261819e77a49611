// The passes of MINRES.
#pragma once

#include "portable/vector/progress.hpp"
#include "portable/vector/sweep.hpp"

namespace mxp::portable::minres {

/// Why v . M v is not the square of a norm, if it is not.
KOKKOS_INLINE_FUNCTION Halt fault_of_square(double square) {
  return !Kokkos::isfinite(square) ? Halt::not_finite : square < 0 ? Halt::indefinite_preconditioner : Halt::none;
}

/// The Lanczos vector along which the tested residual moves.
KOKKOS_INLINE_FUNCTION const void* tested_vector(const MinresData& data) {
  return data.norm == Norm::preconditioned ? data.next_z : data.v;
}

/// The directions are the columns of the triangular factor's inverse, so their norms bound its condition number from
/// below. A singular system with b outside its range gives no other sign.
KOKKOS_INLINE_FUNCTION bool next_direction_is_unbounded(MinresScalars& s) {
  constexpr double largest_condition = 1e14;
  const double of_z = 1 / s.column[0], of_w = -s.column[1] * of_z, of_last_w = -s.column[2] * of_z;
  const double with_w = of_w * s.w_w + of_last_w * s.w_last_w,
               with_last_w = of_w * s.w_last_w + of_last_w * s.last_w_last_w;
  s.last_w_last_w = s.w_w;
  s.w_last_w = with_w;
  s.w_w = of_z * of_z + abs(of_w * with_w + of_last_w * with_last_w);
  return s.matrix_norm * Kokkos::sqrt(s.w_w) > largest_condition;
}

struct Start {
  static constexpr int sums = 2;
  MinresData data;

  KOKKOS_FUNCTION bool prepare() const { return true; }
  template <class Window>
  KOKKOS_FUNCTION void visit(Window at, Sums<sums>& sum) const {
    const auto z = at.load(data.next_z), r = at.load(tested_vector(data));
    sum.of[0] += dot(z, at.load(data.v));
    sum.of[1] += squares(at.scaled(r, data.weights));
    at.store(data.z, z);
    at.store(data.r, r);
  }
  KOKKOS_FUNCTION void finish(Sums<sums> total) const {
    const double square = real_part(total.of[0]);
    halt(data.progress, square == 0 ? Halt::indefinite_preconditioner : fault_of_square(square));
    *data.scalars = {};
    data.scalars->eta = data.scalars->gamma = Kokkos::sqrt(square);
    data.progress->first_squares = data.norm == Norm::natural ? square : real_part(total.of[1]);
  }
};

struct Lanczos {
  static constexpr int sums = 0;
  MinresData data;
  double of_q = 0, of_v = 0, of_last_v = 0;

  KOKKOS_FUNCTION bool prepare() {
    const MinresScalars& s = *data.scalars;
    of_q = 1 / s.gamma;
    of_v = -real_part(s.z_q) * of_q * of_q * of_q;
    of_last_v = -s.gamma / s.last_gamma;
    return is_running(data.progress);
  }
  template <class Window>
  KOKKOS_FUNCTION void visit(Window at) const {
    const auto v = at.load(data.v);
    at.store(data.v, plus(plus(plus({}, of_q, at.load(data.q)), of_v, v), of_last_v, at.load(data.last_v)));
    at.store(data.last_v, v);
  }
};

struct Rotate {
  static constexpr int sums = 1;
  MinresData data;

  KOKKOS_FUNCTION bool prepare() const { return is_running(data.progress); }
  template <class Window>
  KOKKOS_FUNCTION void visit(Window at, Sums<sums>& sum) const {
    sum.of[0] += dot(at.load(data.v), at.load(data.next_z));
  }
  KOKKOS_FUNCTION void finish(Sums<sums> total) const {
    MinresScalars& s = *data.scalars;
    const double square = real_part(total.of[0]);
    const double delta = real_part(s.z_q) / s.gamma / s.gamma, next_gamma = Kokkos::sqrt(square);
    const double above = s.last_rotation.cosine * s.gamma;
    const double diagonal = s.rotation.cosine * delta - s.rotation.sine * above;
    s.column[0] = Kokkos::hypot(diagonal, next_gamma);
    s.column[1] = s.rotation.sine * delta + s.rotation.cosine * above;
    s.column[2] = s.last_rotation.sine * s.gamma;
    halt(data.progress, fault_of_square(square));
    halt(data.progress, fault_of_divisor(s.column[0]));
    s.matrix_norm = Kokkos::max(s.matrix_norm, Kokkos::hypot(delta, next_gamma));
    if (next_direction_is_unbounded(s)) halt(data.progress, Halt::breakdown);

    s.last_rotation = s.rotation;
    s.rotation = {diagonal / s.column[0], next_gamma / s.column[0]};
    s.step_length = s.rotation.cosine * s.eta;
    s.eta *= -s.rotation.sine;
    s.last_gamma = s.gamma;
    s.gamma = next_gamma;
  }
};

struct Update {
  static constexpr int sums = 1;
  MinresData data;
  double of_z = 0, of_w = 0, of_last_w = 0, step_length = 0, of_r = 0, of_v = 0;

  KOKKOS_FUNCTION bool prepare() {
    const MinresScalars& s = *data.scalars;
    const double inverse = 1 / s.column[0];
    of_z = inverse / s.last_gamma;
    of_w = -inverse * s.column[1];
    of_last_w = -inverse * s.column[2];
    step_length = s.step_length;
    of_r = s.rotation.sine * s.rotation.sine;
    of_v = -inverse * step_length;
    return is_running(data.progress);
  }
  template <class Window>
  KOKKOS_FUNCTION void visit(Window at, Sums<sums>& sum) const {
    const auto last_w = at.load(data.w);
    const auto w = plus(plus(plus({}, of_z, at.load(data.z)), of_w, last_w), of_last_w, at.load(data.last_w));
    const auto r = plus(plus({}, of_r, at.load(data.r)), of_v, at.load(tested_vector(data)));
    sum.of[0] += squares(at.scaled(r, data.weights));
    at.store(data.last_w, last_w);
    at.store(data.w, w);
    at.store(data.y, plus(at.load(data.y), step_length, w));
    at.store(data.r, r);
    at.store(data.z, at.load(data.next_z));
  }
  KOKKOS_FUNCTION void finish(Sums<sums> total) const {
    const double eta = data.scalars->eta;
    end_step(data.progress, data.norm == Norm::natural ? eta * eta : real_part(total.of[0]));
  }
};

}  // namespace mxp::portable::minres
