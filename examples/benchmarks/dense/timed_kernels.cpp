#include "timed_kernels.hpp"

namespace mxp::benchmark {
namespace {

template <class T>
class TimedConversions final : public Conversions<T> {
 public:
  TimedConversions(std::unique_ptr<Conversions<T>> inner, Timeline& timeline)
      : inner_(std::move(inner)), timeline_(timeline) {}

  void narrow(MatrixView<const Scalar> a, const Narrowing& narrowing, MatrixView<T> w) override {
    timeline_.charge("host");
    inner_->narrow(a, narrowing, w);
    timeline_.charge("narrow");
  }
  void gather(MatrixView<const Scalar> b, const Transfer& transfer, MatrixView<T> w) override {
    timeline_.charge("host and vector operations");
    inner_->gather(b, transfer, w);
    timeline_.charge("gather");
  }
  void scatter(MatrixView<const T> w, const Transfer& transfer, MatrixView<Scalar> x) override {
    inner_->scatter(w, transfer, x);
    timeline_.charge("scatter");
  }

 private:
  std::unique_ptr<Conversions<T>> inner_;
  Timeline& timeline_;
};

template <class T>
class TimedBlocks final : public BlockOperations<T> {
 public:
  TimedBlocks(std::unique_ptr<BlockOperations<T>> inner, Timeline& timeline)
      : inner_(std::move(inner)), timeline_(timeline) {}

  Size granule() const override { return inner_->granule(); }
  Size block_width() const override { return inner_->block_width(); }
  Size panel_width(Size rows) const override { return inner_->panel_width(rows); }
  void factor_panel(MatrixView<T> panel, Pivoting pivoting, std::int32_t* pivots, PanelReport* report) override {
    inner_->factor_panel(panel, pivoting, pivots, report);
    timeline_.charge("panel");
  }
  void interchange(const std::int32_t* pivots, Size width, MatrixView<T> left, MatrixView<T> right) override {
    inner_->interchange(pivots, width, left, right);
    timeline_.charge("interchange");
  }
  void factor_definite(MatrixView<T> block, PanelReport* report) override {
    inner_->factor_definite(block, report);
    timeline_.charge("definite block");
  }
  void solve_block(const Triangle<T>& t, MatrixView<T> b) override {
    inner_->solve_block(t, b);
    timeline_.charge(b.columns > 4096 ? "solve block, wide" : "solve block, narrow");
  }
  void solve_vector(const Triangle<T>& t, T* x, DiagonalInverses<T> inverses) override {
    inner_->solve_vector(t, x, inverses);
    timeline_.charge("solve vector");
  }
  SideStream split_device(Size rows) override { return inner_->split_device(rows); }
  SideStream idle_beside_panel(Size rows) const override { return inner_->idle_beside_panel(rows); }
  KernelFamily family() const override { return inner_->family(); }
  std::string describe() const override { return inner_->describe(); }

 private:
  std::unique_ptr<BlockOperations<T>> inner_;
  Timeline& timeline_;
};

class TimedDense final : public DenseKernels {
 public:
  TimedDense(DenseKernels& inner, Timeline& timeline) : inner_(inner), timeline_(timeline) {}

  void survey_rows(MatrixView<const Scalar> a, Size first_row, const RowSurvey& survey) override {
    timeline_.charge("host");
    inner_.survey_rows(a, first_row, survey);
    timeline_.charge("survey");
  }
  void multiply(MatrixView<const Scalar> a, const DenseProduct& product) override {
    timeline_.charge("host and vector operations");
    inner_.multiply(a, product);
    timeline_.charge("FP64 matrix times vector");
  }
  void column_norms(MatrixView<const Scalar> block, MatrixView<const Scalar> weights, double* norms) override {
    inner_.column_norms(block, weights, norms);
  }
  void find_norms(MatrixView<const Scalar32> block, BlockNorms* norms) override {
    inner_.find_norms(block, norms);
    timeline_.charge(std::max(block.rows, block.columns) > 2048 ? "norms, large" : "norms, small");
  }
  void invert_diagonal_blocks(const Triangle<Scalar32>& t, Size width, Scalar32* inverses) override {
    inner_.invert_diagonal_blocks(t, width, inverses);
    timeline_.charge("inverses");
  }
  void factor_and_invert(const UnpivotedBlock& block) override {
    inner_.factor_and_invert(block);
    timeline_.charge("diagonal block and its inverses");
  }
  void make(Size order, WorkingKernels<Scalar32>& kernels) override { make_timed(order, kernels); }
  void make(Size order, WorkingKernels<Scalar>& kernels) override { make_timed(order, kernels); }

