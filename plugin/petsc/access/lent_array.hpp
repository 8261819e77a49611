// Back-end memory as the array of a Vec, so that PETSc's operations reach it without a copy.
#pragma once

#include "api/backend.hpp"
#include "formats/scalar.hpp"
#include "petsc/runtime/versions.hpp"

namespace mxp::petsc {

/// For its scope. The Vec must accept_arrays().
class LentArray {
 public:
  LentArray(Backend& backend, Vec vector, const Scalar* array);
  LentArray(const LentArray&) = delete;
  ~LentArray();

 private:
  [[maybe_unused]] Backend& backend_;
  Vec vector_;
};

/// Whether the Vec is no more than one array in the back end's kind of memory.
bool accepts_arrays(const Backend& backend, Vec vector);

}  // namespace mxp::petsc
