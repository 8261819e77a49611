// One solver on one system: timed, measured and checked.
#pragma once

#include "solve/measurement.hpp"
#include "solve/request.hpp"

namespace mxp::tool {

/// The first four have a positive KSPConvergedReason, and differ in the true residual.
enum class Outcome {
  converged,
  at_attainable_accuracy,  ///< above the tolerance, but FP64 can do no better
  near,                    ///< within twice the tolerance, which the drift of a recursive residual explains
  inaccurate,              ///< further from the tolerance than that
  diverged,
  failed,  ///< with an error
};

struct Trial {
  Solver solver;
  Options options;  ///< all that selected it
  Outcome outcome = Outcome::failed;
  std::string reason;  ///< PETSc's, or the error's message
  bool ran_on_gpu = false;
  Cost set_up, solve;
  std::int64_t iterations = 0;
  double tolerance = 0;  ///< relative to |b|
  double residual = 0;
  Footprint memory;              ///< what the solver holds after the solve
  std::vector<double> history;   ///< the norms that it reported; only for a plot
  std::vector<Scalar> solution;  ///< only if it is to be written

  double seconds() const { return set_up.seconds + solve.seconds; }
  bool claims_convergence() const { return outcome <= Outcome::inaccurate; }
  bool is_accurate() const { return outcome <= Outcome::near; }
};

/// Collective. Of several repeats, it returns the one with the median time.
Trial run_trial(const Solver& solver, const System& system, const Request& request);

}  // namespace mxp::tool
