// Goto's scheme: a block of a is packed for the second-level cache, a panel of b stays in the first, and a tile of c is
// summed in registers. Complex operands are packed as the real ones of the same product, with twice the rows and depth.
#include "x86/dense/product.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "formats/integers.hpp"
#include "x86/vectorized.hpp"

namespace mxp::x86 {
namespace {

/// Room for packed operands, aligned to a cache line.
template <class T>
T* room_in(std::vector<std::byte>& storage, Size count) {
  storage.resize(std::max(storage.size(), count * sizeof(T) + 64));
  return reinterpret_cast<T*>(round_up(reinterpret_cast<std::uintptr_t>(storage.data()), 64U));
}

/// Copies each `Width` rows as a panel of their own, column after column, and pads the last with zeros.
template <Size Width, class T>
void pack_rows(MatrixView<const T> from, const T* weights, T* __restrict to) {
  const Size depth = from.columns, whole = from.rows / Width * Width;
  const auto copy = [&](Size first, Size p, Size count, Size stride) {
    const T* const source = from.data + first * stride + p * from.column_stride;
    const T weight = weights ? weights[p] : 1;
    for (Size i = 0; i < Width; ++i) to[first * depth + p * Width + i] = i < count ? weight * source[i * stride] : 0;
  };
  if (from.row_stride == 1) {
    for (Size p = 0; p < depth; ++p) {
      for (Size first = 0; first < whole; first += Width) copy(first, p, Width, 1);
    }
  } else {
    for (Size first = 0; first < whole; first += Width) {
      for (Size p = 0; p < depth; ++p) copy(first, p, Width, from.row_stride);
    }
  }
  for (Size p = 0; p < depth && whole < from.rows; ++p) copy(whole, p, from.rows - whole, from.row_stride);
}

/// The same for complex rows, with two real columns for each complex one. An entry z that is `Embedded` takes two rows,
/// as [Re z, -Im z; Im z, Re z], and otherwise it is [Re z, Im z].
template <Size Width, bool Embedded, class T>
void pack_complex_rows(MatrixView<const Complex<T>> from, const Complex<T>* weights, bool conjugates,
                       T* __restrict to) {
  constexpr Size entries = Embedded ? Width / 2 : Width;
  const T sign = conjugates ? -1 : 1;
  for (Size first = 0; first < from.rows; first += entries) {
    for (Size p = 0; p < from.columns; ++p, to += 2 * Width) {
      const Complex<T>* const source = from.data + first * from.row_stride + p * from.column_stride;
      const auto copy = [&](Size count, Size stride) {
        for (Size i = 0; i < count; ++i) {
          Complex<T> z{source[i * stride].re, sign * source[i * stride].im};
          if (weights) z *= weights[p];
          if (Embedded) {
            to[2 * i] = to[Width + 2 * i + 1] = z.re, to[2 * i + 1] = z.im, to[Width + 2 * i] = -z.im;
          } else {
            to[i] = z.re, to[Width + i] = z.im;
          }
        }
      };
      if (first + entries > from.rows) std::fill_n(to, 2 * Width, 0);
      first + entries <= from.rows&& from.row_stride == 1 ? copy(entries, 1)
                                                          : copy(std::min(entries, from.rows - first), from.row_stride);
    }
  }
}

template <class Entry, int Bytes>
class Tiles {
  using T = RealOf<Entry>;
  static constexpr Size parts = parts_of<Entry>;

 public:
  static void multiply(int threads, const Product<Entry>& product) {
    static thread_local std::vector<std::byte> storage;
    const MatrixView<Entry>& c = product.c;
    for (Size left = 0; left < c.columns; left += block_columns) {
      const Size width = std::min(block_columns, c.columns - left);
      for (Size done = 0; done < product.a.columns; done += block_depth) {
        const Size depth = std::min(block_depth, product.a.columns - done);
        T* const b = room_in<T>(storage, round_up(width, columns) * depth * parts);
        share_among(threads, ceil_div(width, 8 * columns), [&](Size part) {
          const Size first = part * 8 * columns;
          const auto lines = product.b.block(done, left + first, depth, std::min(8 * columns, width - first));
          const Entry* const weights = product.weights ? product.weights + done : nullptr;
          with_vectors_of<Bytes>([&] {
            pack<columns, false>(lines.transposed(), weights, product.conjugates_b, b + first * depth * parts);
          });
        });
        share_among(threads, ceil_div(c.rows, block_rows), [&](Size part) {
          const Size top = part * block_rows, height = std::min(block_rows, c.rows - top);
          const MatrixView<T> real_c{parts_at(c.block(top, left, height, width).data), parts * height, width, 1,
                                     parts * c.column_stride};
          const Block block{product.alpha, done == 0 ? product.beta : 1, real_c,
                            product.lower_only ? top - left : width, product.conjugates_a};
          with_vectors_of<Bytes>([&] { multiply_block(product.a.block(top, done, height, depth), b, block); });
        });
      }
    }
  }

