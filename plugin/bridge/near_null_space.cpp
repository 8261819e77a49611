#include "bridge/near_null_space.hpp"

#include "bridge/handle.hpp"

namespace mxp::bridge {
namespace {

struct Rows {
  int vectors;
  std::vector<double> entries;
};

Rows from_null_space(MatNullSpace null_space, Size rows) {
  PetscBool has_constant = PETSC_FALSE;
  PetscInt count = 0;
  const Vec* vectors = nullptr;
  call(MatNullSpaceGetVecs(null_space, &has_constant, &count, &vectors));
  const int width = static_cast<int>(count) + (has_constant ? 1 : 0);
  if (width < 1 || width > largest_node) {
    throw Error(Error::Kind::unsupported, "mxpamg takes 1 to ", largest_node, " near null vectors, not ", width);
  }
  Rows result{width, std::vector<double>(rows * width, 1)};
  for (int j = 0; j < count; ++j) {
    PetscInt size = 0;
    call(VecGetLocalSize(vectors[j], &size));
    if (size != rows) throw Error(Error::Kind::invalid, "a near null vector does not have the matrix's layout");
    const PetscScalar* entries = nullptr;
    call(VecGetArrayRead(vectors[j], &entries));
    for (Size i = 0; i < rows; ++i) result.entries[i * width + j] = entries[i];
    call(VecRestoreArrayRead(vectors[j], &entries));
  }
  return result;
}

Rows translations(int node_size, int width, Size rows) {
  Rows result{width, std::vector<double>(rows * width)};
  for (Size i = 0; i < rows; ++i) result.entries[i * width + i % node_size] = 1;
  return result;
}

Rows rigid_body_modes(const Coordinates& coordinates, Size rows) {
  const int dimensions = coordinates.dimensions;
  const Size nodes = rows / dimensions, given = std::ssize(coordinates.values) / dimensions;
  if (given != nodes && given != rows) {
    throw Error(Error::Kind::invalid, "there are coordinates of ", given, " points, for ", nodes, " nodes");
  }
  const int width = dimensions * (dimensions + 1) / 2;
  Rows result = translations(dimensions, width, rows);
  for (Size node = 0; node < nodes; ++node) {
    const double* point = &coordinates.values[node * dimensions * (given / nodes)];
    double* rotation = &result.entries[node * dimensions * width + dimensions];
    for (int i = 0; i < dimensions; ++i) {
      for (int j = i + 1; j < dimensions; ++j, ++rotation) {
        rotation[i * width] = -point[j];
        rotation[j * width] = point[i];
      }
    }
  }
  return result;
}

}  // namespace

multigrid::NearNullSpace near_null_space_of(const VectorSpace& space, Mat matrix, const Coordinates& coordinates) {
  PetscInt block_size = 1;
  MatNullSpace given = nullptr;
  call(MatGetBlockSize(matrix, &block_size));
  call(MatGetNearNullSpace(matrix, &given));
  const int node_size = block_size <= largest_node ? static_cast<int>(block_size) : 1;

  multigrid::NearNullSpace result{node_size};
  space.communicator.together([&] {
    if (!given && node_size == 1) {
      result.entries = space.make_vector("near null space");
      return space.kernels().map(space.size, 1, Function::one, nullptr, result.entries.data());
    }
    const bool is_elastic = coordinates.dimensions == node_size && node_size <= 3;
    const Rows rows = given        ? from_null_space(given, space.size)
                      : is_elastic ? rigid_body_modes(coordinates, space.size)
                                   : translations(node_size, node_size, space.size);
    result.vectors = rows.vectors;
    result.entries = Buffer<double>(space.backend.runtime, rows.entries, "near null space");
  });
  return result;
}

}  // namespace mxp::bridge
