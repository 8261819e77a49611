#include "systems.hpp"

#include <cmath>
#include <numeric>
#include <random>

#include "problems/dense.hpp"

namespace mxp::test {

Entries::Entries(const char* problem, int order, double condition, unsigned seed)
    : n(order), values(order > 0 ? problems::DenseProblem(problem, order, condition, seed).matrix() : Vector()) {}

Entries Entries::transposed() const {
  Entries other = *this;
  for (int j = 0; j < n; ++j) {
    for (int i = 0; i < n; ++i) other(j, i) = (*this)(i, j);
  }
  return other;
}

Vector Entries::times(const Vector& x) const {
  std::vector<long double> sums(n);
  for (int j = 0; j < n; ++j) {
    for (int i = 0; i < n; ++i) sums[i] += static_cast<long double>((*this)(i, j)) * x[j];
  }
  return {sums.begin(), sums.end()};
}

Vector random_vector(int n, unsigned seed) {
  std::mt19937 generator(seed);
  std::normal_distribution<double> normal;
  Vector x(n);
  for (double& entry : x) entry = normal(generator);
  return x;
}

double backward_excess(const Entries& a, const Vector& b, const Vector& x) {
  const Vector product = a.times(x);
  Vector row_sums(a.n);
  long double residual = 0, solution = 0;
  for (int j = 0; j < a.n; ++j) {
    if (!std::isfinite(x[j])) return HUGE_VAL;
    for (int i = 0; i < a.n; ++i) row_sums[i] += std::abs(a(i, j));
    residual = std::max<long double>(residual, std::abs(b[j] - product[j]));
    solution = std::max<long double>(solution, std::abs(x[j]));
  }
  if (residual == 0) return 0;
  const double norm = *std::max_element(row_sums.begin(), row_sums.end());
  return static_cast<double>(residual / ((std::sqrt(a.n) + 3) * solution * norm * 0x1p-53L));
}

double forward_error(const Vector& x, const Vector& exact, const Vector& floor) {
  double error = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (!std::isfinite(x[i])) return HUGE_VAL;
    error = std::max(error, std::abs(x[i] - exact[i]) / std::max(std::abs(exact[i]), floor[i]));
  }
  return error;
}

Scoped<Mat> DenseTest::make_matrix(const Entries& a, const char* type, int spare_rows) {
  return make_block(a.n, a.n, a.values, type, spare_rows);
}

Scoped<Mat> DenseTest::make_block(int rows, int columns, const Vector& values, const char* type, int spare_rows) {
  Scoped<Mat> matrix;
  ok(MatCreate(PETSC_COMM_SELF, matrix.out()));
  ok(MatSetSizes(matrix, rows, columns, rows, columns));
  ok(MatSetType(matrix, type ? type : has_device_types() ? "seqdensecuda" : MATSEQDENSE));
  if (spare_rows > 0) ok(MatDenseSetLDA(matrix, rows + spare_rows));
  ok(MatSeqAIJSetPreallocation(matrix, columns, nullptr));
  ok(MatSetUp(matrix));
  set_values(matrix, values);
  return matrix;
}

void DenseTest::set_values(Mat matrix, const Vector& values) {
  PetscInt rows = 0, columns = 0;
  ok(MatGetSize(matrix, &rows, &columns));
  std::vector<PetscInt> indices(rows);
  std::iota(indices.begin(), indices.end(), 0);
  for (PetscInt j = 0; j < columns; ++j) {
    ok(MatSetValues(matrix, rows, indices.data(), 1, &j, &values[static_cast<std::size_t>(rows) * j], INSERT_VALUES));
  }
  ok(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
  ok(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
}

Vector DenseTest::values_of(Mat matrix) {
  PetscInt rows = 0, columns = 0, stride = 0;
  const double* entries = nullptr;
  ok(MatGetSize(matrix, &rows, &columns));
  ok(MatDenseGetLDA(matrix, &stride));
  ok(MatDenseGetArrayRead(matrix, &entries));
  Vector values;
  for (PetscInt j = 0; j < columns; ++j) values.insert(values.end(), entries + j * stride, entries + j * stride + rows);
  ok(MatDenseRestoreArrayRead(matrix, &entries));
  return values;
}

Solved DenseTest::solve(KSP ksp, const Vector& b, bool transposed) {
  Mat matrix = nullptr;
  Scoped<Vec> rhs, x;
  ok(KSPGetOperators(ksp, &matrix, nullptr));
  ok(MatCreateVecs(matrix, x.out(), rhs.out()));
  scatter(b, rhs);
  ok(transposed ? KSPSolveTranspose(ksp, rhs, x) : KSPSolve(ksp, rhs, x));
  Solved solved{.x = gather(x)};
  ok(KSPGetConvergedReason(ksp, &solved.reason));
  ok(KSPGetIterationNumber(ksp, &solved.iterations));
  return solved;
}

Solved DenseTest::expect_solved(KSP ksp, const Entries& a, bool transposed) {
  const Entries& system = transposed ? a.transposed() : a;
  const Vector b = system.times(random_vector(a.n));
  Solved solved = solve(ksp, b, transposed);
  EXPECT_GT(solved.reason, 0) << view_of(ksp);
  EXPECT_LE(backward_excess(system, b, solved.x), 1) << view_of(ksp);
  return solved;
}

std::string DenseTest::expect_solved(const Entries& a, const std::string& options) {
  SCOPED_TRACE(options + ", n = " + std::to_string(a.n));
  const Scoped<KSP> ksp = make_ksp(make_matrix(a), options);
  expect_solved(ksp, a);
  return view_of(ksp);
}

std::vector<std::string> DenseTest::routes(const std::string& method) {
  return {"-ksp_type mxpir -pc_type mxp" + method, "-ksp_type preonly -pc_type mxp" + method,
          "-ksp_type preonly -pc_factor_mat_solver_type mxp -pc_type " + method};
}

}  // namespace mxp::test
