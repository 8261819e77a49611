// The answers are as accurate as those of PETSc's FP64 factorizations, entry by entry, on every route.
#include <cfloat>
#include <cmath>

#include "api/error.hpp"
#include "support/properties.hpp"
#include "systems.hpp"

namespace mxp::test {
namespace {

class DenseAccuracyTest : public DenseTest {
 protected:
  template <class Entry>
  static Entries make_entries(int n, const Entry& entry_at) {
    Entries a("gauss", n);
    for (int j = 0; j < n; ++j) {
      for (int i = 0; i < n; ++i) a(i, j) = entry_at(i, j, a(i, j));
    }
    return a;
  }

  /// Its moduli are between 1 and 2.
  static Vector positive_vector(int n) {
    Vector x = random_vector(n);
    for (Scalar& entry : x) entry = (1.5 + std::sin(real_part(entry)) / 2) * phase(imaginary_part(entry));
    return x;
  }

  /// `stored` is what the solvers get, and `a` is the system that they should solve. Also for a block of two columns.
  static void expect_natives_accuracy(const std::string& method, const Entries& a, const Vector& exact,
                                      const Entries& stored, bool transposed = false) {
    const Vector b = (transposed ? a.transposed() : a).times(exact), least(a.n, 0);
    const auto make = [&](Spread spread) {
      Scoped<Mat> matrix = make_matrix(stored, spread.comm == PETSC_COMM_SELF ? MATDENSE : nullptr, 0, spread);
      if (method == "cholesky") ok(MatSetOption(matrix, MAT_SPD, PETSC_TRUE));
      return matrix;
    };
    // PETSc's dense Cholesky may lose the flag, and then takes a complex matrix for symmetric.
    const Solved native = solve(
        has_complex_scalars ? make_ksp(make_matrix(a, MATDENSE, 0, {PETSC_COMM_SELF}), "-ksp_type preonly -pc_type lu")
                            : make_ksp(make({PETSC_COMM_SELF}), "-ksp_type preonly -pc_type " + method),
        b, transposed);
    const double allowed = 10 * std::max(forward_error(native.x, exact, least), DBL_EPSILON);
    ASSERT_LT(allowed, 1e-6);

    Vector block = b;
    for (const Scalar entry : b) block.push_back(-2 * entry);
    for (const std::string& route : routes(method)) {
      SCOPED_TRACE(text(route, ", n = ", a.n));
      const Scoped<KSP> ksp = make_ksp(make({}), route);
      const Solved solved = solve(ksp, b, transposed);
      EXPECT_GT(solved.reason, 0);
      EXPECT_LE(forward_error(solved.x, exact, least), allowed);
      if (transposed) continue;

      const Scoped<Mat> x = make_block(a.n, 2, block);
      ok(KSPMatSolve(ksp, make_block(a.n, 2, block), x));
      Vector first_column = values_of(x);
      first_column.resize(a.n);
      EXPECT_LE(forward_error(first_column, exact, least), allowed) << "as a block";
    }
  }
  static void expect_natives_accuracy(const std::string& method, const Entries& a, const Vector& exact) {
    expect_natives_accuracy(method, a, exact, a);
  }
};

TEST_P(DenseAccuracyTest, ScaledColumnsDoNotHideAnUnknown) {
  for (const double scale : {1e4, 1e9, 1e40}) {
    const Entries a = make_entries(200, [&](int i, int j, Scalar) {
                        const int distance = std::abs(i - j);
                        return (distance == 0 ? 4 : distance == 1 || distance == 20 ? -1 : 0) * (j < 100 ? 1 : scale);
                      }).with_phases();
    Vector exact = positive_vector(a.n);
    for (int j = 100; j < a.n; ++j) exact[j] /= scale;
    expect_natives_accuracy("lu", a, exact);
    expect_natives_accuracy("lu", a.transposed(), exact, a.transposed(), true);
  }
}

TEST_P(DenseAccuracyTest, OneLargeUnknownDoesNotHideTheOthers) {
  const Entries a =
      make_entries(200, [](int i, int j, Scalar noise) { return i > 0 && j > 0 ? noise : Scalar(i == j); });
  for (const double size : {1e5, 1e10, 1e100}) {
    Vector exact = positive_vector(a.n);
    exact[0] *= size;
    expect_natives_accuracy("lu", a, exact);
  }
}

TEST_P(DenseAccuracyTest, GaussianKernelMatricesLoseNoMoreDigitsThanInFp64) {
  const Vector points = random_vector(300, 3);
  for (const double nugget : {1e-3, 1e-4, 1e-5}) {
    const Entries a = make_entries(300, [&](int i, int j, Scalar) {
                        return std::exp(-std::pow(real_part(points[i] - points[j]), 2)) + (i == j) * nugget;
                      }).with_phases();
    for (const char* method : {"lu", "cholesky"}) expect_natives_accuracy(method, a, positive_vector(a.n));
  }
}

TEST_P(DenseAccuracyTest, TheSmallestOrdersAreSolved) {
  for (unsigned seed = 0; seed < (ranks_in() == 1 ? 60 : 6); ++seed) {
    const Entries a("dominant", 1 + static_cast<int>(seed % 3), 1, seed);
    expect_natives_accuracy("lu", a, random_vector(a.n, seed));
  }
}

/// i^count, by which a product is exact, or 1 if the scalars are real.
Scalar quarter_turns(int count) {
  const Scalar turned = phase(count * M_PI / 2);
  return from_parts<Scalar>(std::round(real_part(turned)), std::round(imaginary_part(turned)));
}

/// Column interchanges give this matrix the growth factor 2^(n - 1), and row interchanges give it none.
TEST_P(DenseAccuracyTest, AMatrixThatOnlyRowInterchangesSuitIsSolved) {
  for (const int n : {40, 150}) {
    const Entries a = make_entries(n, [&](int i, int j, Scalar) {
      return (i == j || i == n - 1 ? 1 : j > i ? -1 : 0) * quarter_turns(i);
    });
    expect_natives_accuracy("lu", a, positive_vector(n));
    for (const std::string& route : routes("lu")) expect_solved(make_ksp(make_matrix(a), route), a, true);
    for (const std::string& route : routes("lu")) {
      if (n > 53) {  // the growth then leaves no correct bit in FP64
        EXPECT_TRUE(has_properties(expect_solved(a, route), "pc.format=fp64 pc.interchanges=rows")) << route;
      }
      EXPECT_TRUE(has_properties(expect_solved(a.transposed(), route), "pc.interchanges=columns")) << route;
    }
  }
}

TEST_P(DenseAccuracyTest, CholeskyReadsTheLowerTriangleOfADenseMatrix) {
  for (const int n : {2, 530}) {
    const Entries a("matern", n);
    expect_natives_accuracy("cholesky", a, positive_vector(n),
                            make_entries(n, [&](int i, int j, Scalar) { return j > i ? 0 : a(i, j); }));
  }
  Entries indefinite("matern", 90);
  for (int i = 0; i < indefinite.n; ++i) indefinite(i, i) = 0.5;
  const Entries spoiled = make_entries(90, [&](int i, int j, Scalar) { return j > i ? NAN : indefinite(i, j); });
  for (const int route : {1, 2}) {
    const Scoped<KSP> ksp = make_ksp(as_hermitian(make_matrix(spoiled)), routes("cholesky")[route]);
    expect_solved(ksp, indefinite);
    EXPECT_TRUE(has_properties(ksp, "pc.triangle=lower pc.factorization=lu"));
  }
}

TEST_P(DenseAccuracyTest, CholeskyReadsTheUpperTriangleOfASparseMatrix) {
  const Entries a("matern", 60), upper = make_entries(a.n, [&](int i, int j, Scalar) { return j < i ? 0 : a(i, j); });
  const Scoped<KSP> ksp = make_ksp(as_hermitian(make_matrix(upper, MATAIJ)), routes("cholesky")[1]);
  expect_solved(ksp, a);
  EXPECT_TRUE(has_properties(ksp, "pc.triangle=upper pc.factorization=cholesky"));
}

TEST_P(DenseAccuracyTest, MxpirSolvesWithBothTrianglesWhereBothAreStored) {
  for (const double asymmetry : {1e-6, 1e-2}) {
    Entries a("matern", 200);
    const Scoped<Mat> matrix = make_matrix(a);
    ok(MatSetOption(matrix, MAT_SPD, PETSC_TRUE));
    const Scoped<KSP> lagged = make_ksp(matrix, routes("cholesky")[0] + " -ksp_reuse_preconditioner");
    expect_solved(lagged, a);
    EXPECT_TRUE(has_properties(lagged, "pc.factorization=cholesky pc.triangle="));
    a(3, 190) += asymmetry;
    set_values(matrix, a.values);
    expect_solved(lagged, a);
    const Scoped<KSP> fresh = make_ksp(as_hermitian(make_matrix(a)), routes("cholesky")[0]);
    expect_solved(fresh, a);
    EXPECT_TRUE(has_properties(fresh, "pc.triangle=lower"));
  }
}

TEST_P(DenseAccuracyTest, LargeRowsDoNotHideTheOtherTriangleFromABlockedSolve) {
  const Entries a = make_entries(40, [](int i, int j, Scalar) {
                      return i == j ? (i % 5 ? 4 : 1e16) : j == i + 1 ? -1.2 : j == i - 1 ? -0.8 : 0;
                    }).with_phases();
  const Vector exact = positive_vector(a.n), column = a.times(exact);
  Vector b = column;
  b.insert(b.end(), column.begin(), column.end());
  const Scoped<Mat> x = make_block(a.n, 2, b);
  ok(KSPMatSolve(make_ksp(as_hermitian(make_matrix(a)), routes("cholesky")[0]), make_block(a.n, 2, b), x));
  Vector first_column = values_of(x);
  first_column.resize(a.n);
  EXPECT_LE(forward_error(first_column, exact, exact), 1e-14);
}

/// The rounding errors of equal terms add up, so a residual's error grows like n u and not like its root.
TEST_P(DenseAccuracyTest, AResidualThatIsSummedInSequenceDoesNotFailTheSolve) {
  if (GetParam().is_portable() || ranks_in() > 1) GTEST_SKIP() << "it takes a large matrix";
  const Entries a = make_entries(2000, [](int i, int j, Scalar) { return ((i == j) + 0.1) * phase(1); });
  const Vector ones(a.n, 1);
  const Scoped<Mat> dense = make_matrix(a, MATDENSE);
  Scoped<Mat> sparse;
  ok(MatConvert(dense, MATAIJ, MAT_INITIAL_MATRIX, sparse.out()));
  const Solved solved = solve(make_ksp(sparse, routes("lu")[0]), a.times(ones));
  EXPECT_GT(solved.reason, 0);
  EXPECT_LE(forward_error(solved.x, ones, ones), 1e-10);
}

MXP_ON_EVERY_TARGET(DenseAccuracyTest);

}  // namespace
}  // namespace mxp::test
