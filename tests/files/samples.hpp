// One small matrix in each format, and ways to read a string as a file.
#pragma once

#include <gmock/gmock.h>

#include "files/files.hpp"
#include "support/scalars.hpp"
#include "support/scratch.hpp"

namespace mxp::files {

/// Column-major.
inline const std::vector<Scalar> sample{4, -1.5, 0, 0, 2.5e-7, 3, 1e20, 0, -6};
inline const std::string banner = "%%MatrixMarket matrix coordinate real general\n";
inline const std::string sample_text = banner + "3 3 6\n1 1 4\n2 1 -1.5\n2 2 2.5e-7\n3 2 3\n1 3 1e20\n3 3 -6\n";

/// Big-endian integers and then scalars, as PETSc writes them.
std::string binary(int index_bytes, const std::vector<std::int64_t>& integers, const std::vector<Scalar>& values);
std::string sample_binary(int index_bytes);
std::string gzipped(const std::string& content);

class FileTest : public testing::Test {
 protected:
  Matrix matrix_in(std::string_view content) const { return read_matrix(scratch.write("a.mtx", content)); }
  std::vector<Scalar> vector_in(std::string_view content) const {
    return read_vector(scratch.write("b.mtx", content), 3);
  }
  /// The matrix as a column-major array. It fails the test unless a sparse one is well formed.
  std::vector<Scalar> entries_in(std::string_view content) const;

  test::Scratch scratch;
};

}  // namespace mxp::files
