// The plugin's dense solvers through PETSc, set-up counted, beside cuSOLVER and PETSc's own solver on the CPU.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "api/error.hpp"
#include "case.hpp"
#include "cusolver.hpp"
#include "petsc/runtime/scalars.hpp"
#include "petscmxp.h"

namespace mxp::benchmark {
namespace {

constexpr const char* help =
    "Times dense solves of matrices that start on the GPU. KSP and PC options reach the plugin's solver.\n"
    "  -problems gauss:4096,graded:32768:1e12   name:n or name:n:condition\n"
    "  -rhs 1,64        the numbers of right-hand sides\n"
    "  -repeat 3        timed runs of each solver, whose median counts; one untimed run comes first\n"
    "  -cpu_up_to 8192  also run PETSc's LU or Cholesky on the CPU, up to this size\n"
    "  -irs             also run cusolverDnIRSXgesv\n"
    "  -from_host       also give the plugin the matrix in host memory\n";

void ok(PetscErrorCode code) {
  if (code) throw Error(Error::Kind::library, "a PETSc call failed");
}

struct Plan {
  PetscInt repeat = 3;
  PetscInt cpu_up_to = 0;
  PetscBool irs = PETSC_FALSE;
  PetscBool from_host = PETSC_FALSE;
};

/// A matrix and right-hand sides, of which the first belongs to the problem's solution.
class System {
 public:
  System(const problems::DenseProblem& problem, PetscInt columns) : is_definite_(problem.is_positive_definite()) {
    const auto n = static_cast<PetscInt>(problem.size());
    // A PETSc with 32-bit indices cannot allocate a matrix of more than 46340 rows itself.
    if (cudaMalloc(&storage_, problem.size() * n * sizeof(Scalar)) != cudaSuccess) {
      throw Error(Error::Kind::out_of_memory, "the matrix does not fit the GPU");
    }
    problem.fill_on_device(0, n, static_cast<Scalar*>(storage_), n);
    ok(MatCreateSeqDenseCUDA(PETSC_COMM_SELF, n, n, static_cast<PetscScalar*>(storage_), &a_));
    if (is_definite_) ok(MatSetOption(a_, has_complex_scalars ? MAT_HERMITIAN : MAT_SPD, PETSC_TRUE));

    PetscScalar* entries = nullptr;
    ok(MatCreateSeqDenseCUDA(PETSC_COMM_SELF, n, columns, nullptr, &x_));
    ok(MatDenseGetArrayWrite(x_, &entries));
    for (PetscInt k = 0; k < columns; ++k) {
      const std::vector<Scalar> solution = problem.solution();
      std::rotate_copy(solution.begin(), solution.begin() + k % n, solution.end(),
                       petsc::from_petsc(entries) + problem.size() * k);
    }
    ok(MatDenseRestoreArrayWrite(x_, &entries));
    ok(MatMatMult(a_, x_, MAT_INITIAL_MATRIX, PETSC_DETERMINE, &b_));
  }
  System(const System&) = delete;
  ~System() {
    for (Mat* matrix : {&a_, &b_, &x_}) (void)MatDestroy(matrix);
    cudaFree(storage_);
  }

  void move_to_host() {
    for (Mat* matrix : {&a_, &b_, &x_}) ok(MatConvert(*matrix, MATSEQDENSE, MAT_INPLACE_MATRIX, matrix));
  }

  Scalar* matrix_on_device() const { return static_cast<Scalar*>(storage_); }
  const Scalar* rhs_on_device() const {
    const PetscScalar* entries = nullptr;
    ok(MatDenseCUDAGetArrayRead(b_, &entries));
    const Scalar* kept = petsc::from_petsc(entries);
    ok(MatDenseCUDARestoreArrayRead(b_, &entries));
    return kept;
  }

  /// With a new KSP. `bytes` is the device memory that it holds at the end.
  Timed solve(bool with_plugin, double& bytes) const {
    PetscInt n = 0, columns = 0, iterations = 0;
    ok(MatGetSize(b_, &n, &columns));
    ok(MatZeroEntries(x_));
    Vec b = nullptr, x = nullptr;
    ok(MatCreateVecs(a_, &x, &b));
    ok(MatGetColumnVector(b_, b, 0));
    bytes = free_bytes();

    const Stopwatch watch;
    KSP ksp = make_ksp(with_plugin, columns);
    ok(columns == 1 ? KSPSolve(ksp, b, x) : KSPMatSolve(ksp, b_, x_));
    cudaDeviceSynchronize();
    Timed timed{watch.milliseconds(), std::vector<Scalar>(n)};

    bytes -= free_bytes();
    ok(KSPGetIterationNumber(ksp, &iterations));
    timed.iterations = static_cast<int>(iterations);
    if (columns > 1) ok(MatGetColumnVector(x_, x, 0));
    const PetscScalar* entries = nullptr;
    ok(VecGetArrayRead(x, &entries));
    std::copy_n(petsc::from_petsc(entries), n, timed.x.begin());
    ok(VecRestoreArrayRead(x, &entries));
    ok(KSPDestroy(&ksp));
    ok(VecDestroy(&b));
    ok(VecDestroy(&x));
    return timed;
  }

 private:
  static double free_bytes() {
    std::size_t available = 0, total = 0;
    cudaDeviceSynchronize();
    cudaMemGetInfo(&available, &total);
    return static_cast<double>(available);
  }

