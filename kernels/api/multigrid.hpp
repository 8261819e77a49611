// The steps of smoothed aggregation, in FP64 on compressed sparse rows. Every pointer is to back-end memory, and every
// result is the same on every run.
#pragma once

#include <limits>

#include "api/buffer.hpp"
#include "api/csr.hpp"
#include "api/error.hpp"
#include "api/vectors.hpp"

namespace mxp {

/// The most unknowns in a node, and so the most near null vectors.
inline constexpr int largest_node = 16;

struct OwnedCsr {
  std::int32_t rows = 0;
  std::int32_t columns = 0;
  Buffer<std::int32_t> row_offsets;
  Buffer<std::int32_t> column_indices;
  Buffer<double> values;

  CsrPattern pattern() const {
    return {rows, columns, column_indices.size(), row_offsets.data(), column_indices.data()};
  }
  CsrBlock block() const { return {pattern(), values.data()}; }
};

/// Throws if an OwnedCsr cannot hold so many.
inline void require_countable(Size entries) {
  if (entries <= std::numeric_limits<std::int32_t>::max()) return;
  throw Error(Error::Kind::unsupported, "a matrix of the hierarchy would have ", entries,
              " entries on one rank, where the limit is 2^31 - 1; use more ranks");
}

struct Transpose {
  OwnedCsr matrix;
  Buffer<std::int32_t> origins;  ///< of each entry, in the matrix that was transposed
};

/// Which nodes each node depends on strongly. A node is its own neighbour, with strength 0.
struct StrengthGraph {
  OwnedCsr edges;  ///< without values
  Buffer<float> strengths;
  Buffer<std::uint8_t> is_isolated;  ///< its rows are so dominant that smoothing solves them, as Dirichlet rows are
};

class MultigridKernels {
 public:
  virtual ~MultigridKernels() = default;

  /// 1 / a_ii, or with `sums_rows` the sign of a_ii over the row's sum of magnitudes. A row whose diagonal is at most
  /// `negligible` gets infinity, unless its other entries are as good as zero too. It then gets 0, or, if `negligible`
  /// is 0, the 1 that PETSc's Jacobi gives it.
  virtual void invert_diagonal(const DistributedCsr& a, bool sums_rows, double negligible, double* inverse) = 0;

  /// Node i depends on node j if the norm of their block, scaled by the diagonal on both sides, is over `threshold`
  /// times that of i's strongest. Only the local block gives edges.
  virtual StrengthGraph find_strong(const DistributedCsr& a, int node_size, const double* inverse_diagonal,
                                    double threshold) = 0;
  /// The nodes that find_strong() would mark as isolated.
  virtual Size count_isolated(const DistributedCsr& a, int node_size, const double* inverse_diagonal) = 0;
  /// Grows aggregates around an independent set at distance 2. The result, which has no values, has a row for each node
  /// and a column for each aggregate; an isolated node's row is empty.
  virtual OwnedCsr aggregate(const StrengthGraph& graph) = 0;

  /// The pattern of the tentative prolongator T: `vectors` columns for each aggregate.
  virtual OwnedCsr expand(const CsrPattern& aggregates, int node_size, int vectors) = 0;
  /// T's values and the coarse B, with T coarse = fine and T' |D| T = I. A dependent column of T is zero. `members` is
  /// the transpose of the aggregates; the Bs hold `vectors` vectors, one after another.
  virtual void orthonormalize(const CsrPattern& members, int node_size, int vectors, const double* inverse_diagonal,
                              const double* fine, OwnedCsr& tentative, double* coarse) = 0;
  /// I - omega D^-1 A, on a part of A's pattern. What is left out moves to the diagonal in such a way that the product
  /// with `vector` stays the same.
  virtual void damp(const CsrBlock& a, const double* inverse_diagonal, double omega, const double* vector,
                    const CsrPattern& kept, double* values) = 0;

  /// The two side by side. It has values if they have.
  virtual OwnedCsr join(const CsrBlock& left, const CsrBlock& right) = 0;
  /// A B, without values. B's columns come in whole, aligned runs of `run`, as a prolongator's do; so do the product's.
  virtual OwnedCsr product_pattern(const CsrPattern& a, const CsrPattern& b, int run) = 0;
  virtual void product_values(const CsrBlock& a, const CsrBlock& b, int run, const CsrPattern& product,
                              double* values) = 0;
  /// Without values, which are a gather by the origins.
  virtual Transpose transpose_pattern(const CsrPattern& a) = 0;

  /// y = A x for a small row-major A, summed in FP64. x and y have one format. Can be recorded.
  virtual void multiply_dense(int order, const double* a, Input x, void* y) = 0;
};

}  // namespace mxp
