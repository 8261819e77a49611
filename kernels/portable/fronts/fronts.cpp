// Launches the kernels, with as many workers as the batch can use.
#include "portable/fronts/fronts.hpp"

#include "portable/fronts/assembly.hpp"
#include "portable/fronts/diagonal_block.hpp"
#include "portable/fronts/products.hpp"
#include "portable/fronts/solves.hpp"

namespace mxp::portable {
namespace {

/// Some four times what a large GPU holds at once.
constexpr Size wanted_warps = 1 << 15;

template <class T>
void gather_vectors(Stream stream, const Fronts<T>& all, const FrontBatch& batch, bool is_forward) {
  const int warps = std::clamp(batch.largest_order / (4 * warp_size()), 1, 1024 / warp_size());
  Kokkos::parallel_for("gather the vectors of fronts", teams_of_warps(stream, batch.count, warps),
                       GatherVectors<T>{all, batch.first, is_forward});
}

template <class T>
void solve_strips(Stream stream, const Fronts<T>& all, const FrontBatch& batch, int first, bool transposed,
                  bool is_forward) {
  const int width = std::min(all.strips.width, batch.most_pivots - first);
  const Sharing of_columns(stream, batch, width, wanted_warps);
  constexpr int dot_warps = SolveByDots<T>::warps;
  Kokkos::parallel_for("solve with fronts by dots",
                       teams_of_warps(stream, ceil_div(of_columns.workers(), dot_warps), dot_warps),
                       SolveByDots<T>{all, of_columns, first, transposed, is_forward});

  const int warps = std::clamp(width / 32, 1, SolveByColumns<T>::most_warps);
  const int rows = is_forward ? batch.largest_order - first : width;
  const Sharing of_rows(stream, batch, ceil_div(rows, pivot_block), wanted_warps / warps);
  Kokkos::parallel_for("solve with fronts by columns",
                       teams_of_warps(stream, of_rows.workers(), warps, sizeof(typename SolveByColumns<T>::Sums)),
                       SolveByColumns<T>{all, of_rows, first, transposed, is_forward});
}

}  // namespace

template <class T>
void BatchedFronts<T>::place_entries(const Fronts<T>& all, const std::int32_t* owners, const CsrBlock& a,
                                     const Lines& rows, const Lines& columns) {
  Kokkos::parallel_for("place entries in fronts", range(stream_, a.pattern.rows),
                       PlaceEntries<T>{all, owners, a, rows, columns});
}

template <class T>
void BatchedFronts<T>::extend_add(const Fronts<T>& all, const FrontBatch& batch) {
  const int columns_at_once = on_gpu ? std::clamp(1024 / batch.largest_order, 1, 8) : 64;
  const Sharing sharing(stream_, batch, all.sides() * ceil_div(batch.largest_order, columns_at_once), wanted_warps);
  constexpr int warps = ExtendAdd<T>::warps;
  Kokkos::parallel_for("extend-add", teams_of_warps(stream_, ceil_div(sharing.workers(), warps), warps),
                       ExtendAdd<T>{all, sharing, columns_at_once});
}

template <class T>
void BatchedFronts<T>::invert_blocks(const Fronts<T>& all, const FrontBatch& batch, int first,
                                     const StaticPivoting& rule, PivotReport* report) {
  using Kernel = InvertBlocks<T>;
  Kokkos::parallel_for("invert diagonal blocks",
                       teams_of_warps(stream_, batch.count, Kernel::warps, sizeof(typename Kernel::Block)),
                       Kernel{all, batch.first, first, rule, report});
}

template <class T>
void BatchedFronts<T>::multiply(const Fronts<T>& all, const FrontBatch& batch, const FrontStep& step, Size limit) {
  using Kernel = MultiplyFronts<T>;
  const Size down = ceil_div(batch.largest_order - all.strips.start_of(step.first), Kernel::side) + 1;
  const Size across = step.kind == FrontStep::Kind::trailing ? down : ceil_div(step.width, Kernel::side);
  const Sharing sharing(stream_, batch, all.sides() * down * across,
                        wanted_warps / (step.kind == FrontStep::Kind::trailing ? 8 : 24));
  Kokkos::TeamPolicy<Space, Kokkos::LaunchBounds<Kernel::team_size, sizeof(T) == 4   ? 3
                                                                    : sizeof(T) == 8 ? 2
                                                                                     : 1>>
      policy(space(stream_), sharing.workers(), Kernel::team_size);
  policy.set_scratch_size(0, Kokkos::PerTeam(sizeof(typename Kernel::Slices) + 16));
  Kokkos::parallel_for("multiply in fronts", recordable(policy), Kernel{all, sharing, step, limit});
}

template <class T>
void BatchedFronts<T>::apply_signs(const T* signs, MatrixView<const T> b, T* to) {
  Kokkos::parallel_for(
      "apply the signs of pivots", range(stream_, b.rows * b.columns),
      KOKKOS_LAMBDA(Size k) { to[k] = signs[k / b.columns] * b.data[k / b.columns * b.row_stride + k % b.columns]; });
}

template <class T>
void BatchedFronts<T>::load(const Fronts<T>& all, Size size, Real factor, const Lines& lines, const Scalar* b) {
  Kokkos::parallel_for(
      "load a right-hand side", range(stream_, size),
      KOKKOS_LAMBDA(Size i) { all.solved[lines.positions[i]] = static_cast<T>(factor * (lines.scales[i] * b[i])); });
}

template <class T>
void BatchedFronts<T>::solve_forward(const Fronts<T>& all, const FrontBatch& batch, bool transposed) {
  gather_vectors(stream_, all, batch, true);
  for (int first = 0; first < batch.most_pivots; first += all.strips.width) {
    solve_strips(stream_, all, batch, first, transposed, true);
  }
}

template <class T>
void BatchedFronts<T>::solve_backward(const Fronts<T>& all, const FrontBatch& batch, bool transposed) {
  gather_vectors(stream_, all, batch, false);
  for (int first = all.strips.start_of(batch.most_pivots - 1); first >= 0; first -= all.strips.width) {
    solve_strips(stream_, all, batch, first, transposed, false);
  }
}

template <class T>
void BatchedFronts<T>::store(const Fronts<T>& all, const std::int32_t* owners, Size size, Real factor,
                             const Lines& lines, Scalar* x) {
  Kokkos::parallel_for(
      "store a solution", range(stream_, size), KOKKOS_LAMBDA(Size i) {
        const int position = lines.positions[i];
        const Front& front = all.fronts[owners[position]];
        x[i] = factor * all.vectors[front.rows + position - front.first] * lines.scales[i];
      });
}

template class BatchedFronts<Scalar32>;
template class BatchedFronts<Scalar>;

void CsrKernels::make(std::unique_ptr<FrontOperations<Scalar32>>& operations) {
  operations = std::make_unique<BatchedFronts<Scalar32>>(runtime_.stream());
}

void CsrKernels::make(std::unique_ptr<FrontOperations<Scalar>>& operations) {
  operations = std::make_unique<BatchedFronts<Scalar>>(runtime_.stream());
}

}  // namespace mxp::portable
