#include "cuda/products/cublaslt.hpp"

#include <cublasLt.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <map>
#include <optional>

#include "cuda/check.hpp"

namespace mxp::cuda {
namespace {

void check(cublasStatus_t status, const char* action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  const auto kind = status == CUBLAS_STATUS_ALLOC_FAILED ? Error::Kind::out_of_memory : Error::Kind::library;
  throw Error(kind, "cuBLASLt failed in ", action, ": ", cublasLtGetStatusString(status));
}

/// Lives until the process ends, like the runtime.
cublasLtHandle_t handle() {
  static cublasLtHandle_t created = [] {
    cublasLtHandle_t fresh = nullptr;
    check(cublasLtCreate(&fresh), "starting");
    return fresh;
  }();
  return created;
}

/// A column-major matrix.
struct Matrix {
  const void* data;
  cudaDataType type;
  int element_bytes;
  Size rows, columns, stride;

  /// The power of two, up to 16 bytes, that divides a size.
  static std::uint32_t alignment_of(std::uint64_t bytes) { return 1U << std::countr_zero(bytes | 16); }
  std::uint32_t alignment() const {
    return alignment_of(reinterpret_cast<std::uintptr_t>(data) | stride * element_bytes);
  }

  cublasLtMatrixLayoutOpaque_t layout() const {
    cublasLtMatrixLayoutOpaque_t result;
    check(cublasLtMatrixLayoutInit(&result, type, rows, columns, stride), "describing a matrix");
    return result;
  }
};

/// C = beta C + alpha op(A) op(B), in cuBLAS's terms.
struct Gemm {
  Matrix a, b, c;
  cublasOperation_t on_a, on_b;
  cublasComputeType_t compute;
  const void* alpha;
  const void* beta;
  bool coefficients_on_device = false;
  const float* factor = nullptr;  ///< in device memory, for FP8 alone
  const float* row_scales = nullptr;
  const float* column_scales = nullptr;

  Size depth() const { return on_a == CUBLAS_OP_N ? a.columns : a.rows; }
};

/// False if this release of the library lacks a feature that the product needs.
bool describe(const Gemm& gemm, int multiprocessors, cublasLtMatmulDescOpaque_t& description) {
  check(cublasLtMatmulDescInit(&description, gemm.compute, gemm.c.type), "describing a product");
  const auto set = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
    check(cublasLtMatmulDescSetAttribute(&description, attribute, &value, sizeof(value)), "describing a product");
  };
  if (multiprocessors > 0) set(CUBLASLT_MATMUL_DESC_SM_COUNT_TARGET, multiprocessors);
  set(CUBLASLT_MATMUL_DESC_TRANSA, gemm.on_a);
  set(CUBLASLT_MATMUL_DESC_TRANSB, gemm.on_b);
  if (gemm.coefficients_on_device) set(CUBLASLT_MATMUL_DESC_POINTER_MODE, CUBLASLT_POINTER_MODE_DEVICE);
  if (gemm.factor) set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, gemm.factor);
  if (!gemm.row_scales) return true;
#if CUBLAS_VERSION >= 120900
  set(CUBLASLT_MATMUL_DESC_A_SCALE_MODE, CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F);
  set(CUBLASLT_MATMUL_DESC_B_SCALE_MODE, CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F);
  set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, gemm.row_scales);
  set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, gemm.column_scales);
  return true;
#else
  return false;
#endif
}

bool is_small(const Gemm& gemm) {
  return static_cast<double>(gemm.c.rows * gemm.c.columns) * static_cast<double>(gemm.depth()) < 0x1p35;
}

/// cuBLASLt 13.0 ranks its Hopper kernels as if beta were on the host. With beta on the device, those with 256 x 128
/// tiles lose up to a quarter of their rate, and the one with 176 x 128 tiles is the fastest wherever it is offered.
int rank_of(const cublasLtMatmulAlgo_t& algorithm) {
  std::uint32_t tile = CUBLASLT_MATMUL_TILE_UNDEFINED;
  std::size_t written = 0;
  cublasLtMatmulAlgoConfigGetAttribute(&algorithm, CUBLASLT_ALGO_CONFIG_TILE_ID, &tile, sizeof(tile), &written);
#if CUBLAS_VERSION >= 130000
  if (tile == CUBLASLT_MATMUL_TILE_176x128) return 0;
#endif
  return tile == CUBLASLT_MATMUL_TILE_128x256 || tile == CUBLASLT_MATMUL_TILE_256x128 ? 2 : 1;
}

