// The product of one lane, as the portable and CUDA kernels compute it.
#pragma once

#include "sliced/product.hpp"

namespace mxp::sliced {

// Each way of indexing turns what it stores into a column, counted from a base that the fetch starts at.

struct TableColumns {
  using Raw = std::int32_t;

  const std::int32_t* offsets;

  MXP_INLINE void advance(int steps) { offsets += steps; }
  MXP_INLINE Raw at(int step) const { return offsets[step]; }
  MXP_INLINE Quad<Raw> quad(int step) const { return *reinterpret_cast<const Quad<Raw>*>(offsets + step); }
  MXP_INLINE int next(Raw offset) const { return offset; }
};

struct GapColumns : Lane<std::uint16_t> {
  int column;

  MXP_INLINE int next(Raw gap) { return column += gap; }
};

struct FullColumns : Lane<std::int32_t> {
  MXP_INLINE int next(Raw column) const { return column; }
};

/// Hides how a pointer came about, so that the compiler keeps it in a register and does not rebuild it for each load.
template <class T>
MXP_INLINE const T* settled(const T* pointer) {
#ifdef __CUDA_ARCH__
  asm("" : "+l"(pointer));
  __builtin_assume(__isGlobal(pointer));
#endif
  return pointer;
}

template <class Work>
struct PlainFetch {
  const Work* x;

  MXP_INLINE PlainFetch from(int base) const { return {settled(x + base)}; }
  MXP_INLINE Work operator()(int column) const { return x[column]; }
};

/// What the reader holds for the next `count` steps, which are a multiple of four or the lane's last.
template <int count, class Reader>
MXP_INLINE void read_steps(const Reader& reader, typename Reader::Raw (&items)[count]) {
  MXP_UNROLL
  for (int step = 0; step + 4 <= count; step += 4) {
    const auto four = reader.quad(step);
    MXP_UNROLL
    for (int i = 0; i < 4; ++i) items[step + i] = four.items[i];
  }
  MXP_UNROLL
  for (int step = count & ~3; step < count; ++step) items[step] = reader.at(step);
}

/// Adds the next `count` steps, with all of their loads in flight at once.
template <int count, class Work, class Reader, class Columns, class Fetch>
MXP_INLINE Work add_steps(Work sum, const Reader& values, Columns& columns, const Fetch& fetch) {
  typename Reader::Raw a[count];
  typename Columns::Raw indices[count];
  Work x[count];
  read_steps(values, a);
  read_steps(columns, indices);
  MXP_UNROLL
  for (int i = 0; i < count; ++i) x[i] = fetch(columns.next(indices[i]));
  MXP_UNROLL
  for (int i = 0; i < count; ++i) sum += static_cast<Work>(values.decode(a[i])) * x[i];
  return sum;
}

/// Eight steps as they were loaded. As plain words, they are not unpacked, and so not waited for, before their turn.
template <class Reader>
class PendingSteps {
 public:
  using Raw = typename Reader::Raw;

  MXP_INLINE void read(const Reader& reader) {
    words_[0] = reinterpret_bits<Words>(reader.quad(0));
    words_[1] = reinterpret_bits<Words>(reader.quad(4));
  }

  MXP_INLINE Packet<Raw, 8> take() {
#ifdef __CUDA_ARCH__
    for (Words& half : words_) {
      for (std::uint32_t& word : half.items) asm("" : "+r"(word));
    }
#endif
    return reinterpret_bits<Packet<Raw, 8>>(Packet<Words, 2>{{words_[0], words_[1]}});
  }

 private:
  using Words = Packet<std::uint32_t, sizeof(Raw)>;

