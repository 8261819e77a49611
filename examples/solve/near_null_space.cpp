#include "solve/near_null_space.hpp"

#include <algorithm>

namespace mxp::tool {
namespace {

/// A vector is dependent on those before it if orthogonalization leaves less than this of its norm.
constexpr double least_new_part = 1e-10;

Owned<Vec> vector_for(Mat matrix, const Scalar* all_entries) {
  Owned<Vec> vector;
  PetscInt first = 0;
  call(MatCreateVecs(matrix, vector.out(), nullptr));
  call(VecGetOwnershipRange(vector, &first, nullptr));
  set_local_entries(vector, all_entries + first);
  return vector;
}

}  // namespace

NearNullSpace::NearNullSpace(const Source& source, std::int64_t size, int declared_block_size)
    : block_size_(source.block_size ? source.block_size : declared_block_size), file_(source.near_null_space) {
  if (!source.coordinates.empty()) read_coordinates(source, size);
  if (size % block_size_ != 0)
    throw Error(Error::Kind::invalid, "the block size ", block_size_, " does not divide the matrix's ", size, " rows");
  if (file_.empty()) return;
  given_ = files::read_table(file_, static_cast<std::int32_t>(size));
  if (given_.rows != size)
    throw Error(Error::Kind::invalid, file_, ": the vectors have ", given_.rows, " entries, and the matrix ", size,
                " rows");
}

/// A row for each point, or one column with the points' coordinates in turn, as PETSc keeps them.
void NearNullSpace::read_coordinates(const Source& source, std::int64_t size) {
  const files::Table table = files::read_table(source.coordinates, static_cast<std::int32_t>(size));
  const auto refuse = [&](const auto&... cause) {
    throw Error(Error::Kind::invalid, source.coordinates, ": ", cause...);
  };
  const int dimensions = table.columns > 1 ? table.columns : block_size_;
  if (std::ssize(table.values) != size) {
    refuse("it has ", table.rows, " x ", table.columns, " coordinates, and the matrix ", size,
           " rows; each point must have as many unknowns as coordinates");
  }
  if (table.columns == 1 && dimensions == 1) refuse("one column of coordinates needs -block_size 2 or 3");
  if (std::ranges::any_of(table.values, [](Scalar x) { return imaginary_part(x) != 0; }))
    refuse("the coordinates must be real");
  if (dimensions > 3) refuse("a point must have 2 or 3 coordinates, not ", dimensions);
  if (block_size_ > 1 && block_size_ != dimensions)
    refuse("a point has ", dimensions, " coordinates, and the block size is ", block_size_);
  block_size_ = dimensions;
  points_.resize(size);
  for (std::int64_t k = 0; k < size; ++k) points_[k] = table.values[k / table.columns + k % table.columns * table.rows];
}

int NearNullSpace::vectors() const { return points_.empty() ? given_.columns : block_size_ * (block_size_ + 1) / 2; }

void NearNullSpace::attach_to(Mat matrix) const {
  if (vectors() > 0)
    call(MatSetNearNullSpace(matrix, points_.empty() ? orthonormal_basis(matrix) : rigid_body_modes(matrix)));
}

Owned<MatNullSpace> NearNullSpace::rigid_body_modes(Mat matrix) const {
  Owned<MatNullSpace> modes;
  call(MatNullSpaceCreateRigidBody(vector_for(matrix, points_.data()), modes.out()));
  return modes;
}

/// PETSc takes only orthonormal vectors. They come from modified Gram-Schmidt, applied twice.
Owned<MatNullSpace> NearNullSpace::orthonormal_basis(Mat matrix) const {
  std::vector<Owned<Vec>> basis;
  for (int k = 0; k < given_.columns; ++k) {
    Owned<Vec> next = vector_for(matrix, &given_.values[std::int64_t{k} * given_.rows]);
    for (int pass = 0; pass < 2; ++pass) {
      PetscReal norm = 0;
      call(VecNormalize(next, &norm));
      for (Vec earlier : basis) {
        PetscScalar part = 0;
        call(VecDot(next, earlier, &part));
        call(VecAXPY(next, -part, earlier));
      }
      call(VecNormalize(next, &norm));
      if (!(norm > least_new_part))
        throw Error(Error::Kind::invalid, file_, ": vector ", k + 1, " is zero, or a combination of those before it");
    }
    basis.push_back(std::move(next));
  }
  const std::vector<Vec> handles(basis.begin(), basis.end());
  Owned<MatNullSpace> space;
  call(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_FALSE, given_.columns, handles.data(), space.out()));
  return space;
}

int apparent_block_size(const problems::Csr<std::int32_t>& matrix) {
  const auto columns_of = [&](std::int64_t row) {
    return std::span(matrix.columns).subspan(matrix.offsets[row], matrix.offsets[row + 1] - matrix.offsets[row]);
  };
  for (const int size : {3, 2}) {
    if (matrix.rows() % size != 0) continue;
    std::int64_t alike = 0;
    for (std::int64_t row = 0; row < matrix.rows(); ++row)
      alike += row % size > 0 && std::ranges::equal(columns_of(row), columns_of(row - 1));
    if (4 * alike > 3 * (matrix.rows() - matrix.rows() / size)) return size;
  }
  return 1;
}

}  // namespace mxp::tool