using Key = std::array<Size, 13>;

/// A factorization meets thousands of shapes once each, and asking for an algorithm takes longer than a small product
/// runs. So small products share one if their sizes agree in the leading three bits and their alignments agree.
Key key_of(const Gemm& gemm, int multiprocessors) {
  const auto size_class = [&](Size size) {
    const int ignored = std::max(0, static_cast<int>(std::bit_width(static_cast<std::uint64_t>(size - 1))) - 3);
    return is_small(gemm) ? (size - 1) >> ignored << ignored : size;
  };
  const auto alignments = [](const Matrix& matrix) {
    return Size{matrix.alignment()} * 32 + Matrix::alignment_of(matrix.rows * matrix.element_bytes);
  };
  return {size_class(gemm.c.rows),
          size_class(gemm.c.columns),
          size_class(gemm.depth()),
          alignments(gemm.a),
          alignments(gemm.b),
          alignments(gemm.c),
          gemm.a.type,
          gemm.compute,
          gemm.on_a,
          gemm.on_b,
          gemm.coefficients_on_device,
          gemm.row_scales != nullptr,
          multiprocessors};
}

class Call {
 public:
  Call(const LibraryQueue& queue, const Gemm& gemm)
      : queue_(queue),
        gemm_(gemm),
        a_(gemm.a.layout()),
        b_(gemm.b.layout()),
        c_(gemm.c.layout()),
        is_expressible_(describe(gemm, queue.multiprocessors, description_)) {}

  bool run() {
    constexpr std::size_t most_remembered = 1 << 14;
    static std::map<Key, cublasLtMatmulAlgo_t>& known = *new std::map<Key, cublasLtMatmulAlgo_t>;
    if (!is_expressible_) return false;

    const Key key = key_of(gemm_, queue_.multiprocessors);
    if (const auto found = known.find(key); found != known.end() && launch(found->second)) return true;
    const std::optional<cublasLtMatmulAlgo_t> algorithm = find_algorithm();
    if (!algorithm) return false;
    if (known.size() >= most_remembered) known.clear();
    known[key] = *algorithm;
    return launch(*algorithm);
  }

 private:
  std::optional<cublasLtMatmulAlgo_t> find_algorithm() {
    cublasLtMatmulPreferenceOpaque_t preference;
    check(cublasLtMatmulPreferenceInit(&preference), "choosing a kernel");
    const auto set = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
      check(cublasLtMatmulPreferenceSetAttribute(&preference, attribute, &value, sizeof(value)), "choosing a kernel");
    };
    set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, cublaslt_workspace_bytes);
    set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, gemm_.a.alignment());
    set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, gemm_.b.alignment());
    set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, gemm_.c.alignment());
    set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, gemm_.c.alignment());

    std::array<cublasLtMatmulHeuristicResult_t, 8> offers;
    const bool reranks = gemm_.coefficients_on_device && queue_.is_hopper && !is_small(gemm_);
    int count = 0;
    const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
        handle(), &description_, &a_, &b_, &c_, &c_, &preference, reranks ? offers.size() : 1, offers.data(), &count);
    if (status != CUBLAS_STATUS_NOT_SUPPORTED) check(status, "choosing a kernel");
    if (count == 0) return std::nullopt;
    const auto is_better = [](const auto& x, const auto& y) { return rank_of(x.algo) < rank_of(y.algo); };
    return std::min_element(offers.begin(), offers.begin() + count, is_better)->algo;
  }

  bool launch(const cublasLtMatmulAlgo_t& algorithm) {
    void* const c = const_cast<void*>(gemm_.c.data);
    const cublasStatus_t status =
        cublasLtMatmul(handle(), &description_, gemm_.alpha, gemm_.a.data, &a_, gemm_.b.data, &b_, gemm_.beta, c, &c_,
                       c, &c_, &algorithm, queue_.workspace, cublaslt_workspace_bytes, native(queue_.stream));
    if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_INVALID_VALUE) return false;
    check(status, "a product");
    return true;
  }

  const LibraryQueue& queue_;
  const Gemm& gemm_;
  cublasLtMatrixLayoutOpaque_t a_, b_, c_;
  cublasLtMatmulDescOpaque_t description_;
  bool is_expressible_;
};

