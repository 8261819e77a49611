#include "module/products/multiplier.hpp"

#include <algorithm>
#include <array>

#include "api/error.hpp"
#include "api/tuning.hpp"
#include "module/products/arguments.hpp"
#include "module/products/engines.hpp"
#include "module/products/scratch.hpp"
#include "portable/products/products.hpp"

namespace mxp::module {
namespace {

using dispatch::Engine;
using dispatch::ProductPlan;
using dispatch::ProductProblem;

constexpr const char* declined = "the library has no kernel for this product";
constexpr const char* embedding_label = "complex operand as a real one";

bool takes_complex_operands(const ProductPlan& plan) {
  return !plan.converts && (plan.engine == Engine::blas || plan.engine == Engine::cublaslt);
}

Packing packing_for(const ProductRequest& request, bool from_fp64) {
  if (static_cast<std::size_t>(request.format) >= format_count) throw Error(Error::Kind::invalid, "Unknown format");
  if (request.format == Format::fp64 && !from_fp64) {
    throw Error(Error::Kind::invalid, "An fp64 product takes FP64 matrices");
  }
  return dispatch::choose_packing(request.format, request.scaling, from_fp64);
}

class GuardedMultiplier final : public Multiplier {
 public:
  GuardedMultiplier(const Backend& backend, Stream stream)
      : runtime_(backend.runtime),
        device_(usable_device(backend)),
        all_multiprocessors_(device_.multiprocessors),
        settings_(backend.settings),
        stream_(stream),
        engines_(make_engines(backend, device_, stream)) {}
  GuardedMultiplier(const GuardedMultiplier&) = delete;

  ~GuardedMultiplier() override {
    try {
      runtime_.order(stream_, runtime_.stream());  // the scratch memory is released in the runtime's order
    } catch (const Error&) {                       // a failed device has no work left to wait for
    }
  }

  ProductPath multiply(const ProductRequest& request, float alpha, MatrixView<const float> a, MatrixView<const float> b,
                       float beta, MatrixView<float> c) override {
    return convert_and_multiply(request, alpha, a, b, beta, c);
  }
  ProductPath multiply(const ProductRequest& request, double alpha, MatrixView<const double> a,
                       MatrixView<const double> b, double beta, MatrixView<double> c) override {
    return convert_and_multiply(request, alpha, a, b, beta, c);
  }
  ProductPath multiply(const ProductRequest& request, float alpha, MatrixView<const Complex<float>> a,
                       MatrixView<const Complex<float>> b, float beta, MatrixView<Complex<float>> c) override {
    return convert_and_multiply(request, alpha, a, b, beta, c);
  }

  ProductPath multiply(const ProductRequest& request, double alpha, MatrixView<const Complex<double>> a,
                       MatrixView<const Complex<double>> b, double beta, MatrixView<Complex<double>> c) override {
    return convert_and_multiply(request, alpha, a, b, beta, c);
  }

  ProductPath multiply(float alpha, const PackedView& a, const PackedView& b, float beta,
                       MatrixView<float> c) override {
    return multiply_packed(alpha, a, b, beta, c);
  }
  ProductPath multiply(double alpha, const PackedView& a, const PackedView& b, double beta,
                       MatrixView<double> c) override {
    return multiply_packed(alpha, a, b, beta, c);
  }

  void reserve(const ProductRequest& request, Size rows, Size columns, Size depth) override {
    if (request.format == Format::fp64) return;
    columns *= scalar_parts, depth *= scalar_parts;
    const ProductPlan plan = dispatch::choose_product(
        device_, settings_,
        {packing_for(request, false), rows, columns, depth, false, false, true, request.may_fall_back});
    if (has_complex_scalars && !takes_complex_operands(plan))
      grow(runtime_, stream_, embedded_, columns * depth * Size{sizeof(float)}, embedding_label);
    if (!plan.converts) return;
    grow(runtime_, stream_, packed_a_, packed_bytes(plan.packing, rows, depth), "packed operand");
    grow(runtime_, stream_, packed_b_, packed_bytes(plan.packing, columns, depth), "packed operand");
  }

