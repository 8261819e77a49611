// One product with a sliced matrix: its arguments, the sum of one lane, and the epilogue that every kernel ends with.
#pragma once

#include "api/sparse.hpp"
#include "sliced/values.hpp"

namespace mxp::sliced {

/// A kernel first stores the sum of each piece, and then finishes the slices of rows and the long rows.
struct Product {
  Layout layout;
  Values values;
  SparseProduct vectors;

  const std::int32_t* chosen = nullptr;  ///< the slices of rows to visit; null for all
  std::int32_t visits = 0;
  double* piece_sums = nullptr;

  MXP_INLINE int slice_at(int visit) const { return chosen ? chosen[visit] : visit; }
  MXP_INLINE bool is_skipped() const { return vectors.skip && *vectors.skip; }
};

/// What becomes of a row's sum. It is made before the sum, so that its loads overlap the matrix's.
template <class Work>
class Epilogue {
 public:
  MXP_INLINE Epilogue(const SparseProduct& vectors, int row)
      : addend_(vectors.addend ? static_cast<const Work*>(vectors.addend)[row] : 0),
        weight_(vectors.dot ? static_cast<const Work*>(vectors.weights)[row] : 0) {}

  /// Writes the row's result, and returns its term of the dot product.
  MXP_INLINE double finish(const SparseProduct& vectors, int row, Work sum) const {
    if (vectors.y) static_cast<Work*>(vectors.y)[row] = vectors.subtract ? addend_ - sum : addend_ + sum;
    return vectors.dot ? static_cast<double>(weight_) * static_cast<double>(sum) : 0;
  }

 private:
  Work addend_;
  Work weight_;
};

/// Adds up a long row's pieces and finishes it.
template <class Work>
MXP_INLINE double finish_long_row(const Product& product, int number) {
  const LongRow row = product.layout.long_rows[number];
  double sum = 0;
  for (int piece = 0; piece < row.pieces; ++piece) sum += product.piece_sums[row.first_piece + piece];
  return Epilogue<Work>(product.vectors, row.row).finish(product.vectors, row.row, static_cast<Work>(sum));
}

struct TableColumns {
  using Raw = std::int32_t;
  static constexpr Raw padding = no_offset;

  const std::int32_t* offsets;
  int row;

  MXP_INLINE Raw at(int step) const { return offsets[step]; }
  MXP_INLINE Quad<Raw> quad(int step) const { return *reinterpret_cast<const Quad<Raw>*>(offsets + step); }
  MXP_INLINE int next(Raw offset) const { return row + offset; }
};

struct GapColumns : Lane<std::uint16_t> {
  static constexpr Raw padding = 0;

  int column;

  MXP_INLINE int next(Raw gap) {
    column += gap;
    return gap ? column : -1;
  }
};

struct FullColumns : Lane<std::int32_t> {
  static constexpr Raw padding = -1;

