// ILU(k) or ICC(k) of a matrix that one rank holds: the shifts after a refused pivot, and the choice of precision.
#pragma once

#include <array>
#include <functional>
#include <optional>

#include "api/backend.hpp"
#include "api/incomplete.hpp"
#include "solvers/report.hpp"

namespace mxp::incomplete {

/// PETSc's MatFactorShiftType.
enum class Shift { none, nonzero, positive_definite, in_blocks };

struct Options {
  IncompleteStructure structure;
  Shift shift = Shift::none;
  Real shift_amount = 0;
  Real zero_pivot = 0;
  bool pivots_in_blocks = false;
  std::optional<Format> format;  ///< fp16, fp32 or fp64; empty to choose and escalate

  bool operator==(const Options&) const = default;
};

struct Failure {
  enum class Kind { none, missing_diagonal, zero_pivot };

  Kind kind = Kind::none;
  std::int32_t row = -1;

  explicit operator bool() const { return kind != Kind::none; }
};

/// Nothing here is collective.
class Factorization {
 public:
  /// Calls its argument with the matrix, whose arrays need only last for that call.
  using Source = std::function<void(const std::function<void(const BlockCsr&)>&)>;

  /// With a source, escalate() can replace colors that `auto` has chosen by levels.
  explicit Factorization(Backend& backend, Source source = {}) : backend_(&backend), source_(std::move(source)) {}

  /// Keeps the analysis if the pattern and the structure are the last call's. After a failure nothing can be solved.
  /// ICC sees for itself if a scalar matrix is exactly Hermitian.
  Failure factor(const BlockCsr& a, Options options);
  /// Call it before a transposed solve(), and outside a Recording.
  void prepare_transpose();

  /// z = factor (L D U)^-1 r, or the same with the transpose. z has the format of r, and so have the sums unless the
  /// factors are in FP64. On FP64 vectors it is therefore linear to FP64's accuracy. Can be recorded.
  void solve(Input r, Real factor, void* z, bool transposed = false);

  /// Whether the factors amplify rounding errors too much for FP32.
  bool needs_fp64() const { return is_sensitive_; }
  /// Goes on to the next precision, and after the last from colors to levels. False if nothing is left.
  bool escalate();

  Backend& backend() const { return *backend_; }
  Size rows() const { return rows_; }
  /// Of L, D and U. A solve takes two flops for each.
  Size entries() const { return exact_ ? exact_->summary().entries : 0; }
  /// Has one line.
  Report describe() const;

 private:
  void analyze(const BlockPattern& pattern, const IncompleteStructure& structure);
  Failure factor_and_round(const BlockCsr& a);
  std::int32_t factor_with_shifts(const BlockCsr& a);
  std::int32_t factor_to_be_definite(const BlockCsr& a, const PivotRule& rule);
  void round_to(Format format);
  void choose_format();
  bool is_own_transpose() const {
    return options_.structure.is_symmetric && !(has_complex_scalars && options_.structure.is_hermitian);
  }
  bool may_leave_colors() const;
  bool leave_colors(const BlockCsr& a);

  Backend* backend_;
  Source source_;
  Options options_;
  Size rows_ = 0;
  std::array<std::uint64_t, 3> pattern_hashes_{};

  std::unique_ptr<IncompleteFactors> exact_;
  std::array<std::unique_ptr<RoundedFactors>, 2> rounded_;  ///< the factors and their transposes
  bool has_current_transpose_ = false;
  Format format_ = Format::fp64;
  Format least_format_ = Format::fp16;  ///< narrower ones have failed on this pattern
  bool is_sensitive_ = false;
  Real shift_ = 0;
  int analyses_ = 0, escalations_ = 0;
};

}  // namespace mxp::incomplete
