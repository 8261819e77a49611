#include <cuda_runtime.h>

#include <algorithm>
#include <memory>

#include "api/error.hpp"
#include "problems/dense.hpp"

namespace mxp::problems {
namespace {

/// One block for each column.
__global__ void write_rows(DenseEntries entry, std::int64_t first, std::int64_t last, Scalar* a, std::int64_t lda) {
  const std::int64_t j = blockIdx.x;
  for (std::int64_t i = first + threadIdx.x; i < last; i += blockDim.x) a[i - first + lda * j] = entry(i, j);
}

void require(cudaError_t status) {
  if (status != cudaSuccess) throw Error(Error::Kind::library, "making a dense matrix: ", cudaGetErrorString(status));
}

}  // namespace

void DenseProblem::fill_on_device(std::int64_t first, std::int64_t last, Scalar* a, std::int64_t lda) const {
  const std::size_t bytes = table_.size() * sizeof(double);
  double* table = nullptr;
  require(cudaMalloc(&table, std::max(bytes, sizeof(double))));
  const std::unique_ptr<double, cudaError_t (*)(void*)> owner(table, cudaFree);
  require(cudaMemcpy(table, table_.data(), bytes, cudaMemcpyHostToDevice));
  require(cudaDeviceSynchronize());  // another stream may still be zeroing the matrix
  write_rows<<<static_cast<unsigned>(n_), 256>>>(entries(table), first, last, a, lda);
  require(cudaGetLastError());
  require(cudaDeviceSynchronize());
}

}  // namespace mxp::problems
