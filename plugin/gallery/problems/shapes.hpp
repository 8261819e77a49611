// Sparse matrices with the shapes that applications have. Their values vary over two decades, and mean nothing.
#pragma once

#include <cstdint>

#include "problems/csr.hpp"

namespace mxp::problems {

using Matrix = Csr<std::int32_t>;

/// One random point in each of m^3 cells, joined to those within 1.5 cells: about 15 entries a row, as a mesh of
/// tetrahedra has. The points are in reverse Cuthill-McKee order, or in a random one.
Matrix unstructured_mesh(int m, bool is_shuffled = false);

/// The same pattern with each entry a dense block, as a system of equations has: 3 for elasticity.
Matrix with_blocks(const Matrix& nodes, int block_size);

/// Row lengths from a Pareto distribution of shape 1.5 and minimum 4, and uniformly random columns.
Matrix power_law(int rows);

/// Rows of one length, with uniformly random columns.
Matrix scattered(int rows, int length);

}  // namespace mxp::problems
