// Between FP64 and the scaled working precision. Scales are added as exponents, so no product of them can overflow.
#include <algorithm>

#include "formats/bits.hpp"
#include "formats/integers.hpp"
#include "portable/dense/dense.hpp"
#include "portable/dense/exponents.hpp"

namespace mxp::portable {
namespace {

/// A symmetric update may run so far past the diagonal. It should meet numbers there.
constexpr Size zeroed_band = upper_only_band;

/// Whether a look at a few entries of row j of an early copy finds a large one.
template <class T>
KOKKOS_INLINE_FUNCTION bool shows_large_entry(const Team& team, const T* row, Size j, Size n) {
  int is_found = largest_part(row[j]) >= large_entry;
  Kokkos::parallel_for(Kokkos::TeamThreadRange(team, Kokkos::min(n, Size{256})),
                       [&](Size i) { is_found |= largest_part(row[i]) >= large_entry; });
  team.team_reduce(Kokkos::Max<int>(is_found));
  return is_found;
}

/// Writes one row of W from one column of A, and finds its exponent.
template <class T>
KOKKOS_INLINE_FUNCTION int narrow_column(const Team& team, const Scalar* column, const std::int32_t* exponents, Size n,
                                         T* row) {
  int has_large_entry = 0;
  scale_and_round<T>(team, column, exponents, 0, 0, n, [&](Size i, T entry) {
    row[i] = entry;
    has_large_entry |= largest_part(entry) >= large_entry;
  });
  team.team_reduce(Kokkos::Max<int>(has_large_entry));
  if (has_large_entry) return 0;

  const int exponent = -norm_exponent(team, column, exponents, n);
  scale_and_round<T>(team, column, exponents, exponent, 0, n, [&](Size i, T entry) { row[i] = entry; });
  return exponent;
}

template <class T>
void narrow_rows(Stream stream, MatrixView<const Scalar> a, Narrowing how, MatrixView<T> w) {
  Kokkos::parallel_for(
      "narrow a dense matrix", teams(stream, w.rows), KOKKOS_LAMBDA(const Team& team) {
        const Size j = team.league_rank(), n = a.rows;
        T* const row = w.data + j * w.row_stride;
        Kokkos::parallel_for(Kokkos::TeamThreadRange(team, j < n ? n : 0, w.columns), [&](Size i) { row[i] = i == j; });
        if (j >= n) return;

        const Scalar* column = a.data + j * a.column_stride;
        if (how.symmetric) {
          Kokkos::parallel_for(Kokkos::TeamThreadRange(team, j > zeroed_band ? j - zeroed_band : 0, j),
                               [&](Size i) { row[i] = 0; });
          scale_and_round<T>(team, column, how.row_exponents, how.column_exponents[j], j, how.has_early_copy ? j : n,
                             [&](Size i, T entry) { row[i] = entry; });
        } else {
          const bool is_done = how.has_early_copy && shows_large_entry(team, row, j, n);
          const int exponent = is_done ? 0 : narrow_column(team, column, how.row_exponents, n, row);
          if (team.team_rank() == 0) how.column_exponents[j] = exponent;
        }
        team.team_barrier();
        if (team.team_rank() == 0) row[j] += static_cast<RealOf<T>>(how.shift);
      });
}

template <class T>
void gather_columns(Stream stream, MatrixView<const Scalar> b, Transfer transfer, MatrixView<T> w) {
  Kokkos::parallel_for(
      "scale right-hand sides", teams(stream, b.columns, 512), KOKKOS_LAMBDA(const Team& team) {
        const Size k = team.league_rank();
        const int exponent = norm_exponent(team, b.data + k * b.column_stride, transfer.exponents, b.rows);
        if (team.team_rank() == 0) transfer.norm_exponents[k] = exponent;
      });
  Kokkos::parallel_for(
      "gather right-hand sides", range(stream, w.rows * w.columns), KOKKOS_LAMBDA(Size item) {
        const Size i = item / w.columns, k = item % w.columns;
        Scalar entry = 0;
        if (i < b.rows && k < b.columns) {
          const Size p = transfer.order ? transfer.order[i] : i;
          entry = times_two_to(b.data[p + k * b.column_stride], transfer.exponents[p] - transfer.norm_exponents[k]);
        }
        w.data[i * w.row_stride + k] = static_cast<T>(entry);
      });
}

template <class T>
void scatter_columns(Stream stream, MatrixView<const T> w, Transfer transfer, MatrixView<Scalar> x) {
  // A few columns at a time, so that the cache gathers the scattered stores into whole lines.
  const Size strip = std::min<Size>(x.columns, 16);
  Kokkos::parallel_for(
      "scatter solutions", range(stream, x.rows * round_up(x.columns, strip)), KOKKOS_LAMBDA(Size item) {
        const Size i = item / strip % x.rows, k = item / strip / x.rows * strip + item % strip;
        if (k >= x.columns) return;
        const Size p = transfer.order ? transfer.order[i] : i;
        const Scalar entry = w.data[i * w.row_stride + k];
        x.data[p + k * x.column_stride] = times_two_to(entry, transfer.exponents[p] + transfer.norm_exponents[k]);
      });
}

template <class T>
class PortableConversions final : public Conversions<T> {
 public:
  explicit PortableConversions(Stream stream) : stream_(stream) {}

  void narrow(MatrixView<const Scalar> a, const Narrowing& narrowing, MatrixView<T> w) override {
    narrow_rows(stream_, a, narrowing, w);
  }
  void gather(MatrixView<const Scalar> b, const Transfer& transfer, MatrixView<T> w) override {
    gather_columns(stream_, b, transfer, w);
  }
  void scatter(MatrixView<const T> w, const Transfer& transfer, MatrixView<Scalar> x) override {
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

template std::unique_ptr<Conversions<Scalar32>> make_conversions(Stream);
template std::unique_ptr<Conversions<Scalar>> make_conversions(Stream);

}  // namespace mxp::portable
