// An iteration that finds a correction to x, perhaps in low precision, and the sequence of precisions that it can run
// in.
#pragma once

#include <optional>

#include "solvers/refinement/controller.hpp"
#include "solvers/report.hpp"
#include "solvers/system.hpp"

namespace mxp {

/// Of GMRES.
inline constexpr int default_restart = 30;

/// A true residual, in FP64.
struct Residual {
  const Scalar* r;
  const Scalar* m_r;  ///< M r, or null if it is not known and `norm` does not need it, or the problem has no M
  Real norm;          ///< the one that the inner solver is to reduce
  Real two_norm;      ///< of r
};

class InnerSolver {
 public:
  virtual ~InnerSolver() = default;

  /// Starts from a zero correction. `resumes` keeps the Krylov space of the inner solve before.
  virtual void begin(const Residual& residual, bool resumes, const InnerLimits& limits) = 0;
  /// Takes one step if `steps` is 1. Otherwise it may take many, within the limits and the window of norms.
  virtual const Progress& advance(int steps) = 0;
  /// sum = x + the correction so far. A null x is zero.
  virtual void add_correction(const Scalar* x, Scalar* sum) = 0;

  virtual InnerTolerance tolerance() const = 0;
  /// False if it has no recursive residual, and so the norms of its Progress mean nothing.
  virtual bool estimates() const = 0;
  /// As in control::InnerResult.
  virtual Real required_reduction() const = 0;
};

class PrecisionSequence {
 public:
  virtual ~PrecisionSequence() = default;

  virtual InnerSolver& inner_solver() = 0;
  /// The steps after which an inner solve counts as failed, since the next precision would do better.
  virtual std::optional<int> iteration_limit() const { return std::nullopt; }
  /// Whether the preconditioner is a factorization that can be repeated in a higher precision.
  virtual bool has_better_factors() const { return false; }
  /// The present inner solver, in one line.
  virtual Report describe() const = 0;

  // Each of these returns false if it is impossible, as under a forced format.

  /// Moves to a more robust method or a higher precision.
  virtual bool escalate() = 0;
  /// Reduces another norm from now on, which `m` defines.
  virtual bool change_norm(Norm norm, Preconditioner& m) = 0;
  /// Multiplies with this operator from now on, in FP64.
  virtual bool change_operator(Operator& a) = 0;
};

}  // namespace mxp
