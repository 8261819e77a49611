// Vectors in PETSc's layout, and the same vectors on the leaders.
#pragma once

#include "api/backend.hpp"
#include "formats/scalar.hpp"
#include "parallel/partition.hpp"
#include "petsc/gather/channel.hpp"
#include "petsc/runtime/handle.hpp"

namespace mxp::petsc {

/// A leader holds its group's entries in the order of the ranks. The leaders number them in their own order, which is
/// PETSc's numbering if each group is a run of ranks.
class GatheredLayout {
 public:
  /// `backend` matters on leaders alone.
  GatheredLayout(std::shared_ptr<Group> group, Backend& backend, Partition owners);

  Group& group() const { return *group_; }
  Backend& backend() const { return backend_; }
  const Partition& owners() const { return owners_; }
  /// How many entries each rank of the group has.
  std::span<const Size> parts() const { return parts_; }
  /// The group's entries, in the leaders' numbering.
  Size first() const { return first_; }
  Size size() const { return size_; }
  /// The leaders' number for one of PETSc's.
  Size renumber(Size index) const;

  /// Collective over the leaders.
  Owned<Vec> make_vector() const;

  // These are collective, and only leaders use the array or Vec of the whole group.
  void gather(Vec from, Scalar* to) const;
  void gather(Vec from, Vec to) const;
  void scatter(const Scalar* from, Vec to) const;
  void scatter(Vec from, Vec to) const;
  /// The columns of a dense matrix with these rows, in the given order or else in their own.
  void gather(Mat from, Scalar* to, std::span<const Size> columns = {}) const;
  void scatter(const Scalar* from, Mat to) const;

 private:
  void require_own_size(PetscInt local_rows) const;

  std::shared_ptr<Group> group_;
  Backend& backend_;
  Partition owners_;
  std::vector<Size> parts_;
  std::vector<Size> new_starts_;  ///< of each rank
  Size first_ = 0, size_ = 0;
};

}  // namespace mxp::petsc
