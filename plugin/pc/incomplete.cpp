#include "pc/incomplete.hpp"

#include <petsc/private/matimpl.h>

#include <string_view>

#include "petsc/access/csr_access.hpp"
#include "petsc/runtime/composed.hpp"
#include "petsc/runtime/queries.hpp"
#include "petsc/runtime/setters.hpp"
#include "petsc/runtime/summary.hpp"
#include "petsc/runtime/view.hpp"
#include "petscmxp.h"

namespace mxp::pc {
namespace {

using petsc::call;
using petsc::guarded;
using petsc::has_type;
using petsc::object;

constexpr const char* incomplete_key = "petscmxp_incomplete";

MatFactorType factor_type_of(PC pc) { return has_type(pc, PCICC, PCMXPICC) ? MAT_FACTOR_ICC : MAT_FACTOR_ILU; }

bool is_parallel(Mat matrix) { return petsc::has_base_type(matrix, MATMPIAIJ, MATMPIBAIJ, MATMPISBAIJ, MATMPISELL); }

/// This rank's diagonal block, in a form that can be factored.
petsc::Owned<Mat> block_to_factor(Mat matrix, MatFactorType type) {
  if (const char* obstacle = petsc::lacks_entries(matrix)) throw Error(Error::Kind::unsupported, obstacle);
  const auto diagonal_block = [](Mat whole) {
    Mat block = whole;
    if (is_parallel(whole)) call(MatGetDiagonalBlock(whole, &block));
    return petsc::Owned<Mat>::share(block);
  };
  petsc::Owned<Mat> block = diagonal_block(matrix);
  return petsc::is_factorable_in_place(block, type) ? std::move(block) : diagonal_block(petsc::to_aij(matrix, false));
}

/// Shows PETSc's functions another matrix for its scope.
class Substitute {
 public:
  Substitute(PC pc, Mat matrix) : pc_(pc), own_(std::exchange(pc->pmat, matrix)) {}
  Substitute(const Substitute&) = delete;
  ~Substitute() { pc_->pmat = own_; }

