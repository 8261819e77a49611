#include "parallel/row_layout.hpp"

#include "api/pieces.hpp"

namespace mxp {
namespace {

MatrixView<double> packed(double* data, Size rows, Size columns) { return {data, rows, columns, 1, rows}; }

}  // namespace

RowLayout::RowLayout(Backend& backend, std::unique_ptr<Network> network, std::vector<Size> starts)
    : backend_(backend), starts_(std::move(starts)), counts_(starts_.size() - 1) {
  if (counts_.size() == 1) return;
  network_ = std::move(network);
  rank_ = network_->rank();
}

Communicator& RowLayout::communicator() const {
  static Communicator one_rank;
  return network_ ? network_->communicator() : one_rank;
}

MatrixView<const double> RowLayout::whole(MatrixView<const double> own) {
  if (!network_) return own;
  const MatrixView<double> whole = make_room(own.columns);
  backend_.pieces->copy(own, packed(message_.data() + first() * own.columns, size(), own.columns));
  backend_.runtime.synchronize();
  communicator().agree();
  network_->gather(message_.data(), counts_);
  for_each_piece(whole, [&](MatrixView<double> rows, MatrixView<double> piece) { backend_.pieces->copy(piece, rows); });
  return whole;
}

void RowLayout::sum(const std::function<void(MatrixView<double>)>& fill, MatrixView<double> own) {
  if (!network_) return fill(own);
  const MatrixView<double> whole = make_room(own.columns);
  fill(whole);
  for_each_piece(whole, [&](MatrixView<double> rows, MatrixView<double> piece) { backend_.pieces->copy(rows, piece); });
  backend_.runtime.synchronize();
  communicator().agree();
  network_->sum_and_scatter(message_.data(), counts_);
  backend_.pieces->copy(packed(message_.data(), size(), own.columns), own);
}

MatrixView<double> RowLayout::make_room(Size columns) {
  const Size entries = order() * columns;
  if (whole_.size() < entries) whole_ = Buffer<double>(backend_.runtime, entries, "gathered vectors");
  if (message_.size() < entries)
    message_ = Buffer<double>(backend_.runtime, entries, "vectors' message", Memory::pinned);
  for (std::size_t r = 0; r < counts_.size(); ++r)
    counts_[r] = static_cast<int>((starts_[r + 1] - starts_[r]) * columns);
  return packed(whole_.data(), order(), columns);
}

void RowLayout::for_each_piece(MatrixView<double> whole,
                               const std::function<void(MatrixView<double>, MatrixView<double>)>& move) {
  if (whole.columns == 1) return move(whole, packed(message_.data(), order(), 1));
  for (std::size_t r = 0; r < counts_.size(); ++r) {
    const Size rows = starts_[r + 1] - starts_[r];
    move(whole.block(starts_[r], 0, rows, whole.columns),
         packed(message_.data() + starts_[r] * whole.columns, rows, whole.columns));
  }
}

}  // namespace mxp
