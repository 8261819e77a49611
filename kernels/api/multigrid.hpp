// The steps of multigrid's set-up, in FP64 on compressed sparse rows. Every pointer is to back-end memory, and every
// result is the same on every run.
//
// A node is a group of unknowns that are coarsened together. Where a matrix has more columns than rows, the extra ones
// are ghosts: the nodes of other ranks.
#pragma once

#include <limits>
#include <optional>

#include "api/buffer.hpp"
#include "api/csr.hpp"
#include "api/error.hpp"
#include "api/vectors.hpp"
#include "formats/host_device.hpp"
#include "formats/scalar.hpp"

namespace mxp {

/// The most unknowns in a node. A coarse node has one for each near null vector, so this limits those too.
inline constexpr int largest_node = 16;

/// A matrix of dense blocks. The pattern is that of the blocks, and the values lie as in the CSR form of its scalar
/// rows.
struct NodeCsr {
  CsrPattern pattern;
  const Scalar* values = nullptr;
  int height = 1;
  int width = 1;

  /// Where row i of block k starts among the values. The block is one of this node's.
  MXP_INLINE Size place_of(Size node, int i, std::int32_t k) const {
    const Size first = pattern.row_offsets[node], length = pattern.row_offsets[node + 1] - first;
    return (first * height + i * length + k - first) * width;
  }
};

/// Its rows, columns and indices count blocks, as in NodeCsr.
struct OwnedCsr {
  std::int32_t rows = 0;
  std::int32_t columns = 0;
  Buffer<std::int32_t> row_offsets;
  Buffer<std::int32_t> column_indices;
  Buffer<Scalar> values;
  int height = 1;
  int width = 1;

  CsrPattern pattern() const {
    return {rows, columns, column_indices.size(), row_offsets.data(), column_indices.data()};
  }
  CsrBlock block() const { return {pattern(), values.data()}; }
  NodeCsr blocks() const { return {pattern(), values.data(), height, width}; }
  bool has_pattern() const { return !row_offsets.empty(); }
  Size scalar_entries() const { return column_indices.size() * height * width; }
  void provide_values(Runtime& runtime, const char* label) {
    if (values.empty()) values = Buffer<Scalar>(runtime, scalar_entries(), label);
  }
};

/// A limit on a number of entries that is never reached.
inline constexpr Size unlimited = std::numeric_limits<Size>::max();

/// Throws if that many entries would overflow the 32-bit offsets of an OwnedCsr.
inline void require_countable(Size entries) {
  if (entries <= std::numeric_limits<std::int32_t>::max()) return;
  throw Error(Error::Kind::unsupported, "a matrix of the hierarchy would have ", entries,
              " entries on one rank, where the limit is 2^31 - 1; use more ranks");
}

/// A host copy of an array in back-end memory.
template <class T>
std::vector<T> download(Runtime& runtime, const T* from, Size size) {
  std::vector<T> host(size);
  if (size > 0) runtime.download(host.data(), from, host.size() * sizeof(T));
  return host;
}

struct Transpose {
  OwnedCsr matrix;
  Buffer<std::int32_t> origins;  ///< each entry's position in the matrix that was transposed
};

/// A rank's rows, to be read in nodes.
struct NodeRows {
  DistributedCsr csr;
  int node_size = 1;
  std::int32_t ghost_nodes = 0;
  /// For each column of the remote block, its place among the unknowns of the ghost nodes. Null if that is its number.
  const std::int32_t* ghost_places = nullptr;
};

/// Sums over a sample of the rows. Only couplings within the rank count, and none to or from a Dirichlet row. A
/// complex row is compared with its column or the conjugate of that, whichever is nearer.
struct RowSample {
  Real rows = 0;
  Real asymmetric = 0;        ///< rows that differ from their column by more than rounding errors could explain
  Real hermitian_excess = 0;  ///< by how much a row is nearer to its conjugated column than to the column itself
  Real convective = 0;        ///< rows that differ from it as much as upwinding makes them at a cell Peclet number of 1
  Real positive = 0;          ///< the share of a row's couplings, by magnitude, that have the sign of its diagonal
  Real column_sums = 0;       ///< the magnitude of a column's sum, over the sum of its magnitudes
  Real equilibrated_column_sums = 0;  ///< the same for D^-1 A
};

/// Which other nodes each node depends on strongly.
struct StrengthGraph {
  OwnedCsr edges;                    ///< without values
  Buffer<std::uint8_t> strengths;    ///< in 255ths of the node's largest
  Buffer<std::uint8_t> is_isolated;  ///< smoothing alone solves its rows, as it does Dirichlet rows
};

/// How the choice of coarse nodes reaches other ranks. Without `share`, it ignores the ghosts.
struct OtherRanks {
  Size first_node = 0;  ///< the global number of this rank's
  /// Given an entry for each own node, appends those of the ghosts. Collective.
  std::function<void(std::uint32_t* entries)> share;
  std::function<bool(bool)> any;  ///< collective
};

/// The coarse node that stands for each node, the ghosts included.
struct CoarseNodes {
  static constexpr std::int32_t none = -1, isolated = -2;

