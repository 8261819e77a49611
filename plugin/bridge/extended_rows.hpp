// Moves matrices between PETSc, where the ranks share them, and the back end, where one rank multiplies alone.
#pragma once

#include <span>
#include <unordered_map>

#include "api/backend.hpp"
#include "api/multigrid.hpp"
#include "bridge/handle.hpp"

namespace mxp::bridge {

/// A rank's numbers for rows or columns: first those that it made, and then the others' in the order that it met them.
class Numbering {
 public:
  /// `owned` of them are this rank's in PETSc's layout, which need not be those that it made.
  Numbering(PetscInt first, PetscInt made, PetscInt owned) : first_(first), made_(made), owned_(owned) {}

  PetscInt owned() const { return owned_; }
  std::int32_t size() const { return static_cast<std::int32_t>(made_ + std::ssize(foreign_)); }
  PetscInt global(std::int32_t local) const { return local < made_ ? first_ + local : foreign_[local - made_]; }
  /// Gives a new one the next number.
  std::int32_t local(PetscInt global);

 private:
  PetscInt first_, made_, owned_;
  std::vector<PetscInt> foreign_;
  std::unordered_map<PetscInt, std::int32_t> places_;
};

/// The sum of the ranks' parts, as an MPIAIJ matrix in host memory. Collective.
Owned<Mat> assemble(MPI_Comm comm, const OwnedCsr& part, const Numbering& rows, const Numbering& columns);

/// This rank's rows of a matrix, and under them the `wanted` rows of other ranks. Collective.
OwnedCsr extend(Backend& backend, const OwnedCsr& own, Mat whole, std::span<const PetscInt> wanted, Numbering& columns);

}  // namespace mxp::bridge
