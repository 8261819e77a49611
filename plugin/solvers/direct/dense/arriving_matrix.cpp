#include "solvers/direct/dense/arriving_matrix.hpp"

#include <algorithm>
#include <cmath>

#include "api/pieces.hpp"

namespace mxp::dense {

ArrivingMatrix::ArrivingMatrix(Backend& backend, MatrixView<const Scalar> on_host)
    : backend_(backend), on_host_(on_host), guess_{{.order = on_host.rows}} {
  const Size n = on_host.rows;
  std::vector<double> largest(n);
  for (Size k = 0; k < sampled_columns; ++k) {
    const Scalar* const column = on_host.data + sampled_column(k, n) * on_host.column_stride;
    for (Size i = 0; i < n; ++i) largest[i] = std::max(largest[i], abs(column[i]));
  }
  for (Size i = 0; i < n; ++i) {
    const double diagonal = abs(on_host.data[i * (on_host.column_stride + 1)]);
    if (largest[i] > diagonal)
      guess_.evidence.interaction = std::max(guess_.evidence.interaction, largest[i] / diagonal);
    guess_.row_exponents.push_back(equilibrating_exponent(std::max(largest[i], diagonal), false));
  }
}

bool ArrivingMatrix::has_even_columns() const {
  const Size top = std::min(on_host_.rows, sampled_columns);
  for (Size j = 0; j < on_host_.columns; ++j) {
    const Scalar* const column = on_host_.data + j * on_host_.column_stride;
    const auto is_large = [&](Size i) {
      return std::ldexp(largest_part(column[i]), guess_.row_exponents[i]) >= large_entry;
    };
    bool is_found = false;
    for (Size i = 0; i < top && !is_found; ++i) is_found = is_large(i);
    if (!is_found && !is_large(j)) return false;
  }
  return true;
}

bool ArrivingMatrix::was_guess_right(const MatrixSurvey& survey) const {
  const int most = std::ilogb(largest_equilibrated_entry);
  return std::ranges::equal(guess_.row_exponents, survey.row_exponents,
                            [&](int guessed, int found) { return guessed - found <= most; });
}

void ArrivingMatrix::set_destination(MatrixView<Scalar> destination, Size block_rows) {
  destination_ = destination;
  block_rows_ = block_rows;
  row_exponents_ = {backend_.runtime, guess_.row_exponents, "scales of a dense matrix"};
  column_exponents_ = {backend_.runtime, on_host_.columns, "scales of a dense matrix"};
  column_exponents_.zero();
}

void ArrivingMatrix::start_upload() {
  const auto bytes = [](Size entries) { return static_cast<std::size_t>(entries) * sizeof(Scalar); };
  std::vector<StridedCopy> blocks;
  for (Size first = 0; first < on_host_.rows; first += block_rows_) {
    blocks.push_back({reinterpret_cast<std::byte*>(destination_.data + first), bytes(destination_.column_stride),
                      reinterpret_cast<const std::byte*>(on_host_.data + first), bytes(on_host_.column_stride),
                      bytes(std::min(block_rows_, on_host_.rows - first)), static_cast<std::size_t>(on_host_.columns)});
  }
  upload_ = backend_.runtime.start_upload(blocks);
}

void ArrivingMatrix::fill(Size first, MatrixView<Scalar32> w) {
  const Size n = on_host_.rows, rows = std::min(block_rows_, n - first);
  if (first == 0) start_upload();  // not sooner, since any small upload would wait for its end
  upload_->await(first / block_rows_);
  backend_.pieces->narrow(destination_.block(first, 0, rows, n), row_exponents_.data() + first,
                          column_exponents_.data(), w.block(0, first, n, rows));
}

}  // namespace mxp::dense
