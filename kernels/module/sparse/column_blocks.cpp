// A matrix whose rows reach all over a vector that is too large for the cache, as a sum of blocks of columns. Each
// block is in slices, and its part of the vector stays in the cache during its product.
#include "portable/sparse/column_blocks.hpp"

#include <map>
#include <vector>

#include "api/error.hpp"
#include "module/sparse.hpp"
#include "module/sparse/plans.hpp"

namespace mxp::module {
namespace {

/// The number of blocks depends on the vectors' format, so their own plans wait for a matrix that needs them.
class BlockedPlan final : public SparsePlan, public std::enable_shared_from_this<BlockedPlan> {
 public:
  BlockedPlan(Backend& owner, const CsrPattern& csr) : backend(owner), shape{csr.rows, csr.columns, csr.entries} {}

  std::unique_ptr<SparseMatrix> make_matrix(Format storage, Format work) override;

  SparsePlan& plan_of(int block, int count, const CsrPattern& its_pattern) {
    std::shared_ptr<SparsePlan>& plan = plans_[{block, count}];
    if (!plan) plan = plan_slices(backend, its_pattern);
    return *plan;
  }

  Backend& backend;
  const CsrPattern shape;

 private:
  std::map<std::pair<int, int>, std::shared_ptr<SparsePlan>> plans_;
};

class BlockedMatrix final : public SparseMatrix {
 public:
  BlockedMatrix(std::shared_ptr<BlockedPlan> plan, Format storage, Format work)
      : plan_(std::move(plan)),
        backend_(plan_->backend),
        storage_(storage),
        work_(work),
        count_(dispatch::column_blocks(backend_.device, plan_->shape, work)),
        dot_of_block_(backend_.runtime, 1, "partial dot products") {}

  void refresh(const CsrPattern& csr, const CsrValues& source) override {
    dispatch::check_same_shape(csr, plan_->shape);
    if (count_ == 1) return refresh_block(0, csr, source);
    const auto start_of = [&](int k) { return static_cast<int>(Size{csr.columns} * k / count_); };
    for (int k = 0; k < count_; ++k) {
      const auto block = portable::take_columns(backend_.runtime, csr, source.values, start_of(k), start_of(k + 1));
      refresh_block(k, block.pattern, {block.values.data(), source.row_scale, source.column_scale});
    }
  }

  void multiply(const SparseProduct& product) override {
    first().multiply(product);
    SparseProduct of_others = product;
    of_others.addend = product.y;
    of_others.terms = {};
    if (product.dot) of_others.dot = dot_of_block_.data();
    for (int k = 1; k < count_; ++k) {
      blocks_[k]->multiply(of_others);
      if (product.dot) backend_.vectors->combine(1, product.dot, 1, nullptr, dot_of_block_.data(), product.dot);
    }
  }

  void multiply_magnitudes(const Scalar* x, const Scalar* addend, Scalar* y) override {
    first().multiply_magnitudes(x, addend, y);
    for (int k = 1; k < count_; ++k) blocks_[k]->multiply_magnitudes(x, y, y);
  }

  Size bytes_moved() const override {
    Size bytes = 0;
    for (const auto& block : blocks_) bytes += block->bytes_moved();
    return bytes + (count_ - 1) * (Size{plan_->shape.rows} - plan_->shape.columns) * entry_bytes(work_);
  }

  SparseSummary summary() const override {
    SparseSummary summary = blocks_.empty() ? SparseSummary{storage_, work_} : blocks_.front()->summary();
    summary.indices.column_blocks = count_;
    return summary;
  }

  std::string describe() const override {
    const std::string of_first = blocks_.empty() ? "no values" : blocks_.front()->describe();
    return count_ == 1 ? of_first : text(count_, " blocks of columns, the first with ", of_first);
  }

 private:
  void refresh_block(int k, const CsrPattern& csr, const CsrValues& source) {
    if (k == std::ssize(blocks_)) blocks_.push_back(plan_->plan_of(k, count_, csr).make_matrix(storage_, work_));
    blocks_[k]->refresh(csr, source);
  }

  SparseMatrix& first() const {
    dispatch::check_has_values(std::ssize(blocks_) == count_);
    return *blocks_.front();
  }

  std::shared_ptr<BlockedPlan> plan_;
  Backend& backend_;
  Format storage_, work_;
  int count_;
  std::vector<std::unique_ptr<SparseMatrix>> blocks_;
  Buffer<Scalar> dot_of_block_;
};

std::unique_ptr<SparseMatrix> BlockedPlan::make_matrix(Format storage, Format work) {
  dispatch::choose_sparse_path(backend.device, backend.settings, {storage, work, shape.columns});  // which may refuse
  return std::make_unique<BlockedMatrix>(shared_from_this(), storage, work);
}

}  // namespace

std::shared_ptr<SparsePlan> plan_column_blocks(Backend& backend, const CsrPattern& pattern) {
  if (dispatch::column_blocks(backend.device, pattern, Format::fp64) == 1) return nullptr;
  const Size span = backend.device.cache_bytes / 4 / Size{sizeof(Scalar)};
  if (portable::share_of_scattered_rows(backend.runtime.stream(), pattern, span) < 0.5) return nullptr;
  return std::make_shared<BlockedPlan>(backend, pattern);
}

}  // namespace mxp::module
