// Many right-hand sides on the CPU: the plugin's dense solvers, set-up counted, beside LAPACK's.
//
//   dense_columns columns name:n[:condition]...
#include <algorithm>
#include <cstdio>

#include "api/error.hpp"
#include "case.hpp"
#include "petsc/runtime/scalars.hpp"
#include "petscmxp.h"

// It needs PETSc's types.
#include <petscblaslapack.h>

namespace mxp::benchmark {
namespace {

void check(PetscErrorCode code) {
  if (code) throw Error(Error::Kind::library, "a PETSc call failed");
}

/// PETSc's own PCs may solve for one column at a time. LAPACK works in place, and its copies are not timed.
double time_lapack(bool is_definite, Mat a, Mat b, Mat x) {
  PetscInt rows = 0, columns = 0;
  Mat copy = nullptr;
  PetscScalar *factors = nullptr, *solutions = nullptr;
  check(MatGetSize(b, &rows, &columns));
  check(MatDuplicate(a, MAT_COPY_VALUES, &copy));
  check(MatCopy(b, x, SAME_NONZERO_PATTERN));
  check(MatDenseGetArray(copy, &factors));
  check(MatDenseGetArray(x, &solutions));
  PetscBLASInt n = static_cast<PetscBLASInt>(rows), count = static_cast<PetscBLASInt>(columns), info = 0;
  std::vector<PetscBLASInt> pivots(n);

  const Stopwatch watch;
  if (is_definite) {
    LAPACKpotrf_("L", &n, factors, &n, &info);
    if (info == 0) LAPACKpotrs_("L", &n, &count, factors, &n, solutions, &n, &info);
  } else {
    LAPACKgetrf_(&n, &n, factors, &n, pivots.data(), &info);
    if (info == 0) LAPACKgetrs_("N", &n, &count, factors, &n, pivots.data(), solutions, &n, &info);
  }
  const double time = watch.milliseconds();
  check(MatDenseRestoreArray(copy, &factors));
  check(MatDenseRestoreArray(x, &solutions));
  check(MatDestroy(&copy));
  if (info != 0) throw Error(Error::Kind::library, "LAPACK failed");
  return time;
}

/// With a new KSP.
double time_plugin(bool is_definite, Mat a, Mat b, Mat x) {
  KSP ksp = nullptr;
  PC pc = nullptr;
  const Stopwatch watch;
  check(KSPCreate(PETSC_COMM_SELF, &ksp));
  check(KSPSetOperators(ksp, a, a));
  check(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
  check(KSPSetType(ksp, KSPPREONLY));
  check(KSPGetPC(ksp, &pc));
  check(PCSetType(pc, is_definite ? PCMXPCHOLESKY : PCMXPLU));
  check(KSPSetFromOptions(ksp));
  check(KSPMatSolve(ksp, b, x));
  const double time = watch.milliseconds();
  check(KSPDestroy(&ksp));
  return time;
}

/// Relative, in the Frobenius norm. Overwrites x.
double error_of(Mat x, Mat exact) {
  PetscReal error = 0, size = 0;
  check(MatAXPY(x, -1, exact, SAME_NONZERO_PATTERN));
  check(MatNorm(x, NORM_FROBENIUS, &error));
  check(MatNorm(exact, NORM_FROBENIUS, &size));
  return error / size;
}

void compare(const char* name, Mat a, bool is_definite, PetscInt columns) {
  PetscInt n = 0;
  Mat exact = nullptr, b = nullptr, x = nullptr;
  check(MatGetSize(a, &n, nullptr));
  check(MatCreateSeqDense(PETSC_COMM_SELF, n, columns, nullptr, &exact));
  check(MatSetRandom(exact, nullptr));
  check(MatMatMult(a, exact, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &b));
  check(MatDuplicate(exact, MAT_COPY_VALUES, &x));

  double times[] = {HUGE_VAL, HUGE_VAL}, errors[2] = {};
  for (int run = 0; run < 4; ++run) {
    times[run % 2] = std::min(times[run % 2], (run % 2 ? time_plugin : time_lapack)(is_definite, a, b, x));
    errors[run % 2] = error_of(x, exact);
  }
  std::printf("%-20s %5d %10.0f %10.0f %6.2f %10.1e %10.1e\n", name, static_cast<int>(columns), times[0], times[1],
              times[0] / times[1], errors[0], errors[1]);
  std::fflush(stdout);
  for (Mat* block : {&exact, &b, &x}) check(MatDestroy(block));
}

void compare(const char* name, PetscInt columns) {
  const problems::DenseProblem problem = problem_named(name);
  const auto n = static_cast<PetscInt>(problem.size());
  std::vector<Scalar> entries(problem.size() * n);
  problem.fill(0, n, entries.data(), n);
  Mat a = nullptr;
  check(MatCreateSeqDense(PETSC_COMM_SELF, n, n, petsc::to_petsc(entries.data()), &a));
  if (problem.is_positive_definite()) check(MatSetOption(a, MAT_SPD, PETSC_TRUE));
  compare(name, a, problem.is_positive_definite(), columns);
  check(MatDestroy(&a));
}

}  // namespace
}  // namespace mxp::benchmark

int main(int argc, char** argv) {
  PetscCall(PetscInitializeNoArguments());
  PetscCall(PetscMxpInitializePackage());
  int status = 0;
  try {
    std::printf("%-20s %5s %10s %10s %6s %10s %10s\n", "problem", "rhs", "FP64 ms", "mixed ms", "ratio", "FP64 error",
                "error");
    for (int i = 2; i < argc; ++i) mxp::benchmark::compare(argv[i], std::max(std::atoi(argv[1]), 1));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    status = 1;
  }
  PetscCall(PetscFinalize());
  return status;
}
