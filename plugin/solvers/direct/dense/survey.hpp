// What one pass over a matrix tells: its scaling, and how hard it will be to factor.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "api/dense.hpp"
#include "parallel/row_layout.hpp"
#include "solvers/system.hpp"

namespace mxp::dense {

struct Evidence {
  Size order = 0;
  bool is_finite = true;
  bool has_zero_row = false;
  bool has_positive_diagonal = true;
  /// Exactly; each is false unless the survey was asked to look. A real matrix is both or neither.
  bool is_hermitian = false;
  bool is_symmetric = false;
  Range row_sums{HUGE_VAL, 0};  ///< of |A|
  double off_diagonal_sum = 0;  ///< of |A|
  /// The largest, over the rows, of the sum of the other entries' magnitudes divided by the diagonal's. Under 1, the
  /// matrix is diagonally dominant, and elimination at most doubles its entries.
  double coupling = 0;
  /// The same with the other entries' 2-norm, or a bound on it. Where it is small, so are the multipliers, and with
  /// them the effect of rounding the updates.
  double interaction = 0;
};

/// No part of an entry of the working copy is larger.
inline constexpr float largest_equilibrated_entry = 8;

struct MatrixSurvey {
  Evidence evidence;
  std::vector<std::int32_t> row_exponents;  ///< bring each row's largest entry into [1/2, 1), or [1/2, 8) if guessed
  std::vector<std::int32_t> symmetric_exponents;  ///< on both sides, bring the diagonal into [1/2, 2)
  bool has_early_copy = false;                    ///< one was written, and has those scales
};

/// What a survey compares the matrix with.
enum class Mirror { nothing, transpose, conjugate_transpose };

/// Of the whole matrix, from this rank's rows. Collective.
MatrixSurvey survey_matrix(RowLayout& layout, MatrixView<const Scalar> a, Mirror mirror, const EarlyCopy& copy = {});

}  // namespace mxp::dense