Matrix matrix_of(const PlainView& view) {
  const auto [rows, columns] =
      view.is_line_major ? std::pair(view.depth, view.lines) : std::pair(view.lines, view.depth);
  if (view.is_complex)
    return {view.data, view.is_fp64 ? CUDA_C_64F : CUDA_C_32F, view.is_fp64 ? 16 : 8, rows, columns, view.stride};
  return {view.data, view.is_fp64 ? CUDA_R_64F : CUDA_R_32F, view.is_fp64 ? 8 : 4, rows, columns, view.stride};
}

Matrix matrix_of(const ProductOutput& c, bool is_complex = false) {
  return matrix_of(PlainView{c.data, c.is_fp64, c.rows, c.columns, true, c.stride, is_complex});
}

Matrix matrix_of(const PackedView& view) {
  const Element element = describe(view.packing.format).element;
  const cudaDataType type = element == Element::fp16   ? CUDA_R_16F
                            : element == Element::bf16 ? CUDA_R_16BF
                            : element == Element::e4m3 ? CUDA_R_8F_E4M3
                                                       : CUDA_R_32F;
  const int bytes = view.block_bytes / block_length;
  return {view.codes, type, bytes, Size{view.runs} * view.blocks * block_length, view.lines, view.pitch / bytes};
}

}  // namespace

// cuBLAS is column-major, so it computes C^T = B A^T.

bool multiply_with_cublaslt(const LibraryQueue& queue, const PlainView& a, const PlainView& b, const ProductOutput& c) {
  if (!is_expressible_in_blas(a, b)) return false;
  const auto operation = [](bool transposes, const PlainView& view) {
    return !transposes ? CUBLAS_OP_N : view.is_conjugated ? CUBLAS_OP_C : CUBLAS_OP_T;
  };
  // A real product reads the first part alone.
  alignas(16) const Complex<double> wide[]{c.alpha, c.beta};
  const Complex<float> narrow[]{static_cast<float>(c.alpha), static_cast<float>(c.beta)};
  Gemm gemm{matrix_of(b),
            matrix_of(a),
            matrix_of(c, a.is_complex),
            operation(b.is_line_major, b),
            operation(!a.is_line_major, a),
            CUBLAS_COMPUTE_32F,
            narrow,
            narrow + 1};
  if (c.is_fp64) {
    gemm.compute = CUBLAS_COMPUTE_64F;
    gemm.alpha = wide;
    gemm.beta = wide + 1;
  }
  return Call(queue, gemm).run();
}

bool multiply_with_cublaslt(const LibraryQueue& queue, const PackedView& a, const PackedView& b, const ProductOutput& c,
                            const Coefficients* coefficients) {
  const auto alpha = static_cast<float>(c.alpha), beta = static_cast<float>(c.beta);
  const cublasComputeType_t compute =
      a.packing.format == Format::tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
  const float one = 1;
  Gemm gemm{matrix_of(b), matrix_of(a), matrix_of(c), CUBLAS_OP_T, CUBLAS_OP_N, compute, &alpha, &beta};
  gemm.row_scales = b.line_scales;
  gemm.column_scales = a.line_scales;
  if (coefficients && a.packing.format == Format::e4m3) {  // its kernels are faster when beta is on the host
    gemm.alpha = &one;
    gemm.factor = &coefficients->alpha;
  } else if (coefficients) {
    gemm.alpha = &coefficients->alpha;
    gemm.beta = &coefficients->beta;
    gemm.coefficients_on_device = true;
  }
  return Call(queue, gemm).run();
}

}  // namespace mxp::cuda
