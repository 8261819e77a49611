#include "petsc/access/near_null_space.hpp"

#include "petsc/access/vector_access.hpp"
#include "petsc/runtime/handle.hpp"

namespace mxp::petsc {
namespace {

/// The given vectors, and then the constant one if it is wanted.
Buffer<Scalar> copy_vectors(const VectorSpace& space, std::span<const Vec> vectors, bool has_constant) {
  Buffer<Scalar> entries(space.backend.runtime, space.size * (std::ssize(vectors) + has_constant), "near null space");
  Scalar* next = entries.data();
  for (Vec vector : vectors) {
    PetscInt size = 0;
    call(VecGetLocalSize(vector, &size));
    if (size != space.size) throw Error(Error::Kind::invalid, "a near null vector does not have the matrix's layout");
    copy_from(space.backend, vector, next);
    next += size;
  }
  if (has_constant) space.kernels().map(space.size, 1, Function::one, nullptr, next);
  return entries;
}

std::vector<Scalar> translations(int node_size, int vectors, Size rows) {
  std::vector<Scalar> entries(vectors * rows);
  for (Size i = 0; i < rows; ++i) entries[i % node_size * rows + i] = 1;
  return entries;
}

std::vector<Scalar> rigid_body_modes(const Coordinates& coordinates, int vectors, Size rows) {
  const int dimensions = coordinates.dimensions;
  const Size nodes = rows / dimensions, given = std::ssize(coordinates.values) / dimensions;
  if (given != nodes && given != rows) {
    throw Error(Error::Kind::invalid, "there are coordinates of ", given, " points, for ", nodes, " nodes");
  }
  std::vector<Scalar> entries = translations(dimensions, vectors, rows);
  for (Size node = 0; node < nodes; ++node) {
    const Real* point = &coordinates.values[node * dimensions * (given / nodes)];
    Size rotation = dimensions * rows + node * dimensions;
    for (int i = 0; i < dimensions; ++i) {
      for (int j = i + 1; j < dimensions; ++j, rotation += rows) {
        entries[rotation + i] = -point[j];
        entries[rotation + j] = point[i];
      }
    }
  }
  return entries;
}

}  // namespace

multigrid::NearNullSpace near_null_space_of(const VectorSpace& space, Mat matrix, const Coordinates& coordinates) {
  PetscInt block_size = 1, count = 0;
  MatNullSpace given = nullptr;
  PetscBool has_constant = PETSC_TRUE;
  const Vec* vectors = nullptr;
  call(MatGetBlockSize(matrix, &block_size));
  call(MatGetNearNullSpace(matrix, &given));
  if (given) call(MatNullSpaceGetVecs(given, &has_constant, &count, &vectors));
  const int node_size = block_size <= largest_node ? static_cast<int>(block_size) : 1;

  multigrid::NearNullSpace result{node_size, static_cast<int>(count) + (has_constant ? 1 : 0)};
  if (result.vectors < 1 || result.vectors > largest_node) {
    throw Error(Error::Kind::unsupported, "mxpamg takes 1 to ", largest_node, " near null vectors, not ",
                result.vectors);
  }
  result.is_constant = node_size == 1 && count == 0;
  if (result.is_constant) return result;
  space.communicator.check_collectively([&] {
    if (given) {
      result.entries = copy_vectors(space, {vectors, static_cast<std::size_t>(count)}, has_constant);
      return;
    }
    const bool is_elastic = coordinates.dimensions == node_size && node_size <= 3;
    result.vectors = is_elastic ? node_size * (node_size + 1) / 2 : node_size;
    const std::vector<Scalar> entries = is_elastic ? rigid_body_modes(coordinates, result.vectors, space.size)
                                                   : translations(node_size, node_size, space.size);
    result.entries = Buffer<Scalar>(space.backend.runtime, entries, "near null space");
  });
  return result;
}

}  // namespace mxp::petsc
