// Panels and triangular solves.
#include "api/error.hpp"
#include "formats/integers.hpp"
#include "formats/pivot.hpp"
#include "portable/dense/dense.hpp"
#include "portable/dense/teams.hpp"

namespace mxp::portable {
namespace {

constexpr Size width = 32;
constexpr Size columns_per_item = run_length<256>;

/// Of equally large entries, the first. A NaN counts as the largest.
template <class T>
KOKKOS_INLINE_FUNCTION int find_pivot(const Team& team, const MatrixView<T>& panel, int j) {
  using Part = RealOf<T>;
  Part own_size = -1;
  int row = j;
  stream_through(
      team, j, panel.rows, [&](Size i) { return sum_of_parts(at(panel, i, j)); },
      [&](Size i, Part size) {
        if (size <= own_size) return;
        own_size = Kokkos::isnan(size) ? static_cast<Part>(HUGE_VAL) : size;
        row = static_cast<int>(i);
      });
  Part largest = own_size;
  team.team_reduce(Kokkos::Max<Part>(largest));
  if (own_size != largest) row = static_cast<int>(panel.rows);
  team.team_reduce(Kokkos::Min<int>(row));
  return row;
}

/// One team does it all, since every column needs the whole of the one before.
template <class T>
void factor_with_pivoting(Stream stream, MatrixView<T> panel, std::int32_t* pivots, PanelReport* report) {
  Kokkos::parallel_for(
      "factor a panel", teams(stream, 1, 512), KOKKOS_LAMBDA(const Team& team) {
        for (int j = 0; j < panel.columns; ++j) {
          const int chosen = find_pivot(team, panel, j);
          Kokkos::parallel_for(Kokkos::TeamThreadRange(team, panel.columns),
                               [&](Size k) { Kokkos::kokkos_swap(at(panel, j, k), at(panel, chosen, k)); });
          team.team_barrier();
          const T* const pivot_row = &at(panel, j, 0);
          const bool is_usable = is_usable_pivot(sum_of_parts(pivot_row[j]));
          if (team.team_rank() == 0) {
            pivots[j] = chosen - j;
            if (!is_usable) report->broke_down = 1;
          }
          Kokkos::parallel_for(Kokkos::TeamThreadRange(team, Size{j + 1}, panel.rows), [&](Size i) {
            T* const row = &at(panel, i, 0);
            const T multiplier = row[j] = is_usable ? row[j] / pivot_row[j] : 0;
            for (Size k = j + 1; k < panel.columns; ++k) row[k] -= multiplier * pivot_row[k];
          });
          team.team_barrier();
        }
      });
}

template <class T>
void interchange_rows(Stream stream, const std::int32_t* pivots, Size count, MatrixView<T> rows) {
  Kokkos::parallel_for(
      "interchange rows", range(stream, ceil_div(rows.columns, columns_per_item)), KOKKOS_LAMBDA(Size item) {
        const Size first = item * columns_per_item, columns = Kokkos::min(Size{columns_per_item}, rows.columns - first);
        for (Size j = 0; j < count; ++j) {
          if (pivots[j] == 0) continue;
          T *const upper = &at(rows, j, first), *const lower = &at(rows, j + pivots[j], first);
          for (Size k = 0; k < columns; ++k) Kokkos::kokkos_swap(upper[k], lower[k]);
        }
      });
}

template <class T>
void factor_by_cholesky(Stream stream, MatrixView<T> block, PanelReport* report) {
  Kokkos::parallel_for(
      "factor a definite block", teams(stream, 1, width), KOKKOS_LAMBDA(const Team& team) {
        for (Size j = 0; j < block.rows; ++j) {
          const RealOf<T> pivot = real_part(at(block, j, j));
          const bool is_usable = is_usable_pivot(pivot);
          const RealOf<T> root = is_usable ? Kokkos::sqrt(pivot) : 1;
          if (!is_usable && team.team_rank() == 0) report->broke_down = 1;
          team.team_barrier();
          Kokkos::parallel_for(Kokkos::TeamThreadRange(team, j, block.rows), [&](Size k) {
            at(block, j, k) = k == j ? root : at(block, j, k) / root;
            at(block, k, j) = conjugate(at(block, j, k));
          });
          team.team_barrier();
          Kokkos::parallel_for(Kokkos::TeamThreadRange(team, j + 1, block.rows), [&](Size i) {
            for (Size k = i; k < block.rows; ++k) at(block, i, k) -= at(block, i, j) * at(block, j, k);
          });
          team.team_barrier();
        }
      });
}

template <class T>
void substitute(Stream stream, Triangle<T> t, MatrixView<T> b) {
  Kokkos::parallel_for(
      "solve with a triangular block", range(stream, ceil_div(b.columns, columns_per_item)), KOKKOS_LAMBDA(Size item) {
        const Size first = item * columns_per_item, last = Kokkos::min(first + columns_per_item, b.columns),
                   order = b.rows;
        for (Size step = 0; step < order; ++step) {
          const Size i = t.lower ? step : order - 1 - step;
          for (Size j = t.lower ? 0 : i + 1; j < (t.lower ? i : order); ++j) {
            const T entry = at(t.entries, i, j);
            for (Size k = first; k < last; ++k) at(b, i, k) -= entry * at(b, j, k);
          }
          if (t.unit_diagonal) continue;
          const T diagonal = at(t.entries, i, i);
          for (Size k = first; k < last; ++k) at(b, i, k) /= diagonal;
        }
      });
}

/// y -= a x, for a few columns.
template <class T>
void subtract_product(Stream stream, MatrixView<const T> a, const T* x, T* y) {
  Kokkos::parallel_for(
      "eliminate solved entries", range(stream, a.rows), KOKKOS_LAMBDA(Size i) {
        T sum = 0;
        for (Size j = 0; j < a.columns; ++j) sum += at(a, i, j) * x[j];
        y[i] -= sum;
      });
}

template <class T>
class PortableBlocks final : public BlockOperations<T> {
 public:
  PortableBlocks(Stream stream, const char* reason) : stream_(stream), reason_(reason) {}

