#include <cmath>

#include "api/error.hpp"
#include "module/sparse.hpp"
#include "module/sparse/plans.hpp"
#include "module/sparse/stored_matrix.hpp"
#include "portable/sparse/conversion.hpp"
#include "portable/sparse/multiply.hpp"

namespace mxp::module {
namespace {

using namespace sliced;

constexpr const char* values_label = "values of a sparse matrix";

std::unique_ptr<sliced::Multiplier> make_multiplier(Backend& backend, const Shape& shape,
                                                    const dispatch::SparsePath& path) {
  if (!path.kernels.specialized) return portable::make_multiplier(backend.runtime, shape);
  return make_specialized_multiplier(backend, shape, path);
}

/// Such as "indices 97% table, 3% 16-bit; 2% padding".
std::string describe_indices(const IndexSummary& indices) {
  std::string parts;
  const auto add = [&](double share, const char* what) {
    const auto percent = std::lround(100 * share);
    if (share > 0) parts += text(parts.empty() ? "" : ", ", percent > 0 ? text(percent) : "<1", "% ", what);
  };
  add(indices.in_table, "table");
  add(indices.in_16_bits, "16-bit");
  add(indices.in_32_bits, "32-bit");
  add(indices.shared_in_blocks, "shared in blocks");
  add(indices.sorted, "sorted");
  if (parts.empty()) return "no entries";
  if (indices.long_rows > 0) parts += text("; ", indices.long_rows, indices.long_rows > 1 ? " long rows" : " long row");
  return text("indices ", parts, "; ", std::lround(100 * indices.padding), "% padding");
}

class SlicedPlan final : public SparsePlan, public std::enable_shared_from_this<SlicedPlan> {
 public:
  SlicedPlan(Backend& owner, const CsrPattern& csr)
      : backend(owner),
        shape{csr.rows, csr.columns, csr.entries},
        pattern(portable::slice_pattern(owner.runtime, csr, dispatch::longest_lane(owner.device, csr))) {}

  std::unique_ptr<SparseMatrix> make_matrix(Format storage, Format work) override;

  Size steps() const { return pattern.census.steps + pattern.census.piece_steps; }
  int table_slices() const { return pattern.census.filled - pattern.census.with_gaps - pattern.census.with_columns; }

  /// What one product reads of the layout.
  Size index_bytes() const {
    const Size indexed = pattern.slices.size() - table_slices();
    return static_cast<Size>(pattern.slices.bytes() + pattern.indices.bytes() + indexed * sizeof(SliceIndices)) +
           Size{lanes} * (table_slices() + 2 * pattern.census.sorted);
  }

  IndexSummary summary() const {
    const Size entries = shape.entries;
    if (entries == 0) return {};
    const Census& census = pattern.census;
    const double slices = census.filled + census.pieces;
    return {.in_table = table_slices() / slices,
            .in_16_bits = census.with_gaps / slices,
            .in_32_bits = (census.with_columns + census.pieces) / slices,
            .shared_in_blocks = census.sharing / slices,
            .sorted = census.sorted / slices,
            .padding = 1.0 * (steps() * lanes - entries) / entries,
            .long_rows = census.long_rows};
  }

  Backend& backend;
  const CsrPattern shape;
  const portable::SlicedPattern pattern;
};

class SlicedMatrix final : public StoredMatrix {
 public:
  SlicedMatrix(std::shared_ptr<const SlicedPlan> plan, Format storage, Format work)
      : StoredMatrix(plan->shape, storage, work), plan_(std::move(plan)) {
    Backend& backend = plan_->backend;
    const auto kernels = dispatch::choose_sparse_kernels(backend.device, backend.settings, storage, work);
    const bool tries_table =
        dispatch::may_gain_from_value_table(backend.device, kernels, storage, plan_->shape.entries);
    prepare_for(tries_table ? Storage::table : storage_of(storage));
    slice_scales_ = Buffer<char>(backend.runtime, slice_scales() * work_bytes(), values_label);
    step_scales_ = Buffer<E8m0>(backend.runtime, step_scales(), values_label);
    piece_sums_ = Buffer<Scalar>(backend.runtime, plan_->pattern.layout.piece_count, values_label);
  }

