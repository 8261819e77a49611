#include "mat/incomplete_factor.hpp"

#include <petsc/private/matimpl.h>

#include "mat/factor_matrix.hpp"
#include "petsc/incomplete/factor.hpp"
#include "petsc/runtime/view.hpp"
#include "petscmxp.h"

namespace mxp::mat {
namespace {

using petsc::call;
using petsc::guarded;
using petsc::IncompleteFactor;
using petsc::object;

struct Data {
  std::shared_ptr<IncompleteFactor> factor = std::make_shared<IncompleteFactor>();
  PetscReal given_fill = 1;
  PetscLogDouble entries_of_matrix = 1;
};

Data& data_of(Mat f) { return *static_cast<Data*>(f->data); }

/// PETSc gives a factor its prefix after making it, so the symbolic step is the first chance to read the options.
PetscErrorCode read_options(Mat f, petsc::IncompleteOptions& options) {
  PetscOptionsBegin(petsc::comm_of(f), object(f)->prefix, "petsc-mxp factorization options", "Mat");
  PetscCall(guarded([&] {
    options.read(PetscOptionsObject);
    options.backend.read(PetscOptionsObject);
  }));
  PetscOptionsEnd();
  return PETSC_SUCCESS;
}

PetscErrorCode factor_symbolically(Mat f, Mat a, IS rows, IS columns, const MatFactorInfo* info) {
  return guarded([&] {
    Data& data = data_of(f);
    if (std::shared_ptr<IncompleteFactor> lent = petsc::LentFactor::of(a)) {
      data.factor = std::move(lent);
    } else {
      call(read_options(f, data.factor->options));
    }
    data.factor->request_structure(f->factortype, rows, columns, *info);
    MatInfo of_matrix;
    call(MatGetInfo(a, MAT_LOCAL, &of_matrix));
    data.entries_of_matrix = std::max(of_matrix.nz_used, 1.0);
    data.given_fill = info->fill;
    f->factorerrortype = MAT_FACTOR_NOERROR;
  });
}

PetscErrorCode factor_numerically(Mat f, Mat a, const MatFactorInfo* info) {
  return guarded([&] {
    IncompleteFactor& factor = *data_of(f).factor;
    factor.request_values(a, *info);
    f->assembled = PETSC_TRUE;
    if (petsc::LentFactor::of(a)) return;
    const incomplete::Failure failure = factor.complete();
    f->factorerrortype = petsc::error_of(failure);
    f->factorerror_zeropivot_row = failure.row;
    petsc::raise_if_wanted(a, failure);
  });
}

template <bool transposed>
PetscErrorCode solve(Mat f, Vec b, Vec x) {
  return guarded([&] { data_of(f).factor->solve(b, x, transposed); });
}

PetscErrorCode get_info(Mat f, MatInfoType, MatInfo* info) {
  const Data& data = data_of(f);
  *info = {};
  info->block_size = 1;
  info->nz_used = info->nz_allocated = static_cast<PetscLogDouble>(data.factor->entries());
  info->fill_ratio_given = data.given_fill;
  info->fill_ratio_needed = info->nz_used / data.entries_of_matrix;
  return PETSC_SUCCESS;
}

void set_operations(Mat f) {
  f->ops->ilufactorsymbolic = factor_symbolically;
  f->ops->iccfactorsymbolic = [](Mat it, Mat a, IS order, const MatFactorInfo* info) {
    return factor_symbolically(it, a, order, order, info);
  };
  f->ops->lufactornumeric = f->ops->choleskyfactornumeric = factor_numerically;
  f->ops->solve = solve<false>;
  f->ops->solvetranspose = solve<true>;
  f->ops->getinfo = get_info;
  f->ops->view = [](Mat it, PetscViewer viewer) {
    return guarded([&] { petsc::view_lines(viewer, data_of(it).factor->describe()); });
  };
  f->ops->destroy = [](Mat it) {
    return guarded([&] {
      delete static_cast<Data*>(std::exchange(it->data, nullptr));
      release_factor(it);
    });
  };
}

PetscErrorCode get_factor(Mat a, MatFactorType type, Mat* result) {
  return guarded([&] {
    const petsc::Owned<Mat> owner = make_empty_factor(a, type, MATORDERINGNATURAL);
    Mat f = owner;
    f->data = new Data;
    set_operations(f);
    petsc::offer_report(object(f),
                        [](PetscObject it) { return data_of(reinterpret_cast<Mat>(it)).factor->describe(); });
    f->canuseordering = PETSC_TRUE;
    call(PetscObjectReference(object(f)));
    *result = f;
  });
}

}  // namespace

void register_incomplete_solver_type() {
  // Each stands for its subtypes too. PETSc has these as well, and stays their default.
  for (const char* matrix_type : {MATSEQAIJ, MATSEQBAIJ}) {
    call(MatSolverTypeRegister(MATSOLVERMXP, matrix_type, MAT_FACTOR_ILU, get_factor));
    call(MatSolverTypeRegister(MATSOLVERMXP, matrix_type, MAT_FACTOR_ICC, get_factor));
  }
  call(MatSolverTypeRegister(MATSOLVERMXP, MATSEQSBAIJ, MAT_FACTOR_ICC, get_factor));
}

}  // namespace mxp::mat
