// The sparse direct solver on PETSc's objects.
#pragma once

#include <memory>

#include "pc/direct_options.hpp"
#include "petsc/callbacks/distributed_factor.hpp"
#include "petsc/gather/cores.hpp"
#include "petsc/gather/gathering.hpp"
#include "solvers/direct/sparse/inertia.hpp"
#include "solvers/direct/sparse/solver.hpp"

namespace mxp::petsc {

/// One rank factors its own copy of the matrix. If the factors do not fit there, one of PETSc's parallel packages does.
/// All that changes it is collective.
class SparseFactor {
 public:
  SparseFactor(dense::Method method, FactorRole role) : method_(method), role_(role) {}

  dense::Failure set_up(Mat matrix, const DirectOptions& options);
  /// After a failure, x is not finite.
  dense::Failure solve(Vec b, Vec x, bool transposed);
  dense::Failure solve(Mat b, Mat x, bool transposed);
  multifrontal::Inertia inertia();
  void reset();

  bool is_set_up() const { return is_set_up_; }
  dense::Failure failure() const { return failure_; }
  double entries() const { return entries_; }
  Report describe() const;

 private:
  void factor_on_one_rank(Mat matrix);
  bool may_distribute();
  void factor_on(const Placement& placement, Mat whole);
  dense::Failure solve_on_leader(Vec b, Vec x, bool transposed);
  dense::Failure solve_on_leader(Mat b, Mat x, bool transposed);
  template <class Vectors>
  dense::Failure solve_any(Vectors b, Vectors x, bool transposed);
  void note_outcome();
  void share_outcome();
  Report describe_factors() const;

  dense::Method method_;
  FactorRole role_;
  DirectOptions options_;
  bool is_set_up_ = false;
  dense::Failure failure_ = dense::Failure::none;
  Size order_ = 0;
  double entries_ = 0;
  std::optional<SharedCores> cores_;
  Gathering gathering_{{.describe = [this] { return describe_factors(); }}};
  bool has_left_gpu_ = false;
  std::unique_ptr<DistributedFactor> distributed_;

  // On the rank that factors.
  Placement placement_;
  Report ordering_;
  std::unique_ptr<multifrontal::Solver> solver_;
  double logged_flops_ = 0;
};

}  // namespace mxp::petsc
