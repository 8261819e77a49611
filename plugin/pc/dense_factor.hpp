// The dense direct solver on PETSc's objects.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "loader/node.hpp"
#include "pc/direct_options.hpp"
#include "petsc/access/dense_access.hpp"
#include "petsc/access/mat_stamp.hpp"
#include "petsc/callbacks/plugin_pc.hpp"
#include "petsc/gather/gathering.hpp"
#include "petsc/runtime/handle.hpp"
#include "solvers/direct/dense/direct_solver.hpp"

namespace mxp::petsc {

/// If the ranks gather, only their leaders hold the factors.
class DenseFactor final : public PluginPc {
 public:
  /// Keeps the matrix's entries open for its scope, unless a KSP has opened them already.
  class Solving {
   public:
    explicit Solving(DenseFactor& factor) : owner_(factor.is_solving_ ? nullptr : &factor) {
      if (owner_) owner_->borrow_matrix();
    }
    Solving(const Solving&) = delete;
    ~Solving() {
      if (owner_) owner_->end_solve();
    }

   private:
    DenseFactor* owner_;
  };

  DenseFactor(dense::Method method, FactorRole role) : method_(method), role_(role) {}

  /// If set, it is called when a factorization fails as it is repeated in a higher precision.
  std::function<void(dense::Failure)> on_late_failure;

  dense::Failure set_up(Mat matrix, const DirectOptions& options);
  /// After a failure, x is not finite.
  dense::Failure solve(Vec b, Vec x, bool transposed);
  dense::Failure solve(Mat b, Mat x, bool transposed);
  const dense::BlockSummary& last_block() const { return last_block_; }
  /// Whether solve() solves with this matrix as PETSc's state counter knows it. Collective.
  bool solves_with(Mat matrix, bool transposed);
  /// Runs `work` where the factors are, on their matrix and on their ranks' part of a vector. Collective.
  void beside_factors(Vec vector, const std::function<void(Mat, Vec)>& work);
  void reset();
  Report describe() const;

  const Placement& placement() const override { return placement_; }
  Preconditioner& preconditioner(bool transposed) override { return solver_->inverse(transposed); }
  bool is_factorization() const override { return true; }
  dense::FactoredOperator* factored_operator(Mat matrix, bool transposed) override;
  bool has_one_triangle() const override;
  Gathering* gathering() override { return &gathering_; }
  void begin_solve() override;
  void end_solve() noexcept override;

  dense::Failure failure() const { return failure_; }
  bool is_set_up() const { return given_ != nullptr; }
  /// Whether it has factors, which an empty matrix does not.
  bool is_ready() const { return (solver_ || gathering_.is_active()) && failure_ == dense::Failure::none; }

 private:
  Gathering::Request gathering_request(Mat matrix) const;
  void follow(Mat matrix);
  void factor_on_own_ranks();
  void borrow_matrix();
  void release();
  void report_late(dense::Failure failure) const {
    if (on_late_failure) on_late_failure(failure);
  }
  Report describe_factors() const;
  template <class Vectors>
  dense::Failure solve_where_factors_are(Vectors b, Vectors x, bool transposed);
  dense::Failure solve_here(Vec b, Vec x, bool transposed);
  dense::Failure solve_here(Mat b, Mat x, bool transposed);
  dense::Failure factor_on(Placement placement);
  std::optional<dense::Failure> factor_during_upload();
  dense::Failure copy_and_factor();
  dense::Failure probed(dense::Failure failure);
  MatrixView<const Scalar> open_matrix();
  template <class Vectors>
  dense::Failure solve_any(Vectors b, Vectors x, const std::function<dense::Failure()>& refine);

  dense::Method method_;
  FactorRole role_;
  DirectOptions options_;

  Owned<Mat> given_;
  MatStamp stamp_of_given_;
  Gathering gathering_{{.describe = [this] { return describe_factors(); },
                        .set_up_again = [this] { report_late(set_up(Owned<Mat>::share(given_), options_)); }}};
  dense::BlockSummary last_block_;

  Owned<Mat> matrix_;  ///< the given one or a leader's; null on the members of a group
  MatStamp stamp_;     ///< of the matrix, when its entries were last read
  Size order_ = 0;
  Placement placement_;
  bool is_copied_ = false;  ///< or else the matrix is used in place
  Buffer<Scalar> copy_;
  bool is_solving_ = false;
  std::optional<loader::BlasThreadLimit> blas_threads_;
  std::optional<DenseAccess> access_;
  std::unique_ptr<dense::DirectSolver> solver_;
  dense::Failure failure_ = dense::Failure::none;
};

}  // namespace mxp::petsc
