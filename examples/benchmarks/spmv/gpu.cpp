// The sparse product beside cuSPARSE's FP64 CSR product.
//
//   bench_spmv_gpu [matrix...]
#include <cusparse.h>

#include <cmath>
#include <cstdio>
#include <future>

#include "api/buffer.hpp"
#include "api/sparse.hpp"
#include "benchmarks/spmv/cases.hpp"
#include "benchmarks/spmv/timer.hpp"
#include "loader/loader.hpp"
#include "problems/sparse.hpp"

namespace mxp::spmv {
namespace {

/// As from a grid with constant coefficients, where every node has the same rows.
Matrix with_repeated_values(Matrix a, int block_size) {
  const std::vector<Scalar> first(a.values.begin(), a.values.begin() + 60);
  for (int row = 0; row < a.rows(); ++row) {
    for (int k = 0; k < a.offsets[row + 1] - a.offsets[row]; ++k)
      a.values[a.offsets[row] + k] = first[(k + 20 * (row % block_size)) % first.size()];
  }
  return a;
}

/// The Laplacian of the matrix's graph.
Matrix as_laplacian(Matrix a) {
  for (int row = 0; row < a.rows(); ++row) {
    for (int k = a.offsets[row]; k < a.offsets[row + 1]; ++k)
      a.values[k] = a.columns[k] == row ? a.offsets[row + 1] - a.offsets[row] - 1 : -1;
  }
  return a;
}

constexpr std::array<Case, 12> cases{{
    {"small", [] { return grid("diffusion7", 48); }},
    {"grid7", [] { return grid("diffusion7", 224); }},
    {"grid27", [] { return grid("diffusion27", 160); }},
    {"unsymmetric27", [] { return problems::with_blocks(grid("diffusion27", 160), 1); }},
    {"elasticity_grid", [] { return problems::with_blocks(grid("diffusion27", 72), 3); }},
    {"constant_elasticity", [] { return with_repeated_values(problems::with_blocks(grid("diffusion27", 72), 3), 3); }},
    {"elasticity_mesh", [] { return problems::with_blocks(problems::unstructured_mesh(80), 3); }},
    {"power_law", [] { return problems::power_law(4000000); }},
    {"scattered", [] { return problems::scattered(4000000, 12); }},
    {"mesh", [] { return problems::unstructured_mesh(150); }},
    {"graph_laplacian", [] { return as_laplacian(problems::unstructured_mesh(150)); }},
    {"shuffled_mesh", [] { return problems::unstructured_mesh(150, true); }},
}};

Backend& gpu(Settings settings = {}) {
  const loader::GpuAttempt attempt = loader::try_cuda_backend({}, settings);
  if (!attempt.backend) throw Error(Error::Kind::unsupported, attempt.obstacle);
  return *attempt.backend;
}

template <class Work>
double time_of(const Work& work, int batch = 4) {
  return microseconds(cuda::native(gpu().runtime.stream()), batch, work);
}

void check(cusparseStatus_t status) {
  if (status != CUSPARSE_STATUS_SUCCESS) throw Error(Error::Kind::library, cusparseGetErrorString(status));
}

double copy_rate() {
  Runtime& runtime = gpu().runtime;
  Buffer<char> from(runtime, Size{1} << 30, "source"), to(runtime, from.size(), "target");
  return 2e-3 * from.size() / time_of([&] { runtime.copy(to.data(), from.data(), from.bytes()); });
}

class Comparison {
 public:
  explicit Comparison(const Matrix& a)
      : offsets_(runtime_, std::span(a.offsets), "offsets"),
        columns_(runtime_, std::span(a.columns), "columns"),
        values_(runtime_, std::span(a.values), "values"),
        pattern_{a.rows(), a.rows(), values_.size(), offsets_.data(), columns_.data()},
        y_(runtime_, a.rows(), "y") {
    const std::vector<double> x = problems::sparse_solution(a.rows(), 0, a.rows());
    const std::vector<float> narrow(x.begin(), x.end());
    x64_ = Buffer<double>(runtime_, std::span(x), "x");
    x32_ = Buffer<float>(runtime_, std::span(narrow), "x");
  }

  void run(const char* name, cusparseHandle_t cusparse, double copy) {
    const double peer =
        std::min(time_cusparse(cusparse, CUSPARSE_SPMV_CSR_ALG1), time_cusparse(cusparse, CUSPARSE_SPMV_CSR_ALG2));
    expected_.resize(std::min<Size>(y_.size(), 1 << 18));
    runtime_.download(expected_.data(), y_.data(), expected_.size() * sizeof(double));
    std::printf("\n%s: %d rows, %lld entries; cuSPARSE %.1f us\n  %s\n", name, pattern_.rows,
                static_cast<long long>(pattern_.entries), peer, convert({}, Format::fp64)->describe().c_str());
    std::printf("  %-6s %8s %6s %6s %8s | %8s %8s %8s %8s %8s | %8s %8s\n", "format", "auto us", "ratio", "copy",
                "error", "plain", "readonly", "texture", "portable", "with dot", "convert", "refresh");

    for (const Format format : {Format::fp64, Format::fp32, Format::fp16, Format::bf16, Format::e4m3, Format::mxfp4}) {
      const auto matrix = convert({}, format);
      const double time = time_product(*matrix, format);
      std::printf("  %-6s %8.1f %6.2f %5.0f%% %8.1e |", name_of(format), time, peer / time,
                  0.1 * matrix->bytes_moved() / time / copy, error(format));
      for (const Fetch fetch : {Fetch::plain, Fetch::readonly, Fetch::texture}) {
        std::printf(" %8.1f", time_product(*convert({.fetch = fetch}, format), format));
      }
      std::printf(" %8.1f", time_product(*convert({.kernels = Kernels::portable}, format), format));
      std::printf(" %8.1f |", time_product(*matrix, format, true));
      std::printf(" %8.0f", time_of([&] { convert({}, format); }, 1));
      std::printf(" %8.0f\n", time_of([&] { matrix->refresh(pattern_, {values_.data()}); }, 1));
      std::fflush(stdout);
    }
  }