 private:
  using Vector [[gnu::vector_size(Bytes)]] = T;
  static constexpr Size lanes = Bytes / sizeof(T);
  /// A tile takes three quarters of the registers.
  static constexpr Size rows = 2 * lanes, columns = Bytes == 64 ? 12 : 6;
  static constexpr Size block_rows = 768 / sizeof(Entry), block_depth = 256 / parts, block_columns = 2040;

  struct Block {
    T alpha;
    T beta;
    MatrixView<T> c;
    Size diagonal;  ///< entry (i, j) is needed if j <= i / parts + diagonal
    bool conjugates_a;
  };

  template <Size Width, bool Embedded>
  static void pack(MatrixView<const Entry> from, const Entry* weights, [[maybe_unused]] bool conjugates, T* to) {
    if constexpr (parts == 1) {
      pack_rows<Width>(from, weights, to);
    } else {
      pack_complex_rows<Width, Embedded>(from, weights, conjugates, to);
    }
  }

  static void multiply_block(MatrixView<const Entry> rows_of_a, const T* b, const Block& block) {
    static thread_local std::vector<std::byte> storage;
    const Size depth = parts * rows_of_a.columns;
    const MatrixView<T>& c = block.c;
    T* const a = room_in<T>(storage, round_up(c.rows, rows) * depth);
    pack<rows, true>(rows_of_a, nullptr, block.conjugates_a, a);
    for (Size j = 0; j < c.columns; j += columns) {
      for (Size i = parts * std::max<Size>(j - block.diagonal, 0) / rows * rows; i < c.rows; i += rows) {
        multiply_tile(a + i * depth, b + j * depth, depth, block.alpha, block.beta,
                      c.block(i, j, std::min(rows, c.rows - i), std::min(columns, c.columns - j)));
      }
    }
  }

  static void multiply_tile(const T* a, const T* b, Size depth, T alpha, T beta, MatrixView<T> c) {
    for (Size j = 0; j < c.columns; ++j) {
      __builtin_prefetch(c.data + j * c.column_stride);
      __builtin_prefetch(c.data + j * c.column_stride + c.rows - 1);
    }
    Vector sums[columns][2] = {};
#pragma GCC unroll 2
    for (Size p = 0; p < depth; ++p) {
      Vector upper, lower;
      std::memcpy(&upper, a + p * rows, Bytes);
      std::memcpy(&lower, a + p * rows + lanes, Bytes);
      MXP_UNROLL
      for (Size j = 0; j < columns; ++j) {
        sums[j][0] += upper * b[p * columns + j];
        sums[j][1] += lower * b[p * columns + j];
      }
    }
    MXP_UNROLL
    for (Size j = 0; j < 2 * columns; ++j) {
      if (j / 2 >= c.columns) break;
      T* const to = c.data + j / 2 * c.column_stride + j % 2 * lanes;
      const Size count = c.rows - j % 2 * lanes;
      Vector sum = alpha * sums[j / 2][j % 2], old;
      if (count >= lanes) {
        std::memcpy(&old, to, Bytes);
        if (beta != 0) sum += beta * old;
        std::memcpy(to, &sum, Bytes);
      } else {
        T part[lanes];
        std::memcpy(part, &sum, Bytes);
        for (Size i = 0; i < count; ++i) to[i] = beta == 0 ? part[i] : part[i] + beta * to[i];
      }
    }
  }
};

}  // namespace

template <class T>
void multiply(VectorUnit unit, int threads, const Product<T>& product) {
  const auto& [alpha, a, b, beta, c, weights, lower_only, conjugates_a, conjugates_b] = product;
  if (c.row_stride != 1) {
    return multiply<T>(
        unit, threads,
        {alpha, b.transposed(), a.transposed(), beta, c.transposed(), weights, false, conjugates_b, conjugates_a});
  }
  switch (unit) {
    case VectorUnit::avx512: return Tiles<T, 64>::multiply(threads, product);
    case VectorUnit::avx2: return Tiles<T, 32>::multiply(threads, product);
    case VectorUnit::none: return Tiles<T, 16>::multiply(threads, product);
  }
}

template void multiply(VectorUnit, int, const Product<float>&);
template void multiply(VectorUnit, int, const Product<double>&);
template void multiply(VectorUnit, int, const Product<Complex<float>>&);
template void multiply(VectorUnit, int, const Product<Complex<double>>&);

}  // namespace mxp::x86
