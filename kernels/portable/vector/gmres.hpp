// The passes of GMRES.
#pragma once

#include "portable/vector/progress.hpp"
#include "portable/vector/sweep.hpp"

namespace mxp::portable::gmres {

/// Where the coefficients go that express a vector in C: to U's next column for w, and to the amounts for r.
KOKKOS_INLINE_FUNCTION Scalar* coefficients_of(const GmresData& data, const void* vector) {
  return vector == data.r ? data.amounts : data.u + Size{data.scalars->columns} * data.restart;
}

/// x + sign basis coefficients.
template <class Window, class Entries>
KOKKOS_FORCEINLINE_FUNCTION Entries add_columns(Window at, Entries x, double sign, const void* basis, Size stride,
                                                const Scalar* coefficients, int columns) {
  constexpr int group = 4;  // loads in flight
  int j = 0;
  for (; j + group <= columns; j += group) {
    for (int k = 0; k < group; ++k) x = plus(x, sign * coefficients[j + k], at.load(basis, (j + k) * stride));
  }
  for (; j < columns; ++j) x = plus(x, sign * coefficients[j], at.load(basis, j * stride));
  return x;
}

/// The coefficients of x on up to ReductionWorkspace::width columns of C. On several ranks it leaves dot products for
/// Normalize.
template <class T>
struct Project {
  static constexpr int group = (on_gpu ? 8 : 4) / scalar_parts;
  GmresData data;
  const void* x;
  int first;
  Size size;
  ReductionWorkspace workspace;
  bool finishes;

  /// A short group repeats its last column, so that no load waits on a branch.
  template <class Window>
  KOKKOS_FORCEINLINE_FUNCTION void add_products(Window at, int slot, int count, Sums<group>& sum) const {
    const auto entries = at.load(x);
    for (int k = 0; k < group; ++k) {
      const int column = first + Kokkos::min(slot + k, count - 1);
      sum.of[k] += dot(at.load(data.c, column * data.stride), entries);
    }
  }

  /// For one CPU thread. It always leaves the dot products for Normalize.
  template <class Bytes>
  void run_serially(Bytes bytes) const {
    const int count =
        is_running(data.progress) ? std::min(data.scalars->columns - first, ReductionWorkspace::width) : 0;
    for (int slot = 0; slot < count; slot += group) {
      const auto sums =
          visit_all<T, group>(bytes, size, [&](auto at, auto& sum) { add_products(at, slot, count, sum); });
      std::copy_n(sums.of, group, workspace.totals + slot);
    }
  }

  KOKKOS_FUNCTION void operator()(const Team& team) const {
    const int count = Kokkos::min(data.scalars->columns - first, int{ReductionWorkspace::width});
    if (!is_running(data.progress) || count <= 0) return;
    [[maybe_unused]] const SubnormalsFlushed flushed(std::is_same_v<T, float>);
    for (int slot = 0; slot < count; slot += group) {
      const auto visit = [&](auto at, Sums<group>& sum) { add_products(at, slot, count, sum); };
      workspace.enter(team, slot, visit_share<T, group>(team, size, visit));
    }
    if (!workspace.arrive(team)) return;
    Scalar* coefficients = coefficients_of(data, x);
    for (int slot = 0; slot < count; slot += group) {
      const auto totals = workspace.total<group>(team, slot);
      Kokkos::parallel_for(Kokkos::TeamThreadRange(team, Kokkos::min(int{group}, count - slot)), [&](int k) {
        const int column = first + slot + k;
        if (finishes) coefficients[column] = totals.of[k] * data.inverse_squares[column];
        workspace.totals[slot + k] = totals.of[k];
      });
    }
  }
};

struct Normalize {
  GmresData data;
  const void* x;
  int first;
  const Scalar* totals;

  KOKKOS_FUNCTION void operator()(Size k) const {
    const Size column = first + k;
    if (!is_running(data.progress) || column >= data.scalars->columns) return;
    coefficients_of(data, x)[column] = totals[k] * data.inverse_squares[column];
  }
};

struct Append {
  static constexpr int sums = 4;
  /// The share of |r|^2 that a step must take for r to be a new enough direction.
  static constexpr double good_step = 0.19;
  GmresData data;
  double negligible;  ///< the share of |w|^2 that is only rounding
  int columns = 0;
  const Scalar* coefficients = nullptr;

