// A dense matrix with factors on one rung of the precision ladder, and the way up from there.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "solvers/dense/factors.hpp"

namespace mxp::dense {

struct FactorOptions {
  std::optional<Format> format;  ///< empty for auto. A forced rung never climbs
  Scaling scaling = Scaling::automatic;

  bool operator==(const FactorOptions&) const = default;
};

enum class Failure {
  none,
  not_finite,
  singular,
  indefinite,
  stalled,     ///< refinement does not converge on a forced rung
  unfinished,  ///< something threw
};

const char* describe(Failure failure);

class Factorization {
 public:
  Factorization(Backend& backend, Method method, const FactorOptions& options)
      : backend_(backend), wanted_method_(method), options_(options) {}

  /// Factors a column-major matrix of positive order, on the rung that its evidence and the matrices before it suggest.
  /// Unless it is declared definite, one that Cholesky fails on gets LU.
  Failure factor(MatrixView<const double> a, bool is_declared_definite);
  /// Tells where the matrix lies now. If its entries have changed, the factors stay until climb() renews them.
  void follow(MatrixView<const double> a, bool has_changed);

  /// Factors again, one rung higher. False if there is none, or if that fails.
  bool climb();
  /// How many iterations cost as much as climb(). Empty if it cannot.
  std::optional<int> patience() const;

  /// Null after a failure.
  Factors* factors() const { return failure_ == Failure::none ? factors_.get() : nullptr; }
  Failure failure() const { return failure_; }
  bool is_known_symmetric() const { return !is_stale_ && factors() && factors()->is_of_symmetric_matrix(); }
  bool is_forced() const { return options_.format.has_value(); }
  MatrixView<const double> matrix() const { return a_; }
  const Evidence& evidence() const { return survey_.evidence; }
  /// Changes whenever the matrix or the factors do.
  int generation() const { return generation_; }

  /// Lines of a view.
  std::vector<std::string> describe() const;

 private:
  struct Remembered {
    Format format;
    int matrices_left;
  };

  PrecisionLadder ladder() const { return {backend_.device, backend_.settings, method_, survey_.evidence}; }
  Failure start();
  Rung first_rung();
  std::optional<Format> next_rung() const;
  void step_up(Format next, const char* why);
  Failure factor_from_here();
  bool try_rung();

  Backend& backend_;
  Method wanted_method_;
  FactorOptions options_;

  MatrixView<const double> a_;
  bool is_declared_definite_ = false;
  MatrixSurvey survey_;
  bool is_stale_ = false;

  Method method_ = Method::lu;
  Format format_ = Format::fp32;
  bool has_climbed_ = false;
  std::string history_;  ///< why it is on this rung
  std::unique_ptr<Factors> factors_;
  bool factors_are_fp64_ = false;
  Failure failure_ = Failure::none;
  std::optional<Remembered> remembered_;
  int generation_ = 0;
};

}  // namespace mxp::dense