  KSP make_ksp(bool with_plugin, PetscInt columns) const {
    KSP ksp = nullptr;
    PC pc = nullptr;
    ok(KSPCreate(PETSC_COMM_SELF, &ksp));
    ok(KSPSetOperators(ksp, a_, a_));
    ok(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
    ok(KSPSetType(ksp, with_plugin && columns == 1 ? "mxpir" : KSPPREONLY));
    ok(KSPGetPC(ksp, &pc));
    ok(PCSetType(pc, with_plugin ? (is_definite_ ? PCMXPCHOLESKY : PCMXPLU) : (is_definite_ ? PCCHOLESKY : PCLU)));
    if (with_plugin) ok(KSPSetFromOptions(ksp));
    return ksp;
  }

  bool is_definite_;
  void* storage_ = nullptr;
  Mat a_ = nullptr, b_ = nullptr, x_ = nullptr;
};

Timed median_of(PetscInt repeat, const std::function<Timed()>& solve) {
  solve();
  std::vector<Timed> runs(repeat);
  std::generate(runs.begin(), runs.end(), solve);
  std::sort(runs.begin(), runs.end(), [](const Timed& a, const Timed& b) { return a.milliseconds < b.milliseconds; });
  return runs[repeat / 2];
}

/// Relative, in the infinity norm.
double error_of(const Timed& timed, const std::vector<Scalar>& exact) {
  double error = 0, size = 0;
  for (std::size_t i = 0; i < exact.size(); ++i) {
    const double distance = abs(timed.x[i] - exact[i]);
    error = std::isnan(distance) ? HUGE_VAL : std::max(error, distance);
    size = std::max(size, abs(exact[i]));
  }
  return error / size;
}

void compare(const std::string& name, PetscInt columns, const Plan& plan) {
  const problems::DenseProblem problem = problem_named(name);
  const double matrix_bytes = sizeof(Scalar) * std::pow(problem.size(), 2);
  System system(problem, columns);
  double bytes = 0;
  const Timed mixed = median_of(plan.repeat, [&] { return system.solve(true, bytes); });
  const Timed fp64 = median_of(plan.repeat, [&] {
    return solve_in_fp64(problem, system.matrix_on_device(), system.rhs_on_device(), static_cast<int>(columns));
  });
  std::printf("%-20s %5d %10.2f %10.2f %6.2f %5d %10.1e %10.1e %7.2f", name.c_str(), static_cast<int>(columns),
              fp64.milliseconds, mixed.milliseconds, fp64.milliseconds / mixed.milliseconds, mixed.iterations,
              error_of(fp64, problem.solution()), error_of(mixed, problem.solution()), bytes / matrix_bytes);
  if (plan.irs) {
    const Timed irs = median_of(plan.repeat, [&] { return solve_with_irs(problem, system.rhs_on_device()); });
    std::printf("  IRS %.1f ms, ratio %.2f", irs.milliseconds, irs.milliseconds / mixed.milliseconds);
  }
  if (plan.from_host || problem.size() <= plan.cpu_up_to) system.move_to_host();
  if (plan.from_host) {
    const double total = median_of(plan.repeat, [&] { return system.solve(true, bytes); }).milliseconds;
    std::printf("  from the host %.1f ms", total);
  }
  if (problem.size() <= plan.cpu_up_to) std::printf("  CPU FP64 %.1f ms", system.solve(false, bytes).milliseconds);
  std::printf("\n");
  std::fflush(stdout);
}

void run() {
  ok(PetscMxpInitializePackage());
  Plan plan;
  constexpr PetscInt most = 64;
  char* names[most];
  PetscInt columns[most] = {1}, name_count = most, column_count = most;
  ok(PetscOptionsGetStringArray(nullptr, nullptr, "-problems", names, &name_count, nullptr));
  ok(PetscOptionsGetIntArray(nullptr, nullptr, "-rhs", columns, &column_count, nullptr));
  ok(PetscOptionsGetInt(nullptr, nullptr, "-repeat", &plan.repeat, nullptr));
  ok(PetscOptionsGetInt(nullptr, nullptr, "-cpu_up_to", &plan.cpu_up_to, nullptr));
  ok(PetscOptionsGetBool(nullptr, nullptr, "-irs", &plan.irs, nullptr));
  ok(PetscOptionsGetBool(nullptr, nullptr, "-from_host", &plan.from_host, nullptr));
  column_count = std::max<PetscInt>(column_count, 1);
  if (name_count == 0 || plan.repeat < 1 || *std::min_element(columns, columns + column_count) < 1) {
    throw Error(Error::Kind::invalid, help);
  }

  std::printf("%-20s %5s %10s %10s %6s %5s %10s %10s %7s\n", "problem", "rhs", "FP64 ms", "mixed ms", "ratio", "its",
              "FP64 error", "error", "memory");
  for (PetscInt i = 0; i < name_count; ++i) {
    for (PetscInt k = 0; k < column_count; ++k) compare(names[i], columns[k], plan);
    ok(PetscFree(names[i]));
  }
}

}  // namespace
}  // namespace mxp::benchmark

int main(int argc, char** argv) {
  PetscCall(PetscInitialize(&argc, &argv, nullptr, mxp::benchmark::help));
  int status = 0;
  try {
    mxp::benchmark::run();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    status = 1;
  }
  PetscCall(PetscFinalize());
  return status;
}
