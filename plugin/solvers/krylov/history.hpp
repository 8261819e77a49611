// What a KSP has learned from its solves so far.
#pragma once

#include <algorithm>
#include <optional>

#include "api/device.hpp"
#include "solvers/refinement/constants.hpp"

namespace mxp {

class History {
 public:
  void add_new_values() {
    if (last_solve_) with_last_values_ = with_these_values_;
    with_these_values_ = 0;
    fp64_matrices_ = std::max(fp64_matrices_ - 1, 0);
  }
  void add_solve(int iterations) {
    with_these_values_ += iterations;
    if (iterations > 0) last_solve_ = iterations;
  }
  void add_need_of_fp64() { fp64_matrices_ = control::matrices_that_start_in_fp64; }

  bool needs_fp64() const { return fp64_matrices_ > 0; }
  bool has_seen_new_values() const { return with_last_values_ > 0; }
  /// The iterations of a solve. Empty before the first.
  std::optional<int> last_solve() const { return last_solve_; }
  /// The iterations still to come with these values. A run that has lasted long is expected to last as long again.
  Size expected_iterations() const { return std::max(with_these_values_, with_last_values_); }

 private:
  std::optional<int> last_solve_;
  Size with_these_values_ = 0;
  Size with_last_values_ = 0;
  int fp64_matrices_ = 0;
};

}  // namespace mxp
