// Between FP64 and the scaled working precision. Scales are added as exponents, so no product of them can overflow.
#include "formats/bits.hpp"
#include "formats/integers.hpp"
#include "portable/dense/dense.hpp"
#include "portable/dense/exponents.hpp"

namespace mxp::portable {
namespace {

/// A symmetric update may run so far past the diagonal. It should meet numbers there.
constexpr Size zeroed_band = upper_only_band;

/// Writes one row of W from one column of A, and finds its exponent.
template <class T>
KOKKOS_INLINE_FUNCTION int narrow_column(const Team& team, const double* column, const std::int32_t* exponents, Size n,
                                         T* row) {
  int has_large_entry = 0;
  stream_through(
      team, 0, n, [&](Size i) { return static_cast<T>(column[i] * two_to<double>(exponents[i])); },
      [&](Size i, T entry) {
        row[i] = entry;
        has_large_entry |= Kokkos::abs(entry) >= T{0.0625};
      });
  team.team_reduce(Kokkos::Max<int>(has_large_entry));
  if (has_large_entry) return 0;

  const int exponent = -norm_exponent(team, column, exponents, n);
  stream_through(
      team, 0, n, [&](Size i) { return column[i]; },
      [&](Size i, double entry) { row[i] = static_cast<T>(times_two_to(entry, exponents[i] + exponent)); });
  return exponent;
}

template <class T>
void narrow_rows(Stream stream, MatrixView<const double> a, Narrowing how, MatrixView<T> w) {
  Kokkos::parallel_for(
      "narrow a dense matrix", teams(stream, w.rows), KOKKOS_LAMBDA(const Team& team) {
        const Size j = team.league_rank(), n = a.rows;
        T* const row = w.data + j * w.row_stride;
        Kokkos::parallel_for(Kokkos::TeamThreadRange(team, j < n ? n : 0, w.columns), [&](Size i) { row[i] = i == j; });
        if (j >= n) return;

        const double* column = a.data + j * a.column_stride;
        if (how.symmetric) {
          const double scale = two_to<double>(how.column_exponents[j]);
          Kokkos::parallel_for(Kokkos::TeamThreadRange(team, j > zeroed_band ? j - zeroed_band : 0, j),
                               [&](Size i) { row[i] = 0; });
          stream_through(
              team, j, how.asymmetry ? j + 1 : n,
              [&](Size i) { return static_cast<T>(column[i] * scale * two_to<double>(how.row_exponents[i])); },
              [&](Size i, T entry) { row[i] = entry; });
        } else {
          const int exponent = narrow_column(team, column, how.row_exponents, n, row);
          if (team.team_rank() == 0) how.column_exponents[j] = exponent;
        }
        team.team_barrier();
        if (team.team_rank() == 0) row[j] += static_cast<T>(how.shift);
      });
}

/// Copies what lies strictly below A's diagonal, and compares it with its mirror image. A work item has a few entries
/// of one row of a tile, so that on a GPU both triangles are read in whole sectors.
template <class T>
void narrow_and_compare(Stream stream, MatrixView<const double> a, Narrowing how, MatrixView<T> w) {
  constexpr int side = 32, share = 4, items = side * side / share;
  const auto tiles = static_cast<unsigned>(ceil_div(a.rows, side));
  // Tile rows r and tiles - 1 - r together have tiles + 1 tiles on and below the diagonal.
  Kokkos::parallel_for(
      "narrow a symmetric matrix", range(stream, ceil_div(Size{tiles}, 2) * (tiles + 1) * items),
      KOKKOS_LAMBDA(Size item) {
        const auto tile = static_cast<unsigned>(item / items), pair = tile / (tiles + 1), place = tile % (tiles + 1);
        const bool is_upper = place <= pair;
        if (!is_upper && 2 * pair + 1 == tiles) return;
        const Size i = Size{is_upper ? pair : tiles - 1 - pair} * side + item % side;
        const Size first = Size{is_upper ? place : place - pair - 1} * side + item % items / side * share;
        if (i >= a.rows) return;
        double entries[share], mirrored[share];
        for (int k = 0; k < share; ++k) {
          const Size j = Kokkos::min(first + k, i);
          entries[k] = a.data[i + j * a.column_stride];
          mirrored[k] = a.data[j + i * a.column_stride];
        }
        const double scale = two_to<double>(how.row_exponents[i]);
        for (int k = 0; k < share; ++k) {
          const Size j = first + k;
          if (j < i)
            w.data[j * w.row_stride + i] = static_cast<T>(entries[k] * two_to<double>(how.column_exponents[j]) * scale);
          if (entries[k] != mirrored[k]) *how.asymmetry = 1;
        }
      });
}

template <class T>
void gather_columns(Stream stream, MatrixView<const double> b, Transfer transfer, MatrixView<T> w) {
  Kokkos::parallel_for(
      "scale right-hand sides", teams(stream, b.columns, 512), KOKKOS_LAMBDA(const Team& team) {
        const Size k = team.league_rank();
        const int exponent = norm_exponent(team, b.data + k * b.column_stride, transfer.exponents, b.rows);
        if (team.team_rank() == 0) transfer.norm_exponents[k] = exponent;
      });
  Kokkos::parallel_for(
      "gather right-hand sides", range(stream, w.rows * w.columns), KOKKOS_LAMBDA(Size item) {
        const Size i = item / w.columns, k = item % w.columns;
        double entry = 0;
        if (i < b.rows && k < b.columns) {
          const Size p = transfer.order ? transfer.order[i] : i;
          entry = times_two_to(b.data[p + k * b.column_stride], transfer.exponents[p] - transfer.norm_exponents[k]);
        }
        w.data[i * w.row_stride + k] = static_cast<T>(entry);
      });
}

template <class T>
void scatter_columns(Stream stream, MatrixView<const T> w, Transfer transfer, MatrixView<double> x) {
  Kokkos::parallel_for(
      "scatter solutions", range(stream, x.rows * x.columns), KOKKOS_LAMBDA(Size item) {
        const Size i = item / x.columns, k = item % x.columns;
        const Size p = transfer.order ? transfer.order[i] : i;
        const double entry = w.data[i * w.row_stride + k];
        x.data[p + k * x.column_stride] = times_two_to(entry, transfer.exponents[p] + transfer.norm_exponents[k]);
      });
}

template <class T>
class PortableConversions final : public Conversions<T> {
 public:
  explicit PortableConversions(Stream stream) : stream_(stream) {}

  void narrow(MatrixView<const double> a, const Narrowing& narrowing, MatrixView<T> w) override {
    narrow_rows(stream_, a, narrowing, w);
    if (narrowing.symmetric && narrowing.asymmetry) narrow_and_compare(stream_, a, narrowing, w);
  }
  void gather(MatrixView<const double> b, const Transfer& transfer, MatrixView<T> w) override {
    gather_columns(stream_, b, transfer, w);
  }
  void scatter(MatrixView<const T> w, const Transfer& transfer, MatrixView<double> x) override {
    scatter_columns(stream_, w, transfer, x);
  }

 private:
  Stream stream_;
};

}  // namespace

template <class T>
std::unique_ptr<Conversions<T>> make_conversions(Stream stream) {
  return std::make_unique<PortableConversions<T>>(stream);
}

template std::unique_ptr<Conversions<float>> make_conversions(Stream);
template std::unique_ptr<Conversions<double>> make_conversions(Stream);

}  // namespace mxp::portable
