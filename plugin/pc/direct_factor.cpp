#include "pc/direct_factor.hpp"

#include <cmath>

#include "petsc/access/csr_access.hpp"
#include "petsc/access/product.hpp"
#include "petsc/runtime/queries.hpp"

namespace mxp::petsc {
namespace {

using dense::Failure;

/// LU takes a sparse matrix that is at least this full for a dense one, and so gets partial pivoting in whole columns.
constexpr double nearly_dense = 0.5;

double entries_of(Mat matrix) {
  MatInfo info;
  call(MatGetInfo(matrix, MAT_GLOBAL_SUM, &info));
  return info.nz_used;
}

}  // namespace

void DirectOptions::read(OptionItems items) {
  OptionSection section(items, "petsc-mxp direct solver");
  section.read("-pc_mxp_format", "The number format of the updates; a forced one is never raised", factor.format);
  section.read("-pc_mxp_scaling", "What shares a scale in the updates", factor.scaling,
               {{"auto", Scaling::automatic}, {"tile", Scaling::tile}, {"vector", Scaling::vector}});
  section.read("-pc_mxp_grid_rows", "On several ranks, how many of them hold parts of one panel; 0 for auto",
               factor.grid.panel_ranks, 0, 1 << 20);
  section.read("-pc_mxp_grid_block", "Block size of the 2D block-cyclic distribution (ScaLAPACK's NB); 0 for auto",
               factor.grid.block, 0, 8192);
  section.read("-pc_factor_mat_ordering_type", "One of PETSc's orderings for a sparse matrix; external for METIS",
               ordering);
  backend.read(items);
}

void DirectFactor::require_supported(Mat matrix) {
  PetscInt rows = 0, columns = 0;
  call(MatGetSize(matrix, &rows, &columns));
  if (rows != columns)
    throw Error(Error::Kind::invalid, "A factorization needs a square matrix, not ", rows, " x ", columns);
  require_unfactored(matrix);
  if (is_dense(matrix) || !lacks_entries(matrix)) return;
  MatType type = nullptr;
  call(MatGetType(matrix, &type));
  throw Error(Error::Kind::unsupported, "The direct solvers need a dense, AIJ, BAIJ, SBAIJ or SELL matrix, not ", type);
}

Failure DirectFactor::set_up(Mat matrix) {
  require_supported(matrix);
  full_entries_ = std::pow(rows_of(matrix), 2);
  matrix_entries_ = is_dense(matrix) ? full_entries_ : entries_of(matrix);
  is_sparse_ =
      !is_dense(matrix) && (method_ == dense::Method::cholesky || matrix_entries_ < nearly_dense * full_entries_);
  is_sparse_ ? dense_.reset() : sparse_.reset();
  return is_sparse_ ? sparse_.set_up(matrix, options) : dense_.set_up(matrix, options);
}

multifrontal::Inertia DirectFactor::inertia() {
  if (is_sparse_ && method_ == dense::Method::cholesky) return sparse_.inertia();
  throw Error(Error::Kind::unsupported, "MatGetInertia() needs the Cholesky factorization of a sparse matrix");
}

void DirectFactor::raise(Failure failure) const {
  if (failure == Failure::none) return;
  const auto zero_pivot = method_ == dense::Method::lu ? PETSC_ERR_MAT_LU_ZRPVT : PETSC_ERR_MAT_CH_ZRPVT;
  call([&]() -> PetscErrorCode {
    SETERRQ(PETSC_COMM_SELF, failure == Failure::stalled ? PETSC_ERR_NOT_CONVERGED : zero_pivot,
            "The %s solver failed: %s", is_sparse_ ? "sparse" : "dense", dense::describe(failure));
  }());
}

}  // namespace mxp::petsc
