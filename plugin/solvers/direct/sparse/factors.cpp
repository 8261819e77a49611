#include "solvers/direct/sparse/factors.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "api/tuning.hpp"

namespace mxp::multifrontal {
namespace {

constexpr Size no_limit = std::numeric_limits<Size>::max();
/// A forced format reaches all products but those that are smaller than their conversion is worth measuring on.
constexpr Size least_forced_product = Size{1} << 17;
/// A CPU's vector loads may read so many entries past the end of a panel or of a front's vector.
constexpr Size slack = 16;
constexpr const char* structure_label = "structure of the sparse factors";

template <class T>
class FrontFactors final : public Factors {
 public:
  FrontFactors(ScaledMatrix& matrix, const Structure& structure, FactorLayout layout)
      : matrix_(matrix),
        space_(matrix.space()),
        runtime_(space_.backend.runtime),
        structure_(structure),
        layout_(std::move(layout)),
        fronts_(runtime_, layout_.schedule.fronts, structure_label),
        children_(runtime_, layout_.schedule.children, structure_label),
        owners_(runtime_, find_owners(), structure_label),
        factors_(runtime_, layout_.schedule.factor_entries + slack, "sparse factors"),
        vectors_(runtime_, 2 * space_.size + structure.tree.rows_of_fronts() + slack, "vectors of the fronts") {
    space_.backend.fronts->make(operations_);
    all_ = {.strips = layout_.strips,
            .fronts = fronts_.data(),
            .children = children_.data(),
            .positions = structure.positions.data(),
            .in_parent = structure.in_parent.data(),
            .factors = factors_.data(),
            .solved = vectors_.data() + space_.size,
            .vectors = vectors_.data() + 2 * space_.size};
  }

  PivotReport factor(FrontMethod method, const dense::UpdatePolicy& updates, bool has_large_replacements) override {
    // A pivot this small is mostly rounding error. Its replacement keeps half of the digits in the updates.
    constexpr Real epsilon = std::numeric_limits<RealOf<T>>::epsilon();
    StaticPivoting rule{std::pow(epsilon, 0.75), std::sqrt(epsilon), 2 * epsilon};
    if (has_large_replacements) rule.least = std::sqrt(epsilon), rule.replacement = 1;
    prepare(method, updates);
    Buffer<PivotReport> report(runtime_, 1, "report of the pivots");
    report.zero();
    factors_.zero();
    operations_->place_entries(all_, owners_.data(), matrix_.entries(), lines(true), lines(false));
    const bool is_gpu = space_.backend.device.is_gpu;
    for (const FrontBatch& batch : layout_.schedule.batches) {
      operations_->extend_add(all_, batch);
      eliminate(batch, rule, report.data());
      if (!is_gpu && report.data()->broke_down) break;
    }
    if (!is_gpu) workspace_ = {};  // a GPU takes long to allocate it again
    return read_back(runtime_, report.data());
  }

  void solve(const Scalar* b, Scalar* x, bool transposed) override {
    if (transposed && all_.conjugates()) {  // A^T is the conjugate of A
      space_.kernels().map(space_.size, 1, Function::conjugate, b, x);
      solve(x, x, false);
      return space_.kernels().map(space_.size, 1, Function::conjugate, x, x);
    }
    const Real largest = largest_of(space_, b, lines(!transposed).scales);
    const Real unit = std::ldexp(1.0, largest > 0 ? std::clamp(std::ilogb(largest), -1000, 1000) : 0);
    operations_->load(all_, space_.size, 1 / unit, lines(!transposed), b);
    if (std::unique_ptr<Recording>& sweeps = recordings_[transposed]) {
      sweeps->replay();
    } else {
      substitute(transposed);
      sweeps = runtime_.record([this, transposed] { substitute(transposed); });
    }
    operations_->store(all_, owners_.data(), space_.size, unit, lines(transposed), x);
  }

  const FactorLayout& layout() const override { return layout_; }

  Report describe() const override {
    Report report;
    report.say("batched fronts and triangular solves: ", name_of(operations_->family()));
    report.set("kernels", name_of(operations_->family()));
    report.set("updates", 0);
    if (updates_ && !updates_->shares().empty()) {
      report.say("large updates: ", report.quote(dense::describe(updates_->shares())));
    }
    return report;
  }

