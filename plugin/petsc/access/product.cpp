#include "petsc/access/product.hpp"

#include <dlfcn.h>
#include <petsc/private/matimpl.h>

#include <algorithm>
#include <map>

#include "petsc/access/nest.hpp"
#include "petsc/access/resident_mat.hpp"
#include "petsc/mpi/communicator.hpp"
#include "petsc/runtime/queries.hpp"

namespace mxp::petsc {
namespace {

/// dladdr() searches the symbol table, which takes longer than a small solve.
template <class Function>
const void* library_of(Function* function) {
  thread_local std::map<Function*, const void*> libraries;
  const auto [found, is_new] = libraries.try_emplace(function);
  Dl_info info{};
  if (is_new && dladdr(reinterpret_cast<void*>(function), &info)) found->second = info.dli_fbase;
  return found->second;
}

/// MatMult() of a resident matrix would report a lack of memory, from which the solver may yet recover.
template <bool Transposed>
PetscErrorCode multiply_or_throw(Mat resident, Vec x, Vec y) {
  resident_entries(resident)->multiply(x, y, Transposed);
  return PETSC_SUCCESS;
}

/// MatMultTranspose() takes a Hermitian SBAIJ matrix for symmetric.
PetscErrorCode multiply_by_conjugate(Mat hermitian, Vec x, Vec y) {
  Owned<Vec> conjugated;
  PetscCall(VecDuplicate(x, conjugated.out()));
  PetscCall(VecCopy(x, conjugated));
  PetscCall(VecConjugate(conjugated));
  PetscCall(MatMult(hermitian, conjugated, y));
  return VecConjugate(y);
}

}  // namespace

bool has_replaced_product(Mat matrix) {
  if (const ResidentEntries* resident = resident_entries(matrix)) return resident->has_replaced_product;
  const auto is_replaced = [](auto* product) {
    return product && library_of(product) != library_of(&MatMult) &&
           library_of(product) != library_of(&require_unfactored);
  };
  if (is_replaced(matrix->ops->mult) || is_replaced(matrix->ops->multtranspose)) return true;
  return has_type(matrix, MATNEST) && std::ranges::any_of(leaves_of(matrix), has_replaced_product);
}

MatProduct current_product_of(Mat matrix, bool transposed) {
  if (resident_entries(matrix)) return transposed ? multiply_or_throw<true> : multiply_or_throw<false>;
  if (transposed) {
    const bool conjugates =
        has_complex_scalars && has_base_type(matrix, MATSEQSBAIJ, MATMPISBAIJ) && is_declared_hermitian(matrix);
    return conjugates ? multiply_by_conjugate : MatMultTranspose;
  }
  MatProduct multiply = nullptr;
  call(PetscObjectQueryFunction(object(matrix), parents_product, &multiply));
  return multiply ? multiply : MatMult;
}

void require_unfactored(Mat matrix) {
  Mat block = matrix;
  if (has_base_type(matrix, MATMPIAIJ, MATMPIBAIJ, MATMPISBAIJ) && !matrix->factortype)
    call(MatGetDiagonalBlock(matrix, &block));
  // MPIDENSE makes its diagonal block on request, on its own array.
  PetscObject dense_block = nullptr;
  call(PetscObjectQuery(object(matrix), "DiagonalBlock", &dense_block));
  if (dense_block && !matrix->factortype) block = reinterpret_cast<Mat>(dense_block);
  if (!MpiCommunicator(comm_of(matrix)).any(block->factortype != MAT_FACTOR_NONE)) return;
  throw Error(Error::Kind::invalid,
              "the operator has been factored in place, so it gives no residual; leave out -pc_factor_in_place, or "
              "give the PC a copy of the matrix");
}

}  // namespace mxp::petsc