  void confine(int multiprocessors) override {
    device_.multiprocessors =
        multiprocessors > 0 ? std::min(multiprocessors, all_multiprocessors_) : all_multiprocessors_;
  }

  PackedView pack(const ProductRequest& request, Side side, MatrixView<const float> matrix,
                  Buffer<std::byte>& storage) override {
    return pack_one(request, side, matrix, storage);
  }
  PackedView pack(const ProductRequest& request, Side side, MatrixView<const double> matrix,
                  Buffer<std::byte>& storage) override {
    return pack_one(request, side, matrix, storage);
  }

  Size packed_size(const ProductRequest& request, Size lines, Size depth) const override {
    return packed_bytes(packing_for(request, false), lines, depth);
  }
  PackedView lay_out(const ProductRequest& request, Side side, Size lines, Size depth,
                     std::byte* storage) const override {
    return module::lay_out(storage, packing_for(request, false), side, static_cast<int>(lines),
                           static_cast<int>(depth));
  }
  void pack(const ProductRequest& request, MatrixView<const float> lines, const PackedView& to) override {
    const Conversion conversion{rows_of(lines, "The operand"), to, bound_of(request, to.side)};
    if (lines.rows > 0 && lines.columns > 0) convert({&conversion, 1}, nullptr);
  }

  void unpack(const PackedView& packed, MatrixView<double> matrix) override {
    if (packed.side == Side::right) matrix = matrix.transposed();
    const PlainView to = rows_of<double>(matrix, "The unpacked matrix");
    if (to.lines != packed.lines || to.depth != packed.depth) {
      throw Error(Error::Kind::invalid, "The unpacked matrix does not have the shape that was packed");
    }
    portable::unpack(stream_, packed, matrix.data, matrix.row_stride, matrix.column_stride);
  }

 private:
  template <class T>
  ProductPath convert_and_multiply(const ProductRequest& request, double alpha, MatrixView<const T> a_matrix,
                                   MatrixView<const T> b_matrix, double beta, MatrixView<T> c) {
    PlainView a = rows_of(a_matrix, "A"), b = rows_of(b_matrix.transposed(), "B");
    const Target target = target_of(alpha, beta, c);
    check_shapes(a.lines, a.depth, b.lines, b.depth, c.rows, c.columns);
    if (request.upper_only && c.rows != c.columns) throw Error(Error::Kind::invalid, "Only a square C has a triangle");
    if constexpr (parts_of<T> == 1) {
      return multiply_real(request, a, b, target);
    } else {
      a.is_conjugated = request.conjugates_a;
      b.is_conjugated = request.conjugates_b;
      const ProductProblem problem = problem_for(request, 2 * a.depth, target.as_real());
      const ProductPlan plan = dispatch::choose_product(device_, settings_, problem);
      if (is_empty(problem)) return scale_only(plan, target.as_real().output);
      if (!takes_complex_operands(plan)) return multiply_embedded(request, a, b, target);

      ProductRequest whole = request;
      whole.upper_only = false;
      return for_each_strip(request.upper_only, target, [&](int top, int rows, int left, int columns) {
        const bool swaps = target.swaps_operands;
        const PlainView a_part = lines_of<T>(a, swaps ? left : top, swaps ? columns : rows),
                        b_part = lines_of<T>(b, swaps ? top : left, swaps ? rows : columns);
        Target part = target;
        part.output = {target.output.row<T>(top) + left, a.is_fp64, rows, columns, target.output.stride, alpha, beta};
        const bool has_run = engines_->multiply(plan, swaps ? b_part : a_part, swaps ? a_part : b_part, part.output);
        return has_run ? plan.path : multiply_embedded(whole, a_part, b_part, part);
      });
    }
  }

  template <class T>
  static PlainView lines_of(PlainView view, int first, int count) {
    view.data = view.at<T>(first, 0);
    view.lines = count;
    return view;
  }

