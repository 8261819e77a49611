#include "support/sparse_systems.hpp"

#include <cmath>
#include <random>

#include "problems/sparse.hpp"

namespace mxp::test {

Entries SparseRows::times(const Entries& x) const {
  Entries y(rows.size());
  for (int i = 0; i < size(); ++i) {
    for (const auto& [j, value] : rows[i]) y[i] += value * x[j];
  }
  return y;
}

SparseRows SparseRows::transposed() const {
  SparseRows transpose{decltype(rows)(rows.size())};
  for (int i = 0; i < size(); ++i) {
    for (const auto& [j, value] : rows[i]) transpose.rows[j][i] = value;
  }
  return transpose;
}

SparseRows SparseRows::scaled(const Entries& left, const Entries& right) const {
  SparseRows result = *this;
  for (int i = 0; i < size(); ++i) {
    for (auto& [j, value] : result.rows[i]) value *= left[i] * right[j];
  }
  return result;
}

SparseRows SparseRows::with_phases(unsigned seed) const {
  SparseRows result = *this;
  const auto angle = [seed](int i) { return std::fmod((i + seed + 1.0) * (i + seed + 1.0) * 0.7548776662, 2 * M_PI); };
  for (int i = 0; i < size(); ++i) {
    for (auto& [j, value] : result.rows[i]) value *= phase(angle(i) - angle(j));
  }
  return result;
}

double SparseRows::relative_residual(const Entries& b, const Entries& x) const {
  long double squares = 0;
  for (int i = 0; i < size(); ++i) {
    LongScalar r = b[i];
    for (const auto& [j, value] : rows[i]) r -= static_cast<LongScalar>(value) * x[j];
    squares += squared_abs(r);
  }
  return static_cast<double>(std::sqrt(squares) / norm_of(b));
}

SparseRows named(const char* problem, int side) {
  const auto csr = problems::SparseProblem(problem, side).matrix();
  SparseRows a{decltype(a.rows)(csr.rows())};
  for (int i = 0; i < csr.rows(); ++i) {
    for (int k = csr.offsets[i]; k < csr.offsets[i + 1]; ++k) a.rows[i][csr.columns[k]] = csr.values[k];
  }
  return a;
}

SparseRows random_graph(int size, unsigned seed, double shift, double skew) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<double> uniform(0.1, 1);
  SparseRows a{decltype(a.rows)(size)};
  for (int i = 0; i < size; ++i) {
    a.rows[i][i] += shift;
    for (unsigned edges = i == 0 ? 0 : 1 + random() % 3; edges > 0; --edges) {
      const int j = static_cast<int>(random() % i);
      const double weight = uniform(random);
      a.rows[i][i] += weight;
      a.rows[j][j] += weight;
      a.rows[i][j] -= weight * (1 + skew);
      a.rows[j][i] -= weight * (1 - skew);
    }
  }
  return a;
}

SparseRows beam(int size) {
  SparseRows a{decltype(a.rows)(size)};
  for (int i = 0; i < size; ++i) {
    for (int j = std::max(i - 2, 0); j <= std::min(i + 2, size - 1); ++j) {
      a.rows[i][j] = (i == j ? 6 - (i == 0) - (i == size - 1) : std::abs(i - j) == 1 ? -4 : 1) / 3.0;
    }
  }
  return a;
}

Entries random_entries(int size, unsigned seed) {
  std::mt19937 random(seed);
  std::normal_distribution<double> normal;
  Entries x(size);
  for (Scalar& entry : x) entry = draw(normal, random);
  return x;
}

Entries non_finite_scalars() {
  Entries all{std::nan(""), HUGE_VAL, from_parts<Scalar>(1, std::nan("")), from_parts<Scalar>(1, HUGE_VAL)};
  all.resize(std::size_t{2} * scalar_parts);
  return all;
}

double norm_of(const Entries& x) { return distance(x, Entries(x.size())); }

double distance(const Entries& x, const Entries& y) {
  long double squares = 0;
  for (std::size_t i = 0; i < x.size(); ++i) squares += squared_abs(static_cast<LongScalar>(x[i]) - y[i]);
  return static_cast<double>(std::sqrt(squares));
}