 private:
  template <class T>
  void make_timed(Size order, WorkingKernels<T>& kernels) {
    inner_.make(order, kernels);
    kernels.conversions = std::make_unique<TimedConversions<T>>(std::move(kernels.conversions), timeline_);
    kernels.blocks = std::make_unique<TimedBlocks<T>>(std::move(kernels.blocks), timeline_);
  }

  DenseKernels& inner_;
  Timeline& timeline_;
};

class TimedMultiplier final : public Multiplier {
 public:
  TimedMultiplier(std::unique_ptr<Multiplier> inner, Timeline& timeline)
      : inner_(std::move(inner)), timeline_(timeline) {}

  ProductPath multiply(const ProductRequest& request, float alpha, MatrixView<const float> a, MatrixView<const float> b,
                       float beta, MatrixView<float> c) override {
    return charged(request, alpha, a, b, beta, c);
  }
  ProductPath multiply(const ProductRequest& request, double alpha, MatrixView<const double> a,
                       MatrixView<const double> b, double beta, MatrixView<double> c) override {
    return charged(request, alpha, a, b, beta, c);
  }
  ProductPath multiply(const ProductRequest& request, float alpha, MatrixView<const Complex<float>> a,
                       MatrixView<const Complex<float>> b, float beta, MatrixView<Complex<float>> c) override {
    return charged(request, alpha, a, b, beta, c);
  }
  ProductPath multiply(const ProductRequest& request, double alpha, MatrixView<const Complex<double>> a,
                       MatrixView<const Complex<double>> b, double beta, MatrixView<Complex<double>> c) override {
    return charged(request, alpha, a, b, beta, c);
  }

  // The factorizations of one rank do not multiply in these ways.
  ProductPath multiply(float alpha, const PackedView& a, const PackedView& b, float beta,
                       MatrixView<float> c) override {
    return inner_->multiply(alpha, a, b, beta, c);
  }
  ProductPath multiply(double alpha, const PackedView& a, const PackedView& b, double beta,
                       MatrixView<double> c) override {
    return inner_->multiply(alpha, a, b, beta, c);
  }
  void reserve(const ProductRequest& request, Size rows, Size columns, Size depth) override {
    inner_->reserve(request, rows, columns, depth);
    timeline_.charge("host");
  }
  void confine(int multiprocessors) override { inner_->confine(multiprocessors); }
  PackedView pack(const ProductRequest& request, Side side, MatrixView<const float> matrix,
                  Buffer<std::byte>& storage) override {
    return inner_->pack(request, side, matrix, storage);
  }
  PackedView pack(const ProductRequest& request, Side side, MatrixView<const double> matrix,
                  Buffer<std::byte>& storage) override {
    return inner_->pack(request, side, matrix, storage);
  }
  Size packed_size(const ProductRequest& request, Size lines, Size depth) const override {
    return inner_->packed_size(request, lines, depth);
  }
  PackedView lay_out(const ProductRequest& request, Side side, Size lines, Size depth,
                     std::byte* storage) const override {
    return inner_->lay_out(request, side, lines, depth, storage);
  }
  void pack(const ProductRequest& request, MatrixView<const float> lines, const PackedView& to) override {
    inner_->pack(request, lines, to);
  }
  void unpack(const PackedView& packed, MatrixView<double> matrix) override { inner_->unpack(packed, matrix); }

 private:
  template <class T>
  ProductPath charged(const ProductRequest& request, RealOf<T> alpha, MatrixView<const T> a, MatrixView<const T> b,
                      RealOf<T> beta, MatrixView<T> c) {
    const ProductPath path = inner_->multiply(request, alpha, a, b, beta, c);
    const Size m = c.rows, n = c.columns, k = a.columns;
    const char* shape = m > 2048 ? (n > 2048 ? "large" : "tall") : (n > 2048 ? "wide" : "small");
    timeline_.charge(text("product, ", shape, ", k = ", k, ", ", name_of(path.format)));
    return path;
  }

  std::unique_ptr<Multiplier> inner_;
  Timeline& timeline_;
};

class TimedProducts final : public TileProducts {
 public:
  TimedProducts(std::shared_ptr<TileProducts> inner, Timeline& timeline)
      : inner_(std::move(inner)), timeline_(timeline) {}

  std::unique_ptr<Multiplier> make_multiplier(Stream stream) override {
    if (!timeline_.follows(stream)) return inner_->make_multiplier(stream);
    return std::make_unique<TimedMultiplier>(inner_->make_multiplier(stream), timeline_);
  }

 private:
  std::shared_ptr<TileProducts> inner_;
  Timeline& timeline_;
};

}  // namespace

Backend timed_backend(const Backend& inner, Timeline& timeline) {
  Backend timed = inner;
  timed.dense = std::make_shared<TimedDense>(*inner.dense, timeline);
  timed.products = std::make_shared<TimedProducts>(inner.products, timeline);
  return timed;
}

}  // namespace mxp::benchmark
