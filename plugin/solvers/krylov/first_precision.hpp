// Whether a solve multiplies with a copy of its operator, rounded or exact. Each costs a conversion, and a rounded one
// costs FP64 corrections too, which the iterations must repay.
#pragma once

#include <limits>

#include "api/tuning.hpp"
#include "solvers/krylov/history.hpp"

namespace mxp {

/// What a KSP's preconditioner says of the cost of a solve.
enum class PcCost {
  diagonal,  ///< or none; anything from two to thousands of iterations is usual
  weak,      ///< a hundred are
  strong,    ///< a dozen are, and the product is a small part of each
  callback,  ///< PETSc applies it, to FP64 vectors
};

struct Circumstances {
  const Tuning& tuning;
  Size entries;        ///< of the matrix, for each rank
  Size basis_entries;  ///< of the vectors that GMRES keeps; 0 for the other methods
  bool has_blocks;     ///< MatMult() reads one column index for several entries
  PcCost pc;
  bool has_pattern;  ///< a compressed one, from earlier values
  bool has_rounded;  ///< a rounded copy of these values
};

inline int iterations_to_repay(const Circumstances& now) {
  return now.has_pattern ? now.tuning.iterations_to_repay_values : now.tuning.iterations_to_repay_pattern;
}

/// How long an iteration in FP64 should multiply with MatMult() before it makes an exact copy.
inline Size products_before_copy(const Circumstances& now, const History& history) {
  const bool is_matmult_as_fast =
      now.entries < now.tuning.least_entries_to_copy || (now.has_blocks && now.tuning.least_block_entries_to_round > 0);
  if (is_matmult_as_fast) return std::numeric_limits<Size>::max();
  return history.expected_iterations() >= iterations_to_repay(now) ? 0 : iterations_to_repay(now);
}

inline bool is_too_small_to_round(const Circumstances& now) {
  const Size least = now.has_blocks ? now.tuning.least_block_entries_to_round : now.tuning.least_entries_to_round;
  return now.entries + 2 * now.basis_entries < std::max(least, now.tuning.least_entries_to_round);
}

/// Whether GMRES, having started in FP64, should round its operator at its first restart, where that loses nothing.
inline bool rounds_at_restart(const Circumstances& now) {
  return now.basis_entries > 0 && now.pc == PcCost::diagonal && !is_too_small_to_round(now) &&
         iterations_to_repay(now) > 0;
}

/// Why a solve should not start on a rounded operator, or null if it should.
inline const char* reason_not_to_round(const Circumstances& now, const History& history) {
  if (is_too_small_to_round(now)) return "the matrix is small";
  if (now.pc == PcCost::callback) return "the preconditioner works on fp64 vectors";
  if (history.last_solve() && *history.last_solve() < now.tuning.least_iterations_to_round)
    return "the solves are short";
  const bool may_be_long = !history.last_solve() && now.pc != PcCost::strong && !rounds_at_restart(now);
  const bool is_repaid = now.has_rounded || history.expected_iterations() >= iterations_to_repay(now);
  return may_be_long || is_repaid ? nullptr : "the iterations are too few to repay a conversion";
}

}  // namespace mxp
