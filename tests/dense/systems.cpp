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

Entries Entries::with_phases(bool conjugates) const {
  Entries other = *this;
  for (int j = 0; j < n; ++j) {
    for (int i = 0; i < n; ++i) other(i, j) *= phase(0.7 * (conjugates ? i * i - j * j : i * i + j * j));
  }
  return other;
}

Vector Entries::times(const Vector& x) const {
  std::vector<LongScalar> sums(n);
  for (int j = 0; j < n; ++j) {
    for (int i = 0; i < n; ++i) sums[i] += static_cast<LongScalar>((*this)(i, j)) * x[j];
  }
  return {sums.begin(), sums.end()};
}

Vector random_vector(int n, unsigned seed) {
  std::mt19937 generator(seed);
  std::normal_distribution<double> normal;
  Vector x(n);
  for (Scalar& entry : x) entry = draw(normal, generator);
  return x;
}

double backward_excess(const Entries& a, const Vector& b, const Vector& x) {
  const Vector product = a.times(x);
  std::vector<double> row_sums(a.n);
  long double residual = 0, solution = 0;
  for (int j = 0; j < a.n; ++j) {
    if (!is_finite(x[j])) return HUGE_VAL;
    for (int i = 0; i < a.n; ++i) row_sums[i] += abs(a(i, j));
    residual = std::max<long double>(residual, abs(b[j] - product[j]));
    solution = std::max<long double>(solution, abs(x[j]));
  }
  if (residual == 0) return 0;
  const double norm = *std::max_element(row_sums.begin(), row_sums.end());
  return static_cast<double>(residual / ((std::sqrt(a.n) + 3) * solution * norm * 0x1p-53L));
}

double forward_error(const Vector& x, const Vector& exact, const Vector& least) {
  double error = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (!is_finite(x[i])) return HUGE_VAL;
    error = std::max(error, abs(x[i] - exact[i]) / std::max(abs(exact[i]), abs(least[i])));
  }
  return error;
}

Scoped<Mat> DenseTest::make_matrix(const Entries& a, const char* type, int spare_rows, Spread spread) {
  return make_block(a.n, a.n, a.values, type, spare_rows, spread);
}

Scoped<Mat> DenseTest::make_block(int rows, int columns, const Vector& values, const char* type, int spare_rows,
                                  Spread spread) {
  Scoped<Mat> matrix;
  PetscInt local_rows = spread.local_rows, all_rows = rows;
  ok(PetscSplitOwnership(spread.comm, &local_rows, &all_rows));
  ok(MatCreate(spread.comm, matrix.out()));
  ok(MatSetSizes(matrix, local_rows, rows == columns ? local_rows : PETSC_DECIDE, rows, columns));
  ok(MatSetType(matrix, type ? type : has_device_types() ? "densecuda" : MATDENSE));
  if (spare_rows > 0) ok(MatDenseSetLDA(matrix, local_rows + spare_rows));
  ok(MatSeqAIJSetPreallocation(matrix, columns, nullptr));
  ok(MatMPIAIJSetPreallocation(matrix, columns, nullptr, columns, nullptr));
  ok(MatSetUp(matrix));
  set_values(matrix, values);
  return matrix;
}

void DenseTest::set_values(Mat matrix, const Vector& values) {
  PetscInt rows = 0, columns = 0, first = 0, last = 0;
  ok(MatGetSize(matrix, &rows, &columns));
  ok(MatGetOwnershipRange(matrix, &first, &last));
  std::vector<PetscInt> indices(last - first);
  std::iota(indices.begin(), indices.end(), first);
  for (PetscInt j = 0; j < columns; ++j) {
    const Scalar* column = values.data() + static_cast<std::size_t>(rows) * j;
    ok(MatSetValues(matrix, last - first, indices.data(), 1, &j, to_petsc(column + first), INSERT_VALUES));
  }
  ok(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
  ok(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
}

Vector DenseTest::values_of(Mat matrix) {
  PetscInt rows = 0, columns = 0, stride = 0, first = 0, last = 0;
  const PetscScalar* entries = nullptr;
  ok(MatGetSize(matrix, &rows, &columns));
  ok(MatGetOwnershipRange(matrix, &first, &last));
  ok(MatDenseGetLDA(matrix, &stride));
  ok(MatDenseGetArrayRead(matrix, &entries));
  Vector values(rows * columns);
  for (PetscInt j = 0; j < columns; ++j)
    std::copy_n(from_petsc(entries) + j * stride, last - first, values.data() + j * rows + first);
  ok(MatDenseRestoreArrayRead(matrix, &entries));
  MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPIU_SCALAR, MPIU_SUM,
                PetscObjectComm(reinterpret_cast<PetscObject>(matrix)));
  return values;
}

Scoped<Mat> DenseTest::as_hermitian(Scoped<Mat> matrix) {
  if (has_complex_scalars) ok(MatSetOption(matrix, MAT_HERMITIAN, PETSC_TRUE));
  return matrix;
}

Scoped<KSP> DenseTest::make_ksp(Mat matrix, const std::string& options) {
  const bool is_square = ranks_in(PetscObjectComm(reinterpret_cast<PetscObject>(matrix))) == 4;
  return PetscTest::make_ksp(matrix, (is_square ? "-pc_mxp_grid_rows 2 " : "") + options);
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

Scoped<KSP> DenseTest::expect_solved(const Entries& a, const std::string& options) {
  SCOPED_TRACE(options + ", n = " + std::to_string(a.n));
  Scoped<KSP> ksp = make_ksp(make_matrix(a), options);
  expect_solved(ksp, a);
  return ksp;
}

void DenseTest::expect_block_solved(const Entries& a, const Vector& b, Mat x) {
  const Vector solutions = values_of(x);
  for (std::size_t first = 0; first < b.size(); first += a.n) {
    const auto column = [&](const Vector& block) { return Vector(&block[first], &block[first] + a.n); };
    ASSERT_LE(backward_excess(a, column(b), column(solutions)), 1) << "column " << first / a.n;
  }
}

std::vector<std::string> DenseTest::routes(const std::string& method) {
  return {"-ksp_type mxpir -pc_type mxp" + method, "-ksp_type preonly -pc_type mxp" + method,
          "-ksp_type preonly -pc_factor_mat_solver_type mxp -pc_type " + method};
}

}  // namespace mxp::test
