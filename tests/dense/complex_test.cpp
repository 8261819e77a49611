// What only complex matrices have: two kinds of symmetry, and faults in one part.
#include "support/properties.hpp"
#include "systems.hpp"

namespace mxp::test {
namespace {

class DenseComplexTest : public DenseTest {
 protected:
  void SetUp() override {
    MXP_SKIP_IF_REAL();
    DenseTest::SetUp();
  }

  static Entries mirrored(Entries a, bool conjugates) {
    for (int j = 0; j < a.n; ++j) {
      for (int i = 0; i < j; ++i) a(i, j) = conjugate_if(conjugates, a(j, i));
      if (conjugates) a(j, j) = real_part(a(j, j));
    }
    return a;
  }
};

TEST_P(DenseComplexTest, CholeskyTellsHermitianFromSymmetricByTheEntriesOrAFlag) {
  for (const bool is_hermitian : {true, false}) {
    const Entries a = mirrored({"dominant", 150}, is_hermitian);
    for (const std::string& route : routes("cholesky")) {
      for (const bool declares : {false, true}) {
        const Scoped<Mat> matrix = make_matrix(a);
        if (declares) ok(MatSetOption(matrix, is_hermitian ? MAT_HERMITIAN : MAT_SYMMETRIC, PETSC_TRUE));
        const Scoped<KSP> ksp = make_ksp(matrix, route);
        for (const bool transposed : {false, true}) EXPECT_LE(expect_solved(ksp, a, transposed).iterations, 4);
        EXPECT_TRUE(has_properties(
            ksp, is_hermitian ? "pc.hermitian=1 pc.factorization=cholesky" : "pc.hermitian=0 pc.factorization=lu"));
        EXPECT_TRUE(has_properties(ksp, "pc.format=fp32 pc.triangle="));
      }
    }
  }
}

TEST_P(DenseComplexTest, CholeskyTakesAGeneralMatrixForSymmetricAsPetscDoesUnlessItIsDeclaredHermitian) {
  const Entries a("dominant", 70);
  const Vector b = random_vector(a.n);
  const Solved native =
      solve(make_ksp(make_matrix(a, MATDENSE, 0, {PETSC_COMM_SELF}), "-ksp_type preonly -pc_type cholesky"), b);
  for (const int route : {1, 2}) {
    const Vector x = solve(make_ksp(make_matrix(a), routes("cholesky")[route]), b).x;
    EXPECT_LE(backward_excess(mirrored(a, false), b, x), 1);
    EXPECT_LE(forward_error(x, native.x, Vector(a.n, 1)), 1e-15);

    const Scoped<KSP> declared = make_ksp(as_hermitian(make_matrix(a)), routes("cholesky")[route]);
    for (const bool transposed : {false, true}) expect_solved(declared, mirrored(a, true), transposed);
    EXPECT_TRUE(has_properties(declared, "pc.hermitian=1 pc.factorization=cholesky pc.triangle=lower"));
  }
}

TEST_P(DenseComplexTest, ABadImaginaryPartFailsThePc) {
  for (const char* method : {"lu", "cholesky"}) {
    for (const double bad : {NAN, INFINITY}) {
      for (const int column : {3, 40}) {
        Entries a("matern", 50);
        parts_at(&a(40, column))[scalar_parts - 1] = bad;
        const Scoped<KSP> ksp = make_ksp(make_matrix(a), routes(method)[1]);
        EXPECT_EQ(solve(ksp, random_vector(a.n)).reason, KSP_DIVERGED_PC_FAILED) << method << ' ' << bad;
      }
    }
  }
}

TEST_P(DenseComplexTest, ASquaredModulusMayOverflowOrUnderflow) {
  for (const auto& [problem, method] : {std::pair{"gauss", "lu"}, {"matern", "cholesky"}}) {
    for (const double scale : {1e200, 1e-200}) {
      Entries a(problem, 90);
      for (Scalar& entry : a.values) entry *= scale;
      for (const std::string& route : routes(method)) {
        const Scoped<KSP> ksp = expect_solved(a, route + " -ksp_atol 0");
        expect_solved(ksp, a, true);
        EXPECT_TRUE(has_properties(ksp, std::string("pc.format=fp32 pc.factorization=") + method));
      }
    }
  }
}

MXP_ON_EVERY_TARGET(DenseComplexTest);

}  // namespace
}  // namespace mxp::test
