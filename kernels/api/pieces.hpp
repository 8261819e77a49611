// What moves pieces of dense matrices between layouts, and so between ranks. Every pointer is to back-end or pinned
// memory, and any piece may be empty. api/dense.hpp explains the working copy W and its scales R and C.
#pragma once

#include <cstdint>

#include "api/products.hpp"
#include "formats/scalar.hpp"

namespace mxp {

struct Copy {
  enum class Part { all, lower_triangle, upper_triangle };
  enum class Entries { same, conjugates, real_parts };

  /// Row i of the copy is row from_rows[i] of the source, whose own count of rows is then ignored. Null for i.
  const std::int32_t* from_rows = nullptr;
  /// Row i of the source goes to row to_rows[i], likewise. At most one of the two lists is given.
  const std::int32_t* to_rows = nullptr;
  bool adds = false;
  Part part = Part::all;  ///< a triangle is of a square piece, and includes the diagonal
  Entries entries = Entries::same;
};

class PieceKernels {
 public:
  /// Stands for a column of zeros, and is below every true exponent.
  static constexpr std::int32_t no_exponent = -(1 << 20);

  virtual ~PieceKernels() = default;

  /// to = from, or to += from. They do not overlap, unless they are the same and the entries change. It is quick if
  /// both are row-major or both column-major.
  virtual void copy(MatrixView<const Scalar32> from, MatrixView<Scalar32> to, const Copy& how = {}) = 0;
  virtual void copy(MatrixView<const Scalar> from, MatrixView<Scalar> to, const Copy& how = {}) = 0;

  /// For each column of R a, the e that puts its largest part in [2^(e - 1), 2^e). a is finite and column-major.
  virtual void find_column_exponents(MatrixView<const Scalar> a, const std::int32_t* row_exponents,
                                     std::int32_t* found) = 0;
  /// w = (R a C)^T, for a column-major a and a row-major w.
  virtual void narrow(MatrixView<const Scalar> a, const std::int32_t* row_exponents,
                      const std::int32_t* column_exponents, MatrixView<Scalar32> w) = 0;
  virtual void narrow(MatrixView<const Scalar> a, const std::int32_t* row_exponents,
                      const std::int32_t* column_exponents, MatrixView<Scalar> w) = 0;

  virtual void add_to_diagonal(double amount, MatrixView<Scalar32> square) = 0;
  virtual void add_to_diagonal(double amount, MatrixView<Scalar> square) = 0;
};

}  // namespace mxp