  Words words_[2];
};

/// Adds all whole batches of eight steps, of which there is at least one. Each is asked for while the last one gathers.
template <class Work, class Reader, class Columns, class Fetch>
MXP_INLINE Work add_overlapped_batches(Reader& values, Columns& columns, int& steps, const Fetch& fetch) {
  PendingSteps<Reader> next_values;
  PendingSteps<Columns> next_columns;
  next_values.read(values);
  next_columns.read(columns);
  Work sum = 0;
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
  do {
    const auto indices = next_columns.take();
    const auto a = next_values.take();
    Work x[8];
    MXP_UNROLL
    for (int i = 0; i < 8; ++i) x[i] = fetch(columns.next(indices.items[i]));
    values.advance(8);
    columns.advance(8);
    steps -= 8;
    if (steps >= 8) {
      next_columns.read(columns);
      next_values.read(values);
    }
    MXP_UNROLL
    for (int i = 0; i < 8; ++i) sum += static_cast<Work>(values.decode(a.items[i])) * x[i];
  } while (steps >= 8);
  return sum;
}

/// The lane's values times the vector, summed in order of column. Overlap hides the wait for stored indices, at a price
/// in registers.
template <class Work, bool overlaps = false, class Reader, class Columns, class Fetch>
MXP_INLINE Work sum_steps(Reader values, Columns columns, int steps, const Fetch& fetch) {
  constexpr int batch = has_packets ? 8 / scalar_parts : 1;
  Work sum = 0;
  if constexpr (overlaps && batch == 8) {
    if (steps >= batch) sum = add_overlapped_batches<Work>(values, columns, steps, fetch);
  } else {
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (; steps >= batch; steps -= batch) {
      sum = add_steps<batch>(sum, values, columns, fetch);
      values.advance(batch);
      columns.advance(batch);
    }
  }
  if constexpr (has_packets) {
    switch (steps) {
      case 1: return add_steps<1>(sum, values, columns, fetch);
      case 2: return add_steps<2>(sum, values, columns, fetch);
      case 3: return add_steps<3>(sum, values, columns, fetch);
    }
  }
  if constexpr (batch == 8) {
    switch (steps) {
      case 4: return add_steps<4>(sum, values, columns, fetch);
      case 5: return add_steps<5>(sum, values, columns, fetch);
      case 6: return add_steps<6>(sum, values, columns, fetch);
      case 7: return add_steps<7>(sum, values, columns, fetch);
    }
  }
  return sum;
}

template <class Precision>
MXP_INLINE auto scale_of(const Product& product, int slice) {
  using Part = RealOf<typename Precision::Work>;
  return Precision::Reader::is_scaled ? static_cast<const Part*>(product.values.slice_scales)[slice] : 1;
}

// The sum of one lane, before its slice's scale.

template <class Precision, class Fetch>
MXP_INLINE auto sum_table_lane(const Product& product, Slice slice, int lane, int row, int pattern,
                               const Fetch& fetch) {
  return sum_steps<typename Precision::Work>(typename Precision::Reader(product.values, slice, lane),
                                             TableColumns{product.layout.table + pattern * table_pitch},
                                             pattern == empty_pattern ? 0 : slice.steps(), fetch.from(row));
}

template <class Precision, bool overlaps = false, class Fetch>
MXP_INLINE auto sum_indexed_lane(const Product& product, Slice slice, const SliceIndices& indices, int lane,
                                 const Fetch& fetch) {
  using Work = typename Precision::Work;
  const typename Precision::Reader values(product.values, slice, lane);
  Work sum = 0;
  if (slice.indexing() == Indexing::gaps) {
    const GapColumns columns{index_lane<std::uint16_t>(product.layout, indices, lane), indices.origin};
    sum = sum_steps<Work, overlaps>(values, columns, slice.steps(), fetch);
  } else {
    const FullColumns columns{index_lane<std::int32_t>(product.layout, indices, lane)};
    sum = sum_steps<Work>(values, columns, slice.steps(), fetch);
  }
  return indices.occupied >> lane & 1 ? sum : 0;
}

/// One lane's share of a piece's sum.
template <class Precision, class Fetch>
MXP_INLINE auto sum_piece_lane(const Product& product, int piece, int lane, const Fetch& fetch) {
  const Layout& layout = product.layout;
  const int number = layout.slice_count + piece;
  const Slice slice = layout.slices[number];
  const FullColumns columns{index_lane<std::int32_t>(layout, layout.slice_indices[number], lane)};
  const typename Precision::Reader values(product.values, slice, lane);
  return scale_of<Precision>(product, number) *
         sum_steps<typename Precision::Work>(values, columns, slice.steps(), fetch);
}

/// Multiplies and finishes one lane of a slice of rows.
template <class Precision, class Fetch>
MXP_INLINE void multiply_lane(const Product& product, int number, int lane, const Fetch& fetch, Scalar& dot) {
  const Layout& layout = product.layout;
  const int position = number * lanes + lane, pattern = layout.patterns[position];
  const Slice slice = layout.slices[number];
  const auto scale = scale_of<Precision>(product, number);
  const bool uses_table = slice.indexing() == Indexing::table;
  const SliceIndices indices = uses_table ? SliceIndices{} : layout.slice_indices[number];
  const int row = layout.row_at(position, slice.is_sorted());
  if (row < 0) return;
  const Epilogue<OneRow<typename Precision::Work>> epilogue(product.vectors, row);
  const auto sum = uses_table ? sum_table_lane<Precision>(product, slice, lane, row, pattern, fetch)
                              : sum_indexed_lane<Precision>(product, slice, indices, lane, fetch);
  epilogue.finish(product.vectors, row, scale * sum, dot);
}

}  // namespace mxp::sliced
