#include "portable/incomplete/loops.hpp"
#include "portable/incomplete/numeric.hpp"

namespace mxp::portable::incomplete {
namespace {

using triangular::Solve;

/// One pass over some slices of a triangle T:  to = b - T from,  where b is S r for L, and D^-1 y for U.
struct Pass {
  bool is_upper;
  Index first_slice, last_slice;
  const void* from;  ///< null for zero
  void* to;
  bool writes_z;
};

/// With a thread for each row. A CPU takes them in the order of the substitution.
template <class Stored, class Work>
struct SubstituteRow {
  Solve solve;
  Pass pass;

  KOKKOS_FUNCTION void operator()(Size i) const {
    const triangular::Factors& factors = solve.factors;
    const int size = factors.node_size, width = factors.width();
    const Size row = pass.is_upper ? Size{pass.last_slice} * width - 1 - i : Size{pass.first_slice} * width + i;
    const auto number = static_cast<Index>(row / width);
    const int place = static_cast<int>(row - Size{number} * width), lane = place / size, r = place - lane * size;
    const Index position = number * factors.lanes + lane;

    Work sum = 0;
    if (pass.is_upper) {
      const auto* inverse = static_cast<const triangular::Inverse<Stored>*>(factors.inverses);
      const Work* y = static_cast<const Work*>(solve.y) + (row - r);
      for (int c = 0; c < size; ++c) sum += inverse[(Size{number} * size + c) * width + place] * y[c];
    } else {
      sum = factors.scales[row] * solve.read<Work>(Size{factors.inputs[position]} * size + r);
    }

    const triangular::Triangle& triangle = pass.is_upper ? factors.upper : factors.lower;
    const triangular::Slice slice = triangle.slices[number];
    const Stored* values = static_cast<const Stored*>(triangle.values) + Size{slice.first_step} * size * width + place;
    for (Index step = 0; pass.from && step < slice.steps; ++step) {
      const Work* x =
          static_cast<const Work*>(pass.from) + Size{triangle.column(slice, step, factors.lanes, lane)} * size;
      for (int c = 0; c < size; ++c, values += width) sum -= triangular::widen<Work>(*values) * x[c];
    }
    static_cast<Work*>(pass.to)[row] = sum;
    if (!pass.writes_z) return;
    solve.write(Size{factors.outputs[position]} * size + r,
                sum * factors.scales[row] * static_cast<RealOf<Work>>(solve.factor));
  }
};

void run_pass(Runtime& runtime, const Solve& solve, const Pass& pass) {
  triangular::with_precision(solve, [&](auto stored, auto work) {
    for_each("substitute", runtime, Size{pass.last_slice - pass.first_slice} * solve.factors.width(),
             SubstituteRow<decltype(stored), decltype(work)>{solve, pass});
  });
}

}  // namespace

void solve_by_level(Runtime& runtime, const Solve& solve, const Schedule& schedule) {
  const Index whole[]{0, schedule.slices}, *first = on_gpu ? schedule.first_slices.data() : whole;
  const Index passes = on_gpu ? schedule.levels() : 1;
  for (Index k = 0; k < passes; ++k) run_pass(runtime, solve, {false, first[k], first[k + 1], solve.y, solve.y, false});
  for (Index k = passes; k > 0; --k) run_pass(runtime, solve, {true, first[k - 1], first[k], solve.x, solve.x, true});
}

void solve_by_sweeps(Runtime& runtime, const Solve& solve, int sweeps, void* spare) {
  for (const bool is_upper : {false, true}) {
    void* const vectors[]{is_upper ? solve.x : solve.y, spare};  // the last sweep writes the first of them
    for (int left = sweeps; left >= 0; --left) {
      const void* from = left == sweeps ? nullptr : vectors[(left + 1) % 2];
      run_pass(runtime, solve, {is_upper, 0, solve.factors.slices, from, vectors[left % 2], is_upper && left == 0});
    }
  }
}

}  // namespace mxp::portable::incomplete
