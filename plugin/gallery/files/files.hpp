// Matrices and vectors in Matrix Market or PETSc's binary format, gzipped or not. The content tells which, not the
// name. AmgX's and Lis's additions to Matrix Market are read too. Reading takes time and memory linear in the size of
// the content.
//
// Real text reads as complex scalars too. A binary file must come from a PETSc with the same scalars.
//
// A file that cannot be read for certain throws an Error that names it, the line or byte, and the cause.
#pragma once

#include <span>
#include <string>

#include "problems/csr.hpp"

namespace mxp::files {

/// A square matrix with finite entries. Duplicates are summed, and a file of one triangle is mirrored.
struct Matrix {
  std::int32_t size = 0;
  problems::Csr<std::int32_t> sparse;   ///< if the file lists coordinates
  std::vector<Scalar> dense;            ///< column-major, if the file holds an array
  std::vector<Scalar> right_hand_side;  ///< if a file of PETSc, AmgX or Lis has one
  std::int32_t block_size = 1;          ///< from AmgX's header, or from the .info file that PETSc writes

  bool is_dense() const { return !dense.empty(); }
};

Matrix read_matrix(const std::string& path);

/// Reads one row or column of `size` entries. Besides the two formats, it takes a bare list with one real number a
/// line.
std::vector<Scalar> read_vector(const std::string& path, std::int32_t size);

/// A few vectors of one length.
struct Table {
  static constexpr int most_columns = 16;

  std::int32_t rows = 0;
  int columns = 0;
  std::vector<Scalar> values;  ///< column-major
};

/// Reads a Matrix Market array, a dense matrix or a sequence of vectors in PETSc's format, or bare text with a row on
/// each line.
Table read_table(const std::string& path, std::int32_t most_rows);

/// Writes a Matrix Market column that reads back exactly.
void write_vector(const std::string& path, std::span<const Scalar> entries);

/// Replaces a file's content, and throws if that fails.
void write_text(const std::string& path, std::string_view content);

/// The files of a folder that are named .mtx, .mm or .petsc, with or without .gz, in alphabetical order.
std::vector<std::string> matrices_in(const std::string& folder);

}  // namespace mxp::files