Scoped<Mat> KrylovTest::make_mat(const SparseRows& a, MatType type, int block_size, PetscInt local_rows,
                                 MPI_Comm comm) {
  Scoped<Mat> matrix;
  ok(MatCreate(comm, matrix.out()));
  ok(MatSetSizes(matrix, local_rows, local_rows, a.size(), a.size()));
  ok(MatSetBlockSize(matrix, block_size));
  ok(MatSetType(matrix, type ? type : has_device_types() ? MATAIJCUSPARSE : MATAIJ));
  PetscInt longest = 0;
  for (const auto& row : a.rows) longest = std::max(longest, static_cast<PetscInt>(row.size()));
  ok(MatSeqAIJSetPreallocation(matrix, longest, nullptr));
  ok(MatMPIAIJSetPreallocation(matrix, longest, nullptr, longest, nullptr));
  ok(MatSetUp(matrix));
  if (type && std::string(type) == MATSBAIJ) ok(MatSetOption(matrix, MAT_IGNORE_LOWER_TRIANGULAR, PETSC_TRUE));
  set_values(matrix, a);
  return matrix;
}

Scoped<Mat> KrylovTest::make_shell(Mat matrix) {
  const auto multiply = +[](Mat self, Vec x, Vec y) {
    Mat inner = nullptr;
    PetscCall(MatShellGetContext(self, &inner));
    return MatMult(inner, x, y);
  };
  PetscInt rows = 0;
  VecType vectors = nullptr;
  Scoped<Mat> shell;
  ok(MatGetLocalSize(matrix, &rows, nullptr));
  ok(MatGetVecType(matrix, &vectors));
  ok(MatCreateShell(PETSC_COMM_WORLD, rows, rows, PETSC_DECIDE, PETSC_DECIDE, matrix, shell.out()));
  ok(MatShellSetVecType(shell, vectors));
  ok(MatShellSetOperation(shell, MATOP_MULT, reinterpret_cast<void (*)()>(multiply)));
  return shell;
}

void KrylovTest::set_values(Mat matrix, const SparseRows& a) {
  PetscInt first = 0, last = 0;
  ok(MatGetOwnershipRange(matrix, &first, &last));
  ok(MatSetOption(matrix, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  for (PetscInt i = first; i < last; ++i) {
    for (const auto& [j, value] : a.rows[i]) ok(MatSetValue(matrix, i, j, petsc_scalar(value), INSERT_VALUES));
  }
  ok(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
  ok(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
}

Scoped<KSP> KrylovTest::make_solver(Mat matrix, const std::string& method, const std::string& pc,
                                    const std::string& options) {
  return make_ksp(matrix, "-ksp_rtol 1e-10 -ksp_atol 0 -ksp_type " + method + " -pc_type " + pc +
                              " -ksp_mxp_copy always " + options);
}

Solved KrylovTest::solve(KSP ksp, const Entries& b, const Entries& guess, bool transposed) {
  Mat matrix = nullptr;
  Scoped<Vec> solution, rhs;
  ok(KSPGetOperators(ksp, &matrix, nullptr));
  ok(MatCreateVecs(matrix, solution.out(), rhs.out()));
  scatter(b, rhs);
  scatter(guess.empty() ? Entries(b.size(), 7) : guess, solution);
  ok(KSPSetInitialGuessNonzero(ksp, guess.empty() ? PETSC_FALSE : PETSC_TRUE));
  ok(transposed ? KSPSolveTranspose(ksp, rhs, solution) : KSPSolve(ksp, rhs, solution));

  Solved solved{.x = gather(solution)};
  PetscInt iterations = 0;
  KSPType type = nullptr;
  ok(KSPGetConvergedReason(ksp, &solved.reason));
  ok(KSPGetIterationNumber(ksp, &iterations));
  ok(KSPGetType(ksp, &type));
  solved.iterations = static_cast<int>(iterations);
  if (std::string(type).starts_with("mxp")) {
    ok(KSPMxpGetSolveInfo(ksp, &solved.info));
    EXPECT_STREQ(solved.info.backend, GetParam().backend_name());
  }
  return solved;
}

Solved KrylovTest::solve(const SparseRows& a, const Entries& b, const std::string& method, const std::string& pc,
                         const std::string& options) {
  return solve(make_solver(make_mat(a), method, pc, options), b);
}

void KrylovTest::expect_solved(const SparseRows& a, const Entries& b, const Solved& solved, double rtol) {
  EXPECT_EQ(solved.reason, KSP_CONVERGED_RTOL) << KSPConvergedReasons[solved.reason] << " after " << solved.iterations;
  EXPECT_LE(a.relative_residual(b, solved.x), 1.01 * rtol);
}

}  // namespace mxp::test
