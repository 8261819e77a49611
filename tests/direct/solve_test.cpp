// Sparse LU and Cholesky give the answers of FP64 factors, by every route and for every kind of matrix.
#include <algorithm>
#include <cfloat>
#include <numbers>
#include <numeric>
#include <random>

#include "direct/fixture.hpp"

namespace mxp::test {
namespace {

using SparseDirect = SparseDirectTest;
MXP_ON_EVERY_TARGET(SparseDirect);

TEST_P(SparseDirect, FactorsInLowPrecisionAndRefines) {
  for (const auto& [method, problem] : {std::pair{"lu", "convection"}, {"cholesky", "diffusion27"}}) {
    const SparseRows a = named(problem, 9).with_phases();
    for (const std::string& route : routes(method)) {
      SCOPED_TRACE(route);
      const Scoped<KSP> ksp = make_ksp(make_mat(a), route);
      expect_backward_stable(ksp, a);
      EXPECT_TRUE(has_properties(ksp, text("pc.factorization=", method,
                                           " pc.escalations=0 pc.matching=0 pc.backend=", GetParam().backend_name(),
                                           " pc.gather.leaders=", ranks_in() > 1 ? "1" : "")));
      EXPECT_NE(property_of(ksp, "pc.format"), "fp64");
      EXPECT_GT(number_of(ksp, "pc.refinement.steps"), 1);
      EXPECT_LT(number_of(ksp, "pc.entries"), 0.4 * a.size() * a.size());
      expect_backward_stable(ksp, a, true);
    }
  }
}

TEST_P(SparseDirect, TakesEveryTypeOfMatrixAndAnyLayout) {
  const SparseRows a = with_symmetric_phases(named("diffusion7", 6));
  for (const auto& [type, block_size] : {std::pair{MATBAIJ, 3}, {MATSBAIJ, 1}, {MATSBAIJ, 2}, {MATAIJMXP, 1}}) {
    for (const std::string& route : routes("cholesky")) {
      SCOPED_TRACE(route + type);
      expect_backward_stable(make_ksp(make_mat(a, type, block_size), route), a);
    }
  }
  for (const PetscInt rows : odd_layouts(a.size()))
    expect_backward_stable(make_ksp(make_mat(a, nullptr, 1, rows), routes("lu")[0]), a);
}

/// The root has more pivots than a CPU's strip, and its children have products that are large enough for any format.
TEST_P(SparseDirect, RunsLargeFrontsInAForcedFormat) {
  const SparseRows a = named("diffusion7", GetParam().gpu ? 34 : 17).with_phases();
  const Scoped<Mat> matrix = make_mat(a);
  for (const auto& [method, format] : {std::pair{"cholesky", "fp16"}, {"lu", "fp16x2"}, {"lu", "fp64"}}) {
    SCOPED_TRACE(text(method, ' ', format));
    const Scoped<KSP> ksp = make_ksp(matrix, text(routes(method)[0], "-pc_mxp_format ", format));
    expect_backward_stable(ksp, a);
    EXPECT_TRUE(has_properties(ksp, text("pc.chosen_by=option pc.escalations=0 pc.format=", format)));
    EXPECT_TRUE(std::string(format) == "fp64" || property_of(ksp, "pc.update.0.format") == format);
  }
}

/// The fronts near the root are large enough for the blocked kernels.
TEST_P(SparseDirect, TellsHermitianFromComplexSymmetricMatrices) {
  MXP_SKIP_IF_REAL();
  const SparseRows definite = named("diffusion7", GetParam().gpu ? 26 : 13);
  const std::pair<SparseRows, const char*> cases[] = {
      {definite.with_phases(), "pc.hermitian=1 pc.factorization=cholesky"},
      {definite.scaled(Entries(definite.size(), -1), Entries(definite.size(), 1)).with_phases(),
       "pc.hermitian=1 pc.factorization=ldlt"},
      {with_symmetric_phases(definite), "pc.hermitian=0 pc.factorization=ldlt"}};
  for (const auto& [a, properties] : cases) {
    const Scoped<KSP> ksp = make_ksp(make_mat(a), routes("cholesky")[0]);
    for (const bool transposed : {false, true}) {
      expect_backward_stable(ksp, a, transposed);
      EXPECT_LE(number_of(ksp, "pc.refinement.steps"), 5) << properties;
    }
    EXPECT_TRUE(has_properties(ksp, text(properties, " pc.escalations=0")));
  }
}

TEST_P(SparseDirect, ChoosesTheSymmetryThatTheEntriesHave) {
  MXP_SKIP_IF_REAL();
  const SparseRows definite = named("diffusion7", 5), symmetric = with_symmetric_phases(definite);
  SparseRows rounded = definite.with_phases();
  rounded.rows[1][0] *= 1 + DBL_EPSILON;
  for (const char* type : {MATAIJ, MATDENSE}) {
    const Scoped<KSP> ksp = make_ksp(make_mat(rounded, type), routes("cholesky")[0]);
    expect_backward_stable(ksp, rounded);
    EXPECT_TRUE(has_properties(ksp, "pc.hermitian=1")) << type;
  }
  const Scoped<Mat> declared = make_mat(symmetric, MATSBAIJ);
  ok(MatSetOption(declared, MAT_SPD, PETSC_TRUE));
  expect_backward_stable(make_ksp(declared, routes("cholesky")[0]), symmetric);
}

TEST_P(SparseDirect, RefusesAComplexShiftOfADeclaredHermitianMatrix) {
  MXP_SKIP_IF_REAL();
  const Scoped<Mat> matrix = make_mat(named("diffusion7", 5).with_phases());
  ok(MatShift(matrix, petsc_scalar(phase(1))));
  ok(MatSetOption(matrix, MAT_HERMITIAN, PETSC_TRUE));
  const Scoped<KSP> ksp = make_ksp(matrix, routes("cholesky")[0]);
  EXPECT_THAT(error_of([&] { return KSPSetUp(ksp); }), testing::HasSubstr("its diagonal is not real"));
}

TEST_P(SparseDirect, CompletesTheUpperTriangleAsPetscDoes) {
  const SparseRows general = named("convection", 5).with_phases();
  for (const bool is_hermitian : {false, true}) {
    SparseRows a = general;
    for (int i = 0; i < a.size(); ++i) {
      for (auto& [j, value] : a.rows[i]) value = j < i ? conjugate_if(is_hermitian, a.rows[j][i]) : value;
    }
    for (const char* type : {MATAIJ, MATSBAIJ}) {
      const Scoped<Mat> matrix = make_mat(general, type);
      if (is_hermitian) ok(MatSetOption(matrix, MAT_HERMITIAN, PETSC_TRUE));
      for (const std::string& route : routes("cholesky")) {
        SCOPED_TRACE(text(route, type, is_hermitian ? ", Hermitian" : ""));
        const Scoped<KSP> ksp = make_ksp(matrix, route);
        for (const bool transposed : {false, true}) expect_backward_stable(ksp, a, transposed);
        EXPECT_TRUE(has_properties(ksp, text("pc.hermitian=", is_hermitian || !has_complex_scalars)));
      }
    }
  }
}

TEST_P(SparseDirect, TakesEntriesWhoseSquaresAreOutOfRange) {
  const SparseRows plain = named("diffusion7", 5).with_phases();
  for (const double scale : {0x1p330, 0x1p-330}) {
    const SparseRows a = plain.scaled(Entries(plain.size(), scale), Entries(plain.size(), scale));
    for (const char* method : {"lu", "cholesky"}) {
      const Scoped<KSP> ksp = make_ksp(make_mat(a), routes(method)[0]);
      expect_backward_stable(ksp, a);
      EXPECT_TRUE(has_properties(ksp, text("pc.escalations=0 pc.factorization=", method)));
    }
  }
}

TEST_P(SparseDirect, OrdersByPetscOnRequest) {
  const SparseRows a = shifted_laplacian(24, 0);
  for (const std::string& route : routes("cholesky")) {
    const auto entries_with = [&](const char* ordering) {
      const Scoped<KSP> ksp = make_ksp(make_mat(a), route + "-pc_factor_mat_ordering_type " + ordering);
      expect_backward_stable(ksp, a);
      return number_of(ksp, "pc.entries");
    };
    EXPECT_GT(entries_with("natural"), entries_with("nd")) << route;
  }
}

TEST_P(SparseDirect, SolvesSaddlePointsAndIndefiniteSystems) {
  for (const SparseRows& a : {with_constraints(named("diffusion7", 7).with_phases(), 100), shifted_laplacian(20, 3.9),
                              with_symmetric_phases(with_constraints(named("diffusion7", 7), 1))}) {
    const Scoped<KSP> ksp = make_ksp(make_mat(a), routes("cholesky")[0]);
    expect_backward_stable(ksp, a);
    EXPECT_TRUE(has_properties(ksp, "pc.factorization=ldlt"));
    expect_backward_stable(make_ksp(make_mat(a), routes("lu")[1]), a);
  }
}

TEST_P(SparseDirect, SolvesRandomSystemsWithPermutedAndScaledRows) {
  for (unsigned seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const int size = 1 + static_cast<int>(random() % 300);
    const bool is_symmetric = seed % 2 == 0;
    Entries left = random_entries(size, seed), right = is_symmetric ? left : random_entries(size, ~seed);
    for (Entries* scales : {&left, &right}) {
      for (Scalar& scale : *scales) scale = std::exp2(std::round(seed % 3 * 4 * real_part(scale)));
    }
    SparseRows a = random_graph(size, seed, seed % 4 < 2 ? 0.01 : -1.3, is_symmetric ? 0 : 0.7).scaled(left, right);
    a = seed % 8 < 4 ? a.with_phases(seed) : with_symmetric_phases(a);
    if (!is_symmetric) std::ranges::shuffle(a.rows, random);
    const Scoped<KSP> ksp = make_ksp(make_mat(a), routes(is_symmetric ? "cholesky" : "lu")[seed / 2 % 2]);
    const Entries b = a.times(Entries(right.rbegin(), right.rend()));
    const Solved solved = solve(ksp, b);
    EXPECT_GT(solved.reason, 0);
    EXPECT_LE(a.relative_residual(b, solved.x), 1e-12);
  }
}

TEST_P(SparseDirect, EscalatesOnAnIllConditionedMatrix) {
  const SparseRows a = beam(1500).with_phases();
  const Scoped<KSP> ksp = make_ksp(make_mat(a), routes("cholesky")[0]);
  expect_backward_stable(ksp, a);
  EXPECT_TRUE(has_properties(ksp, "pc.format=fp64 pc.escalations=1"));
}

TEST_P(SparseDirect, MovesToFp64ForManySolves) {
  const SparseRows a = shifted_laplacian(30, -0.1);
  const Scoped<KSP> ksp = make_ksp(make_mat(a), routes("cholesky")[0]);
  for (unsigned step = 0; step < 12; ++step) expect_backward_stable(ksp, a, false, step);
  EXPECT_TRUE(has_properties(ksp, "pc.format=fp64 pc.escalated_by=many_solves pc.refinement.steps=1"));
}

TEST_P(SparseDirect, KeepsItsAnalysisWhileThePatternStays) {
  SparseRows a = named("convection", 7).with_phases();
  for (const std::string& route : routes("lu")) {
    const Scoped<Mat> matrix = make_mat(a);
    const Scoped<KSP> ksp = make_ksp(matrix, route);
    for (int step = 0; step < 3; ++step) {
      for (int i = 0; i < a.size(); ++i) a.rows[i][i] += 0.1 * (i % 5);
      set_values(matrix, a);
      expect_backward_stable(ksp, a);
    }
    EXPECT_TRUE(has_properties(ksp, "pc.analyses=1")) << route;
    a.rows[0][a.size() - 1 - std::ssize(a.rows[0])] = 0.5;
    set_values(matrix, a);
    expect_backward_stable(ksp, a);
  }
}

TEST_P(SparseDirect, SolvesManyRightHandSides) {
  constexpr int columns = 3;
  const SparseRows a = named("convection", 6).with_phases();
  const Scoped<KSP> ksp = make_ksp(make_mat(a, MATAIJ), routes("lu")[1]);
  Scoped<Mat> b, x;
  ok(MatCreateDense(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, a.size(), columns, nullptr, b.out()));
  ok(MatSetRandom(b, nullptr));
  ok(MatDuplicate(b, MAT_DO_NOT_COPY_VALUES, x.out()));
  ok(KSPMatSolve(ksp, b, x));
  Scoped<Vec> column;
  ok(MatCreateVecs(b, nullptr, column.out()));
  for (int k = 0; k < columns; ++k) {
    const auto column_of = [&](Mat block) { return ok(MatGetColumnVector(block, column, k)), gather(column); };
    EXPECT_LE(a.relative_residual(column_of(b), column_of(x)), 1e-14);
  }
}

TEST_P(SparseDirect, PreconditionsEveryKrylovMethod) {
  const SparseRows a = named("diffusion7", 6).with_phases();
  const Entries b = random_entries(a.size(), 1);
  for (const std::string& method : symmetric_methods) {
    const Solved solved = solve(make_solver(make_mat(a), method, "mxpcholesky", "-ksp_mxp_copy auto"), b);
    expect_solved(a, b, solved);
    EXPECT_EQ(solved.iterations, 1) << method;
  }
}

TEST_P(SparseDirect, GivesTheInertia) {
  constexpr int side = 15;
  const auto inertia_of = [](const SparseRows& a) {
    std::array<PetscInt, 3> counts{};
    const Scoped<KSP> ksp = make_ksp(make_mat(a), routes("cholesky")[1]);
    ok(MatGetInertia(factor_of(ksp), &counts[0], &counts[1], &counts[2]));
    return counts;
  };
  const auto eigenvalue = [](int i, int j) {
    return 4 - 2 * std::cos(i * std::numbers::pi / (side + 1)) - 2 * std::cos(j * std::numbers::pi / (side + 1));
  };
  for (const double shift : {0.0, 1.3, 4.4, eigenvalue(3, 3) + 1e-9, eigenvalue(3, 3) - 1e-9}) {
    int below = 0;
    for (int k = 0; k < side * side; ++k) below += eigenvalue(1 + k / side, 1 + k % side) < shift;
    EXPECT_THAT(inertia_of(shifted_laplacian(side, shift)), testing::ElementsAre(below, 0, side * side - below))
        << shift;
  }
  EXPECT_THAT(inertia_of(with_constraints(shifted_laplacian(side, 0), 40)), testing::ElementsAre(40, 0, side * side));
}

}  // namespace
}  // namespace mxp::test