  Buffer<std::int32_t> of_node;
  std::int32_t count = 0;  ///< of those that this rank has chosen, which are numbered from 0
};

/// What a row of a scalar prolongator keeps. The dropped weights are spread over the others, so its sum stays the same.
struct Truncation {
  int most_weights;
  Real least_share;  ///< of the row's largest weight
};

/// What R A P keeps for later values in the same patterns.
struct GalerkinProduct {
  OwnedCsr coarse;
  OwnedCsr a_p;                  ///< its pattern, on a GPU
  bool has_costly_rows = false;  ///< which a GPU leaves to the host
};

class MultigridKernels {
 public:
  virtual ~MultigridKernels() = default;

  // Reading a matrix.

  /// 1 / a_ii, or with `sums_rows` the sign of a_ii over the row's sum of magnitudes. A row with an entry that is not
  /// finite gets NaN. A row whose diagonal is at most `negligible` times its unit gets infinity, unless its other
  /// entries are nearly zero too. It then gets 0, or, if `negligible` is 0, the 1 that PETSc's Jacobi gives it. Null
  /// units are 1.
  virtual void invert_diagonal(const DistributedCsr& a, bool sums_rows, Real negligible, const Scalar* units,
                               Scalar* inverse) = 0;
  virtual RowSample sample_rows(const DistributedCsr& a, const Scalar* inverse_diagonal) = 0;
  /// The values of diag(rows) A diag(columns). A null `columns` is the identity.
  virtual void scale(const CsrBlock& a, const Scalar* rows, const Scalar* columns, Scalar* values) = 0;
  /// The scalar rows of that matrix's diagonal blocks.
  virtual OwnedCsr scale_diagonal_blocks(const CsrBlock& a, int size, const Scalar* rows, const Scalar* columns) = 0;

  // Blocks.

  /// The pattern of the blocks in which A has an entry.
  virtual OwnedCsr find_blocks(const NodeRows& a) = 0;
  /// A's values in that pattern, with zeros where it has no entry.
  virtual void fill_blocks(const NodeRows& a, const CsrPattern& blocks, Scalar* values) = 0;
  /// The pattern of the scalar rows.
  virtual OwnedCsr expand(const NodeCsr& a) = 0;
  /// A scalar matrix in the pattern of the blocks, for find_strong(). Off the diagonal it has minus the norm of each
  /// block of |D|^-1/2 A |D|^-1/2. Its rows are as dominant as the least dominant row of their node.
  virtual void measure_blocks(const NodeCsr& a, const Scalar* inverse_diagonal, Scalar* values) = 0;

  // Choosing coarse nodes.

