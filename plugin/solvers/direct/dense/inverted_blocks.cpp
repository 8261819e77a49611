#include "solvers/direct/dense/inverted_blocks.hpp"

#include "formats/integers.hpp"

namespace mxp::dense {

InvertedBlocks::InvertedBlocks(Backend& backend, Updates<Scalar32>& updates, const Triangle<Scalar32>& t, Size width)
    : updates_(updates),
      t_(t),
      width_(width),
      inverses_(backend.runtime, t.order() * width, "inverses of diagonal blocks") {
  if (t.order() % width != 0) inverses_.zero();  // the last inverse is narrower, and entries() covers the gap
  backend.dense->invert_diagonal_blocks(t, width, inverses_.data());
}

void InvertedBlocks::solve(bool transposed, MatrixView<Scalar32> b, MatrixView<Scalar32> x) const {
  solve_rows({{Format::fp32}, transposed, b, x}, 0, t_.order());
}

void InvertedBlocks::solve_in_place(Format format, MatrixView<Scalar32> b, float bound, bool holds_throughout) const {
  if (t_.order() > width_ && !holds_throughout) bound = 0;
  solve_rows({{.format = format, .scaling = Scaling::uniform, .bound_b = bound}, false, b, b, {bound, bound}}, 0,
             t_.order());
}

void InvertedBlocks::solve_rows(const Solve& solve, Size first, Size count) const {
  const auto rows_of = [](MatrixView<Scalar32> block, Size from, Size rows) {
    return block.block(from, 0, rows, block.columns);
  };
  if (count <= width_) {
    const MatrixView<const Scalar32> inverse = entries().block(first, 0, count, count);
    updates_.multiplier().multiply(solve.of_inverses, 1.0F, solve.transposed ? inverse.transposed() : inverse,
                                   rows_of(solve.b, first, count), 0.0F, rows_of(solve.x, first, count));
    return;
  }
  const Triangle<Scalar32> t = solve.transposed ? t_.transposed() : t_;
  const Size half = round_up(count / 2, width_);
  const Size solved = t.lower ? first : first + half, solved_count = t.lower ? half : count - half;
  const Size open = t.lower ? first + half : first, open_count = count - solved_count;
  solve_rows(solve, solved, solved_count);
  updates_.substitute(t.entries.block(open, solved, open_count, solved_count), rows_of(solve.x, solved, solved_count),
                      rows_of(solve.b, open, open_count), solve.of_updates);
  solve_rows(solve, open, open_count);
}

}  // namespace mxp::dense
