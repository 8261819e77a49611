#include "petsc/incomplete/blocks.hpp"

#include <petsc/private/pcimpl.h>

#include "petsc/access/mat_source.hpp"
#include "petsc/runtime/queries.hpp"

namespace mxp::petsc {

IncompleteBlocks::IncompleteBlocks(PC pc)
    : pc_(pc),
      gathering_({.describe = [this] { return describe_factors(); },
                  .set_up_again = [this] { complete(); },
                  .collect =
                      [this](const Group&) {
                        if (!merged_) merged_.emplace(), overlaps_ = {};
                        merged_->collect(gathering_.group(), *gathering_.placement().backend, pc_->pmat, blocks_,
                                         has_overlap() ? &*subdomains_ : nullptr);
                      }}),
      communicator_(comm_of(pc)) {}

incomplete::Failure IncompleteBlocks::set_up(BlockFactors blocks, const BackendOptions& options) {
  if (options != options_) merged_.reset();
  blocks_ = std::move(blocks);
  options_ = options;
  if (has_type(pc_, PCASM) && !subdomains_) subdomains_.emplace(pc_);
  return complete();
}

incomplete::Failure IncompleteBlocks::complete() {
  release();
  Mat pmat = pc_->pmat;
  const char* const host_vectors = vectors_of_plugin_ksp(pc_) ? nullptr : "the KSP works on host vectors";
  const Gathering::Request request{.against_gpu = against_gathering(pmat, host_vectors),
                                   .obstacle = obstacle_to_merging(comm_of(pc_), blocks_)};
  incomplete::Failure failure;
  const auto on_leaders = [&](Mat whole, const Placement& placement) {
    failure = complete_on(placement, whole, {merged_->request(whole)});
  };
  if (gathering_.shortage()) merged_.reset();
  if (gathering_.set_up(pmat, options_, request, on_leaders)) {
    gathering_.group()->share(failure);
    gathering_.group()->share(is_usable_);
  } else {
    if (merged_ || gathering_.shortage()) release(), merged_.reset(), overlaps_ = {};
    const char* const objection = gathering_.shortage() ? gathering_.shortage() : against_gpu(pmat, host_vectors);
    failure = complete_on(place(comm_of(pc_), options_, objection), pmat, blocks_);
  }
  if (is_usable_) set_plugin_pc(object(pc_), this);
  return failure;
}

incomplete::Failure IncompleteBlocks::complete_on(const Placement& placement, Mat matrix, BlockFactors factors) {
  communicator_ = MpiCommunicator(comm_of(matrix));
  if (communicator_.any(placement.backend != placement_.backend)) overlaps_ = {};
  placement_ = placement;
  rows_ = local_rows_of(matrix);
  factors_ = std::move(factors);

  incomplete::Failure failure;
  communicator_.check_with_next_reduction([&] {
    for (const std::shared_ptr<IncompleteFactor>& factor : factors_) {
      const incomplete::Failure own = factor->complete(placement_, vectors_of_plugin_ksp(pc_).has_value());
      if (!failure) failure = own;
    }
  });
  is_usable_ = !communicator_.any(static_cast<bool>(failure));
  if (is_usable_) preconditioner(false);
  return failure;
}

void IncompleteBlocks::release() {
  set_plugin_pc(object(pc_), nullptr);
  is_usable_ = false;
  for (std::optional<incomplete::Schwarz>& m : preconditioners_) m.reset();
  factors_.clear();
}

void IncompleteBlocks::reset() {
  release();
  blocks_.clear();
  merged_.reset();
  gathering_.reset();
}

incomplete::Overlap* IncompleteBlocks::find_overlap(bool transposed) {
  if (!has_overlap()) return nullptr;
  std::optional<incomplete::Overlap>& overlap = overlaps_[transposed];
  if (!overlap) {
    MatSource restriction(*placement_.backend, communicator_,
                          merged_ ? Owned<Mat>::share(merged_->restriction()) : subdomains_->restriction(transposed));
    MatSource prolongation(
        *placement_.backend, communicator_,
        merged_ ? Owned<Mat>::share(merged_->prolongation()) : subdomains_->prolongation(transposed));
    overlap = incomplete::Overlap{incomplete::Selection(restriction), incomplete::Selection(prolongation)};
  }
  return &*overlap;
}

Preconditioner& IncompleteBlocks::preconditioner(bool transposed) {
  std::optional<incomplete::Schwarz>& m = preconditioners_[transposed];
  if (!m) {
    std::vector<incomplete::Factorization*> blocks;
    for (const std::shared_ptr<IncompleteFactor>& factor : factors_) blocks.push_back(&factor->factorization());
    const VectorSpace space{*placement_.backend, communicator_, rows_};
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
  Report report = gathering_.notes();
  report.add(gathering_.describe_owner());
  return report;
}

Report IncompleteBlocks::describe_factors() const {
  if (factors_.empty()) return {};
  Report report = factors_.front()->describe();
  report.set("blocks", merged_ ? merged_->count() : std::ssize(factors_));
  return report;
}

}  // namespace mxp::petsc
