#include "mat/factor.hpp"

#include <petsc/private/matimpl.h>

#include "mat/factor_matrix.hpp"
#include "petsc/access/index_set.hpp"
#include "petsc/runtime/queries.hpp"
#include "petsc/runtime/summary.hpp"
#include "petsc/runtime/view.hpp"
#include "petscmxp.h"

namespace mxp::mat {
namespace {

using dense::Failure;
using petsc::call;
using petsc::DirectFactor;
using petsc::guarded;
using petsc::object;

using SharedFactor = std::shared_ptr<DirectFactor>;

DirectFactor& factor_of(Mat f) { return **static_cast<SharedFactor*>(f->data); }

/// PETSc gives a factor its prefix after making it, so this is the first chance to read the options.
PetscErrorCode read_options(Mat f) {
  PetscOptionsBegin(petsc::comm_of(f), object(f)->prefix, "petsc-mxp factorization options", "Mat");
  PetscCall(guarded([&] { factor_of(f).options.read(PetscOptionsObject); }));
  PetscOptionsEnd();
  return PETSC_SUCCESS;
}

/// The analysis depends on the values too, so it waits for them.
PetscErrorCode factor_symbolically(Mat f, IS rows) {
  PetscCall(read_options(f));
  return guarded([&] {
    factor_of(f).options.given_order = rows && f->canuseordering ? petsc::indices_of(rows) : std::vector<PetscInt>();
  });
}

PetscErrorCode factor_numerically(Mat f, Mat a, const MatFactorInfo*) {
  return guarded([&] {
    const petsc::Summarized summarized(object(f), petsc::Activity::set_up);
    petsc::set_plugin_pc(object(f), nullptr);
    const Failure failure = factor_of(f).set_up(a);
    petsc::set_plugin_pc(object(f), factor_of(f).plugin_pc());
    record_outcome(f, failure);
    if (a->erroriffailure) factor_of(f).raise(failure);
  });
}

template <class Vectors, bool Transposed>
PetscErrorCode solve(Mat f, Vectors b, Vectors x) {
  return guarded([&] {
    if (!factor_of(f).is_set_up()) throw Error(Error::Kind::invalid, "The matrix has not been factored");
    const petsc::Summarized summarized(object(f), petsc::Activity::apply);
    // MatSolve() cannot give a KSP a reason, and preonly would call anything converged. So a failure is an error,
    // except that NaN passes through, as in PETSc.
    const bool has_reported = f->factorerrortype != MAT_FACTOR_NOERROR;
    const Failure failure = factor_of(f).solve(b, x, Transposed);
    if (failure != Failure::not_finite && !has_reported) factor_of(f).raise(failure);
  });
}

PetscErrorCode get_info(Mat f, MatInfoType, MatInfo* info) {
  *info = {};
  const auto [of_matrix, of_factors] = factor_of(f).entries();
  info->block_size = info->fill_ratio_given = 1;
  info->fill_ratio_needed = of_matrix > 0 ? std::max(of_factors / of_matrix, 1.0) : 1;
  info->nz_used = info->nz_allocated = of_factors;
  return PETSC_SUCCESS;
}

PetscErrorCode get_inertia(Mat f, PetscInt* negative, PetscInt* zero, PetscInt* positive) {
  return guarded([&] {
    const multifrontal::Inertia inertia = factor_of(f).inertia();
    if (negative) *negative = static_cast<PetscInt>(inertia.negative);
    if (zero) *zero = static_cast<PetscInt>(inertia.zero);
    if (positive) *positive = static_cast<PetscInt>(inertia.positive);
  });
}

PetscErrorCode view(Mat f, PetscViewer viewer) {
  return guarded([&] { petsc::view_lines(viewer, factor_of(f).describe()); });
}

PetscErrorCode destroy(Mat f) {
  return guarded([&] {
    delete static_cast<SharedFactor*>(std::exchange(f->data, nullptr));
    release_factor(f);
  });
}

void set_operations(Mat f) {
  f->ops->lufactorsymbolic = [](Mat factor, Mat, IS rows, IS, const MatFactorInfo*) {
    return factor_symbolically(factor, rows);
  };
  f->ops->choleskyfactorsymbolic = [](Mat factor, Mat, IS rows, const MatFactorInfo*) {
    return factor_symbolically(factor, rows);
  };
  f->ops->lufactornumeric = f->ops->choleskyfactornumeric = factor_numerically;
  f->ops->solve = solve<Vec, false>;
  f->ops->solvetranspose = solve<Vec, true>;
  f->ops->matsolve = solve<Mat, false>;
  f->ops->matsolvetranspose = solve<Mat, true>;
  f->ops->getinfo = get_info;
  f->ops->getinertia = get_inertia;
  f->ops->view = view;
  f->ops->destroy = destroy;
}

PetscErrorCode get_factor(Mat a, MatFactorType type, Mat* result) {
  return guarded([&] {
    DirectFactor::require_supported(a);
    const auto factor = std::make_shared<DirectFactor>(
        type == MAT_FACTOR_LU ? dense::Method::lu : dense::Method::cholesky, petsc::FactorRole::factor_matrix);
    const petsc::Owned<Mat> owner = make_factor_matrix(a, factor);
    Mat f = owner;
    factor->on_late_failure([f](Failure failure) { record_outcome(f, failure); });
    call(PetscObjectReference(object(f)));
    *result = f;
  });
}

}  // namespace

petsc::Owned<Mat> make_factor_matrix(Mat a, std::shared_ptr<DirectFactor> factor) {
  const MatFactorType type = factor->method() == dense::Method::lu ? MAT_FACTOR_LU : MAT_FACTOR_CHOLESKY;
  petsc::Owned<Mat> owner = make_empty_factor(a, type, MATORDERINGEXTERNAL);
  Mat f = owner;
  f->data = new SharedFactor(std::move(factor));
  set_operations(f);
  petsc::offer_report(object(f), [](PetscObject it) { return factor_of(reinterpret_cast<Mat>(it)).describe(); });
  f->canuseordering = petsc::has_base_type(a, MATSEQAIJ, MATSEQBAIJ, MATSEQSBAIJ) ? PETSC_TRUE : PETSC_FALSE;
  return owner;
}

/// Every failure counts as a zero pivot, which is the only error that PCLU clears before it factors again.
void record_outcome(Mat f, Failure failure) {
  f->assembled = PETSC_TRUE;
  f->factorerrortype = failure == Failure::none ? MAT_FACTOR_NOERROR : MAT_FACTOR_NUMERIC_ZEROPIVOT;
}

void register_solver_type() {
  // Each stands for its subtypes too.
  for (const char* matrix_type :
       {MATSEQDENSE, MATMPIDENSE, MATSEQAIJ, MATMPIAIJ, MATSEQBAIJ, MATMPIBAIJ, MATSEQSBAIJ, MATMPISBAIJ}) {
    call(MatSolverTypeRegister(MATSOLVERMXP, matrix_type, MAT_FACTOR_LU, get_factor));
    call(MatSolverTypeRegister(MATSOLVERMXP, matrix_type, MAT_FACTOR_CHOLESKY, get_factor));
  }
}

}  // namespace mxp::mat