  Size granule() const override { return 1; }
  Size block_width() const override { return width; }

  void factor_panel(MatrixView<T> panel, Pivoting, std::int32_t* pivots, PanelReport* report) override {
    factor_with_pivoting(stream_, panel, pivots, report);
  }
  void interchange(const std::int32_t* pivots, Size count, MatrixView<T> left, MatrixView<T> right) override {
    interchange_rows(stream_, pivots, count, left);
    interchange_rows(stream_, pivots, count, right);
  }
  void factor_definite(MatrixView<T> block, PanelReport* report) override {
    factor_by_cholesky(stream_, block, report);
  }
  void solve_block(const Triangle<T>& t, MatrixView<T> b) override { substitute(stream_, t, b); }

  void solve_vector(const Triangle<T>& t, T* x, DiagonalInverses<T>) override {
    const Size order = t.order();
    for (Size done = 0; done < order; done += width) {
      const Size size = std::min(width, order - done), left = order - done - size;
      const Size first = t.lower ? done : left, rest = t.lower ? done + size : 0;
      substitute(stream_, t.diagonal_block(first, size), MatrixView<T>{x + first, size, 1, 1, 1});
      subtract_product(stream_, t.entries.block(rest, first, left, size), x + first, x + rest);
    }
  }

  KernelFamily family() const override { return KernelFamily::portable; }
  std::string describe() const override { return text("Kokkos (", reason_, ")"); }

 private:
  Stream stream_;
  const char* reason_;
};

}  // namespace

template <class T>
std::unique_ptr<BlockOperations<T>> make_block_operations(Stream stream, const char* reason) {
  return std::make_unique<PortableBlocks<T>>(stream, reason);
}

template std::unique_ptr<BlockOperations<Scalar32>> make_block_operations(Stream, const char*);
template std::unique_ptr<BlockOperations<Scalar>> make_block_operations(Stream, const char*);

}  // namespace mxp::portable
