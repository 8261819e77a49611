// Between scalar rows and rows of blocks.
#include "portable/multigrid/kernels.hpp"
#include "portable/multigrid/rows.hpp"

namespace mxp::portable {
namespace {

/// The local or the remote columns of a rank's rows, as unknowns of its nodes and then its ghost nodes.
struct NodeColumns {
  CsrBlock csr;
  const Index* places;
  Index shift;

  KOKKOS_FUNCTION NodeColumns(const NodeRows& a, bool is_remote)
      : csr(is_remote ? a.csr.remote : a.csr.local),
        places(is_remote ? a.ghost_places : nullptr),
        shift(is_remote ? a.csr.local.pattern.columns : 0) {}

  KOKKOS_FUNCTION Index at(Index k) const {
    return shift + (places ? places[csr.pattern.column_indices[k]] : csr.pattern.column_indices[k]);
  }

  KOKKOS_FUNCTION bool has_equal_rows(Size node, int size) const {
    const Index *offsets = csr.pattern.row_offsets + node * size, length = offsets[1] - offsets[0];
    for (int i = 1; i < size; ++i) {
      if (offsets[i + 1] - offsets[i] != length) return false;
    }
    const Index* columns = csr.pattern.column_indices + offsets[0];
    Index differences = 0;
    for (Index k = 0; k < (size - 1) * length; ++k) differences |= columns[k] ^ columns[k + length];
    return differences == 0;
  }

  /// Calls visit(neighbour) in ascending order, by merging the node's rows.
  template <class Visit>
  KOKKOS_FUNCTION void for_neighbours(Size node, int size, const Visit& visit) const {
    if (csr.pattern.entries == 0) return;
    const Index* offsets = csr.pattern.row_offsets + node * size;
    if (has_equal_rows(node, size)) {
      for (Index k = offsets[0], end = 0; k < offsets[1]; ++k) {
        if (at(k) < end) continue;
        const Index neighbour = size == 1 ? at(k) : at(k) / size;
        end = (neighbour + 1) * size;
        visit(neighbour);
      }
      return;
    }
    constexpr Index beyond = Kokkos::Experimental::finite_max_v<Index>;
    Index cursors[largest_node];
    for (int i = 0; i < size; ++i) cursors[i] = offsets[i];
    for (Index end = 0;;) {
      Index least = beyond;
      for (int i = 0; i < size; ++i) {
        while (cursors[i] < offsets[i + 1] && at(cursors[i]) < end) ++cursors[i];
        if (cursors[i] < offsets[i + 1]) least = Kokkos::min(least, at(cursors[i]));
      }
      if (least == beyond) return;
      end = (least / size + 1) * size;
      visit(least / size);
    }
  }
};

/// Counts or lists the blocks of each node.
struct FindBlocks {
  NodeRows a;
  Index* offsets;
  Index* columns;  ///< null while counting

