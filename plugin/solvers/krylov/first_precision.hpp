// Whether a solve multiplies with a copy of its operator, rounded or exact. Each costs a conversion, and a rounded one
// costs FP64 corrections too, which the iterations must repay.
#pragma once

#include <limits>

#include "api/tuning.hpp"
#include "solvers/krylov/history.hpp"

namespace mxp {

/// How a KSP's preconditioner is applied, and what it does to the iteration count.
enum class PcCost {
  weak,      ///< hundreds of iterations are usual
  strong,    ///< a few are, and the product is a small part of each
  callback,  ///< PETSc applies it, to FP64 vectors
};

struct Circumstances {
  const Tuning& tuning;
  Size entries;  ///< for each rank
  PcCost pc;
  bool has_pattern;  ///< a compressed one, from earlier values
  bool has_rounded;  ///< a rounded copy of these values
};

inline int iterations_to_repay(const Circumstances& now) {
  return now.has_pattern ? now.tuning.iterations_to_repay_values : now.tuning.iterations_to_repay_pattern;
}

/// How long an iteration in FP64 should multiply with MatMult() before it makes an exact copy.
inline Size products_before_copy(const Circumstances& now, const History& history) {
  if (now.entries < now.tuning.least_entries_to_copy) return std::numeric_limits<Size>::max();
  return history.expected_iterations() >= iterations_to_repay(now) ? 0 : iterations_to_repay(now);
}

/// Why rounding would not pay, or null if it should.
inline const char* reason_not_to_round(const Circumstances& now, const History& history) {
  if (now.entries < now.tuning.least_entries_to_round) return "the matrix is small";
  if (now.pc == PcCost::callback) return "the preconditioner works on fp64 vectors";
  if (history.last_solve() && *history.last_solve() < now.tuning.least_iterations_to_round)
    return "the solves are short";
  if (now.has_rounded || (!history.last_solve() && now.pc == PcCost::weak)) return nullptr;
  const bool is_repaid = history.expected_iterations() >= iterations_to_repay(now);
  return is_repaid ? nullptr : "the iterations are too few to repay a conversion";
}

}  // namespace mxp
