// The levels of a multigrid method in FP64, as algebraic multigrid or PETSc has built them.
#pragma once

#include <vector>

#include "solvers/multigrid/cycle/pseudo_inverse.hpp"
#include "solvers/operators/source.hpp"

namespace mxp::multigrid {

/// x += momentum (x - last x) + length D^-1 (b - A x).
struct Step {
  double momentum = 0;
  double length = 1;
};

/// Chebyshev iteration for the eigenvalues of D^-1 A between the two bounds.
std::vector<Step> chebyshev_steps(int degree, double smallest, double largest);

struct Smoother {
  const char* kind = "";  ///< as a property
  std::string name;       ///< in a view
  std::vector<Step> steps;
  /// If it is set, it takes the place of D^-1 in the steps, which have no momentum. It is for the scaled matrix.
  std::shared_ptr<Preconditioner> relaxation;
  /// If it is set, it runs in place of the steps, on unscaled FP64 vectors. x holds the initial guess.
  std::function<void(const Scalar* b, Scalar* x)> callback;
};

struct Level {
  Level(const VectorSpace& vectors, std::shared_ptr<SparseSource> matrix) : space(vectors), a(std::move(matrix)) {}

  /// Sets the scales. An entry of 0 takes that unknown out of the cycle.
  void set_inverse_diagonal(const Scalar* inverse);
  /// Of D^-1 A, by the power method, where a relaxation takes the place of D^-1. It may be a tenth too small. It leaves
  /// a `rounded` copy. Collective.
  double estimate_largest_eigenvalue(Format storage, Format work, Preconditioner* relaxation = nullptr);
  /// The scaled matrix, which is taken from `rounded` if that has these formats. Collective.
  DistributedMatrix round(Format storage, Format work);
  /// Whether it is small, and all its rows are on one rank. Collective.
  bool can_be_inverted() const;
  /// Makes the dense inverse by which it is then solved. The scales must be set. Collective.
  void invert(const Lapack& lapack, bool is_finest);

  VectorSpace space;
  std::shared_ptr<SparseSource> a;
  /// The cycle works on diag(row_scale) A diag(column_scale). The scales have equal magnitudes and the product D^-1,
  /// so rounding keeps a symmetric matrix symmetric, and the smoother need not apply D^-1.
  Buffer<Scalar> row_scale, column_scale;
  /// Of the finest level: if it is set, `a` is the user's matrix with its rows multiplied by this.
  std::optional<Buffer<Scalar>> equilibration;
  struct Rounded {
    DistributedMatrix matrix;
    Format storage, work;
  };
  std::unique_ptr<Rounded> rounded;
  Smoother down, up;

  /// From and to the next coarser level. Null on the last level, which is solved directly or else by `down` alone.
  std::shared_ptr<SparseSource> interpolation, restriction;
  int coarse_cycles = 1;
  const char* coarsening = nullptr;  ///< how mxpamg has made the transfers, as a property
  /// Whether its coarse nodes were chosen for earlier values of the matrix.
  bool reuses_aggregates = false;

  bool is_solved_directly = false;
  Buffer<Scalar> dense_inverse;  ///< of the scaled matrix, by rows; a pseudo-inverse if the nullity is not 0
  int nullity = 0;
};

/// A compressed copy of diag(rows) A diag(columns). Collective.
DistributedMatrix compress_source(SparseSource& a, const Scalar* rows, const Scalar* columns, Format storage,
                                  Format work);

/// z = M r, for vectors in the work format.
void relax(Preconditioner& m, Format work, const void* r, void* z);

/// Re x^H y over all ranks, for vectors in the work format. Collective.
double dot_product(const VectorSpace& space, Format work, Term x, Term y);

/// The finest level comes first.
using Hierarchy = std::vector<Level>;

/// The most rows of a level that is solved by a dense inverse.
inline constexpr int largest_direct_level = 500;

}  // namespace mxp::multigrid
