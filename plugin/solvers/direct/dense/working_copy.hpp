// The working copy W of a matrix, in the precision T, and then its factors: on one rank, or block-cyclic on several.
#pragma once

#include <memory>

#include "api/pieces.hpp"
#include "formats/integers.hpp"
#include "solvers/direct/dense/elimination.hpp"
#include "solvers/direct/dense/precision.hpp"
#include "solvers/report.hpp"

namespace mxp::dense {

/// A triangle of W, or of its transpose.
struct Part {
  bool of_transpose;
  bool lower;
  bool unit_diagonal;
  bool is_conjugated = false;

  Part transposed() const { return {!of_transpose, !lower, unit_diagonal, is_conjugated}; }

  /// Given a solve() that ignores the conjugation, solves with x conjugated before and after where that is needed.
  template <class T, class Solve>
  void solve(PieceKernels& pieces, MatrixView<T> x, const Solve& solve) const {
    if (is_conjugated) pieces.copy(x, x, {.entries = Copy::Entries::conjugates});
    solve();
    if (is_conjugated) pieces.copy(x, x, {.entries = Copy::Entries::conjugates});
  }
};

/// Its operations are collective. Scales, pivots and right-hand sides are whole, and the same on every rank.
template <class T>
class WorkingCopy {
 public:
  virtual ~WorkingCopy() = default;

  /// With its padding.
  virtual Size order() const = 0;
  /// All of W if one rank holds it in FP32, and otherwise empty.
  virtual MatrixView<Scalar32> whole_in_fp32() const { return {}; }
  /// From this rank's rows of A.
  virtual void narrow(MatrixView<const Scalar> a, const Narrowing& narrowing) = 0;
  virtual void factor(const FactorPlan& plan, Elimination<T>& elimination, std::int32_t* pivots,
                      PanelReport* report) = 0;

  /// A packed row-major block for solve(), which lasts until the next call.
  virtual MatrixView<T> make_room(Size columns) = 0;
  /// x = second^-1 first^-1 x. On several ranks, the result is the sum of their blocks.
  virtual void solve(Elimination<T>& elimination, Part first, Part second, MatrixView<T> x) = 0;

  virtual Report describe() const { return {}; }
};

/// An odd multiple of 128 bytes, so that a column's entries spread over all cache sets and memory channels.
template <class T>
constexpr Size row_stride_for(Size columns) {
  constexpr Size line = 128 / sizeof(T);
  return (round_up(columns, line) / line | 1) * line;
}

template <class T>
constexpr const char* label_of_factors = is_fp32<T> ? "FP32 factors" : "FP64 factors";

/// On one rank.
template <class T>
std::unique_ptr<WorkingCopy<T>> make_whole_copy(Backend& backend, WorkingKernels<T>& kernels, Size order);

}  // namespace mxp::dense
