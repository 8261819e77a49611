// A team takes one contiguous line of a piece.
#include "formats/bits.hpp"
#include "portable/dense/dense.hpp"
#include "portable/dense/exponents.hpp"

namespace mxp::portable {
namespace {

template <class T>
void copy_rows(Stream stream, MatrixView<const T> from, MatrixView<T> to, Copy how) {
  const Size rows = how.from_rows ? to.rows : from.rows;
  if (rows == 0 || from.columns == 0) return;
  Kokkos::parallel_for(
      "copy a piece", teams(stream, rows), KOKKOS_LAMBDA(const Team& team) {
        const Size i = team.league_rank(), first = how.part == Copy::Part::upper_triangle ? i : 0;
        const Size last = how.part == Copy::Part::lower_triangle ? i + 1 : from.columns;
        const T* const source = from.data + (how.from_rows ? how.from_rows[i] : i) * from.row_stride;
        T* const target = to.data + (how.to_rows ? how.to_rows[i] : i) * to.row_stride;
        if (!on_gpu && !how.adds && how.entries == Copy::Entries::same && from.column_stride == 1 &&
            to.column_stride == 1) {
          memcpy(target + first, source + first, (last - first) * sizeof(T));
          return;
        }
        stream_through(
            team, first, last, [&](Size j) { return source[j * from.column_stride]; },
            [&](Size j, T entry) {
              T& place = target[j * to.column_stride];
              entry = how.entries == Copy::Entries::real_parts
                          ? real_part(entry)
                          : conjugate_if(how.entries == Copy::Entries::conjugates, entry);
              place = how.adds ? place + entry : entry;
            });
      });
}

template <class T>
void copy_lines(Stream stream, MatrixView<const T> from, MatrixView<T> to, Copy how) {
  const bool is_column_major = from.row_stride == 1 && to.row_stride == 1 && !how.from_rows && !how.to_rows;
  if (!is_column_major) return copy_rows(stream, from, to, how);
  if (how.part != Copy::Part::all) {
    how.part = how.part == Copy::Part::lower_triangle ? Copy::Part::upper_triangle : Copy::Part::lower_triangle;
  }
  copy_rows(stream, from.transposed(), to.transposed(), how);
}

void weigh_columns(Stream stream, MatrixView<const Scalar> a, const std::int32_t* exponents, std::int32_t* found) {
  Kokkos::parallel_for(
      "find column exponents", teams(stream, a.columns), KOKKOS_LAMBDA(const Team& team) {
        const Scalar* column = a.data + team.league_rank() * a.column_stride;
        constexpr int ways = on_gpu ? 1 : 8;  // maxima that a CPU keeps in flight
        double sizes[ways] = {};
        const auto size_at = [&](Size i) { return largest_part(column[i]) * two_to<double>(exponents[i]); };
        Size first = 0;
        for (; !on_gpu && first + ways <= a.rows; first += ways) {
          for (int k = 0; k < ways; ++k) sizes[k] = larger(size_at(first + k), sizes[k]);
        }
        double largest = 0;
        for (const double size : sizes) largest = larger(size, largest);
        stream_through(team, first, a.rows, size_at, [&](Size, double size) { largest = larger(size, largest); });
        team.team_reduce(Kokkos::Max<double>(largest));
        const int exponent = largest > 1e-300
                                 ? ilogb(largest) + 1
                                 : norm_exponent(team, column, exponents, a.rows, PieceKernels::no_exponent);
        if (team.team_rank() == 0) found[team.league_rank()] = exponent;
      });
}

template <class T>
void narrow_piece(Stream stream, MatrixView<const Scalar> a, const std::int32_t* row_exponents,
                  const std::int32_t* column_exponents, MatrixView<T> w) {
  if (a.rows == 0 || a.columns == 0) return;
  Kokkos::parallel_for(
      "narrow a piece", teams(stream, a.columns), KOKKOS_LAMBDA(const Team& team) {
        const Size j = team.league_rank();
        const Scalar* column = a.data + j * a.column_stride;
        T* const row = w.data + j * w.row_stride;
        scale_and_round<T>(team, column, row_exponents, column_exponents[j], 0, a.rows,
                           [&](Size i, T entry) { row[i] = entry; });
      });
}

template <class T>
void shift_diagonal(Stream stream, double amount, MatrixView<T> square) {
  Kokkos::parallel_for(
      "shift a diagonal", range(stream, square.rows), KOKKOS_LAMBDA(Size i) {
        square.data[i * (square.row_stride + square.column_stride)] += static_cast<RealOf<T>>(amount);
      });
}

class PortablePieces final : public PieceKernels {
 public:
  explicit PortablePieces(Stream stream) : stream_(stream) {}

  void copy(MatrixView<const Scalar32> from, MatrixView<Scalar32> to, const Copy& how) override {
    copy_lines(stream_, from, to, how);
  }
  void copy(MatrixView<const Scalar> from, MatrixView<Scalar> to, const Copy& how) override {
    copy_lines(stream_, from, to, how);
  }
  void find_column_exponents(MatrixView<const Scalar> a, const std::int32_t* row_exponents,
                             std::int32_t* found) override {
    weigh_columns(stream_, a, row_exponents, found);
  }
  void narrow(MatrixView<const Scalar> a, const std::int32_t* row_exponents, const std::int32_t* column_exponents,
              MatrixView<Scalar32> w) override {
    narrow_piece(stream_, a, row_exponents, column_exponents, w);
  }
  void narrow(MatrixView<const Scalar> a, const std::int32_t* row_exponents, const std::int32_t* column_exponents,
              MatrixView<Scalar> w) override {
    narrow_piece(stream_, a, row_exponents, column_exponents, w);
  }
  void add_to_diagonal(double amount, MatrixView<Scalar32> square) override { shift_diagonal(stream_, amount, square); }
  void add_to_diagonal(double amount, MatrixView<Scalar> square) override { shift_diagonal(stream_, amount, square); }

 private:
  Stream stream_;
};

}  // namespace

std::shared_ptr<PieceKernels> make_piece_kernels(Stream stream) { return std::make_shared<PortablePieces>(stream); }

}  // namespace mxp::portable