  KOKKOS_FUNCTION void operator()(Size node) const {
    Index count = 0;
    for (int part = 0; part < 2; ++part) {
      NodeColumns(a, part == 1).for_neighbours(node, a.node_size, [&](Index neighbour) {
        if (columns) columns[offsets[node] + count] = neighbour;
        ++count;
      });
    }
    if (!columns) offsets[node] = count;
  }
};

}  // namespace

OwnedCsr Multigrid::find_blocks(const NodeRows& a) {
  const Index nodes = a.csr.local.pattern.rows / a.node_size;
  OwnedCsr blocks = start_rows(runtime_, nodes, nodes + a.ghost_nodes);
  blocks.height = blocks.width = a.node_size;
  Kokkos::parallel_for("count_blocks", range(stream_, nodes), FindBlocks{a, blocks.row_offsets.data(), nullptr});
  lay_out_rows(runtime_, blocks);
  if (blocks.column_indices.empty()) return blocks;
  Kokkos::parallel_for("list_blocks", range(stream_, nodes),
                       FindBlocks{a, blocks.row_offsets.data(), blocks.column_indices.data()});
  return blocks;
}

void Multigrid::fill_blocks(const NodeRows& a, const CsrPattern& blocks, Scalar* values) {
  const int size = a.node_size;
  const NodeCsr layout{blocks, values, size, size};
  if (blocks.entries * size * size > a.csr.entries())
    runtime_.zero(values, blocks.entries * size * size * sizeof(Scalar));
  Kokkos::parallel_for(
      "fill_blocks", range(stream_, a.csr.local.pattern.rows), KOKKOS_LAMBDA(Size row) {
        const Index node = static_cast<Index>(row) / size, first = blocks.row_offsets[node];
        Scalar* to = values + layout.place_of(node, static_cast<Index>(row) % size, first);
        const Index* neighbour = blocks.column_indices + first;
        for (int part = 0; part < 2; ++part) {
          const NodeColumns columns(a, part == 1);
          if (columns.csr.pattern.entries == 0) continue;
          for (Index k = columns.csr.pattern.row_offsets[row]; k < columns.csr.pattern.row_offsets[row + 1]; ++k) {
            const Index column = columns.at(k);
            for (; column >= (*neighbour + 1) * size; to += size) ++neighbour;
            to[column - *neighbour * size] = columns.csr.values[k];
          }
        }
      });
}

OwnedCsr Multigrid::expand(const NodeCsr& a) {
  const Size entries = a.pattern.entries * a.height * a.width, rows = Size{a.pattern.rows} * a.height;
  require_countable(entries);
  OwnedCsr scalar{static_cast<Index>(rows), a.pattern.columns * a.width,
                  Buffer<Index>(runtime_, rows + 1, "row offsets"), Buffer<Index>(runtime_, entries, "column indices")};
  Index *offsets = scalar.row_offsets.data(), *columns = scalar.column_indices.data();
  Kokkos::parallel_for(
      "expand_offsets", range(stream_, rows + 1), KOKKOS_LAMBDA(Size row) {
        const Index node = static_cast<Index>(row) / a.height, i = static_cast<Index>(row) % a.height;
        offsets[row] = static_cast<Index>(row == rows ? entries : a.place_of(node, i, a.pattern.row_offsets[node]));
      });
  for_entries(
      "expand_columns", stream_, a.pattern, KOKKOS_LAMBDA(Index node, Index k) {
        const Index first = a.pattern.column_indices[k] * a.width, width = a.width;
        for (int i = 0; i < a.height; ++i) {
          Index* to = columns + a.place_of(node, i, k);
          for (int j = 0; j < width; ++j) to[j] = first + j;
        }
      });
  return scalar;
}

void Multigrid::measure_blocks(const NodeCsr& a, const Scalar* inverse_diagonal, Scalar* values) {
  const int size = a.height;
  for_entries(
      "measure_blocks", stream_, a.pattern, KOKKOS_LAMBDA(Index node, Index k) {
        const Scalar* right = inverse_diagonal + a.pattern.column_indices[k] * size;
        double squares = 0;
        for (int i = 0; i < size; ++i) {
          const Scalar *row = a.values + a.place_of(node, i, k), left = inverse_diagonal[node * size + i];
          for (int j = 0; j < size; ++j) squares += abs(row[j] * left * (row[j] * right[j]));
        }
        values[k] = -Kokkos::sqrt(squares);
      });
  Kokkos::parallel_for(
      "measure_dominance", range(stream_, a.pattern.rows), KOKKOS_LAMBDA(Size node) {
        const Index first = a.pattern.row_offsets[node], length = length_of_row(a.pattern, node);
        const Index diagonal = find_entry(a.pattern, node, static_cast<Index>(node));
        double couplings = 0, excess = dominance / 4;
        for (Index k = first; k < first + length; ++k) couplings -= k == diagonal ? 0 : real_part(values[k]);
        for (int i = 0; i < size && excess <= 4 * dominance; ++i) {  // beyond that, the amount changes no decision
          const Scalar* row = a.values + a.place_of(node, i, first);
          double magnitude = 0;
          for (Index k = 0; k < length * size; ++k) magnitude += abs(row[k]);
          excess = Kokkos::max(excess, magnitude * abs(inverse_diagonal[node * size + i]) - 1);
        }
        if (diagonal >= 0) values[diagonal] = couplings / excess;
      });
}

}  // namespace mxp::portable
