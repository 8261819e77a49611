// Seeded sparse matrices that reach every part of both layouts.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "problems/csr.hpp"

namespace mxp::test {

struct Sample : problems::Csr<std::int32_t> {
  std::string name;
  int width = 0;
};

/// A named grid problem.
Sample grid(const char* name, int m);
Sample mesh(int m, int block_size = 1);
/// Rows of the given lengths, whose columns are random.
Sample with_lengths(const std::vector<int>& lengths, int width, unsigned seed = 0);
/// The rows of one matrix, then those of the other.
Sample stacked(Sample top, const Sample& bottom);
/// The value at a row and a column, or none.
using Entry = std::function<std::optional<Scalar>(int, int)>;
/// A square matrix.
Sample on_diagonals(int rows, const std::set<int>& offsets, const Entry& entry);
/// Up to 28 diagonals with holes, which are constant, symmetric, Hermitian or none of these.
Sample random_stencil(unsigned seed);
/// Bands of rows that are regular, irregular, empty or long, in a matrix of random shape.
Sample random_patchwork(unsigned seed);

/// One matrix of each kind, and the edge cases.
const std::vector<Sample>& samples();

/// Each part is uniform in (-1, 1), and exact in FP32.
std::vector<Scalar> random_vector(std::int64_t size, unsigned seed);

}  // namespace mxp::test
