// Turns a KSP's configuration into a problem and its inner solvers.
#pragma once

#include "ksp/sparse_operator.hpp"
#include "ksp/workspace.hpp"
#include "solvers/krylov/first_precision.hpp"
#include "solvers/preconditioners/diagonal.hpp"

namespace mxp::ksp {

/// It serves one solve after another, with the same vectors and recording, until anything changes. Collective.
class System {
 public:
  System(const Configuration& configuration, Workspace& workspace, const History& history);
  System(const System&) = delete;

  /// Between the workspace's b and x.
  SolveRecord solve(ConvergenceTest& test, bool guess_is_zero);

  const Configuration& configuration() const { return given_; }
  petsc::CompressedMat& copies() const { return copies_; }
  /// Whether it is still what this history would build.
  bool is_reusable(const History& history) const;
  /// Whether the last solve has shown that FP32 does not suit the matrix.
  bool needs_fp64() const;
  Format format() const;
  double flops(const SolveRecord& record) const;
  Report describe() const;

 private:
  void find_preconditioner();
  void read_diagonal();
  void find_null_space();
  void build_refinement(const History& history);
  void build_krylov(const History& history);
  void define_problem(Operator& a, bool tests_backward_error);
  Operator& find_operator(const History& history);
  const char* reason_for_fp64(const History& history) const;
  const char* obstacle_to_rounding(const History& history) const;
  std::unique_ptr<WorkSystem> round_operator();
  Circumstances circumstances() const;
  Rounding::Fold choose_fold() const;
  bool is_resident() const;
  bool is_rounded() const { return krylov_ && !krylov_->is_exact(); }

  Configuration given_;
  Workspace& workspace_;
  petsc::CompressedMat& copies_;
  PcSide side_;
  petsc::CallbackOperator callback_a_;
  Size entries_ = 0, mean_entries_ = 0;  ///< on this rank, and over all
  bool has_blocks_ = false;

  std::function<void(Scalar*)> remove_null_space_;
  std::unique_ptr<Preconditioner> wrapped_m_, projected_m_;
  Preconditioner* m_ = nullptr;  ///< as the inner solves apply it

  std::optional<SparseOperator> sparse_;
  Rounding rounding_;
  RoundedMatrix* rounded_ = nullptr;  ///< that the solves have used, if any
  const char* reason_for_fp64_ = nullptr;

  std::optional<Problem> problem_;
  std::unique_ptr<PrecisionSequence> precisions_;
  KrylovPrecisions* krylov_ = nullptr;
  bool is_as_built_ = true;  ///< no solve has changed its inner solver, or been interrupted
};

}  // namespace mxp::ksp
