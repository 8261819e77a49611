#include "pc/stock_incomplete.hpp"

#include <petsc/private/kspimpl.h>

#include <span>

#include "pc/incomplete.hpp"
#include "petsc/runtime/composed.hpp"
#include "petsc/runtime/queries.hpp"
#include "petsc/runtime/view.hpp"

namespace mxp::pc {
namespace {

using petsc::call;
using petsc::guarded;
using petsc::has_type;
using petsc::object;

constexpr const char* blocks_key = "petscmxp_stock_blocks";

/// What the plugin adds to a bjacobi or asm. PETSc makes the blocks, and the application may change their solvers
/// until PCSetUpOnBlocks(). So the plugin replaces that step alone.
class StockBlocks {
 public:
  static StockBlocks* of(PC pc) { return static_cast<StockBlocks*>(petsc::find_composed(object(pc), blocks_key)); }

  /// The PC is set up, since bjacobi chooses its operations only then.
  static void install(PC pc, const Inherited& inherited) {
    auto made = std::make_unique<StockBlocks>(pc, inherited);
    petsc::compose_pointer(object(pc), blocks_key, made.get());
    (void)made.release();
    pc->ops->setuponblocks = [](PC it) { return petsc::guarded_on_all(it, [&] { of(it)->set_up_on_blocks(); }); };
    pc->ops->reset = [](PC it) { return guarded([&] { uninstall(it), call(it->ops->reset(it)); }); };
    pc->ops->destroy = [](PC it) { return guarded([&] { uninstall(it), call(it->ops->destroy(it)); }); };
    pc->ops->view = [](PC it, PetscViewer viewer) {
      return guarded([&] {
        petsc::view_lines(viewer, of(it)->describe());
        call(of(it)->parent_.view(it, viewer));
      });
    };
    petsc::offer_report(object(pc), [](PetscObject it) { return of(reinterpret_cast<PC>(it))->describe(); });
  }

  static void uninstall(PC pc) {
    const std::unique_ptr<StockBlocks> self(of(pc));
    self->blocks_.release();
    for (KSP solver : self->solvers_) {
      if (solver->pc) IncompletePc::give_back(solver->pc);
    }
    *pc->ops = self->parent_;
    petsc::offer_report(object(pc), nullptr);
    petsc::compose_pointer(object(pc), blocks_key, nullptr);
  }

  StockBlocks(PC pc, const Inherited& inherited) : pc_(pc), parent_(*pc->ops), inherited_(inherited), blocks_(pc) {
    PetscInt count = 0;
    KSP* solvers = nullptr;
    call((has_type(pc, PCASM) ? PCASMGetSubKSP : PCBJacobiGetSubKSP)(pc, &count, nullptr, &solvers));
    solvers_ = {solvers, static_cast<std::size_t>(count)};
  }

 private:
  using Requests = std::vector<std::pair<const petsc::IncompleteFactor*, int>>;

  const char* find_obstacle() const {
    if (has_type(pc_, PCASM) && petsc::obstacle_to_subdomains(pc_)) return petsc::obstacle_to_subdomains(pc_);
    for (KSP solver : solvers_) {
      if (petsc::MpiCommunicator(petsc::comm_of(solver)).size() > 1) return "a block spans several ranks";
      if (!has_type(solver, KSPPREONLY) || !solver->pc) return "a block's KSP is not preonly";
      set_default_type(solver->pc);
      if (!IncompletePc::of(solver->pc) && !has_type(solver->pc, PCILU, PCICC)) return "a block's PC is not ilu or icc";
      if (const char* obstacle = IncompletePc::obstacle_to_adopting(solver->pc)) return obstacle;
      MatNullSpace null_space = nullptr;
      call(MatGetNullSpace(solver->pc->mat, &null_space));
      if (null_space && solver->pc->mat != pc_->mat && solver->pc->mat != pc_->pmat) return "a block has a null space";
    }
    return nullptr;
  }

  void set_up_on_blocks() {
    petsc::MpiCommunicator ranks(petsc::comm_of(pc_));
    obstacle_ = find_obstacle();
    if (ranks.any(obstacle_)) return leave_to_petsc();

    petsc::BlockFactors factors;
    Requests requests;
    for (KSP solver : solvers_) {
      IncompletePc& block = IncompletePc::adopt(solver->pc, inherited_);
      block.is_block = true;
      call(KSPSetUp(solver));
      call(PCSetUp(solver->pc));  // before 3.26, KSPSetUp() misses new values
      factors.push_back(block.factor);
      requests.emplace_back(block.factor.get(), block.factor->request_number());
    }
    if (!ranks.any(requests != requests_)) return;

    requests_.clear();
    const incomplete::Failure failure = blocks_.set_up(factors, inherited_.backend);
    requests_ = std::move(requests);
    for (KSP solver : solvers_) IncompletePc::of(solver->pc)->record(IncompletePc::of(solver->pc)->factor->failure());
    pc_->failedreason = failure ? PC_SUBPC_ERROR : PC_NOERROR;
    petsc::raise_if_wanted(pc_->pmat, failure);
  }

  void leave_to_petsc() {
    if (!obstacle_) obstacle_ = "another rank's blocks have other solvers";
    blocks_.release();
    requests_.clear();
    call(parent_.setuponblocks(pc_));
  }

  Report describe() const {
    Report report;
    if (obstacle_) report.fall_back("the blocks are applied by PETSc, since ", obstacle_);
    if (!obstacle_) report = blocks_.describe();
    report.set("applied_by", obstacle_ ? "petsc" : "plugin");
    return report;
  }

  PC pc_;
  _PCOps parent_;
  Inherited inherited_;
  std::span<KSP> solvers_;
  petsc::IncompleteBlocks blocks_;
  Requests requests_;  ///< that have been completed
  const char* obstacle_ = nullptr;
};

}  // namespace

void adopt_incomplete_factors(PC pc, const petsc::BackendOptions& backend, std::optional<Format> format) {
  set_default_type(pc);
  if (has_type(pc, PCILU, PCICC) && !IncompletePc::obstacle_to_adopting(pc)) IncompletePc::adopt(pc, {backend, format});
  if (!has_type(pc, PCBJACOBI, PCASM) || StockBlocks::of(pc) || !pc->pmat) return;
  call(PCSetUp(pc));
  if (pc->ops->setuponblocks) StockBlocks::install(pc, {backend, format});
}

void give_back_incomplete_factors(PC pc) {
  StockBlocks::of(pc) ? StockBlocks::uninstall(pc) : IncompletePc::give_back(pc);
}

}  // namespace mxp::pc