  MXP_INLINE int next(Raw column) const { return column; }
};

template <class Work>
struct PlainFetch {
  const Work* x;
  MXP_INLINE Work operator()(int column) const { return x[column]; }
};

/// Up to three steps that are not packed.
template <class Reader>
MXP_INLINE auto read_tail(const Reader& reader, int step, int steps, typename Reader::Raw padding) {
  return Quad<typename Reader::Raw>{{step < steps ? reader.at(step) : padding,
                                     step + 1 < steps ? reader.at(step + 1) : padding,
                                     step + 2 < steps ? reader.at(step + 2) : padding, padding}};
}

template <class Work, int count, class Columns, class Fetch>
MXP_INLINE Quad<Work> gather(Columns& columns, const Quad<typename Columns::Raw>& indices, const Fetch& fetch) {
  Quad<Work> x{};
  MXP_UNROLL
  for (int i = 0; i < count; ++i) {
    const int column = columns.next(indices.items[i]);
    if (column >= 0) x.items[i] = fetch(column);
  }
  return x;
}

template <int count, class Work, class Reader>
MXP_INLINE void accumulate(Work& sum, const Reader& reader, const Quad<typename Reader::Raw>& a, const Quad<Work>& x) {
  MXP_UNROLL
  for (int i = 0; i < count; ++i) sum += static_cast<Work>(reader.decode(a.items[i])) * x.items[i];
}

/// The lane's values times the vector, summed in order of column. A GPU has up to eight steps' loads in flight.
template <class Work, class Reader, class Columns, class Fetch>
MXP_INLINE Work sum_steps(const Reader& values, Columns columns, int steps, const Fetch& fetch) {
  Work sum = 0;
  if constexpr (has_packets) {
    int step = 0;
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (; step + 8 <= steps; step += 8) {
      const auto i = columns.quad(step), j = columns.quad(step + 4);
      const auto a = values.quad(step), b = values.quad(step + 4);
      const auto x = gather<Work, 4>(columns, i, fetch), y = gather<Work, 4>(columns, j, fetch);
      accumulate<4>(sum, values, a, x);
      accumulate<4>(sum, values, b, y);
    }
    const int tail = packed_steps(steps);
    if (step < tail) {
      const auto i = columns.quad(step), j = read_tail(columns, tail, steps, Columns::padding);
      const auto a = values.quad(step), b = read_tail(values, tail, steps, {});
      const auto x = gather<Work, 4>(columns, i, fetch), y = gather<Work, 3>(columns, j, fetch);
      accumulate<4>(sum, values, a, x);
      accumulate<3>(sum, values, b, y);
    } else if (tail < steps) {
      const auto j = read_tail(columns, tail, steps, Columns::padding);
      const auto b = read_tail(values, tail, steps, {});
      accumulate<3>(sum, values, b, gather<Work, 3>(columns, j, fetch));
    }
  } else {
    for (int step = 0; step < steps; ++step) {
      const int column = columns.next(columns.at(step));
      if (column < 0) break;
      sum += static_cast<Work>(values.decode(values.at(step))) * fetch(column);
    }
  }
  return sum;
}

/// All that a lane needs to know before it can ask for its entries.
struct LaneStart {
  Slice slice;
  SliceIndices indices;
  int row;
  int pattern;
  int exponent;
};

/// Sums a lane whose slice is indexed in one of the ways that the flags allow.
template <class Precision, bool with_table = true, bool with_indices = true, class Fetch>
MXP_INLINE auto sum_lane(const Product& product, const LaneStart& start, int lane, const Fetch& fetch) {
  using Work = typename Precision::Work;
  const Layout& layout = product.layout;
  const typename Precision::Reader values(product.values, start.slice, lane);
  const int steps = start.slice.steps;
  Work sum = 0;
  if (with_table && (!with_indices || start.slice.indexing == Indexing::table)) {
    sum = sum_steps<Work>(values, TableColumns{layout.table + start.pattern * table_pitch, start.row}, steps, fetch);
  } else if (with_table && start.slice.indexing == Indexing::gaps) {
    const GapColumns columns{index_lane<std::uint16_t>(layout, start.indices, lane), start.indices.origin};
    sum = sum_steps<Work>(values, columns, steps, fetch);
  } else {
    sum = sum_steps<Work>(values, FullColumns{index_lane<std::int32_t>(layout, start.indices, lane)}, steps, fetch);
  }
  return Precision::Reader::is_scaled ? times_two_to(sum, start.exponent) : sum;
}

template <class Precision>
MXP_INLINE int exponent_of(const Product& product, int slice) {
  return Precision::Reader::is_scaled ? product.values.slice_exponents[slice] : 0;
}

/// One lane's share of a piece's sum. Pieces store full columns.
template <class Precision, class Fetch>
MXP_INLINE auto sum_piece_lane(const Product& product, int piece, int lane, const Fetch& fetch) {
  const Layout& layout = product.layout;
  const int slice = layout.slice_count + piece;
  const LaneStart start{layout.slices[slice], layout.slice_indices[slice], 0, 0,
                        exponent_of<Precision>(product, slice)};
  return sum_lane<Precision, false>(product, start, lane, fetch);
}

/// Multiplies and finishes one lane of a slice of rows, and returns its term of the dot product.
template <class Precision, class Fetch>
MXP_INLINE double multiply_lane(const Product& product, int slice, int lane, const Fetch& fetch) {
  const Layout& layout = product.layout;
  const int position = slice * lanes + lane;
  LaneStart start{layout.slices[slice], {}, 0, layout.patterns[position], exponent_of<Precision>(product, slice)};
  if (start.slice.indexing != Indexing::table) start.indices = layout.slice_indices[slice];
  start.row = layout.row_at(position, start.slice.is_sorted);
  if (start.row < 0) return 0;
  const Epilogue<typename Precision::Work> epilogue(product.vectors, start.row);
  return epilogue.finish(product.vectors, start.row, sum_lane<Precision>(product, start, lane, fetch));
}

}  // namespace mxp::sliced
