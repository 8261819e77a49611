// Two views of a matrix that the set-up puts before a level's source.
#pragma once

#include "api/multigrid.hpp"
#include "solvers/operators/source.hpp"

namespace mxp::multigrid {

/// A read within a read gets the same arrays. Each could otherwise upload the matrix, or expand its pattern.
class ReentrantSource final : public SparseSource {
 public:
  explicit ReentrantSource(std::shared_ptr<SparseSource> source) : source_(std::move(source)) {}

  void read(const Reader& reader) override {
    if (csr_) return reader(*csr_, *plan_);
    source_->read([&](const DistributedCsr& csr, const DistributedPlan& plan) {
      csr_ = &csr, plan_ = &plan;
      const std::unique_ptr<ReentrantSource, void (*)(ReentrantSource*)> closer(this,
                                                                                [](auto* it) { it->csr_ = nullptr; });
      reader(csr, plan);
    });
  }

 private:
  std::shared_ptr<SparseSource> source_;
  const DistributedCsr* csr_ = nullptr;
  const DistributedPlan* plan_ = nullptr;
};

/// diag(scale) A, whose values exist while it is read. The scale must outlive it.
class RowScaledSource final : public SparseSource {
 public:
  RowScaledSource(std::shared_ptr<SparseSource> source, const Scalar* scale)
      : source_(std::move(source)), scale_(scale) {}

  void read(const Reader& reader) override {
    source_->read([&](const DistributedCsr& csr, const DistributedPlan& plan) {
      Buffer<Scalar> values;
      plan.communicator.check_collectively(
          [&] { values = Buffer<Scalar>(plan.backend.runtime, csr.entries(), "equilibrated matrix"); });
      Scalar* remote = values.data() + csr.local.pattern.entries;
      plan.backend.multigrid->scale(csr.local, scale_, nullptr, values.data());
      plan.backend.multigrid->scale(csr.remote, scale_, nullptr, remote);
      reader({{csr.local.pattern, values.data()}, {csr.remote.pattern, remote}}, plan);
    });
  }

 private:
  std::shared_ptr<SparseSource> source_;
  const Scalar* scale_;
};

}  // namespace mxp::multigrid