  /// A coupling is signed_abs(-a_ij / sign(a_ii)). It is strong if it is over `threshold` times the row's largest, and
  /// also over the magnitude of its most negative one, or half the largest.
  virtual StrengthGraph find_strong(const CsrBlock& a, Real threshold) = 0;
  /// For new values in the pattern that `graph` was made from: the number of nodes that it no longer describes. Such a
  /// node is no longer isolated, or has a coupling that has crossed the threshold by a wide margin. Strong couplings
  /// whose relative strength was under `least_watched` may become weak.
  virtual Size count_changed_nodes(const CsrBlock& a, Real threshold, const StrengthGraph& graph,
                                   Real least_watched) = 0;
  /// The roots of aggregates: a maximal independent set at distance 2.
  virtual CoarseNodes choose_roots(const StrengthGraph& graph, const OtherRanks& ranks) = 0;
  /// Each node without an aggregate takes that of its strongest neighbour with one.
  virtual void grow_aggregates(const StrengthGraph& graph, CoarseNodes& aggregates) = 0;
  /// The coarse points of the parallel modified independent set (PMIS) of De Sterck, Yang and Heys.
  virtual CoarseNodes choose_coarse_points(const StrengthGraph& graph, const OtherRanks& ranks) = 0;

  // Prolongators. Those that take `p` give it a pattern if it has none, and otherwise only new values.

  /// T, with the entry vector_i, or 1 if that is null, in the column of node i's aggregate.
  virtual OwnedCsr make_tentative(std::int32_t rows, const CoarseNodes& aggregates, const Scalar* vector) = 0;
  /// P = (I - omega F^-1 A_s) T for that T, truncated. A_s has the strong couplings, and the others on its diagonal F.
  virtual void smooth_aggregates(const CsrBlock& a, const StrengthGraph& graph, const CoarseNodes& aggregates,
                                 const Scalar* vector, Real omega, Truncation truncation, OwnedCsr& p) = 0;
  /// The magnitudes of each fine point's strong couplings to coarse points, in the columns of those.
  virtual OwnedCsr couple_to_coarse_points(const CsrBlock& a, const StrengthGraph& graph,
                                           const CoarseNodes& points) = 0;
  /// Extended+i interpolation, truncated. `couplings` is the result above, with rows for the ghosts too.
  virtual void interpolate_classically(const CsrBlock& a, bool is_symmetric, const StrengthGraph& graph,
                                       const CoarseNodes& points, const CsrBlock& couplings, Truncation truncation,
                                       OwnedCsr& p) = 0;
  /// The blocks of T and the coarse B, with T coarse = fine and T^H |D| T = I. A dependent column of T is zero.
  /// `members` is the transpose of T's pattern; each B holds its vectors one after another.
  virtual void orthonormalize(const CsrPattern& members, const Scalar* inverse_diagonal, const Scalar* fine,
                              OwnedCsr& tentative, Scalar* coarse) = 0;
  /// P = (I - omega D^-1 A) T, where T has rows for the ghosts too. A node next to very many aggregates keeps T's row.
  virtual void smooth_blocks(const NodeCsr& a, const Scalar* inverse_diagonal, Real omega, const NodeCsr& tentative,
                             OwnedCsr& p) = 0;

  // Products.

  /// The pattern of A^T.
  virtual Transpose transpose_pattern(const CsrPattern& a) = 0;
  /// The values of A^T, or of A^H.
  virtual void transpose_values(const NodeCsr& a, const Transpose& transpose, bool conjugates, Scalar* values) = 0;
  /// R A P, for square blocks of A. False if a new pattern would have more than `most_entries` scalar entries. The time
  /// is linear in A's entries if the rows of P and the columns of R are short.
  virtual bool multiply_three(const NodeCsr& r, const NodeCsr& a, const NodeCsr& p, Size most_entries,
                              GalerkinProduct& product) = 0;
  /// The diagonal of R |D| R^H for a scalar R, with its first `rows` rows.
  virtual void weigh_rows(const CsrBlock& r, std::int32_t rows, const Scalar* inverse_diagonal, Scalar* weights) = 0;

  // The cycle. Vectors have one format, and both can be recorded.

  /// y = A x for a small row-major A, summed in FP64.
  virtual void multiply_dense(int order, const Scalar* a, Input x, void* y) = 0;
  /// y = first + second. y may be either's vector.
  virtual void add(Size size, Term first, Term second, Output y) = 0;
};

}  // namespace mxp
