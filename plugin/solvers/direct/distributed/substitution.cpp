#include "solvers/direct/distributed/substitution.hpp"

namespace mxp::dense {

template <class T>
Substitution<T>::Substitution(Backend& backend, Network& network, const Grid& grid, Size columns)
    : order_(grid.rows.order), capacity_(columns), down_column_(network) {
  const Size local = std::max(grid.rows.local_size(), grid.columns.local_size());
  const Size turn = grid.rows.block * std::max(grid.rows.group.size, grid.columns.group.size);
  const auto make_staging_buffer = [&](Size rows) {
    return StagingBuffer(backend, network, rows * columns * sizeof(T), "right-hand sides in the working precision");
  };
  x_ = make_staging_buffer(order_);
  sums_ = make_staging_buffer(local);
  passed_ = make_staging_buffer(std::min(turn, local));
}

template <class T>
void Substitution<T>::solve(EliminationContext<T>& context, const BlockCyclicMatrix<T>& matrix, bool lower,
                            bool unit_diagonal, MatrixView<T> x) {
  const Axis &rows = matrix.grid.rows, &columns = matrix.grid.columns;
  const Size end = rows.blocks();
  const int turn = columns.group.size, direction = lower ? 1 : -1;
  const MatrixView<T> sums = packed(sums_.data<T>(), matrix.local.rows, x.columns);
  context.backend.runtime.zero(sums.data, bytes_of(sums).size());

  for (Size step = 0; step < end; ++step) {
    const Size k = lower ? step : end - 1 - step;
    if (!columns.owns(k)) continue;
    // This rank's rows of the blocks that are solved from `near` to before `far` steps after this one.
    const auto ahead = [&](MatrixView<T> local, Size near, Size far) {
      const Size top = rows.local(lower ? k + near : k + 1 - far), bottom = rows.local(lower ? k + far : k + 1 - near);
      return rows_of(local, top, bottom - top);
    };
    const MatrixView<T> column = matrix.part(0, end, k, k + 1), solved = rows_of(x, rows.start(k), rows.width(k));
    const auto update = [&](Size near, Size far) {
      context.local.attempt(
          [&] { context.updates().substitute(ahead(column, near, far), solved, ahead(sums, near, far)); });
    };

    if (step > 0) {
      const MatrixView<T> awaited = ahead(sums, 0, turn - 1),
                          passed = packed(passed_.data<T>(), awaited.rows, x.columns);
      passed_.receive(bytes_of(passed), columns.group.rank_of(columns.owner(k - direction)));
      context.pieces().copy(passed, awaited, {.adds = true});
    }
    if (rows.owns(k)) {
      context.pieces().copy(ahead(sums, 0, 1), solved, {.adds = true});
      context.local.attempt([&] { context.elimination.solve({ahead(column, 0, 1), lower, unit_diagonal}, solved); });
    }
    if (step + 1 == end) break;
    down_column_.start(x_, bytes_of(solved), lower ? rows.group : rows.group.reversed(),
                       lower ? rows.owner(k) : rows.group.size - 1 - rows.owner(k));
    down_column_.finish();
    update(1, turn);
    sums_.send(bytes_of(ahead(sums, 1, turn)), columns.group.rank_of(columns.owner(k + direction)));
    update(turn, end + turn);
  }
}

template class Substitution<Scalar32>;
template class Substitution<Scalar>;

}  // namespace mxp::dense