  KOKKOS_FUNCTION bool prepare() {
    columns = data.scalars->columns;
    coefficients = coefficients_of(data, data.w);
    return is_running(data.progress);
  }
  template <class Window>
  KOKKOS_FUNCTION void visit(Window at, Sums<sums>& sum) const {
    const auto w = at.load(data.w), r = at.load(data.r), z = at.load(data.m_v);
    const auto c = add_columns(at, w, -1, data.c, data.stride, coefficients, columns);
    sum.of[0] += squares(w);
    sum.of[1] += squares(c);
    sum.of[2] += dot(c, r);
    sum.of[3] += dot(w, r);
    at.store(data.c, c, columns * data.stride);
    at.store(data.z, z, columns * data.stride);
  }
  KOKKOS_FUNCTION void finish(Sums<sums> total) const {
    const double w_w = real_part(total.of[0]), c_c = real_part(total.of[1]);
    const Scalar c_r = total.of[2];
    if (!is_finite(w_w + c_c + c_r)) return halt(data.progress, Halt::not_finite);
    if (c_c <= negligible * w_w) return halt(data.progress, Halt::breakdown);
    data.scalars->skewed_columns += abs(total.of[3] - c_r) > abs(c_r) / 2;  // equal, if r is orthogonal to C
    data.inverse_squares[columns] = 1 / c_c;
    data.amounts[columns] = c_r / c_c;
    data.scalars->follows_residual = abs(c_r) / c_c * abs(c_r) >= good_step * data.scalars->residual_squares;
  }
};

struct UpdateResidual {
  static constexpr int sums = 1;
  GmresData data;
  int column = 0;
  bool follows_residual = false;
  Scalar amount = 0;
  double to_unit = 0;

  KOKKOS_FUNCTION bool prepare() {
    if (!is_running(data.progress)) return false;
    const GmresScalars s = *data.scalars;
    column = s.columns;
    follows_residual = s.follows_residual;
    amount = data.amounts[column];
    to_unit = Kokkos::sqrt(follows_residual ? 1 / s.residual_squares : data.inverse_squares[column]);
    return true;
  }
  template <class Window>
  KOKKOS_FUNCTION void visit(Window at, Sums<sums>& sum) const {
    const auto c = at.load(data.c, column * data.stride);
    const auto r = plus(at.load(data.r), -amount, c);
    sum.of[0] += squares(r);
    at.store(data.r, r);
    at.store(data.v, plus({}, to_unit, follows_residual ? r : c));
  }
  KOKKOS_FUNCTION void finish(Sums<sums> total) const {
    data.scalars->columns = column + 1;
    data.scalars->residual_squares = real_part(total.of[0]);
    end_step(data.progress, data.scalars->residual_squares);
    if (column + 1 == data.restart) halt(data.progress, Halt::basis_full);
  }
};

struct ReplaceResidual {
  static constexpr int sums = 1;
  GmresData data;
  GmresScalars scalars{};

  KOKKOS_FUNCTION bool prepare() {
    scalars = *data.scalars;
    return is_running(data.progress);
  }
  template <class Window>
  KOKKOS_FUNCTION void visit(Window at, Sums<sums>& sum) const {
    const auto r = add_columns(at, at.load(data.r), -1, data.c, data.stride, data.amounts, scalars.columns);
    sum.of[0] += squares(r);
    at.store(data.r, r);
    if (scalars.follows_residual) at.store(data.v, r);
  }
  KOKKOS_FUNCTION void finish(Sums<sums> total) const { data.scalars->residual_squares = real_part(total.of[0]); }
};

struct Expand {
  static constexpr int sums = 0;
  GmresData data;
  const Scalar* coefficients;
  void* y;
  int columns = 0;

  KOKKOS_FUNCTION bool prepare() {
    columns = data.scalars->columns;
    return true;
  }
  template <class Window>
  KOKKOS_FUNCTION void visit(Window at) const {
    at.store(y, add_columns(at, decltype(at.load(y)){}, 1, data.z, data.stride, coefficients, columns));
  }
};

}  // namespace mxp::portable::gmres
