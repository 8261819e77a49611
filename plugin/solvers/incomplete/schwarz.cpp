#include "solvers/incomplete/schwarz.hpp"

namespace mxp::incomplete {

Selection::Selection(SparseSource& source) {
  source.read([&](const DistributedCsr& csr, const DistributedPlan& plan) {
    for (const Format work : {Format::fp32, Format::fp64}) {
      std::unique_ptr<DistributedMatrix>& matrix = matrices_[work == Format::fp64];
      plan.communicator.check_collectively(
          [&] { matrix = std::make_unique<DistributedMatrix>(plan, Format::fp32, work); });
      matrix->refresh(csr);
    }
  });
}

Schwarz::Schwarz(const VectorSpace& space, std::vector<Factorization*> blocks, Overlap* overlap, bool transposed)
    : space_(space), blocks_(std::move(blocks)), overlap_(overlap), transposed_(transposed) {
  space_.communicator.check_with_next_reduction([&] {
    Size rows = 0;
    for (Factorization* block : blocks_) {
      if (transposed_) block->prepare_transpose();
      needs_fp64_ |= block->needs_fp64();
      rows += block->rows();
    }
    if (!overlap_) return;
    restricted_ = {space_.backend.runtime, rows, "vectors of the subdomains"};
    solved_ = {space_.backend.runtime, rows, "vectors of the subdomains"};
  });
  needs_fp64_ = space_.communicator.any(needs_fp64_);
}

void Schwarz::solve(Input r, Real factor, void* z) {
  if (!overlap_) return solve_blocks(r, factor, z);
  overlap_->restriction.apply(r, restricted_.data());
  solve_blocks({restricted_.data(), r.format}, factor, solved_.data());
  overlap_->prolongation.apply({solved_.data(), r.format}, z);
}

void Schwarz::solve_blocks(Input r, Real factor, void* z) {
  Size offset = 0;
  for (Factorization* block : blocks_) {
    block->solve({static_cast<const std::byte*>(r.data) + offset, r.format}, factor,
                 static_cast<std::byte*>(z) + offset, transposed_);
    offset += block->rows() * entry_bytes(r.format);
  }
}

bool Schwarz::escalate() {
  bool has_escalated = false;
  space_.communicator.check_with_next_reduction([&] {
    for (Factorization* block : blocks_) has_escalated |= block->escalate();
  });
  return space_.communicator.any(has_escalated);
}

}  // namespace mxp::incomplete
