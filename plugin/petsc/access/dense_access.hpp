// A dense Mat's local entries in back-end memory: in place where they already are there, and through a copy otherwise.
#pragma once

#include "api/backend.hpp"
#include "api/buffer.hpp"
#include "api/products.hpp"
#include "petsc/runtime/handle.hpp"

namespace mxp::petsc {

bool is_dense(Mat matrix);
/// The local entries, packed. Collective.
Buffer<Scalar> copy_entries(Backend& backend, Mat matrix);
/// Fills a block of solutions with Inf.
void flag_failure(Mat block);

class DenseAccess {
 public:
  enum class Mode { read, write, read_in_place };  ///< the last makes no copy, even of host memory for a GPU

  DenseAccess(Backend& backend, Mat matrix, Mode mode);
  DenseAccess(const DenseAccess&) = delete;
  /// Gives the array back. What was written is only sure to arrive through close().
  ~DenseAccess();

  /// Whether an access would need no copy.
  static bool is_in_place(const Backend& backend, Mat matrix);

  /// Column-major.
  MatrixView<Scalar> entries() const;
  /// Delivers what was written, and gives the array back.
  void close();
  /// The entries that were read, packed, in memory of their own. Ends the access.
  Buffer<Scalar> take_copy();

 private:
  PetscErrorCode borrow();
  PetscErrorCode give_back();
  void make_copy();

  Backend& backend_;
  Mat matrix_;
  Mode mode_;
  bool is_on_device_;
  bool is_open_ = false;
  PetscScalar* array_ = nullptr;  ///< as PETSc has lent it
  MatrixView<Scalar> borrowed_;
  Buffer<Scalar> copy_;
};

}  // namespace mxp::petsc