 private:
  static Format work_for(Format storage) { return storage == Format::fp64 ? Format::fp64 : Format::fp32; }

  std::unique_ptr<SparseMatrix> convert(Settings settings, Format format) const {
    auto matrix = gpu(settings).sparse->plan(pattern_)->make_matrix(format, work_for(format));
    matrix->refresh(pattern_, {values_.data()});
    return matrix;
  }

  /// As a solver runs it: several products in one graph.
  double time_product(SparseMatrix& matrix, Format format, bool with_dot = false) {
    constexpr int repeats = 5;
    const void* x = format == Format::fp64 ? static_cast<void*>(x64_.data()) : x32_.data();
    const SparseProduct product{.x = x, .y = y_.data(), .weights = x, .dot = with_dot ? dot_.data() : nullptr};
    y_.zero();
    matrix.multiply(product);
    const auto graph = runtime_.record([&] {
      for (int i = 0; i < repeats; ++i) matrix.multiply(product);
    });
    return time_of([&] { graph->replay(); }, 1) / repeats;
  }

  /// The relative distance of the first rows of y from cuSPARSE's.
  double error(Format format) const {
    std::vector<double> y(expected_.size());
    std::vector<float> narrow(y.size());
    if (format == Format::fp64) {
      runtime_.download(y.data(), y_.data(), y.size() * sizeof(double));
    } else {
      runtime_.download(narrow.data(), y_.data(), y.size() * sizeof(float));
      y.assign(narrow.begin(), narrow.end());
    }
    double difference = 0, size = 0;
    for (std::size_t i = 0; i < y.size(); ++i) {
      difference += (y[i] - expected_[i]) * (y[i] - expected_[i]);
      size += expected_[i] * expected_[i];
    }
    return std::sqrt(difference / size);
  }

  double time_cusparse(cusparseHandle_t handle, cusparseSpMVAlg_t algorithm) {
    cusparseSpMatDescr_t a = nullptr;
    cusparseDnVecDescr_t x = nullptr, y = nullptr;
    check(cusparseCreateCsr(&a, pattern_.rows, pattern_.columns, pattern_.entries, offsets_.data(), columns_.data(),
                            values_.data(), CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO,
                            CUDA_R_64F));
    check(cusparseCreateDnVec(&x, pattern_.columns, x64_.data(), CUDA_R_64F));
    check(cusparseCreateDnVec(&y, pattern_.rows, y_.data(), CUDA_R_64F));
    const double one = 1, zero = 0;
    const auto call = [&](auto function, auto last) {
      check(function(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, a, x, &zero, y, CUDA_R_64F, algorithm, last));
    };
    std::size_t bytes = 0;
    call(cusparseSpMV_bufferSize, &bytes);
    const Buffer<char> scratch(runtime_, static_cast<Size>(bytes) + 1, "scratch of cuSPARSE");
#if CUSPARSE_VERSION >= 12300
    call(cusparseSpMV_preprocess, scratch.data());
#endif
    const double time = time_of([&] { call(cusparseSpMV, scratch.data()); });
    check(cusparseDestroySpMat(a));
    check(cusparseDestroyDnVec(x));
    check(cusparseDestroyDnVec(y));
    return time;
  }

  Runtime& runtime_ = gpu().runtime;
  Buffer<std::int32_t> offsets_, columns_;
  Buffer<double> values_;
  CsrPattern pattern_;
  Buffer<double> y_, x64_, dot_{runtime_, 1, "dot product"};
  Buffer<float> x32_;
  std::vector<double> expected_;
};

void run(const std::vector<Case>& wanted) {
  std::vector<std::pair<const char*, std::future<Matrix>>> matrices;
  matrices.reserve(wanted.size());
  for (const Case& each : wanted) matrices.emplace_back(each.name, std::async(std::launch::async, each.make));

  cusparseHandle_t cusparse = nullptr;
  const Backend& backend = gpu();
  check(cusparseCreate(&cusparse));
  check(cusparseSetStream(cusparse, cuda::native(backend.runtime.stream())));
  for (const auto& matrix : matrices) matrix.second.wait();  // so that the host is quiet for the timings
  const double copy = copy_rate();
  std::printf("%s; copy %.0f GB/s. Times in microseconds.\n", backend.device.name.c_str(), copy);
  for (auto& matrix : matrices) Comparison(matrix.second.get()).run(matrix.first, cusparse, copy);
  check(cusparseDestroy(cusparse));
}

}  // namespace
}  // namespace mxp::spmv

int main(int argc, char** argv) {
  try {
    mxp::spmv::run(mxp::spmv::chosen(mxp::spmv::cases, argc, argv));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
