#include "x86/fronts/fronts.hpp"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "x86/dense/columns.hpp"
#include "x86/dense/product.hpp"
#include "x86/fronts/narrow_solves.hpp"
#include "x86/vectorized.hpp"

namespace mxp::x86 {
namespace {

/// Less work than this does not repay waking other threads.
constexpr Size least_shared_entries = 1 << 15;

/// Calls work(front, threads). Threads take whole fronts if there are enough, and otherwise share each front.
template <class T, class Work>
void for_each_front(const Fronts<T>& all, const FrontBatch& batch, int threads, const Work& work) {
  const SubnormalsFlushed flushed;
  const Size entries = Size{batch.largest_order} * batch.most_pivots;
  const bool shares_fronts = batch.count < 2 * threads && entries >= least_shared_entries;
  share_among(shares_fronts || entries * batch.count < least_shared_entries ? 1 : threads, batch.count,
              [&](Size k) { work(all.fronts[batch.first + k], shares_fronts ? threads : 1); });
}

/// Calls work(first, count) for parts of a range, which start at multiples of the diagonal blocks' order.
template <class Work>
void in_parts(VectorUnit unit, int threads, Size size, const Work& work) {
  const Size part = round_up(ceil_div(size, threads), pivot_block);
  share_among(threads, size == 0 ? 0 : ceil_div(size, part),
              [&](Size k) { vectorized(unit, [&] { work(k * part, std::min(part, size - k * part)); }); });
}

template <class T>
void multiply_by_signs(const T* signs, Size count, T* y) {
  for (Size j = 0; signs && j < count; ++j) y[j] *= signs[j];
}

/// Calls work(block, column) for each block column of a block upper triangular matrix, from its first row to its last
/// nonzero one.
template <class T, class Work>
void for_each_block_column(MatrixView<const T> a, const Work& work) {
  for (Size j = 0; j < a.columns; j += pivot_block) {
    const Size width = std::min<Size>(pivot_block, a.columns - j);
    work(a.block(0, j, j + width, width), j);
  }
}

template <class T>
void gather_from_children(const Fronts<T>& all, const Front& front) {
  T* const own = all.vectors + front.rows;
  std::fill_n(std::copy_n(all.solved + front.first, front.pivots, own), front.update_order(), 0);
  for (int k = 0; k < front.children; ++k) {
    const Front& child = all.fronts[all.children[front.first_child + k]];
    for (Size i = child.rows + child.pivots; i < child.rows + child.order; ++i) own[all.in_parent[i]] += all.vectors[i];
  }
}

template <class T>
void gather_from_parent(const Fronts<T>& all, const Front& front) {
  const T* const parents = front.parent < 0 ? nullptr : all.vectors + all.fronts[front.parent].rows;
  for (Size i = front.rows + front.pivots; i < front.rows + front.order; ++i)
    all.vectors[i] = parents[all.in_parent[i]];
}

/// False if the batch is not narrow. Complex fronts have four times the arithmetic, and do not need this.
template <bool is_forward, class T>
requires(parts_of<T> == 1) bool solve_if_narrow(VectorUnit unit, int threads, const Fronts<T>& all,
                                                const FrontBatch& batch, bool transposed) {
  if (batch.most_pivots > narrow_front || batch.largest_order > NarrowSolve<T, 32>::largest_order) return false;
  const auto solve_with = [&]<int Bytes>(const Front& front) {
    with_vectors_of<Bytes>([&] {
      is_forward ? gather_from_children(all, front) : gather_from_parent(all, front);
      NarrowSolve<T, Bytes> solve(all, front, transposed);
      is_forward ? solve.forward() : solve.backward();
    });
  };
  for_each_front(all, batch, threads, [&](const Front& front, int) {
    unit == VectorUnit::avx512 ? solve_with.template operator()<64>(front) : solve_with.template operator()<32>(front);
  });
  return true;
}

}  // namespace

#ifdef __x86_64__
SubnormalsFlushed::SubnormalsFlushed() : before_(_mm_getcsr()) { _mm_setcsr(before_ | 0x8040); }  // FTZ and DAZ
SubnormalsFlushed::~SubnormalsFlushed() { _mm_setcsr(before_); }
#else
SubnormalsFlushed::SubnormalsFlushed() = default;
SubnormalsFlushed::~SubnormalsFlushed() = default;
#endif

template <class T>
void FrontLoops<T>::multiply(const Fronts<T>& all, const FrontBatch& batch, const FrontStep& step, Size limit) const {
  for_each_front(all, batch, threads, [&](const Front& front, int helpers) {
    step.for_each_product(all, front, [&](const FrontProduct<T>& product) {
      if (product.multiplications() >= limit) return;
      const auto& [a, b, c, signs, overwrites, lower_only, conjugates_b] = product;
      x86::multiply<T>(
          unit, helpers,
          {overwrites ? 1.0F : -1.0F, a, b, overwrites ? 0.0F : 1.0F, c, signs, lower_only, false, conjugates_b});
    });
  });
}

template <class T>
void FrontLoops<T>::solve_forward(const Fronts<T>& all, const FrontBatch& batch, bool transposed) const {
  if constexpr (parts_of<T> == 1) {
    if (solve_if_narrow<true>(unit, threads, all, batch, transposed)) return;
  }
  for_each_front(all, batch, threads, [&](const Front& front, int helpers) {
    gather_from_children(all, front);
    for (int first = 0; first < front.pivots; first += all.strips.width) {
      const SolveStrip<T> strip(all, front, first, transposed);
      const Size width = strip.lower.columns;
      vectorized(unit, [&] {
        std::fill_n(strip.y, width, 0);
        for_each_block_column(strip.lower_inverse, [&](MatrixView<const T> a, Size j) {
          add_dots<T>(1, a, strip.top, strip.y + j, strip.conjugates);
        });
        multiply_by_signs(strip.signs, width, strip.y);
      });
      in_parts(unit, helpers, strip.lower.rows, [&](Size i, Size rows) {
        add_columns<T>(-1, strip.lower.block(i, 0, rows, width), strip.y, strip.below + i);
      });
    }
  });
}

template <class T>
void FrontLoops<T>::solve_backward(const Fronts<T>& all, const FrontBatch& batch, bool transposed) const {
  if constexpr (parts_of<T> == 1) {
    if (solve_if_narrow<false>(unit, threads, all, batch, transposed)) return;
  }
  for_each_front(all, batch, threads, [&](const Front& front, int helpers) {
    gather_from_parent(all, front);
    for (int first = all.strips.start_of(front.pivots - 1); first >= 0; first -= all.strips.width) {
      const SolveStrip<T> strip(all, front, first, transposed);
      const Size width = strip.upper.columns;
      multiply_by_signs(strip.signs, width, strip.y);  // y - S z = S (S y - z)
      in_parts(unit, helpers, width, [&](Size j, Size columns) {
        add_dots<T>(-1, strip.upper.block(0, j, strip.upper.rows, columns), strip.below, strip.y + j, strip.conjugates);
      });
      vectorized(unit, [&] {
        multiply_by_signs(strip.signs, width, strip.y);
        std::fill_n(strip.top, width, 0);
        for_each_block_column(strip.upper_inverse,
                              [&](MatrixView<const T> a, Size j) { add_columns<T>(1, a, strip.y + j, strip.top); });
        std::copy_n(strip.top, width, strip.y);
      });
    }
  });
}

template struct FrontLoops<Scalar32>;
template struct FrontLoops<Scalar>;

}  // namespace mxp::x86
