#include "module/products/engines.hpp"
#include "module/products/scratch.hpp"
#include "portable/products/products.hpp"
#include "x86/blas.hpp"
#include "x86/dense/product.hpp"

namespace mxp::module {
namespace {

/// BLAS is column-major, so it computes C^T = B A^T.
template <class Float>
void multiply_with(const x86::Blas<Float>& blas, const PlainView& a, const PlainView& b, const ProductOutput& c) {
  const auto *left = static_cast<const Float*>(a.data), *right = static_cast<const Float*>(b.data);
  auto* const product = static_cast<Float*>(c.data);
  const auto alpha = static_cast<Float>(c.alpha), beta = static_cast<Float>(c.beta);
  const auto lda = static_cast<int>(a.stride), ldb = static_cast<int>(b.stride), ldc = static_cast<int>(c.stride);
  if (c.columns == 1 && beta != 0) {  // for which GEMM would first copy A
    const int step = b.is_line_major ? 1 : ldb;
    blas.gemv(a.is_line_major ? "T" : "N", a.is_line_major ? &a.depth : &a.lines, a.is_line_major ? &a.lines : &a.depth,
              &alpha, left, &lda, right, &step, &beta, product, &ldc, 1);
    return;
  }
  blas.gemm(b.is_line_major ? "T" : "N", a.is_line_major ? "N" : "T", &c.columns, &c.rows, &a.depth, &alpha, right,
            &ldb, left, &lda, &beta, product, &ldc, 1, 1);
}

template <class Float>
void multiply_without_blas(const Device& device, const PlainView& a, const PlainView& b, const ProductOutput& c) {
  const auto lines_of = [](const PlainView& m) {
    return MatrixView<const Float>{static_cast<const Float*>(m.data), m.lines, m.depth, m.is_line_major ? m.stride : 1,
                                   m.is_line_major ? 1 : m.stride};
  };
  x86::multiply<Float>(device.vector_unit, device.threads,
                       {static_cast<Float>(c.alpha),
                        lines_of(b),
                        lines_of(a).transposed(),
                        static_cast<Float>(c.beta),
                        {c.row<Float>(0), c.columns, c.rows, 1, c.stride}});
}

class HostEngines final : public Engines {
 public:
  explicit HostEngines(const Backend& backend)
      : runtime_(backend.runtime), device_(backend.device), in_fp32_(backend.find_blas), in_fp64_(backend.find_blas) {}

  void pack(std::span<const Conversion> conversions, const ProductOutput*) override {
    for (const Conversion& conversion : conversions) portable::pack({}, conversion);
  }

  bool multiply(const dispatch::ProductPlan& plan, const PackedView& a, const PackedView& b, const ProductOutput& c,
                bool) override {
    return multiply(plan, decoded(a, decoded_a_), decoded(b, decoded_b_), c);
  }

  bool multiply(const dispatch::ProductPlan&, const PlainView& a, const PlainView& b, const ProductOutput& c) override {
    if (device_.has_blas) {
      c.is_fp64 ? multiply_with(in_fp64_, a, b, c) : multiply_with(in_fp32_, a, b, c);
    } else {
      (c.is_fp64 ? multiply_without_blas<double> : multiply_without_blas<float>)(device_, a, b, c);
    }
    return true;
  }

 private:
  PlainView decoded(const PackedView& packed, Buffer<std::byte>& storage) {
    const Size bytes = Size{sizeof(float)} * packed.lines * packed.depth;
    auto* const values = reinterpret_cast<float*>(grow(runtime_, {}, storage, bytes, "rounded operand"));
    portable::unpack({}, packed, values, packed.depth, 1);
    return {values, false, packed.lines, packed.depth, true, packed.depth};
  }

  Runtime& runtime_;
  const Device& device_;
  x86::Blas<float> in_fp32_;
  x86::Blas<double> in_fp64_;
  Buffer<std::byte> decoded_a_, decoded_b_;
};

}  // namespace

std::unique_ptr<Engines> make_engines(const Backend& backend, const Device&, Stream) {
  return std::make_unique<HostEngines>(backend);
}

Device usable_device(const Backend& backend) { return backend.device; }

}  // namespace mxp::module
