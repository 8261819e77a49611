// Incomplete factorizations A ~ L D U, where L and U have unit diagonals, and their triangular solves. Matrices and
// vectors are in back-end memory. Every result is the same on every run.
//
// A node is a group of consecutive rows that is eliminated as one dense block. In a scalar matrix it is one row.
#pragma once

#include <memory>
#include <vector>

#include "api/block_csr.hpp"

namespace mxp {

/// The most rows in a node.
inline constexpr int largest_factor_block = 8;

enum class TriangularSolve {
  automatic,
  levels,  ///< exact, for the given ordering; a level is a set of nodes that do not depend on each other
  colors,  ///< exact, for another ordering that has few levels
  sweeps,  ///< a few Jacobi sweeps on each triangle
};

/// The value of -pc_mxp_triangular_solve.
constexpr const char* name_of(TriangularSolve solve) {
  switch (solve) {
    case TriangularSolve::automatic: break;
    case TriangularSolve::levels: return "levels";
    case TriangularSolve::colors: return "colors";
    case TriangularSolve::sweeps: return "sweeps";
  }
  return "auto";
}

/// All that the pattern of the factors depends on, besides that of A.
struct IncompleteStructure {
  int fill_levels = 0;
  /// A scalar pattern is factored by nodes of this size if it consists of full blocks, and the ordering keeps them.
  int node_size = 1;
  bool is_symmetric = false;   ///< only the upper triangle of A is read
  bool is_hermitian = false;   ///< the same, and the lower one is its conjugate
  bool adds_diagonal = false;  ///< a missing diagonal entry counts as a zero
  /// Step k eliminates row_order[k] and column_order[k], in the pattern's blocks. Both are empty for the natural order.
  std::vector<std::int32_t> row_order, column_order;
  /// The first row of each diagonal block, ascending. Entries outside those blocks are ignored. Empty for one block.
  std::vector<std::int32_t> block_starts;
  TriangularSolve solve = TriangularSolve::automatic;

  bool operator==(const IncompleteStructure&) const = default;
};

/// When a pivot p is refused. s is the sum of the magnitudes in the rest of its row of the factors.
struct PivotRule {
  enum class Test {
    absolute,  ///< |p| <= tolerance
    relative,  ///< |p| <= tolerance s
    positive,  ///< Re p <= tolerance s
    replace,   ///< never, but `replacement` is added where |p| <= tolerance
  };

  Test test = Test::absolute;
  Real tolerance = 0;
  Real replacement = 0;
  /// Partial pivoting within each node. Only an exact zero is then refused, or replaced relative to the diagonal.
  bool interchanges_rows = false;
};

struct IncompleteSummary {
  int node_size = 1;
  Size entries = 0;  ///< of L, D and U together
  int levels = 0;    ///< 0 where the nodes are solved one by one
  TriangularSolve solve = TriangularSolve::levels;
  KernelFamily family = KernelFamily::portable;
  std::int32_t row_without_diagonal = -1;  ///< if there is one, nothing can be factored
};

/// The factors or their transposes, scaled on both sides by powers of two and rounded. Symmetric factors stay so.
class RoundedFactors {
 public:
  virtual ~RoundedFactors() = default;

  /// Takes the present values of the FP64 factors.
  virtual void refresh() = 0;
  /// Times a unit roundoff, it estimates how much rounding the factors or the vectors changes A z, relative to r. It is
  /// the growth in the scaled factors times the gain of one trial solve, and infinite if that is not finite.
  virtual Real amplification() = 0;
  /// z = factor (L D U)^-1 r, where z has the format of r. `work` is that of the sums: fp32 or fp64, and always fp64
  /// for factors in fp64. Can be recorded.
  virtual void solve(Input r, Real factor, Format work, void* z) = 0;
  /// What one solve reads of the factors.
  virtual Size bytes() const = 0;
};

/// The analysis of one pattern, and factors in FP64. It keeps no pointer to the arrays of A.
class IncompleteFactors {
 public:
  virtual ~IncompleteFactors() = default;

  virtual IncompleteSummary summary() const = 0;
  /// Factors A + shift I. Returns -1, or a row of the first node whose pivot was refused.
  virtual std::int32_t factor(const BlockCsr& a, Real shift, const PivotRule& rule) = 0;
  /// The least shift that makes A diagonally dominant, or 0. The factors are lost.
  virtual Real shift_to_dominance(const BlockCsr& a) = 0;
  /// A copy in fp16, fp32 or fp64 that waits for its first refresh(). It must not outlive this object.
  virtual std::unique_ptr<RoundedFactors> make_rounded(Format storage, bool transposed) = 0;
};

class IncompleteKernels {
 public:
  virtual ~IncompleteKernels() = default;
  virtual std::unique_ptr<IncompleteFactors> analyze(const BlockPattern& pattern,
                                                     const IncompleteStructure& structure) = 0;
};

}  // namespace mxp
