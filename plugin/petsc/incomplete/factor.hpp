// What lies behind an ILU or ICC factor Mat of solver type mxp.
#pragma once

#include "petsc/runtime/handle.hpp"
#include "petsc/runtime/placement.hpp"
#include "solvers/incomplete/factorization.hpp"

namespace mxp::petsc {

struct IncompleteOptions {
  BackendOptions backend;
  std::optional<Format> format;
  TriangularSolve solve = TriangularSolve::automatic;

  /// The two -pc_mxp_ options.
  void read(OptionItems items);
};

/// Whether BlockAccess can give the kernels this sequential matrix as it is, for that kind of factors.
bool is_factorable_in_place(Mat block, MatFactorType type);

/// PETSc's error for a failure, if the matrix asks for errors.
void raise_if_wanted(Mat matrix, const incomplete::Failure& failure);
MatFactorError error_of(const incomplete::Failure& failure);

/// PETSc's symbolic and numeric steps only say what is to be factored. The work follows in complete(), so that the
/// ranks of a PC can first agree where to do it. Nothing here is collective.
class IncompleteFactor {
 public:
  IncompleteOptions options;

  void request_structure(MatFactorType type, IS rows, IS columns, const MatFactorInfo& info);
  void request_values(Mat matrix, const MatFactorInfo& info);
  /// Both at once, with the options.
  void request_all(Mat matrix, const incomplete::Options& request);
  /// Counts the requests for values.
  int request_number() const { return request_number_; }
  Mat matrix() const { return matrix_; }
  /// Colors are a choice for `auto` only under a KSP that can take them back.
  incomplete::Options request(bool can_escalate) const;

  /// Factors on that back end, unless that has been done since the last request.
  incomplete::Failure complete(const Placement& placement, bool can_escalate);
  /// The same where the matrix is, or where the factors already are.
  incomplete::Failure complete();
  incomplete::Failure failure() const { return is_complete_ ? failure_ : incomplete::Failure{}; }
  incomplete::Factorization& factorization() { return *factorization_; }

  /// Frees the factors and lets go of the matrix.
  void reset();

  /// MatSolve().
  void solve(Vec b, Vec x, bool transposed);
  Size entries() const { return is_complete_ ? factorization_->entries() : 0; }
  Report describe() const;

 private:
  incomplete::Options request_;
  Owned<Mat> matrix_;
  int request_number_ = 0;

  Placement placement_;
  std::optional<incomplete::Factorization> factorization_;
  bool is_complete_ = false;
  incomplete::Failure failure_;
};

/// While it lives, a factor Mat that PETSc makes of the matrix uses this factor, and leaves complete() to its owner.
class LentFactor {
 public:
  LentFactor(Mat matrix, std::shared_ptr<IncompleteFactor> factor);
  LentFactor(const LentFactor&) = delete;
  ~LentFactor();

  /// Null if there is none.
  static std::shared_ptr<IncompleteFactor> of(Mat matrix);

 private:
  Mat matrix_;
  std::shared_ptr<IncompleteFactor> factor_;
};

}  // namespace mxp::petsc
