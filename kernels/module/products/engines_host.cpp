#ifndef MXP_WITH_CUDA
#include "module/products/engines.hpp"
#include "module/products/scratch.hpp"
#include "portable/products/products.hpp"

namespace mxp::module {
namespace {

template <class Real>
class Blas {
 public:
  explicit Blas(BlasLookup find) {
    if (!find) return;
    gemm_ = reinterpret_cast<decltype(gemm_)>(find(sizeof(Real) == sizeof(float) ? "sgemm" : "dgemm"));
    gemv_ = reinterpret_cast<decltype(gemv_)>(find(sizeof(Real) == sizeof(float) ? "sgemv" : "dgemv"));
  }

  /// BLAS is column-major, so it computes C^T = B A^T.
  bool multiply(const PlainView& a, const PlainView& b, const ProductOutput& c) const {
    if (!gemm_) return false;
    const auto alpha = static_cast<Real>(c.alpha), beta = static_cast<Real>(c.beta);
    const auto lda = static_cast<int>(a.stride), ldb = static_cast<int>(b.stride), ldc = static_cast<int>(c.stride);
    if (c.columns == 1 && beta != 0 && gemv_) {  // for which GEMM would first copy A
      const int step = b.is_line_major ? 1 : ldb;
      gemv_(a.is_line_major ? "T" : "N", a.is_line_major ? &a.depth : &a.lines, a.is_line_major ? &a.lines : &a.depth,
            &alpha, a.data, &lda, b.data, &step, &beta, c.data, &ldc, 1);
      return true;
    }
    gemm_(b.is_line_major ? "T" : "N", a.is_line_major ? "N" : "T", &c.columns, &c.rows, &a.depth, &alpha, b.data, &ldb,
          a.data, &lda, &beta, c.data, &ldc, 1, 1);
    return true;
  }

 private:
  using Text = const char*;
  using Int = const int*;
  using Length = std::size_t;  ///< of each text, which Fortran passes last

  void (*gemm_)(Text, Text, Int, Int, Int, const Real*, const void*, Int, const void*, Int, const Real*, void*, Int,
                Length, Length) = nullptr;
  void (*gemv_)(Text, Int, Int, const Real*, const void*, Int, const void*, Int, const Real*, void*, Int,
                Length) = nullptr;
};

class HostEngines final : public Engines {
 public:
  explicit HostEngines(const Backend& backend)
      : runtime_(backend.runtime), in_fp32_(backend.find_blas), in_fp64_(backend.find_blas) {}

  void pack(std::span<const Conversion> conversions, const ProductOutput*) override {
    for (const Conversion& conversion : conversions) portable::pack({}, conversion);
  }

  bool multiply(const dispatch::ProductPlan& plan, const PackedView& a, const PackedView& b, const ProductOutput& c,
                bool) override {
    return multiply(plan, decoded(a, decoded_a_), decoded(b, decoded_b_), c);
  }

  bool multiply(const dispatch::ProductPlan&, const PlainView& a, const PlainView& b, const ProductOutput& c) override {
    return c.is_fp64 ? in_fp64_.multiply(a, b, c) : in_fp32_.multiply(a, b, c);
  }

 private:
  PlainView decoded(const PackedView& packed, Buffer<std::byte>& storage) {
    const Size bytes = Size{sizeof(float)} * packed.lines * packed.depth;
    auto* const values = reinterpret_cast<float*>(grow(runtime_, {}, storage, bytes, "rounded operand"));
    portable::unpack({}, packed, values, packed.depth, 1);
    return {values, false, packed.lines, packed.depth, true, packed.depth};
  }

  Runtime& runtime_;
  Blas<float> in_fp32_;
  Blas<double> in_fp64_;
  Buffer<std::byte> decoded_a_, decoded_b_;
};

}  // namespace

std::unique_ptr<Engines> make_engines(const Backend& backend, const Device&, Stream) {
  return std::make_unique<HostEngines>(backend);
}

Device usable_device(const Backend& backend) { return backend.device; }

}  // namespace mxp::module
#endif
