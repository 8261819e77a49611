#include "portable/sparse/multiply.hpp"

#include "api/buffer.hpp"
#include "formats/integers.hpp"
#include "portable/sparse/lane_groups.hpp"
#include "sliced/lane_product.hpp"

namespace mxp::portable {
namespace {

using namespace sliced;

constexpr int team_threads = on_gpu ? 256 : 1;

/// The lanes and long rows that one team takes: fewer where the matrix would not fill a GPU otherwise.
int share_of(int rows) { return on_gpu && rows < (1 << 20) ? team_threads : window; }

int teams_for(const Layout& layout, int slices) {
  return static_cast<int>(ceil_div(Size{slices} * lanes + layout.long_row_count, share_of(layout.rows)));
}

int teams_for(const diagonals::Layout& layout) { return ceil_div(layout.rows, share_of(layout.rows)); }

struct MagnitudeFetch {
  const Scalar* x;

  KOKKOS_INLINE_FUNCTION MagnitudeFetch from(int base) const { return {x + base}; }
  KOKKOS_INLINE_FUNCTION Real operator()(int column) const { return abs(x[column]); }
};

KOKKOS_INLINE_FUNCTION void store_partial_dot(const Team& team, Scalar dot, Scalar* partial_dots) {
  team.team_reduce(Kokkos::Sum<Scalar>(dot));
  if (team.team_rank() == 0) partial_dots[team.league_rank()] = dot;
}

template <class Precision, class Fetch>
struct SumPieces {
  Product product;
  Fetch fetch;

  KOKKOS_INLINE_FUNCTION void operator()(const LaneGroup& group, int piece) const {
    if (product.is_skipped()) return;
    const Scalar sum = group.reduce<Kokkos::Sum<Scalar>>(
        [&](int lane) { return sum_piece_lane<Precision>(product, piece, lane, fetch); });
    group.once([&] { product.piece_sums[piece] = sum; });
  }
};

template <class Precision, class Fetch>
struct MultiplyRows {
  Product product;
  Fetch fetch;
  int share;
  Scalar* partial_dots;

  KOKKOS_INLINE_FUNCTION void operator()(const Team& team) const {
    if (product.is_skipped()) return;
    const unsigned first = static_cast<unsigned>(team.league_rank()) * share, lane_count = product.visits * lanes;
    Scalar dot = 0;
    for (unsigned item = first + team.team_rank(); item < first + share; item += team_threads) {
      if (item < lane_count) {
        multiply_lane<Precision>(product, product.slice_at(item / lanes), item % lanes, fetch, dot);
      } else if (static_cast<int>(item - lane_count) < product.layout.long_row_count) {
        finish_long_row<typename Precision::Work>(product, item - lane_count, dot);
      }
    }
    if (product.vectors.dot) store_partial_dot(team, dot, partial_dots);
  }
};

template <class Precision, class Fetch>
struct MultiplyDiagonals {
  diagonals::Product product;
  Fetch fetch;
  int share;
  Scalar* partial_dots;

  KOKKOS_INLINE_FUNCTION void operator()(const Team& team) const {
    if (product.is_skipped()) return;
    const int first = team.league_rank() * share, last = Kokkos::min(first + share, product.layout.rows);
    Scalar dot = 0;
    for (int row = first + team.team_rank(); row < last; row += team_threads) {
      diagonals::Masks<1> masks(product.layout, 0, row);
      diagonals::multiply_rows<Precision>(product, row, row, masks, fetch, dot);
    }
    if (product.vectors.dot) store_partial_dot(team, dot, partial_dots);
  }
};

/// One team's work. A Kokkos reduction would do, but a later one may move the scratch that a recording refers to.
struct AddPartialDots {
  const Scalar* partial_dots;
  int count;
  Scalar* dot;

  KOKKOS_INLINE_FUNCTION void operator()(const Team& team) const {
    Scalar sum = 0;
    for (int i = team.team_rank(); i < count; i += team_threads) sum += partial_dots[i];
    team.team_reduce(Kokkos::Sum<Scalar>(sum));
    if (team.team_rank() == 0) *dot = sum;
  }
};

void add_partial_dots(Stream stream, const Scalar* partial_dots, int count, Scalar* dot) {
  if (!dot) return;
  Kokkos::parallel_for("add partial dots", teams_with_scratch(stream, 1, team_threads),
                       AddPartialDots{partial_dots, count, dot});
}

template <class Precision, class Fetch>
void launch(Stream stream, const Product& product, const Fetch& fetch, Scalar* partial_dots) {
  for_each_group("sum pieces", stream, product.layout.piece_count, SumPieces<Precision, Fetch>{product, fetch});
  const int count = teams_for(product.layout, product.visits);
  if (count > 0) {
    Kokkos::parallel_for("multiply rows", teams_with_scratch(stream, count, team_threads),
                         MultiplyRows<Precision, Fetch>{product, fetch, share_of(product.layout.rows), partial_dots});
  }
  add_partial_dots(stream, partial_dots, count, product.vectors.dot);
}

template <class Precision, class Fetch>
void launch(Stream stream, const diagonals::Product& product, const Fetch& fetch, Scalar* partial_dots) {
  const int count = teams_for(product.layout);
  Kokkos::parallel_for(
      "multiply diagonals", teams_with_scratch(stream, count, team_threads),
      MultiplyDiagonals<Precision, Fetch>{product, fetch, share_of(product.layout.rows), partial_dots});
  add_partial_dots(stream, partial_dots, count, product.vectors.dot);
}

template <class Precision, class AnyProduct>
class KokkosMultiplier final : public MultiplierOf<AnyProduct> {
 public:
  KokkosMultiplier(Runtime& runtime, int teams)
      : runtime_(runtime), partial_dots_(runtime, teams, "partial dot products") {}

  void multiply(const AnyProduct& product) override {
    using Work = typename Precision::Work;
    const PlainFetch<Work> fetch{static_cast<const Work*>(product.vectors.x)};
    launch<Precision>(runtime_.stream(), product, fetch, partial_dots_.data());
  }
  SparseKernelChoice choice() const override { return {KernelFamily::portable}; }

 private:
  Runtime& runtime_;
  Buffer<Scalar> partial_dots_;
};

}  // namespace

std::unique_ptr<Multiplier> make_multiplier(Runtime& runtime, const Shape& shape) {
  return with_precision(shape.storage, shape.work, [&](auto precision) -> std::unique_ptr<Multiplier> {
    return std::make_unique<KokkosMultiplier<decltype(precision), Product>>(
        runtime, teams_for(shape.layout, shape.layout.slice_count));
  });
}

std::unique_ptr<diagonals::Multiplier> make_multiplier(Runtime& runtime, const diagonals::Shape& shape) {
  return with_wide_precision(shape.storage, shape.work, [&](auto precision) -> std::unique_ptr<diagonals::Multiplier> {
    return std::make_unique<KokkosMultiplier<decltype(precision), diagonals::Product>>(runtime,
                                                                                       teams_for(shape.layout));
  });
}

template <class AnyProduct>
void multiply_magnitudes(Stream stream, const AnyProduct& product) {
  const MagnitudeFetch fetch{static_cast<const Scalar*>(product.vectors.x)};
  if constexpr (std::is_same_v<AnyProduct, Product>) {
    if (product.values.table) return launch<Precision<TableMagnitudeReader, Scalar>>(stream, product, fetch, nullptr);
  }
  launch<Precision<MagnitudeReader, Scalar>>(stream, product, fetch, nullptr);
}

template void multiply_magnitudes(Stream, const Product&);
template void multiply_magnitudes(Stream, const diagonals::Product&);

}  // namespace mxp::portable