  /// The operand whose lines are the rows of the target is read as real, and the other is embedded.
  ProductPath multiply_embedded(const ProductRequest& request, PlainView a, PlainView b, const Target& target) {
    PlainView &down = target.swaps_operands ? b : a, &across = target.swaps_operands ? a : b;
    const auto room = [&](Buffer<std::byte>& storage, const PlainView& from, Size reals_per_entry) {
      const Size bytes = reals_per_entry * from.lines * from.depth * (from.is_fp64 ? 8 : 4);
      return grow(runtime_, stream_, storage, bytes, embedding_label);
    };
    across = portable::embed(stream_, across, down.is_conjugated, room(embedded_, across, 4));
    down = down.is_line_major ? PlainView{down.data, down.is_fp64, down.lines, 2 * down.depth, true, 2 * down.stride}
                              : portable::separate_parts(stream_, down, room(separated_, down, 2));
    return multiply_real(request, a, b, target.as_real());
  }

  static ProductProblem problem_for(const ProductRequest& request, Size depth, const Target& target) {
    ProductProblem problem = problem_of(packing_for(request, target.output.is_fp64), depth, target);
    problem.may_fall_back = request.may_fall_back;
    problem.may_rescale = request.scaling == Scaling::automatic;
    return problem;
  }

  ProductPath multiply_real(const ProductRequest& request, const PlainView& a, const PlainView& b,
                            const Target& target) {
    const ProductOutput& output = target.output;
    const float bound_a = bound_of(request, Side::left), bound_b = bound_of(request, Side::right);
    const ProductProblem problem = problem_for(request, a.depth, target);
    const ProductPlan plan = dispatch::choose_product(device_, settings_, problem);
    if (is_empty(problem)) return scale_only(plan, output);
    if (!plan.converts) {
      return in_strips(request.upper_only, a, b, target, [&](const auto&... strip) { return run(plan, strip...); });
    }

    const std::array conversions{Conversion{a, place(plan.packing, Side::left, a, packed_a_), bound_a},
                                 Conversion{b, place(plan.packing, Side::right, b, packed_b_), bound_b}};
    convert(conversions, &output);
    return in_strips(request.upper_only, conversions[0].to, conversions[1].to, target,
                     [&](const auto&... strip) { return run(problem, plan, true, strip...); });
  }

  template <class Float>
  ProductPath multiply_packed(Float alpha, const PackedView& a, const PackedView& b, Float beta, MatrixView<Float> c) {
    if (!a.codes || !b.codes) throw Error(Error::Kind::invalid, "An operand has not been packed");
    if (a.packing != b.packing) {
      throw Error(Error::Kind::invalid, "A and B were packed with different formats or scales");
    }
    if (a.runs > 1 && a.side == b.side) {
      throw Error(Error::Kind::invalid, "Two-term operands must be packed for opposite sides");
    }
    const Target target = target_of(alpha, beta, c);
    check_shapes(a.lines, a.depth, b.lines, b.depth, c.rows, c.columns);
    ProductProblem problem = problem_of(a.packing, a.depth, target);
    problem.is_packed = true;
    const ProductPlan plan = dispatch::choose_product(device_, settings_, problem);
    if (is_empty(problem)) return scale_only(plan, target.output);
    return in_strips(false, a, b, target, [&](const auto&... strip) { return run(problem, plan, false, strip...); });
  }

  template <class Float>
  PackedView pack_one(const ProductRequest& request, Side side, MatrixView<const Float> matrix,
                      Buffer<std::byte>& storage) {
    if (request.format == Format::fp64) throw Error(Error::Kind::invalid, "fp64 has no packed form");
    const PlainView from = side == Side::left ? rows_of(matrix, "A") : rows_of(matrix.transposed(), "B");
    const float bound = bound_of(request, side);
    const Conversion conversion{from, place(packing_for(request, from.is_fp64), side, from, storage), bound};
    if (from.lines > 0 && from.depth > 0) convert({&conversion, 1}, nullptr);
    return conversion.to;
  }

  static ProductProblem problem_of(const Packing& packing, Size depth, const Target& target) {
    const ProductOutput& c = target.output;
    return {packing, c.rows, c.columns, depth, false, c.is_fp64, target.is_aligned()};
  }

