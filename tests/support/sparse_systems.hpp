// Sparse test systems. Every rank holds all of one, so that residuals can be checked with plain loops.
#pragma once

#include <map>

#include "support/ranks.hpp"

namespace mxp::test {

using Entries = std::vector<Scalar>;

struct SparseRows {
  std::vector<std::map<int, Scalar>> rows;

  int size() const { return static_cast<int>(rows.size()); }
  Entries times(const Entries& x) const;
  SparseRows transposed() const;
  /// diag(left) A diag(right).
  SparseRows scaled(const Entries& left, const Entries& right) const;
  /// D A D^H for a diagonal D of random phases: a complex matrix with the same spectrum. A itself for real scalars.
  SparseRows with_phases(unsigned seed = 0) const;
  /// |b - A x| / |b|, in long double.
  double relative_residual(const Entries& b, const Entries& x) const;
};

SparseRows named(const char* problem, int side);
/// A weighted Laplacian of a random connected graph, plus `shift` I. `skew` adds a skew-symmetric part.
SparseRows random_graph(int size, unsigned seed, double shift, double skew = 0);
/// The one-dimensional Laplacian squared, whose condition number is about size^4 / 6.
SparseRows beam(int size);
Entries random_entries(int size, unsigned seed);
/// NaN and Inf, in each part of a scalar.
Entries non_finite_scalars();
double norm_of(const Entries& x);
double distance(const Entries& x, const Entries& y);

struct Solved {
  KSPConvergedReason reason;
  int iterations;
  Entries x;
  KSPMxpSolveInfo info;
};

inline const std::vector<std::string> symmetric_methods{"mxpcg", "mxpminres", "mxpgmres", "mxpbcgs", "mxpir"};
inline const std::vector<std::string> general_methods{"mxpgmres", "mxpbcgs", "mxpir"};

class KrylovTest : public PetscTest {
 protected:
  /// On the device where the target allows it, unless a type is given.
  static Scoped<Mat> make_mat(const SparseRows& a, MatType type = nullptr, int block_size = 1,
                              PetscInt local_rows = PETSC_DECIDE, MPI_Comm comm = PETSC_COMM_WORLD);
  /// A matrix without entries, with the product of this one, which must outlive it.
  static Scoped<Mat> make_shell(Mat matrix);
  static void set_values(Mat matrix, const SparseRows& a);
  /// Unless the options say otherwise, rtol is 1e-10, and the matrix is copied although it is too small for that to
  /// pay.
  static Scoped<KSP> make_solver(Mat matrix, const std::string& method, const std::string& pc,
                                 const std::string& options = "");
  static Solved solve(KSP ksp, const Entries& b, const Entries& guess = {}, bool transposed = false);
  static Solved solve(const SparseRows& a, const Entries& b, const std::string& method, const std::string& pc,
                      const std::string& options = "");
  static void expect_solved(const SparseRows& a, const Entries& b, const Solved& solved, double rtol = 1e-10);
};

}  // namespace mxp::test
