#ifndef MXP_WITH_CUDA
#include "module/products/engines.hpp"
#include "module/products/scratch.hpp"
#include "portable/products/products.hpp"

namespace mxp::module {
namespace {

/// Fortran passes the lengths of the two strings last.
template <class Real>
using Gemm = void (*)(const char*, const char*, const int*, const int*, const int*, const Real*, const void*,
                      const int*, const void*, const int*, const Real*, void*, const int*, std::size_t, std::size_t);

/// BLAS is column-major, so it computes C^T = B A^T.
template <class Real>
bool call(Gemm<Real> gemm, const PlainView& a, const PlainView& b, const ProductOutput& c) {
  if (!gemm) return false;
  const auto alpha = static_cast<Real>(c.alpha), beta = static_cast<Real>(c.beta);
  const auto lda = static_cast<int>(a.stride), ldb = static_cast<int>(b.stride), ldc = static_cast<int>(c.stride);
  gemm(b.is_line_major ? "T" : "N", a.is_line_major ? "N" : "T", &c.columns, &c.rows, &a.depth, &alpha, b.data, &ldb,
       a.data, &lda, &beta, c.data, &ldc, 1, 1);
  return true;
}

class HostEngines final : public Engines {
 public:
  explicit HostEngines(const Backend& backend) : runtime_(backend.runtime) {
    if (!backend.find_blas) return;
    sgemm_ = reinterpret_cast<Gemm<float>>(backend.find_blas("sgemm"));
    dgemm_ = reinterpret_cast<Gemm<double>>(backend.find_blas("dgemm"));
  }

  void pack(std::span<const Conversion> conversions, const ProductOutput*) override {
    for (const Conversion& conversion : conversions) portable::pack({}, conversion);
  }

  bool multiply(const dispatch::ProductPlan& plan, const PackedView& a, const PackedView& b, const ProductOutput& c,
                bool) override {
    return multiply(plan, decoded(a, decoded_a_), decoded(b, decoded_b_), c);
  }

  bool multiply(const dispatch::ProductPlan&, const PlainView& a, const PlainView& b, const ProductOutput& c) override {
    return c.is_fp64 ? call(dgemm_, a, b, c) : call(sgemm_, a, b, c);
  }

 private:
  PlainView decoded(const PackedView& packed, Buffer<std::byte>& storage) {
    const Size bytes = Size{sizeof(float)} * packed.lines * packed.depth;
    auto* const values = reinterpret_cast<float*>(grow(runtime_, {}, storage, bytes, "rounded operand"));
    portable::unpack({}, packed, values, packed.depth, 1);
    return {values, false, packed.lines, packed.depth, true, packed.depth};
  }

  Runtime& runtime_;
  Gemm<float> sgemm_ = nullptr;
  Gemm<double> dgemm_ = nullptr;
  Buffer<std::byte> decoded_a_, decoded_b_;
};

}  // namespace

std::unique_ptr<Engines> make_engines(const Backend& backend, const Device&, Stream) {
  return std::make_unique<HostEngines>(backend);
}

Device usable_device(const Backend& backend) { return backend.device; }

}  // namespace mxp::module
#endif