  void multiply(const SparseProduct& vectors) override { multiplier_->multiply(product_with(vectors)); }

  void multiply_magnitudes(const Scalar* x, const Scalar* addend, Scalar* y) override {
    portable::multiply_magnitudes(plan_->backend.runtime.stream(), product_with(of_magnitudes(x, addend, y)));
  }

  Size bytes_moved() const override { return bytes_moved_with(has_table() ? 8 : bits()); }

  SparseSummary summary() const override {
    return {storage_, work_, plan_->summary(), multiplier_->choice(), has_table()};
  }

 private:
  /// Changes nothing if memory runs out.
  void prepare_for(Storage kind) {
    Backend& backend = plan_->backend;
    const Layout& layout = plan_->pattern.layout;
    const int stored_bits = kind == Storage::table ? 8 : bits();
    const auto path = dispatch::choose_sparse_path(backend.device, backend.settings,
                                                   {storage_, work_, layout.columns, bytes_moved_with(stored_bits)});
    Buffer<char> table(backend.runtime, kind == Storage::table ? value_table_size * work_bytes() : 0, values_label);
    Buffer<std::uint32_t> words(backend.runtime, plan_->steps() * stored_bits * scalar_parts, values_label);
    multiplier_ = make_multiplier(backend, {layout, plan_->pattern.census, kind, work_}, path);
    reason_ = path.kernels.reason;
    table_ = std::move(table);
    words_ = std::move(words);
  }

  Size bytes_moved_with(int stored_bits) const {
    const Layout& layout = plan_->pattern.layout;
    const Size work_items = scalar_parts * (Size{layout.rows} + layout.columns) + slice_scales();
    return plan_->steps() * lanes * scalar_parts * stored_bits / 8 + step_scales() + plan_->index_bytes() +
           work_items * work_bytes();
  }

  /// Values that have once been too many for the table are not tried again.
  void store(const CsrPattern& csr, const CsrValues& source) override {
    if (has_table()) {
      table_.zero();
      if (portable::store_in_table(plan_->backend.runtime, csr, source, plan_->pattern.layout, storage_, work_,
                                   values()))
        return;
      prepare_for(storage_of(storage_));
    }
    if (storage_of(storage_) == Storage::minifloat) words_.zero();
    portable::store_values(plan_->backend.runtime.stream(), csr, source, plan_->pattern.layout, storage_, work_,
                           values());
  }

  std::string describe_layout() const override {
    return text(has_table() ? "a table of values; " : "", describe_indices(plan_->summary()));
  }

  bool has_table() const { return !table_.empty(); }
  Size slice_scales() const { return bits() < 32 ? plan_->pattern.slices.size() : 0; }
  Size step_scales() const { return bits() < 16 ? plan_->steps() : 0; }

  Values values() const {
    return {words_.data(), slice_scales_.data(), step_scales_.data(), bits(), encoding_of(storage_).fraction_bits,
            table_.data()};
  }

  Product product_with(const SparseProduct& vectors) const {
    const portable::SlicedPattern& pattern = plan_->pattern;
    Product product{pattern.layout,    values(), operands(vectors), nullptr, pattern.layout.slice_count,
                    piece_sums_.data()};
    if (product.vectors.only_adds() && pattern.census.filled < product.visits / 2) {
      product.chosen = pattern.filled.data();
      product.visits = pattern.census.filled;
    }
    return product;
  }

  std::shared_ptr<const SlicedPlan> plan_;
  std::unique_ptr<sliced::Multiplier> multiplier_;
  Buffer<std::uint32_t> words_;
  Buffer<char> slice_scales_, table_;
  Buffer<E8m0> step_scales_;
  Buffer<Scalar> piece_sums_;
};

std::unique_ptr<SparseMatrix> SlicedPlan::make_matrix(Format storage, Format work) {
  return std::make_unique<SlicedMatrix>(shared_from_this(), storage, work);
}

}  // namespace

std::shared_ptr<SparsePlan> plan_slices(Backend& backend, const CsrPattern& pattern) {
  return std::make_shared<SlicedPlan>(backend, pattern);
}

}  // namespace mxp::module
