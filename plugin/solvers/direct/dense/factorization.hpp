// A dense matrix with its factors in one precision, and the way to higher ones.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/pieces.hpp"
#include "solvers/direct/dense/arriving_matrix.hpp"
#include "solvers/direct/dense/factors.hpp"

namespace mxp::dense {

struct FactorOptions {
  std::optional<Format> format;  ///< empty for auto. A forced one never escalates
  Scaling scaling = Scaling::automatic;
  GridShape grid{};

  bool operator==(const FactorOptions&) const = default;
};

/// What Cholesky needs to know of a matrix.
struct Symmetry {
  Copy::Part triangle = Copy::Part::lower_triangle;  ///< the one that counts, if the two differ
  bool is_declared_definite = false;                 ///< otherwise a matrix that Cholesky fails on gets LU
  bool is_declared_hermitian = false;  ///< otherwise the triangle defines a complex symmetric matrix, as in PETSc
};

enum class Failure {
  none,
  not_finite,
  singular,
  indefinite,
  stalled,     ///< refinement does not converge in a forced format
  unfinished,  ///< something threw
};

const char* describe(Failure failure);
const char* property_for(Failure failure);

/// What changes it is collective, and all ranks take the same steps.
class Factorization {
 public:
  /// For matrices of one layout, whose order is positive.
  Factorization(RowLayout& layout, Method method, const FactorOptions& options)
      : layout_(layout), backend_(layout.backend()), wanted_method_(method), options_(options) {}

  /// Takes this rank's rows, column-major, and factors in the precision that the survey and the matrices before
  /// suggest.
  Failure factor(MatrixView<const Scalar> a, const Symmetry& symmetry);
  /// Whether factor_on_arrival() is likely to gain on this matrix.
  bool starts_on_arrival(const ArrivingMatrix& a) const;
  /// Uploads the matrix, and otherwise does what factor() does.
  Failure factor_on_arrival(ArrivingMatrix& a, MatrixView<Scalar> destination);
  /// Tells where the matrix lies now. If its entries have changed, the factors stay until escalate() renews them.
  void follow(MatrixView<const Scalar> a, bool has_changed);

  /// Factors again in the next precision, or after FP64 with the other pivoting. False if nothing is left, or it fails.
  bool escalate();
  /// How many iterations cost as much as escalate(). Empty if there is no higher precision.
  std::optional<int> iteration_limit() const;

  // Nobody knows how many solves are to come. Changing to FP64 factors when refinement has cost as much more as they do
  // is never worse than twice the best choice.

  /// Says that a solve is with this very matrix. If the factors precondition another, FP64 would save no steps.
  void expect_steps() { counts_steps_ = true; }
  void count_step() { steps_ += counts_steps_; }
  void forget_steps() { steps_ = 0; }
  /// Call it between solves. It takes the steps since the last call for one solve.
  void move_to_fp64_if_cheaper();
  /// Records a solve whose steps were not counted one by one.
  void count_solve(int steps, Size columns);
  /// Whether the time to change has come, if one more solve takes so many steps on so many right-hand sides.
  bool prefers_fp64(double steps = 0, Size columns = 0) const;
  /// If FP64 factors do not fit the memory or break down, the format stays, and prefers_fp64() is false from then on.
  void move_to_fp64();

  /// Null after a failure.
  Factors* factors() const { return failure_ == Failure::none ? factors_.get() : nullptr; }
  Failure failure() const { return failure_; }
  /// Whether Cholesky has found the other triangle empty.
  bool has_one_triangle() const { return has_one_triangle_; }
  Format format() const { return format_; }
  bool is_forced() const { return options_.format.has_value(); }
  RowLayout& layout() const { return layout_; }
  /// For Cholesky, the symmetric or Hermitian matrix that the triangle defines.
  MatrixView<const Scalar> matrix() const { return a_; }
  const Evidence& evidence() const { return survey_.evidence; }
  /// Changes whenever the matrix does.
  int generation() const { return generation_; }

  Report describe() const;

 private:
  enum class Setback { slow_refinement, breakdown, many_solves };

  struct Remembered {
    Format format;
    bool interchanges_rows;
    int matrices_left;
  };

  PrecisionPolicy precisions() const { return {backend_.device, backend_.settings, method_, survey_.evidence}; }
  EarlyCopy prepare_early_copy();
  void survey(const EarlyCopy& copy);
  MatrixSurvey survey_for_cholesky(const EarlyCopy& copy) const;
  Failure start();
  PrecisionChoice first_format();
  bool does_fp64_fit() const;
  std::optional<Format> next_format() const;
  bool step_up(Setback why);
  Failure factor_from_here();
  void provide_factors(bool in_fp64);
  bool try_format();
  bool try_format_if_it_fits();

  RowLayout& layout_;
  Backend& backend_;
  Method wanted_method_;
  FactorOptions options_;

  MatrixView<const Scalar> a_;
  Symmetry symmetry_;
  Buffer<Scalar> symmetrized_;   ///< empty unless the triangles differ
  bool is_symmetrized_ = false;  ///< the same on all ranks
  bool has_one_triangle_ = false;
  MatrixSurvey survey_;
  bool is_stale_ = false;
  bool has_early_factors_ = false;  ///< from the upload, in fp16x2

  Method method_ = Method::lu;
  Format format_ = Format::fp32;
  bool interchanges_rows_ = false;  ///< of A; otherwise LU interchanges its columns
  Format first_format_ = Format::fp32;
  const char* chosen_by_ = "";     ///< what gave it the first format
  std::vector<Setback> setbacks_;  ///< the cause of each escalation
  std::string history_;            ///< why it has this format
  std::unique_ptr<Factors> factors_;
  std::pair<bool, Method> kind_of_factors_;  ///< whether they are FP64, and what their grid is for
  Failure failure_ = Failure::none;
  std::optional<Remembered> remembered_;
  int matrices_with_pivoting_ = 0;  ///< are left, since one broke down without
  int matrices_after_upload_ = 0;   ///< are left, since one that was factored during its upload had to be again
  double excess_over_fp64_ = 0;     ///< of the solves with these factors
  bool counts_steps_ = false;
  int steps_ = 0;
  int generation_ = 0;
};

}  // namespace mxp::dense