 private:
  Indices find_owners() const {
    Indices owners(space_.size);
    int number = 0;
    for (const Front& front : layout_.schedule.fronts) std::fill_n(&owners[front.first], front.pivots, number++);
    return owners;
  }

  Lines lines(bool of_rows) const {
    return {(of_rows ? structure_.row_positions : structure_.column_positions).data(), matrix_.scales(of_rows)};
  }

  void prepare(FrontMethod method, dense::UpdatePolicy policy) {
    const bool is_hermitian = method != FrontMethod::lu && matrix_.is_hermitian();
    if (method != all_.method || is_hermitian != all_.is_hermitian) std::ranges::fill(recordings_, nullptr);
    if (workspace_.empty()) workspace_ = Buffer<T>(runtime_, layout_.schedule.workspace_entries, "update matrices");
    all_.method = method;
    all_.is_hermitian = is_hermitian;
    all_.workspace = workspace_.data();
    all_.signs = method == FrontMethod::ldlt ? vectors_.data() : nullptr;

    const Size least = tuning_of(space_.backend.device.kind).fronts.least_large_product;
    const bool is_forced_narrower = policy.is_forced && policy.format != format_of<T>;
    least_large_ = is_forced_narrower ? least_forced_product : least > 0 ? least : no_limit;
    policy.is_forced = true;  // the shapes are weighed here
    updates_.reset();
    if (least_large_ < no_limit) updates_.emplace(space_.backend, policy);
  }

  /// Each strip is factored by recursive halving, written as a loop: the pivots of the half that a block completes
  /// update the next half.
  void eliminate(const FrontBatch& batch, const StaticPivoting& rule, PivotReport* report) {
    const Strips& strips = layout_.strips;
    for (int first = 0; first < batch.most_pivots; first += pivot_block) {
      const FrontBatch active = those_with(batch, first);
      operations_->invert_blocks(all_, active, first, rule, report);
      operations_->multiply(all_, active, {FrontStep::Kind::divide, first, pivot_block}, no_limit);

      const int top = strips.start_of(first), next = first + pivot_block, half = (next - top) & (top - next);
      if (half == strips.width || next >= batch.most_pivots) {
        update(those_with(batch, top), {FrontStep::Kind::trailing, top, strips.width});
      } else {
        update(those_with(batch, next), {FrontStep::Kind::in_strip, next - half, half});
      }
    }
  }

  std::span<const Front> fronts_of(const FrontBatch& batch) const {
    return std::span(layout_.schedule.fronts).subspan(batch.first, batch.count);
  }

  FrontBatch those_with(FrontBatch batch, int pivot) const {
    const std::span<const Front> fronts = fronts_of(batch);
    const auto end = std::ranges::partition_point(fronts, [&](const Front& front) { return front.pivots > pivot; });
    batch.count = static_cast<int>(end - fronts.begin());
    return batch;
  }

  /// The large products go one by one to the kernels of the dense factorizations, and all others to one launch.
  void update(const FrontBatch& batch, const FrontStep& step) {
    const int width = step.kind == FrontStep::Kind::trailing ? layout_.strips.width : step.width;
    bool has_small = Size{batch.largest_order} * width * std::min(width, batch.most_pivots) < least_large_;
    for (const Front& front : has_small ? std::span<const Front>() : fronts_of(batch)) {
      step.for_each_product(all_, front, [&](const FrontProduct<T>& product) {
        product.multiplications() < least_large_ ? void(has_small = true) : multiply_large(product, step);
      });
    }
    if (has_small) operations_->multiply(all_, batch, step, least_large_);
  }

  void multiply_large(FrontProduct<T> product, const FrontStep& step) {
    if (MatrixView<const T>& b = product.b; product.signs) {
      const Size most = Size{layout_.strips.width} * layout_.strips.width;
      if (signed_.empty()) signed_ = Buffer<T>(runtime_, most, "signed operand");
      operations_->apply_signs(product.signs, b, signed_.data());
      b = {signed_.data(), b.rows, b.columns, b.columns, 1};
    }
    const bool is_bounded = all_.method == FrontMethod::cholesky && step.kind == FrontStep::Kind::trailing;
    updates_->eliminate(product.b.transposed(), product.a.transposed(), product.c.transposed(),
                        is_bounded ? dense::bounds_of_cholesky : dense::Bounds{}, product.conjugates_b);
  }

