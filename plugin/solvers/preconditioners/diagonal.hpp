// Preconditioners that are no more than a pass over a vector.
#pragma once

#include <functional>

#include "solvers/system.hpp"

namespace mxp {

/// z = diagonal r, entry by entry. A null diagonal is the identity.
class DiagonalPreconditioner final : public Preconditioner {
 public:
  DiagonalPreconditioner(const VectorSpace& space, const Scalar* diagonal) : space_(space), diagonal_(diagonal) {}

  void apply(const Scalar* r, Scalar* z) override {
    space_.kernels().combine(space_.size, nullptr, 1, diagonal_, r, z);
  }
  bool apply_rounded(const Scalar32* r, double factor, Scalar32* z) override {
    space_.kernels().combine(space_.size, nullptr, factor, diagonal_, r, z);
    return true;
  }
  bool is_recordable() const override { return true; }
  std::optional<const Scalar*> diagonal() const override { return diagonal_ ? std::optional(diagonal_) : std::nullopt; }

 private:
  VectorSpace space_;
  const Scalar* diagonal_;
};

/// Removes the operator's null space from the result of another preconditioner. A null `inner` is the identity.
class ProjectedPreconditioner final : public Preconditioner {
 public:
  ProjectedPreconditioner(const VectorSpace& space, Preconditioner* inner, std::function<void(Scalar*)> project)
      : space_(space), inner_(inner), project_(std::move(project)) {}

  void apply(const Scalar* r, Scalar* z) override {
    inner_ ? inner_->apply(r, z) : space_.copy(r, z);
    project_(z);
  }
  void apply_flexibly(const Scalar* r, Scalar* z) override {
    inner_ ? inner_->apply_flexibly(r, z) : space_.copy(r, z);
    project_(z);
  }
  bool is_strong() const override { return inner_ && inner_->is_strong(); }
  bool escalate() override { return inner_ && inner_->escalate(); }
  std::optional<int> iteration_limit() const override { return inner_ ? inner_->iteration_limit() : std::nullopt; }

 private:
  VectorSpace space_;
  Preconditioner* inner_;
  std::function<void(Scalar*)> project_;
};

}  // namespace mxp
