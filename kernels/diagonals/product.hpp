// One product with a matrix that is stored by diagonals: its arguments, and its rows as the portable and CUDA kernels
// compute them.
#pragma once

#include "diagonals/layout.hpp"
#include "sliced/multiplier.hpp"

namespace mxp::diagonals {

/// Row i finds its entry of a diagonal at values[i & wrap]. That is the diagonal itself, its mirror image, or one slice
/// of a constant. So a symmetric matrix costs half the memory traffic, with no atomics and no change in the result.
struct Source {
  const void* values = nullptr;
  std::int32_t offset = 0;
  std::int32_t wrap = 0;
  bool is_conjugated = false;
};

struct Product {
  Layout layout;
  Source sources[most_diagonals];      ///< those that only fill a batch point to a zero
  const void* slice_scales = nullptr;  ///< in the work format
  sliced::Operands vectors;

  MXP_INLINE bool is_skipped() const { return vectors.skip && *vectors.skip; }
};

/// What a kernel is chosen for. The storage has 16 bits or more.
struct Shape {
  Layout layout;
  sliced::Storage storage;
  Format work;
};

using Multiplier = sliced::MultiplierOf<Product>;

template <class Precision>
MXP_INLINE auto scale_of(const Product& product, unsigned row) {
  using Part = RealOf<typename Precision::Work>;
  return Precision::Reader::is_scaled ? static_cast<const Part*>(product.slice_scales)[row / lanes] : 1;
}

MXP_INLINE unsigned within_matrix(const Layout& layout, unsigned index) {
  const unsigned last = layout.rows - 1;
  return index < last ? index : last;
}

/// Adds one batch to the sums of some rows. No load waits for another: an entry that a row lacks is loaded like the
/// others, and then left out.
template <class Precision, int count, class Fetch>
MXP_INLINE void add_batch(const Product& product, int number, const unsigned (&rows)[count], const Fetch& fetch,
                          typename Precision::Work (&sums)[count]) {
  using Reader = typename Precision::Reader;
  using Work = typename Precision::Work;
  const Source* const sources = product.sources + number * batch;
  unsigned masks[count];
  typename Reader::Raw a[count][batch];
  Work x[count][batch];
  MXP_UNROLL
  for (int i = 0; i < count; ++i) {
    masks[i] = product.layout.masks_of(number)[rows[i]];
    MXP_UNROLL
    for (int k = 0; k < batch; ++k) {
      a[i][k] = static_cast<const typename Reader::Raw*>(sources[k].values)[rows[i] & sources[k].wrap];
      x[i][k] = fetch(within_matrix(product.layout, rows[i] + sources[k].offset));
    }
  }
  MXP_UNROLL
  for (int i = 0; i < count; ++i) {
    MXP_UNROLL
    for (int k = 0; k < batch; ++k) {
      const Work entry = conjugate_if(sources[k].is_conjugated, static_cast<Work>(Reader::decode(a[i][k])));
      sums[i] += entry * (masks[i] >> k & 1 ? x[i][k] : Work(0));
    }
  }
}

/// Multiplies and finishes those of the rows first, first + stride, ... that exist. The sums are in order of column.
template <class Precision, int count, class Fetch>
MXP_INLINE void multiply_rows(const Product& product, unsigned first, unsigned stride, const Fetch& fetch,
                              Scalar& dot) {
  using Work = typename Precision::Work;
  unsigned rows[count];
  sliced::Epilogue<sliced::OneRow<Work>> epilogues[count];
  RealOf<Work> scales[count];
  Work sums[count];
  MXP_UNROLL
  for (int i = 0; i < count; ++i) {
    rows[i] = within_matrix(product.layout, first + i * stride);
    epilogues[i] = {product.vectors, static_cast<int>(rows[i])};
    scales[i] = scale_of<Precision>(product, rows[i]);
    sums[i] = 0;
  }
  MXP_UNROLL
  for (int number = 0; number < most_batches; ++number) {
    if (number == 0 || number * batch < product.layout.count) add_batch<Precision>(product, number, rows, fetch, sums);
  }
  MXP_UNROLL
  for (int i = 0; i < count; ++i) {
    if (rows[i] == first + i * stride) epilogues[i].finish(product.vectors, rows[i], scales[i] * sums[i], dot);
  }
}

}  // namespace mxp::diagonals
