// What the Krylov methods share: the way into and out of the work format, and the queueing of steps.
#pragma once

#include "solvers/krylov/work_system.hpp"

namespace mxp {

class KrylovMethod : public InnerSolver {
 public:
  /// For a method that has served an earlier solve.
  virtual void start_solve();
  void begin(const Residual& residual, bool resumes, const InnerLimits& limits) final;
  const Progress& advance(int steps) override;
  void add_correction(const Scalar* x, Scalar* sum) final;

  InnerTolerance tolerance() const override;
  bool estimates() const final { return true; }
  Real required_reduction() const final;

  /// On one rank, without the operator's and the preconditioner's.
  virtual double flops_per_step() const = 0;
  virtual int products_per_step() const { return 1; }
  bool has_full_basis() const { return steps_in_solve_ > 0 && seen_.halt == Halt::basis_full; }
  int steps_in_solve() const { return steps_in_solve_; }
  /// Of the preconditioned operator, from below and as far as this solve has shown it. 0 if the method cannot tell.
  virtual Real condition_estimate() const { return 0; }
  bool was_recorded() const { return recording_ != nullptr; }

 protected:
  explicit KrylovMethod(WorkSystem& work_system);

  /// Each starts an inner solve from the new residual in r: one with a new Krylov space, the other with the old.
  virtual void restart() = 0;
  virtual void resume() = 0;
  /// Comes before resume(), while r is still the recursive residual.
  virtual void prepare_to_resume() {}
  /// Whether the Krylov space is still of use after an inner solve with this reduction.
  virtual bool can_resume(Real /*reduction*/) const { return true; }
  /// Queues one iteration, without waiting.
  virtual void step() = 0;
  /// Sees the steps after `known_steps` once they have run, and may halt the inner solve.
  virtual void review(Progress& /*seen*/, int /*known_steps*/) {}
  /// The correction so far, in the work format.
  virtual const void* correction() = 0;

  /// y = A x, and *dot = weights^H y, or weights^T y, if that is given.
  void multiply(const void* x, void* y, const void* weights = nullptr, Scalar* dot = nullptr, bool conjugates = true);
  /// For SparseProduct::skip.
  const int* halt_flag() const;
  void sum_over_ranks(Scalar* parts, int count) const {
    if (extent.sum_over_ranks) extent.sum_over_ranks(parts, count);
  }
  /// A vector for M x, or nothing if x itself will do.
  Buffer<std::byte> make_preconditioned(const char* label) const;
  template <class Scalars>
  void set(const Buffer<Scalars>& scalars, const Scalars& values) {
    runtime.upload(scalars.data(), &values, sizeof values);
  }

  WorkSystem& system;
  const Extent& extent;
  Runtime& runtime;
  KrylovKernels& kernels;
  Buffer<Progress> progress;
  Buffer<std::byte> r;

 private:
  int batch() const;

  Progress seen_;
  int last_solves_steps_ = 0;
  Real factor_ = 1;
  bool has_stepped_ = false;
  bool has_run_whole_step_ = false;       ///< so all that a step makes at its first use exists, as a recording needs
  bool may_skip_preconditioner_ = false;  ///< in the next step, for which no recording can stand
  int steps_in_solve_ = 0;
  std::unique_ptr<Recording> recording_;
};

}  // namespace mxp
