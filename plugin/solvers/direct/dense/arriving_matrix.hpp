// A matrix on its way from host memory to a GPU, whose LU starts before all of it has arrived.
//
// It travels in blocks of rows, which are blocks of columns of the working copy. There is no survey yet, so the scales
// come from a sample.
#pragma once

#include <memory>

#include "api/backend.hpp"
#include "api/buffer.hpp"
#include "solvers/direct/dense/survey.hpp"

namespace mxp::dense {

class ArrivingMatrix {
 public:
  /// For a square column-major matrix. Only samples it.
  ArrivingMatrix(Backend& backend, MatrixView<const Scalar> on_host);

  /// Has the order, the row exponents and a lower bound on the interaction, and nothing else.
  const MatrixSurvey& guess() const { return guess_; }
  /// Whether the sample shows that no column needs a scale.
  bool has_even_columns() const;
  bool was_guess_right(const MatrixSurvey& survey) const;

  /// It will travel in blocks of so many rows.
  void set_destination(MatrixView<Scalar> destination, Size block_rows);
  Size block_rows() const { return block_rows_; }
  /// Waits for the block that starts with this row, and writes its columns of W. Blocks are taken in order.
  void fill(Size first, MatrixView<Scalar32> w);

 private:
  void start_upload();

  Backend& backend_;
  MatrixView<const Scalar> on_host_;
  MatrixSurvey guess_;
  MatrixView<Scalar> destination_;
  Size block_rows_ = 0;
  Buffer<std::int32_t> row_exponents_, column_exponents_;
  std::unique_ptr<Upload> upload_;
};

}  // namespace mxp::dense
