#include "solvers/direct/distributed/interchange.hpp"

#include <map>

namespace mxp::dense {

/// The rank of the diagonal block may have all the rows that move, which are two for each pivot.
template <class T>
Interchange<T>::Interchange(EliminationContext<T>& context, const BlockCyclicMatrix<T>& matrix)
    : context_(context), matrix_(matrix), rows_(matrix.grid.rows) {
  if (rows_.group.size == 1) return;
  const Size most = std::min(2 * rows_.block, matrix.local.rows), bytes = most * matrix.local.columns * sizeof(T);
  leaving_ = StagingBuffer(context.backend, context.network, bytes, "interchanged rows");
  arriving_ = StagingBuffer(context.backend, context.network, bytes, "interchanged rows");
  lists_ = Buffer<std::int32_t>(context.backend.runtime, 2 * most, "lists of interchanged rows");
}

template <class T>
void Interchange<T>::apply(Size k, const std::int32_t* pivots) {
  const Size end = rows_.blocks();
  if (rows_.group.size > 1) return all_to_all(k, pivots, matrix_.part(0, end, 0, k), matrix_.part(0, end, k + 1, end));
  context_.local.attempt([&] {
    context_.elimination.interchange(pivots, rows_.width(k), matrix_.part(k, end, 0, k),
                                     matrix_.part(k, end, k + 1, end));
  });
}

/// The rows that leave and those that arrive. Both ends list a message's rows in the order of their new places.
template <class T>
auto Interchange<T>::plan(Size k, const std::int32_t* pivots) const -> std::array<Moves, 2> {
  std::vector<std::int32_t> chosen(rows_.width(k));
  context_.backend.runtime.download(chosen.data(), pivots, chosen.size() * sizeof(std::int32_t));
  std::map<Size, Size> origins;
  const auto origin_of = [&](Size row) -> Size& { return origins.try_emplace(row, row).first->second; };
  for (Size j = 0; j < std::ssize(chosen); ++j) {
    std::swap(origin_of(rows_.start(k) + j), origin_of(rows_.start(k) + j + chosen[j]));
  }

  const int own = rows_.group.own;
  const auto owner = [&](Size row) { return rows_.owner(row / rows_.block); };
  const auto local = [&](Size row) { return static_cast<std::int32_t>(rows_.count_before(row, own)); };
  Moves leaving{{}, {0}}, arriving{{}, {0}};
  for (int p = 0; p < rows_.group.size; ++p) {
    for (const auto& [to, from] : origins) {
      if (to != from && owner(from) == own && owner(to) == p) leaving.rows.push_back(local(from));
      if (to != from && owner(to) == own && owner(from) == p) arriving.rows.push_back(local(to));
    }
    for (Moves* moves : {&leaving, &arriving}) moves->starts.push_back(std::ssize(moves->rows));
  }
  return {leaving, arriving};
}

template <class T>
void Interchange<T>::all_to_all(Size k, const std::int32_t* pivots, MatrixView<T> left, MatrixView<T> right) {
  const auto [leaving, arriving] = plan(k, pivots);
  const Size count = std::ssize(leaving.rows), width = left.columns + right.columns;
  if (count == 0 || width == 0) return;
  std::int32_t *const sources = lists_.data(), *const targets = sources + count;
  context_.backend.runtime.upload(sources, leaving.rows.data(), count * sizeof(std::int32_t));
  context_.backend.runtime.upload(targets, arriving.rows.data(), count * sizeof(std::int32_t));

  const MatrixView<T> out = packed(leaving_.data<T>(), count, width), in = packed(arriving_.data<T>(), count, width);
  context_.pieces().copy(left, out.block(0, 0, count, left.columns), {.from_rows = sources});
  context_.pieces().copy(right, out.block(0, left.columns, count, right.columns), {.from_rows = sources});
  const auto rows_for = [](const Moves& moves, MatrixView<T> all, int p) {
    return rows_of(all, moves.starts[p], moves.starts[p + 1] - moves.starts[p]);
  };
  std::vector<Message> sent, awaited;
  for (int p = 0; p < rows_.group.size; ++p) {
    if (p == rows_.group.own) continue;
    sent.push_back({leaving_.outgoing(bytes_of(rows_for(leaving, out, p))), rows_.group.rank_of(p)});
    awaited.push_back({arriving_.incoming(bytes_of(rows_for(arriving, in, p))), rows_.group.rank_of(p)});
  }
  context_.network.exchange(sent, awaited);
  for (const Message& message : awaited) arriving_.open(message.bytes);

  for (int p = 0; p < rows_.group.size; ++p) {
    const MatrixView<T> arrived = p == rows_.group.own ? rows_for(leaving, out, p) : rows_for(arriving, in, p);
    const Copy how{.to_rows = targets + arriving.starts[p]};
    context_.pieces().copy(arrived.block(0, 0, arrived.rows, left.columns), left, how);
    context_.pieces().copy(arrived.block(0, left.columns, arrived.rows, right.columns), right, how);
  }
}

template class Interchange<Scalar32>;
template class Interchange<Scalar>;

}  // namespace mxp::dense