 private:
  PC pc_;
  Mat own_;
};

PetscErrorCode read_options_of_stock_pc(PC pc, petsc::IncompleteOptions& options) {
  PetscObjectOptionsBegin(object(pc));
  PetscCall(guarded([&] { options.read(PetscOptionsObject); }));
  PetscOptionsEnd();
  return PETSC_SUCCESS;
}

PetscErrorCode create(PC pc, PCType parent, PCType name) {
  return guarded([&] {
    call(PCSetType(pc, parent));
    call(PetscObjectChangeTypeName(object(pc), name));
    IncompletePc::install(pc);
  });
}

}  // namespace

PetscErrorCode create_ilu(PC pc) { return create(pc, PCILU, PCMXPILU); }
PetscErrorCode create_icc(PC pc) { return create(pc, PCICC, PCMXPICC); }

void set_default_type(PC pc) {
  if (object(pc)->type_name || !pc->pmat) return;
  if (is_parallel(pc->pmat)) return call(PCSetType(pc, PCBJACOBI));
  if (!petsc::is_factorable_in_place(pc->pmat, MAT_FACTOR_ICC)) return;
  call(PCSetType(
      pc, petsc::is_known_true(MatIsSymmetricKnown, pc->pmat) || has_type(pc->pmat, MATSEQSBAIJ) ? PCICC : PCILU));
}

IncompletePc* IncompletePc::of(PC pc) {
  return static_cast<IncompletePc*>(petsc::find_composed(object(pc), incomplete_key));
}

const char* IncompletePc::obstacle_to_adopting(PC pc) {
  if (of(pc)) return nullptr;
  if (!has_type(pc, PCILU, PCICC)) return "it is not ilu or icc";
  MatSolverType package = nullptr;
  PetscBool is_in_place = PETSC_FALSE;
  call(PCFactorGetMatSolverType(pc, &package));
  call(PCFactorGetUseInPlace(pc, &is_in_place));
  if (pc->setupcalled) return "PETSc has already factored the matrix";
  if (package && std::string_view(package) != MATSOLVERMXP) return "another solver type was chosen";
  if (is_in_place) return "it is to factor in place";
  if (pc->pmat && petsc::is_factorable_in_place(pc->pmat, factor_type_of(pc))) return nullptr;
  return "the matrix is not sequential AIJ, BAIJ or SBAIJ, with blocks of up to 8 rows";
}

IncompletePc& IncompletePc::adopt(PC pc, const Inherited& inherited) {
  if (IncompletePc* known = of(pc)) return *known;
  petsc::IncompleteOptions options{inherited.backend, inherited.format};
  call(read_options_of_stock_pc(pc, options));
  IncompletePc& it = install(pc);
  it.factor->options = options;
  return it;
}

void IncompletePc::give_back(PC pc) {
  IncompletePc* it = of(pc);
  if (!it) return;
  it->is_block = false;
  if (!it->is_adopted()) return;
  const bool had_solver_type = it->had_solver_type_;
  it->reset();
  it->uninstall();
  pc->setupcalled = {};
  pc->failedreason = PC_NOERROR;
  if (!had_solver_type) call(PCFactorSetMatSolverType(pc, nullptr));
}

IncompletePc& IncompletePc::install(PC pc) {
  MatSolverType package = nullptr;
  call(PCFactorGetMatSolverType(pc, &package));
  std::unique_ptr<IncompletePc> made(new IncompletePc(pc));
  made->had_solver_type_ = package != nullptr;
  petsc::compose_pointer(object(pc), incomplete_key, made.get());
  IncompletePc& self = *made.release();

  pc->ops->setup = [](PC it) { return petsc::guarded_on_all(it, [&] { of(it)->set_up(); }); };
  pc->ops->apply = [](PC it, Vec r, Vec z) { return guarded([&] { of(it)->apply(r, z, false); }); };
  pc->ops->applytranspose = [](PC it, Vec r, Vec z) { return guarded([&] { of(it)->apply(r, z, true); }); };
  pc->ops->setfromoptions = [](PC it, petsc::OptionItems items) {
    return guarded([&] { of(it)->read_options(items); });
  };
  pc->ops->reset = [](PC it) { return guarded([&] { of(it)->reset(); }); };
  pc->ops->destroy = [](PC it) {
    return guarded([&] {
      of(it)->uninstall();
      call(it->ops->destroy(it));
    });
  };
  pc->ops->matapply = nullptr;  // PETSc then applies it to each column
  petsc::offer_to_setters(object(pc), &self.factor->options.backend, &self.factor->options.format);
  petsc::offer_report(object(pc), [](PetscObject it) { return of(reinterpret_cast<PC>(it))->describe(); });
  call(PCFactorSetMatSolverType(pc, MATSOLVERMXP));
  return self;
}

void IncompletePc::uninstall() {
  const std::unique_ptr<IncompletePc> self(this);
  blocks_.release();
  *pc_->ops = parent_;
  petsc::withdraw_from_setters(object(pc_));
  petsc::offer_report(object(pc_), nullptr);
  petsc::compose_pointer(object(pc_), incomplete_key, nullptr);
}

Report IncompletePc::describe() const { return is_block ? factor->describe() : blocks_.describe(); }

bool IncompletePc::is_adopted() const { return has_type(pc_, PCILU, PCICC); }

void IncompletePc::read_options(petsc::OptionItems items) {
  {
    const Substitute none(pc_, nullptr);  // PETSc would look for a factorization of the whole matrix
    call(parent_.setfromoptions(pc_, items));
  }
  factor->options.read(items);
  factor->options.backend.read(items);
}

void IncompletePc::set_up() {
  const petsc::Summarized summarized(object(pc_), petsc::Activity::set_up);
  blocks_.release();
  request_factors();
  if (is_block) return;
  const incomplete::Failure failure = blocks_.set_up({factor}, factor->options.backend);
  record(failure);
  petsc::raise_if_wanted(pc_->pmat, failure);
}

/// PETSc's own set-up finds the ordering, and passes its options on to the factor.
void IncompletePc::request_factors() {
  PetscInt rows = 0, columns = 0;
  PetscBool is_in_place = PETSC_FALSE;
  call(MatGetLocalSize(pc_->pmat, &rows, &columns));
  call(PCFactorGetUseInPlace(pc_, &is_in_place));
  petsc::collectively(petsc::comm_of(pc_), [&] {
    if (rows != columns) throw Error(Error::Kind::invalid, "the matrix must be square, with one layout");
    if (is_in_place) throw Error(Error::Kind::unsupported, "the plugin's incomplete factors cannot be made in place");
  });
  call(PCFactorSetMatSolverType(pc_, MATSOLVERMXP));
  if (factor_matrix_) call(MatFactorClearError(factor_matrix_));  // or PETSc would not factor again
  factor_matrix_.reset();

  const petsc::Owned<Mat> block = block_to_factor(pc_->pmat, factor_type_of(pc_));
  const petsc::LentFactor lent(block, factor);
  const Substitute substitute(pc_, block);
  call(parent_.setup(pc_));
  Mat made = nullptr;
  call(parent_.getfactoredmatrix(pc_, &made));
  factor_matrix_ = petsc::Owned<Mat>::share(made);
}

void IncompletePc::record(const incomplete::Failure& failure) {
  Mat made = factor_matrix_;
  made->factorerrortype = petsc::error_of(failure);
  made->factorerror_zeropivot_row = failure.row;
  pc_->failedreason = static_cast<PCFailedReason>(made->factorerrortype);
}

void IncompletePc::apply(Vec r, Vec z, bool transposed) {
  const petsc::Summarized summarized(object(pc_), petsc::Activity::apply);
  if (!is_block && is_parallel(pc_->pmat)) return blocks_.apply(r, z, transposed);
  call((transposed ? MatSolveTranspose : MatSolve)(factor_matrix_, r, z));
}

void IncompletePc::reset() {
  blocks_.reset();
  factor_matrix_.reset();
  factor->reset();
  call(parent_.reset(pc_));
}

}  // namespace mxp::pc