  static bool is_empty(const ProductProblem& problem) {
    return problem.rows == 0 || problem.columns == 0 || problem.depth == 0;
  }

  PackedView place(const Packing& packing, Side side, const PlainView& from, Buffer<std::byte>& storage) {
    std::byte* data = grow(runtime_, stream_, storage, packed_bytes(packing, from.lines, from.depth), "packed operand");
    return module::lay_out(data, packing, side, from.lines, from.depth);
  }

  void convert(std::span<const Conversion> conversions, const ProductOutput* next) {
    if (settings_.kernels != Kernels::portable) return engines_->pack(conversions, next);
    for (const Conversion& conversion : conversions) portable::pack(stream_, conversion);
  }

  /// Calls visit(top, rows, left, columns) for all of C, or for strips of rows that cover its upper triangle.
  template <class Visit>
  ProductPath for_each_strip(bool upper_only, const Target& target, const Visit& visit) const {
    const ProductOutput& c = target.output;
    if (!upper_only) return visit(0, c.rows, 0, c.columns);

    const int height = std::clamp(c.rows / 12 / 128 * 128, tuning_of(device_.kind).least_strip_rows, upper_only_band);
    ProductPath path;
    for (int top = 0; top < c.rows; top += height) {
      const int rows = std::min(height, c.rows - top), diagonal = top * target.columns_per_entry;
      path = target.swaps_operands ? visit(top, rows, 0, diagonal + rows * target.columns_per_entry)
                                   : visit(top, rows, diagonal, c.columns - diagonal);
    }
    return path;
  }

  /// Calls multiply(rows, columns, output) for each of those, with real operands.
  template <class Operand, class Multiply>
  ProductPath in_strips(bool upper_only, const Operand& a, const Operand& b, const Target& target, Multiply multiply) {
    const Operand &down = target.swaps_operands ? b : a, &across = target.swaps_operands ? a : b;
    return for_each_strip(upper_only, target, [&](int top, int rows, int left, int columns) {
      return multiply(down.from_band(top / block_length, rows), across.from_band(left / block_length, columns),
                      target.output.block(top, left, rows, columns));
    });
  }

  ProductPath scale_only(const ProductPlan& plan, const ProductOutput& c) {
    if (c.rows > 0 && c.columns > 0) portable::multiply(stream_, PlainView{}, PlainView{}, c);
    return {plan.path.format, false, "none", "the product is empty"};
  }

  ProductPath run(const ProductPlan& plan, const PlainView& a, const PlainView& b, const ProductOutput& c) {
    if (plan.engine != Engine::kokkos && engines_->multiply(plan, a, b, c)) return plan.path;
    portable::multiply(stream_, a, b, c);
    return plan.engine == Engine::kokkos ? plan.path : ProductPath{plan.path.format, false, "Kokkos", declined};
  }

  ProductPath run(const ProductProblem& problem, const ProductPlan& plan, bool was_announced, const PackedView& a,
                  const PackedView& b, const ProductOutput& c) {
    if (plan.engine == Engine::kokkos) {
      portable::multiply(stream_, a, b, c);
    } else if (!engines_->multiply(plan, a, b, c, was_announced)) {
      return run(problem, dispatch::choose_own_kernel(device_, problem, declined), was_announced, a, b, c);
    }
    return plan.path;
  }

  Runtime& runtime_;
  Device device_;
  int all_multiprocessors_;
  Settings settings_;
  Stream stream_;
  std::unique_ptr<Engines> engines_;
  Buffer<std::byte> packed_a_, packed_b_, embedded_, separated_;
};

class Products final : public TileProducts {
 public:
  explicit Products(const Backend& backend) : backend_(backend) {}

  std::unique_ptr<Multiplier> make_multiplier(Stream stream) override {
    return std::make_unique<GuardedMultiplier>(backend_, stream);
  }

 private:
  const Backend& backend_;
};

}  // namespace

std::shared_ptr<TileProducts> make_products(const Backend& backend) { return std::make_shared<Products>(backend); }

}  // namespace mxp::module
