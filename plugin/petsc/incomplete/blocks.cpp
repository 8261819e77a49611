#include "petsc/incomplete/blocks.hpp"

#include <petsc/private/pcimpl.h>

#include "petsc/access/mat_source.hpp"
#include "petsc/runtime/queries.hpp"

namespace mxp::petsc {

incomplete::Failure IncompleteBlocks::set_up(Factors factors, const BackendOptions& options) {
  release();
  factors_ = std::move(factors);
  if (has_type(pc_, PCASM) && !subdomains_) subdomains_.emplace(pc_);
  const bool is_under_plugin_ksp = vectors_of_plugin_ksp(pc_).has_value();
  const Placement placement = place(
      comm_of(pc_), options, against_gpu(pc_->pmat, is_under_plugin_ksp ? nullptr : "the KSP works on host vectors"));
  if (communicator_.any(placement.backend != placement_.backend)) overlaps_ = {};
  placement_ = placement;

  incomplete::Failure failure;
  communicator_.check_with_next_reduction([&] {
    for (const std::shared_ptr<IncompleteFactor>& factor : factors_) {
      const incomplete::Failure own = factor->complete(placement_, is_under_plugin_ksp);
      if (!failure) failure = own;
    }
  });
  is_usable_ = !communicator_.any(static_cast<bool>(failure));
  if (!is_usable_) return failure;
  preconditioner(false);
  set_plugin_pc(object(pc_), this);
  return {};
}

void IncompleteBlocks::release() {
  set_plugin_pc(object(pc_), nullptr);
  is_usable_ = false;
  for (std::optional<incomplete::Schwarz>& m : preconditioners_) m.reset();
  factors_.clear();
}

incomplete::Overlap* IncompleteBlocks::find_overlap(bool transposed) {
  if (!subdomains_ || subdomains_->is_trivial()) return nullptr;
  std::optional<incomplete::Overlap>& overlap = overlaps_[transposed];
  if (!overlap) {
    MatSource restriction(*placement_.backend, communicator_, subdomains_->restriction(transposed));
    MatSource prolongation(*placement_.backend, communicator_, subdomains_->prolongation(transposed));
    overlap = incomplete::Overlap{incomplete::Selection(restriction), incomplete::Selection(prolongation)};
  }
  return &*overlap;
}

Preconditioner& IncompleteBlocks::preconditioner(bool transposed) {
  std::optional<incomplete::Schwarz>& m = preconditioners_[transposed];
  if (!m) {
    std::vector<incomplete::Factorization*> blocks;
    for (const std::shared_ptr<IncompleteFactor>& factor : factors_) blocks.push_back(&factor->factorization());
    const VectorSpace space{*placement_.backend, communicator_, local_rows_of(pc_->pmat)};
    m.emplace(space, std::move(blocks), find_overlap(transposed), transposed);
  }
  return *m;
}

void IncompleteBlocks::apply(Vec r, Vec z, bool transposed) {
  is_usable_ ? apply_on_backend(*this, r, z, transposed) : call(flag_failure(z));
}

double IncompleteBlocks::flops() const {
  Size entries = 0;
  for (const std::shared_ptr<IncompleteFactor>& factor : factors_) entries += factor->entries();
  return 2.0 * static_cast<double>(entries);
}

Report IncompleteBlocks::describe() const {
  if (factors_.empty()) return {};
  Report report = factors_.front()->describe();
  report.set("blocks", factors_.size());
  return report;
}

}  // namespace mxp::petsc
