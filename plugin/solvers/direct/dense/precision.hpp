// The sequence of precisions that a dense factorization tries. These are pure functions.
#pragma once

#include <optional>

#include "api/dense.hpp"
#include "api/tuning.hpp"
#include "solvers/direct/dense/survey.hpp"
#include "solvers/direct/dense/updates.hpp"

namespace mxp::dense {

enum class Method { lu, cholesky };

struct Blocking {
  Size outer_width = 0;
  /// The order of the diagonal blocks of L and U that are inverted for the solves. 0 for none.
  Size inverted_width = 0;

  // At most one of these is given, and neither on several ranks.
  std::optional<LookAheadPlan> look_ahead;
  std::optional<UnpivotedPlan> unpivoted;
};

class ArrivingMatrix;

struct FactorPlan {
  Method method = Method::lu;
  UpdatePolicy updates;
  Pivoting pivoting = Pivoting::partial;
  Blocking blocking;
  bool is_of_transpose = false;        ///< the matrix that is factored is the transpose of the system's
  double shift = 0;                    ///< added to the equilibrated diagonal
  bool has_early_copy = false;         ///< the survey has written the working copy
  ArrivingMatrix* arriving = nullptr;  ///< if given, LU on one rank takes the matrix from it, and scales no columns
};

struct PrecisionChoice {
  Format format;
  const char* reason;
};

class PrecisionPolicy {
 public:
  PrecisionPolicy(const Device& device, const Settings& settings, Method method, const Evidence& evidence);

  /// The cheapest precision in which refinement is expected to converge.
  PrecisionChoice first() const;
  /// Empty above FP64.
  std::optional<Format> after(Format format, bool fp64_fits) const;
  static bool is_above(Format format, Format other);
  /// How many refinement iterations cost as much as a factorization in the format.
  int iterations_worth(Format format) const;
  /// What refinement steps on so many right-hand sides cost beyond a solve with FP64 factors, as a multiple of the cost
  /// of computing those. It is negative if the steps are few.
  double excess_over_fp64(Format format, double steps, Size columns) const;

  UpdatePolicy update_policy(Format format, Scaling scaling, bool is_forced) const;
  Pivoting pivoting() const;
  Blocking blocking(Format format, Pivoting pivoting, bool is_on_one_rank) const;

 private:
  // A cost is a time, given as the bytes that could be read in it for each real number of the matrix.
  double flops_per_byte(Format format) const;
  double cost_of_factors(Format format) const;
  double cost_of_step(Format format, Size columns) const;

  Features features_;
  Tuning tuning_;
  Method method_;
  Evidence evidence_;
};

}  // namespace mxp::dense
