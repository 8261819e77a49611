#include "cusolver.hpp"

#include <cuda_runtime_api.h>
#include <cusolverDn.h>

#include <memory>

#include "api/error.hpp"
#include "case.hpp"

namespace mxp::benchmark {
namespace {

void require(int status, int line = __builtin_LINE()) {
  if (status != 0) throw Error(Error::Kind::library, "CUDA or cuSOLVER returned ", status, " at line ", line);
}

template <class T>
auto on_device(std::size_t count) {
  void* data = nullptr;
  require(cudaMalloc(&data, count * sizeof(T) + 1));
  return std::unique_ptr<T, cudaError_t (*)(void*)>(static_cast<T*>(data), cudaFree);
}

template <class T>
std::vector<T> fetch(const T* data, std::size_t count) {
  std::vector<T> host(count);
  require(cudaMemcpy(host.data(), data, count * sizeof(T), cudaMemcpyDeviceToHost));
  return host;
}

cusolverDnHandle_t handle() {
  static cusolverDnHandle_t created = nullptr;
  if (!created) require(cusolverDnCreate(&created));
  return created;
}

}  // namespace

Timed solve_in_fp64(const problems::DenseProblem& problem, Scalar* a, const Scalar* b, int columns) {
  constexpr cudaDataType fp64 = has_complex_scalars ? CUDA_C_64F : CUDA_R_64F;
  constexpr cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;
  const std::int64_t n = problem.size();
  const auto x = on_device<Scalar>(n * columns);
  const auto pivots = on_device<std::int64_t>(n);
  const auto info = on_device<int>(2);
  require(cudaMemcpy(x.get(), b, n * columns * sizeof(Scalar), cudaMemcpyDeviceToDevice));

  cusolverDnParams_t params = nullptr;
  require(cusolverDnCreateParams(&params));
  std::size_t bytes = 0, host_bytes = 0;
  require(problem.is_positive_definite()
              ? cusolverDnXpotrf_bufferSize(handle(), params, lower, n, fp64, a, n, fp64, &bytes, &host_bytes)
              : cusolverDnXgetrf_bufferSize(handle(), params, n, n, fp64, a, n, fp64, &bytes, &host_bytes));
  const auto work = on_device<char>(bytes);
  std::vector<char> host_work(host_bytes + 1);

  require(cudaDeviceSynchronize());
  const Stopwatch watch;
  if (problem.is_positive_definite()) {
    require(cusolverDnXpotrf(handle(), params, lower, n, fp64, a, n, fp64, work.get(), bytes, host_work.data(),
                             host_bytes, info.get()));
    require(cusolverDnXpotrs(handle(), params, lower, n, columns, fp64, a, n, fp64, x.get(), n, info.get() + 1));
  } else {
    require(cusolverDnXgetrf(handle(), params, n, n, fp64, a, n, pivots.get(), fp64, work.get(), bytes,
                             host_work.data(), host_bytes, info.get()));
    require(cusolverDnXgetrs(handle(), params, CUBLAS_OP_N, n, columns, fp64, a, n, pivots.get(), fp64, x.get(), n,
                             info.get() + 1));
  }
  require(cudaDeviceSynchronize());
  const double milliseconds = watch.milliseconds();
  require(fetch(info.get(), 1).front());
  require(cusolverDnDestroyParams(params));
  problem.fill_on_device(0, n, a, n);
  return {milliseconds, fetch(x.get(), n)};
}

Timed solve_with_irs(const problems::DenseProblem& problem, const Scalar* b) {
  const auto n = static_cast<int>(problem.size());
  const auto a = on_device<Scalar>(problem.size() * n), rhs = on_device<Scalar>(n), x = on_device<Scalar>(n);
  const auto info = on_device<int>(1);
  problem.fill_on_device(0, n, a.get(), n);
  require(cudaMemcpy(rhs.get(), b, n * sizeof(Scalar), cudaMemcpyDeviceToDevice));

  cusolverDnIRSParams_t params = nullptr;
  cusolverDnIRSInfos_t infos = nullptr;
  require(cusolverDnIRSParamsCreate(&params));
  require(cusolverDnIRSInfosCreate(&infos));
  require(cusolverDnIRSParamsSetSolverPrecisions(params, has_complex_scalars ? CUSOLVER_C_64F : CUSOLVER_R_64F,
                                                 has_complex_scalars ? CUSOLVER_C_16F : CUSOLVER_R_16F));
  require(cusolverDnIRSParamsSetRefinementSolver(params, CUSOLVER_IRS_REFINE_GMRES));
  std::size_t bytes = 0;
  require(cusolverDnIRSXgesv_bufferSize(handle(), params, n, 1, &bytes));
  const auto work = on_device<char>(bytes);

  require(cudaDeviceSynchronize());
  const Stopwatch watch;
  int iterations = 0;
  require(cusolverDnIRSXgesv(handle(), params, infos, n, 1, a.get(), n, rhs.get(), n, x.get(), n, work.get(), bytes,
                             &iterations, info.get()));
  require(cudaDeviceSynchronize());
  const double milliseconds = watch.milliseconds();
  require(cusolverDnIRSInfosDestroy(infos));
  require(cusolverDnIRSParamsDestroy(params));
  return {milliseconds, fetch(x.get(), n), iterations};
}

}  // namespace mxp::benchmark
