// Dense systems for PETSc, and plain loops that check their solutions. Every rank holds all of a system.
#pragma once

#include <string>
#include <vector>

#include "support/ranks.hpp"

namespace mxp::test {

using Vector = std::vector<Scalar>;

/// Column-major and square.
struct Entries {
  Entries(const char* problem, int order, double condition = 1e4, unsigned seed = 0);

  Scalar& operator()(int i, int j) { return values[i + static_cast<std::size_t>(n) * j]; }
  Scalar operator()(int i, int j) const { return values[i + static_cast<std::size_t>(n) * j]; }
  Entries transposed() const;
  /// D A D^H, or D A D if it does not conjugate, for a diagonal D of phases. A itself for real scalars.
  Entries with_phases(bool conjugates = true) const;
  Vector times(const Vector& x) const;

  int n;
  Vector values;
};

Vector random_vector(int n, unsigned seed = 1);

/// The residual divided by dsgesv's bound, with some room for the rounding of the solver's own residual.
double backward_excess(const Entries& a, const Vector& b, const Vector& x);
/// The largest relative error of an entry, where small entries count as `least`.
double forward_error(const Vector& x, const Vector& exact, const Vector& least);

struct Solved {
  KSPConvergedReason reason;
  PetscInt iterations;
  Vector x;
};

struct Spread {
  MPI_Comm comm = PETSC_COMM_WORLD;
  PetscInt local_rows = PETSC_DECIDE;
};

class DenseTest : public PetscTest {
 protected:
  /// On the device if the target and PETSc allow, unless a type is given.
  static Scoped<Mat> make_matrix(const Entries& a, const char* type = nullptr, int spare_rows = 0, Spread spread = {});
  static Scoped<Mat> make_block(int rows, int columns, const Vector& values, const char* type = nullptr,
                                int spare_rows = 0, Spread spread = {});
  static void set_values(Mat matrix, const Vector& values);
  static Vector values_of(Mat matrix);
  /// Without this, one triangle of a complex matrix defines a complex symmetric one. A real matrix is left as it is.
  static Scoped<Mat> as_hermitian(Scoped<Mat> matrix);

  /// Four ranks form a square, unless the options say otherwise.
  static Scoped<KSP> make_ksp(Mat matrix, const std::string& options);
  static Solved solve(KSP ksp, const Vector& b, bool transposed = false);
  /// Expects a positive reason and dsgesv's test, for a right-hand side made from a random solution.
  static Solved expect_solved(KSP ksp, const Entries& a, bool transposed = false);
  /// The same with a KSP of its own, which it returns.
  static Scoped<KSP> expect_solved(const Entries& a, const std::string& options);
  static void expect_block_solved(const Entries& a, const Vector& b, Mat x);

  /// The three ways to the factorizations: "lu" or "cholesky" under mxpir, under preonly, and as a MatSolverType.
  static std::vector<std::string> routes(const std::string& method);
  static bool uses_tensor_cores() { return GetParam().gpu && !GetParam().is_portable(); }
};

}  // namespace mxp::test
