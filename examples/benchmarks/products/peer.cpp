#include "peer.hpp"

#include <cublasLt.h>

#include <optional>

#include "api/error.hpp"

namespace mxp::bench {
namespace {

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw Error(Error::Kind::library, "cuBLASLt: ", cublasLtGetStatusString(status));
}

std::optional<cudaDataType> type_of(Format format) {
  switch (describe(format).element) {
    case Element::fp32:
    case Element::tf32: return CUDA_R_32F;
    case Element::fp16: return CUDA_R_16F;
    case Element::bf16: return CUDA_R_16BF;
    case Element::e4m3: return CUDA_R_8F_E4M3;
    default: return std::nullopt;
  }
}

}  // namespace

std::function<void()> cublaslt_product(Stream stream, const Buffer<std::byte>& workspace, const PackedView& a,
                                       const PackedView& b, float beta, MatrixView<float> c) {
  static cublasLtHandle_t handle = nullptr;
  if (!handle) check(cublasLtCreate(&handle));
  const Format format = a.packing.format;
  const std::optional<cudaDataType> type = type_of(format);
  if (!type) return {};

  // cuBLAS is column-major, so it computes C^T = B^T A^T.
  const Size depth = Size{a.runs} * a.blocks * block_length, stride = a.pitch * block_length / a.block_bytes;
  cublasLtMatrixLayoutOpaque_t left, right, result;
  check(cublasLtMatrixLayoutInit(&left, *type, depth, b.lines, stride));
  check(cublasLtMatrixLayoutInit(&right, *type, depth, a.lines, stride));
  check(cublasLtMatrixLayoutInit(&result, CUDA_R_32F, c.columns, c.rows, c.row_stride));
  cublasLtMatmulDescOpaque_t product;
  check(cublasLtMatmulDescInit(&product, format == Format::tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F,
                               CUDA_R_32F));
  const cublasOperation_t transpose = CUBLAS_OP_T;
  check(cublasLtMatmulDescSetAttribute(&product, CUBLASLT_MATMUL_DESC_TRANSA, &transpose, sizeof(transpose)));

  cublasLtMatmulPreferenceOpaque_t preference;
  const std::size_t bytes = workspace.bytes();
  check(cublasLtMatmulPreferenceInit(&preference));
  check(cublasLtMatmulPreferenceSetAttribute(&preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &bytes,
                                             sizeof(bytes)));
  cublasLtMatmulHeuristicResult_t best;
  int count = 0;
  cublasLtMatmulAlgoGetHeuristic(handle, &product, &left, &right, &result, &result, &preference, 1, &best, &count);
  if (count == 0) return {};

  return [=, scratch = workspace.data()]() mutable {
    const float alpha = -1;
    check(cublasLtMatmul(handle, &product, &alpha, b.codes, &left, a.codes, &right, &beta, c.data, &result, c.data,
                         &result, &best.algo, scratch, bytes, static_cast<cudaStream_t>(stream.native)));
  };
}

}  // namespace mxp::bench
