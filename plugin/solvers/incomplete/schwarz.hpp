// Block Jacobi and additive Schwarz, with incomplete factors of the blocks.
#pragma once

#include <vector>

#include "solvers/incomplete/factorization.hpp"
#include "solvers/operators/source.hpp"

namespace mxp::incomplete {

/// A matrix of zeros and ones between a system's vectors and those of its blocks, for vectors of either format.
class Selection {
 public:
  /// Collective, as is apply().
  explicit Selection(SparseSource& source);

  void apply(Input x, void* y) { matrices_[x.format == Format::fp64]->multiply({.x = x.data, .y = y}); }

 private:
  std::array<std::unique_ptr<DistributedMatrix>, 2> matrices_;
};

struct Overlap {
  Selection restriction;
  Selection prolongation;
};

/// M = P B^-1 R, where the block diagonal matrix B is the product of the blocks' factors, or of their transposes. The
/// overlap gives P and R, and without one they are the identity.
class Schwarz final : public Preconditioner {
 public:
  /// Collective. The blocks and the overlap must outlive it.
  Schwarz(const VectorSpace& space, std::vector<Factorization*> blocks, Overlap* overlap, bool transposed);

  void apply(const Scalar* r, Scalar* z) override { solve(r, 1, z); }
  bool apply_rounded(const Scalar32* r, Real factor, Scalar32* z) override {
    solve(r, factor, z);
    return true;
  }
  bool is_recordable() const override { return !overlap_ || space_.communicator.size() == 1; }
  bool needs_fp64() const override { return needs_fp64_; }
  bool escalate() override;

 private:
  void solve(Input r, Real factor, void* z);
  void solve_blocks(Input r, Real factor, void* z);

  VectorSpace space_;
  std::vector<Factorization*> blocks_;
  Overlap* overlap_;
  bool transposed_;
  bool needs_fp64_ = false;
  Buffer<Scalar> restricted_, solved_;
};

}  // namespace mxp::incomplete
