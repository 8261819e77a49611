#include "pc/direct.hpp"

#include <petsc/private/pcimpl.h>

#include "mat/factor.hpp"
#include "petsc/runtime/setters.hpp"
#include "petsc/runtime/summary.hpp"
#include "petsc/runtime/view.hpp"
#include "petscmxp.h"

namespace mxp::pc {
namespace {

using dense::Failure;
using petsc::call;
using petsc::DirectFactor;
using petsc::guarded;
using petsc::object;

struct Data {
  std::shared_ptr<DirectFactor> factor;
  petsc::Owned<Mat> as_matrix;  ///< made by PCFactorGetMatrix()
};

Data& data_of(PC pc) { return *static_cast<Data*>(pc->data); }
DirectFactor& factor_of(PC pc) { return *data_of(pc).factor; }

void record(PC pc, Failure failure) {
  const bool is_pivot = failure == Failure::singular || failure == Failure::indefinite;
  pc->failedreason = failure == Failure::none ? PC_NOERROR : is_pivot ? PC_FACTOR_NUMERIC_ZEROPIVOT : PC_FACTOR_OTHER;
  if (data_of(pc).as_matrix) mat::record_outcome(data_of(pc).as_matrix, factor_of(pc).failure());
}

void report(PC pc, Failure failure) {
  record(pc, failure);
  if (pc->erroriffailure) factor_of(pc).raise(failure);
}

PetscErrorCode set_up(PC pc) {
  return guarded([&] {
    const petsc::Summarized summarized(object(pc), petsc::Activity::set_up);
    petsc::set_plugin_pc(object(pc), nullptr);
    const Failure failure = factor_of(pc).set_up(pc->pmat);
    petsc::set_plugin_pc(object(pc), factor_of(pc).plugin_pc());
    report(pc, failure);
  });
}

template <class Vectors, bool Transposed>
PetscErrorCode apply(PC pc, Vectors b, Vectors x) {
  return guarded([&] {
    const petsc::Summarized summarized(object(pc), petsc::Activity::apply);
    if (!factor_of(pc).is_set_up()) call(set_up(pc));  // PETSc does not repeat a set-up that raised an error
    report(pc, factor_of(pc).solve(b, x, Transposed));
  });
}

/// One right-hand side that failed says nothing about the next.
PetscErrorCode after_solve(PC pc, KSP, Vec, Vec) {
  if (factor_of(pc).failure() == Failure::none) pc->failedreason = PC_NOERROR;
  return PETSC_SUCCESS;
}

PetscErrorCode get_matrix(PC pc, Mat* result) {
  return guarded([&] {
    Data& data = data_of(pc);
    if (!data.as_matrix) {
      if (!pc->pmat) throw Error(Error::Kind::invalid, "PCFactorGetMatrix() needs the operators to be set");
      data.as_matrix = mat::make_factor_matrix(pc->pmat, data.factor);
      if (data.factor->is_set_up()) mat::record_outcome(data.as_matrix, data.factor->failure());
    }
    *result = data.as_matrix;
  });
}

PetscErrorCode get_solver_type(PC, MatSolverType* type) {
  *type = MATSOLVERMXP;
  return PETSC_SUCCESS;
}

PetscErrorCode set_ordering(PC pc, MatOrderingType name) {
  return guarded([&] { factor_of(pc).options.ordering = name; });
}

PetscErrorCode set_from_options(PC pc, petsc::OptionItems items) {
  return guarded([&] { factor_of(pc).options.read(items); });
}

PetscErrorCode view(PC pc, PetscViewer viewer) {
  return guarded([&] { petsc::view_lines(viewer, factor_of(pc).describe()); });
}

/// The factors that the PC has had stay with whoever still holds them as a matrix.
void start_afresh(PC pc, dense::Method method) {
  Data fresh{std::make_shared<DirectFactor>(method, petsc::FactorRole::preconditioner)};
  if (const std::shared_ptr<DirectFactor>& old = data_of(pc).factor) {
    fresh.factor->options = old->options;
    old->on_late_failure(nullptr);
  }
  fresh.factor->on_late_failure([pc](Failure failure) { record(pc, failure); });
  petsc::offer_to_setters(object(pc), &fresh.factor->options.backend, &fresh.factor->options.factor.format);
  data_of(pc) = std::move(fresh);
}

PetscErrorCode reset(PC pc) {
  return guarded([&] {
    petsc::set_plugin_pc(object(pc), nullptr);
    start_afresh(pc, factor_of(pc).method());
  });
}

PetscErrorCode destroy(PC pc) {
  return guarded([&] {
    petsc::set_plugin_pc(object(pc), nullptr);
    petsc::withdraw_from_setters(object(pc));
    petsc::offer_report(object(pc), nullptr);
    call(PetscObjectComposeFunction(object(pc), "PCFactorGetMatSolverType_C", nullptr));
    call(PetscObjectComposeFunction(object(pc), "PCFactorSetMatOrderingType_C", nullptr));
    factor_of(pc).on_late_failure(nullptr);
    delete static_cast<Data*>(std::exchange(pc->data, nullptr));
  });
}

template <dense::Method Method>
PetscErrorCode create(PC pc) {
  return guarded([&] {
    pc->data = new Data;
    start_afresh(pc, Method);
    call(PetscObjectComposeFunction(object(pc), "PCFactorGetMatSolverType_C", get_solver_type));
    call(PetscObjectComposeFunction(object(pc), "PCFactorSetMatOrderingType_C", set_ordering));
    petsc::offer_report(object(pc), [](PetscObject it) { return factor_of(reinterpret_cast<PC>(it)).describe(); });
    pc->ops->setup = set_up;
    pc->ops->apply = apply<Vec, false>;
    pc->ops->applytranspose = apply<Vec, true>;
    pc->ops->matapply = apply<Mat, false>;
#if PETSC_VERSION_GE(3, 24, 0)
    pc->ops->matapplytranspose = apply<Mat, true>;
#endif
    pc->ops->getfactoredmatrix = get_matrix;
    pc->ops->postsolve = after_solve;
    pc->ops->setfromoptions = set_from_options;
    pc->ops->view = view;
    pc->ops->reset = reset;
    pc->ops->destroy = destroy;
  });
}

}  // namespace

void register_direct_types() {
  call(PCRegister(PCMXPLU, create<dense::Method::lu>));
  call(PCRegister(PCMXPCHOLESKY, create<dense::Method::cholesky>));
}

}  // namespace mxp::pc
