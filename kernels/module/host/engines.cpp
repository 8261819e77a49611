#include "module/products/engines.hpp"
#include "module/products/scratch.hpp"
#include "portable/products/products.hpp"
#include "x86/blas.hpp"
#include "x86/dense/product.hpp"

#include <tuple>

namespace mxp::module {
namespace {

/// BLAS is column-major, so it computes C^T = B A^T.
template <class Float>
void multiply_with(const x86::Blas<Float>& blas, const PlainView& a, const PlainView& b, const ProductOutput& c) {
  const auto *left = static_cast<const Float*>(a.data), *right = static_cast<const Float*>(b.data);
  auto* const product = static_cast<Float*>(c.data);
  const Float alpha = static_cast<RealOf<Float>>(c.alpha), beta = static_cast<RealOf<Float>>(c.beta);
  const auto lda = static_cast<int>(a.stride), ldb = static_cast<int>(b.stride), ldc = static_cast<int>(c.stride);
  if (c.columns == 1 && c.beta != 0 && !a.is_conjugated && !b.is_conjugated) {  // for which GEMM would first copy A
    const int step = b.is_line_major ? 1 : ldb;
    blas.gemv(a.is_line_major ? "T" : "N", a.is_line_major ? &a.depth : &a.lines, a.is_line_major ? &a.lines : &a.depth,
              &alpha, left, &lda, right, &step, &beta, product, &ldc, 1);
    return;
  }
  const auto transposition = [](const PlainView& m) { return m.is_conjugated ? "C" : "T"; };
  blas.gemm(b.is_line_major ? transposition(b) : "N", a.is_line_major ? "N" : transposition(a), &c.columns, &c.rows,
            &a.depth, &alpha, right, &ldb, left, &lda, &beta, product, &ldc, 1, 1);
}

template <class Float>
void multiply_without_blas(const Device& device, const PlainView& a, const PlainView& b, const ProductOutput& c) {
  const auto lines_of = [](const PlainView& m) {
    return MatrixView<const Float>{static_cast<const Float*>(m.data), m.lines, m.depth, m.is_line_major ? m.stride : 1,
                                   m.is_line_major ? 1 : m.stride};
  };
  x86::multiply<Float>(device.vector_unit, device.threads,
                       {static_cast<RealOf<Float>>(c.alpha),
                        lines_of(b),
                        lines_of(a).transposed(),
                        static_cast<RealOf<Float>>(c.beta),
                        {c.row<Float>(0), c.columns, c.rows, 1, c.stride},
                        nullptr,
                        false,
                        b.is_conjugated,
                        a.is_conjugated});
}

class HostEngines final : public Engines {
 public:
  explicit HostEngines(const Backend& backend)
      : runtime_(backend.runtime),
        device_(backend.device),
        blas_(backend.find_blas, backend.find_blas, backend.find_blas, backend.find_blas) {}

  void pack(std::span<const Conversion> conversions, const ProductOutput*) override {
    for (const Conversion& conversion : conversions) portable::pack({}, conversion);
  }

  bool multiply(const dispatch::ProductPlan& plan, const PackedView& a, const PackedView& b, const ProductOutput& c,
                bool) override {
    return multiply(plan, decoded(a, decoded_a_), decoded(b, decoded_b_), c);
  }

  bool multiply(const dispatch::ProductPlan&, const PlainView& a, const PlainView& b, const ProductOutput& c) override {
    if (a.is_complex) {
      c.is_fp64 ? multiply_as<Complex<double>>(a, b, c) : multiply_as<Complex<float>>(a, b, c);
    } else {
      c.is_fp64 ? multiply_as<double>(a, b, c) : multiply_as<float>(a, b, c);
    }
    return true;
  }

 private:
  template <class T>
  void multiply_as(const PlainView& a, const PlainView& b, const ProductOutput& c) const {
    const auto& blas = std::get<x86::Blas<T>>(blas_);
    const bool uses_blas = device_.has_blas && blas.is_complete() && is_expressible_in_blas(a, b);
    uses_blas ? multiply_with(blas, a, b, c) : multiply_without_blas<T>(device_, a, b, c);
  }

  PlainView decoded(const PackedView& packed, Buffer<std::byte>& storage) {
    const Size bytes = Size{sizeof(float)} * packed.lines * packed.depth;
    auto* const values = reinterpret_cast<float*>(grow(runtime_, {}, storage, bytes, "rounded operand"));
    portable::unpack({}, packed, values, packed.depth, 1);
    return {values, false, packed.lines, packed.depth, true, packed.depth};
  }

  Runtime& runtime_;
  const Device& device_;
  std::tuple<x86::Blas<float>, x86::Blas<double>, x86::Blas<Complex<float>>, x86::Blas<Complex<double>>> blas_;
  Buffer<std::byte> decoded_a_, decoded_b_;
};

}  // namespace

std::unique_ptr<Engines> make_engines(const Backend& backend, const Device&, Stream) {
  return std::make_unique<HostEngines>(backend);
}

Device usable_device(const Backend& backend) { return backend.device; }

}  // namespace mxp::module
