// A Vec's local entries in back-end memory: in place where they already are there, and through a copy otherwise.
#pragma once

#include "api/backend.hpp"
#include "api/buffer.hpp"
#include "formats/scalar.hpp"
#include "petsc/runtime/scalars.hpp"
#include "petsc/runtime/versions.hpp"

namespace mxp::petsc {

class VectorAccess {
 public:
  enum class Mode { read, write, update };

  /// If a copy is needed it lies in `room`, or in memory of its own if that is null.
  VectorAccess(Backend& backend, Vec vector, Mode mode, Scalar* room = nullptr);
  VectorAccess(const VectorAccess&) = delete;
  /// Gives the array back. What was written is only sure to arrive through close().
  ~VectorAccess();

  /// Perhaps aligned to no more than 8 bytes.
  Scalar* data() const { return copy_ ? copy_ : from_petsc(borrowed_); }
  Size size() const { return size_; }

  /// Delivers what was written, and gives the array back.
  void close();

 private:
  PetscErrorCode borrow();
  PetscErrorCode give_back();

  Backend& backend_;
  Vec vector_;
  Mode mode_;
  Size size_ = 0;
  bool asks_for_device_ = false;
  bool is_on_device_ = false;
  bool is_open_ = false;
  PetscScalar* borrowed_ = nullptr;
  Scalar* copy_ = nullptr;
  Buffer<Scalar> own_room_;
};

/// Whether the Vec has device memory that the plugin can use in place.
bool is_cuda_vector(Vec vector);

/// Copies a Vec's local entries to back-end memory.
void copy_from(Backend& backend, Vec from, Scalar* to);

/// Copies back-end memory to a Vec's local entries.
void copy_to(Backend& backend, const Scalar* from, Vec to);

}  // namespace mxp::petsc
