// The condition number that CG's coefficients reveal, at a constant cost for each step.
#pragma once

#include <algorithm>
#include <cmath>

#include "api/krylov.hpp"

namespace mxp {

/// Of the Lanczos matrix T = L L^T, from below. The largest eigenvalue is taken as T's largest diagonal entry. The
/// smallest is 1 / |L^-1|^2, and that norm is estimated as L grows, by a 2 x 2 eigenproblem for each new row (Meurant
/// and Tichy, Numer. Algorithms 82, 2019).
class ConditionEstimate {
 public:
  /// A beta of 0 starts a new Lanczos matrix.
  void add(CgCoefficients step) {
    const Real alpha = std::abs(step.alpha), ratio = step.beta > 0 ? step.beta * alpha / last_alpha_ : 0;
    if (!std::isnormal(alpha) || !std::isfinite(ratio)) return;
    coupling_ = -std::sqrt(ratio) * (sine_ * coupling_ + cosine_ * last_row_);
    last_row_ = ratio * last_row_ + alpha;

    const Real gap = inverse_norm_ - last_row_, spread = std::hypot(gap, 2 * coupling_);
    const Real share_of_row = spread > 0 ? std::clamp((1 - gap / spread) / 2, 0.0, 1.0) : 1;
    inverse_norm_ += spread * share_of_row;
    sine_ = std::sqrt(1 - share_of_row);
    cosine_ = std::copysign(std::sqrt(share_of_row), coupling_);
    largest_ = std::max(largest_, (1 + ratio) / alpha);
    last_alpha_ = alpha;
  }

  Real value() const { return largest_ * inverse_norm_; }

 private:
  Real last_alpha_ = 1;
  Real largest_ = 0;
  Real inverse_norm_ = 0;  ///< |L^-1|^2
  Real last_row_ = 0;      ///< the squared norm of the last row of L^-1
  Real coupling_ = 0;      ///< that row's product with the dominant singular vector so far
  Real sine_ = 0, cosine_ = 1;
};

}  // namespace mxp
