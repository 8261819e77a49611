#include "solvers/direct/dense/inverted_blocks.hpp"

#include <algorithm>

#include "api/pieces.hpp"
#include "formats/integers.hpp"

namespace mxp::dense {

InvertedBlocks::InvertedBlocks(Backend& backend, Elimination<Scalar32>& elimination, const Triangle<Scalar32>& t,
                               Size width)
    : updates_(elimination.updates()),
      t_(t),
      width_(width),
      inverses_(backend.runtime, t.order() * width, "inverses of diagonal blocks") {
  inverses_.zero();
  for (Size first = 0; first < t.order(); first += width) {
    const MatrixView<Scalar32> block = inverse(first);
    backend.pieces->add_to_diagonal(1, block);
    elimination.solve(t.diagonal_block(first, block.rows), block);
  }
}

MatrixView<Scalar32> InvertedBlocks::inverse(Size first) const {
  const Size order = std::min(width_, t_.order() - first);
  return {inverses_.data() + first * width_, order, order, width_, 1};
}

void InvertedBlocks::solve(bool transposed, MatrixView<Scalar32> b, MatrixView<Scalar32> x) const {
  solve_rows(transposed, 0, t_.order(), b, x);
}

void InvertedBlocks::solve_rows(bool transposed, Size first, Size count, MatrixView<Scalar32> b,
                                MatrixView<Scalar32> x) const {
  const auto rows_of = [](MatrixView<Scalar32> block, Size from, Size rows) {
    return block.block(from, 0, rows, block.columns);
  };
  if (count <= width_) {
    updates_.multiplier().multiply({Format::fp32}, 1.0F, transposed ? inverse(first).transposed() : inverse(first),
                                   rows_of(b, first, count), 0.0F, rows_of(x, first, count));
    return;
  }
  const Triangle<Scalar32> t = transposed ? t_.transposed() : t_;
  const Size half = round_up(count / 2, width_);
  const Size solved = t.lower ? first : first + half, solved_count = t.lower ? half : count - half;
  const Size open = t.lower ? first + half : first, open_count = count - solved_count;
  solve_rows(transposed, solved, solved_count, b, x);
  updates_.substitute(t.entries.block(open, solved, open_count, solved_count), rows_of(x, solved, solved_count),
                      rows_of(b, open, open_count));
  solve_rows(transposed, open, open_count, b, x);
}

}  // namespace mxp::dense
