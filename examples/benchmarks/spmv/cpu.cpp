// The sparse product on one core, beside MatMult of PETSc's AIJ.
//
//   bench_spmv_cpu [matrix...]
#include <petscmat.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

#include "api/buffer.hpp"
#include "api/error.hpp"
#include "api/sparse.hpp"
#include "benchmarks/spmv/cases.hpp"
#include "loader/loader.hpp"
#include "problems/sparse.hpp"

namespace mxp::spmv {
namespace {

constexpr std::array<Case, 8> cases{{
    {"small", [] { return grid("diffusion7", 48); }},
    {"grid7", [] { return grid("diffusion7", 160); }},
    {"grid27", [] { return grid("diffusion27", 100); }},
    {"unsymmetric27", [] { return problems::with_blocks(grid("diffusion27", 100), 1); }},
    {"elasticity_mesh", [] { return problems::with_blocks(problems::unstructured_mesh(56), 3); }},
    {"mesh", [] { return problems::unstructured_mesh(110); }},
    {"shuffled_mesh", [] { return problems::unstructured_mesh(130, true); }},
    {"power_law", [] { return problems::power_law(500000); }},
}};

void check(PetscErrorCode code) {
  if (code) throw Error(Error::Kind::library, "PETSc failed");
}

template <class Work>
double milliseconds_once(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

/// The median of five calls.
template <class Work>
double milliseconds(const Work& work) {
  std::array<double, 5> times{};
  for (double& time : times) time = milliseconds_once(work);
  std::sort(times.begin(), times.end());
  return times[2];
}

double time_aij(Matrix& a, const std::vector<double>& x) {
  std::vector<PetscInt> offsets(a.offsets.begin(), a.offsets.end()), columns(a.columns.begin(), a.columns.end());
  Mat aij = nullptr;
  Vec in = nullptr, out = nullptr;
  check(MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, a.rows(), a.rows(), offsets.data(), columns.data(), a.values.data(),
                                  &aij));
  check(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, a.rows(), x.data(), &in));
  check(VecDuplicate(in, &out));
  const double time = milliseconds([&] { check(MatMult(aij, in, out)); });
  check(VecDestroy(&in));
  check(VecDestroy(&out));
  check(MatDestroy(&aij));
  return time;
}

void compare(const char* name, Matrix a) {
  const std::vector<double> x = problems::sparse_solution(a.rows(), 0, a.rows());
  const std::vector<float> narrow(x.begin(), x.end());
  std::vector<double> y(a.rows());
  const CsrPattern csr{a.rows(), a.rows(), std::ssize(a.values), a.offsets.data(), a.columns.data()};
  const double peer = time_aij(a, x);
  std::printf("\n%s: %d rows, %zu entries; AIJ %.2f ms\n", name, a.rows(), a.values.size(), peer);

  for (const VectorUnit unit : {VectorUnit::avx512, VectorUnit::avx2}) {
    Backend& backend = loader::host_backend({}, {.max_vector_unit = unit});
    if (backend.device.vector_unit != unit && unit == VectorUnit::avx512) continue;
    std::shared_ptr<SparsePlan> plan;
    const double planning = milliseconds_once([&] { plan = backend.sparse->plan(csr); });
    for (const Format format : {Format::fp64, Format::fp32, Format::fp16}) {
      const bool is_exact = format == Format::fp64;
      const auto matrix = plan->make_matrix(format, is_exact ? Format::fp64 : Format::fp32);
      const double conversion = planning + milliseconds_once([&] { matrix->refresh(csr, {a.values.data()}); });
      const SparseProduct product{is_exact ? static_cast<const void*>(x.data()) : narrow.data(), y.data()};
      const double time = milliseconds([&] { matrix->multiply(product); });
      std::printf("  %7.2f ms, ratio %5.2f, %5.1f GB/s, conversion %6.1f ms: %s\n", time, peer / time,
                  1e-6 * matrix->bytes_moved() / time, conversion, matrix->describe().c_str());
      std::fflush(stdout);
    }
  }
}

}  // namespace
}  // namespace mxp::spmv

int main(int argc, char** argv) {
  using namespace mxp::spmv;
  try {
    check(PetscInitializeNoArguments());
    for (const Case& each : chosen(cases, argc, argv)) compare(each.name, each.make());
    check(PetscFinalize());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
