// What the tests of the sparse direct solvers share.
#pragma once

#include <cfloat>
#include <cmath>

#include "api/error.hpp"
#include "support/properties.hpp"
#include "support/sparse_systems.hpp"

namespace mxp::test {

/// [A B^H; B 0], where each row of B couples two unknowns of A.
inline SparseRows with_constraints(SparseRows a, int count) {
  const int n = a.size();
  a.rows.resize(n + count);
  for (int k = 0; k < count; ++k) {
    const int i = 2 * k, j = n - 1 - k;
    a.rows[n + k] = {{i, phase(k)}, {j, -0.5}};
    a.rows[i][n + k] = phase(-k);
    a.rows[j][n + k] = -0.5;
  }
  return a;
}

/// The five-point Laplacian minus `shift` I, with phases. Its eigenvalues are 4 - 2 cos(i h) - 2 cos(j h) - shift, for
/// h = pi / (side + 1).
inline SparseRows shifted_laplacian(int side, double shift) {
  SparseRows a{decltype(a.rows)(side * side)};
  for (int i = 0; i < a.size(); ++i) {
    a.rows[i][i] = 4 - shift;
    if (i % side > 0) a.rows[i][i - 1] = a.rows[i - 1][i] = -1;
    if (i >= side) a.rows[i][i - side] = a.rows[i - side][i] = -1;
  }
  return a.with_phases();
}

/// D A D for a diagonal D of phases, which keeps a matrix symmetric.
inline SparseRows with_symmetric_phases(SparseRows a) {
  for (int i = 0; i < a.size(); ++i) {
    for (auto& [j, value] : a.rows[i]) value *= phase(0.7 * (i + j));
  }
  return a;
}

/// Oettli and Prager's, in long double.
inline double componentwise_backward_error(const SparseRows& a, const Entries& b, const Entries& x) {
  double worst = 0;
  for (int i = 0; i < a.size(); ++i) {
    LongScalar residual = b[i];
    long double scale = abs(b[i]);
    for (const auto& [j, value] : a.rows[i]) {
      residual -= static_cast<LongScalar>(value) * x[j];
      scale += abs(value * x[j]);
    }
    const auto error = static_cast<double>(abs(static_cast<Scalar>(residual)) / scale);
    if (!(error <= worst)) worst = error;
  }
  return worst;
}

class SparseDirectTest : public KrylovTest {
 protected:
  /// The plugin's own type, and PETSc's with solver type mxp.
  static std::vector<std::string> routes(const std::string& method) {
    return {"-ksp_type preonly -pc_type mxp" + method + ' ',
            "-ksp_type preonly -pc_factor_mat_solver_type mxp -pc_type " + method + ' '};
  }

  static void expect_backward_stable(KSP ksp, const SparseRows& a, bool transposed = false, unsigned seed = 1) {
    const SparseRows system = transposed ? a.transposed() : a;
    const Entries b = system.times(random_entries(a.size(), seed));
    const Solved solved = solve(ksp, b, {}, transposed);
    EXPECT_GT(solved.reason, 0) << KSPConvergedReasons[solved.reason];
    EXPECT_LE(componentwise_backward_error(system, b, solved.x), 1e3 * DBL_EPSILON);
  }

  static PC pc_of(KSP ksp) {
    PC pc = nullptr;
    ok(KSPGetPC(ksp, &pc));
    return pc;
  }

  static Mat factor_of(KSP ksp) {
    Mat factor = nullptr;
    ok(KSPSetUp(ksp));
    ok(PCFactorGetMatrix(pc_of(ksp), &factor));
    return factor;
  }

 private:
  Deadline deadline_{"a sparse direct solve"};
};

}  // namespace mxp::test