  std::vector<FrontBatch> split_by_width() const {
    std::vector<FrontBatch> parts;
    for (const FrontBatch& batch : layout_.schedule.batches) {
      const int wide = those_with(batch, narrow_front).count;
      for (FrontBatch part : {FrontBatch{batch.first, wide}, FrontBatch{batch.first + wide, batch.count - wide}}) {
        if (part.count == 0) continue;
        part.most_pivots = fronts_of(part).front().pivots;
        part.largest_order = std::ranges::max(fronts_of(part), {}, &Front::order).order;
        parts.push_back(part);
      }
    }
    return parts;
  }

  void substitute(bool transposed) {
    const std::vector<FrontBatch>& batches = solve_batches_;
    for (const FrontBatch& batch : batches) operations_->solve_forward(all_, batch, transposed);
    for (auto batch = batches.rbegin(); batch != batches.rend(); ++batch) {
      operations_->solve_backward(all_, *batch, transposed);
    }
  }

  ScaledMatrix& matrix_;
  VectorSpace space_;
  Runtime& runtime_;
  const Structure& structure_;
  FactorLayout layout_;
  std::vector<FrontBatch> solve_batches_ = split_by_width();
  Buffer<Front> fronts_;
  Buffer<std::int32_t> children_, owners_;
  Buffer<T> factors_, workspace_, signed_;
  Buffer<T> vectors_;  ///< the signs, and then those of a solve
  std::unique_ptr<FrontOperations<T>> operations_;
  Fronts<T> all_;
  std::optional<dense::Updates<T>> updates_;
  Size least_large_ = no_limit;
  std::unique_ptr<Recording> recordings_[2];
};

}  // namespace

FactorLayout::FactorLayout(const Device& device, const Structure& structure, int with_sides, Format in_precision,
                           Size available)
    : precision(in_precision), sides(with_sides) {
  const Tuning::Fronts& tuning = tuning_of(device.kind).fronts;
  strips = {tuning.strip_width, tuning.granule};
  const auto order = std::ssize(structure.tree.row_positions);
  const Size rows = structure.tree.rows_of_fronts();
  const Size indices = order + (structure.positions.empty() ? 2 * rows + 2 * order : 0);
  for (Size batch_entries = tuning.batch_entries * device.threads * device.threads;;) {
    schedule = make_schedule(structure.tree.fronts, sides, strips, batch_entries);
    const Size fixed = (schedule.factor_entries + rows + 2 * order) * entry_bytes(precision) +
                       indices * Size{sizeof(std::int32_t)} + std::ssize(schedule.fronts) * Size{sizeof(Front)};
    bytes = fixed + schedule.workspace_entries * entry_bytes(precision);
    if (bytes <= available || fixed > available || batch_entries <= cpu_tuning.fronts.batch_entries) return;
    batch_entries = std::min(batch_entries, schedule.factor_entries + schedule.update_entries) / 4;
  }
}

std::unique_ptr<Factors> make_factors(ScaledMatrix& matrix, Structure& structure, FactorLayout layout) {
  if (structure.positions.empty()) {
    Runtime& runtime = matrix.space().backend.runtime;
    FrontRows rows = structure.tree.take_rows();
    structure.row_positions = {runtime, structure.tree.row_positions, structure_label};
    structure.column_positions = {runtime, structure.tree.column_positions, structure_label};
    structure.in_parent = {runtime, std::exchange(rows.in_parent, {}), structure_label};
    structure.positions = {runtime, rows.positions, structure_label};
  }
  if (layout.precision == Format::fp64) {
    return std::make_unique<FrontFactors<Scalar>>(matrix, structure, std::move(layout));
  }
  return std::make_unique<FrontFactors<Scalar32>>(matrix, structure, std::move(layout));
}

}  // namespace mxp::multifrontal
