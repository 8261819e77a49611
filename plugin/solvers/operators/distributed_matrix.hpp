// A compressed sparse matrix whose rows are spread over the ranks.
#pragma once

#include <memory>

#include "api/csr.hpp"
#include "parallel/halo.hpp"
#include "solvers/operators/work_matrix.hpp"
#include "solvers/report.hpp"
#include "solvers/system.hpp"

namespace mxp {

/// All that matrices of one pattern share.
struct DistributedPlan {
  /// `exchange` is null on one rank.
  DistributedPlan(Backend& on, Communicator& ranks, const DistributedCsr& csr, std::shared_ptr<Halo> exchange);

  Backend& backend;
  Communicator& communicator;
  Size ghosts;
  std::shared_ptr<SparsePlan> local;
  std::shared_ptr<SparsePlan> remote;  ///< null without ghosts
  std::shared_ptr<Halo> halo;
};

/// Its operations are collective.
class DistributedMatrix final : public WorkMatrix {
 public:
  DistributedMatrix(const DistributedPlan& plan, Format storage, Format work);

  /// Takes the values of diag(row_scale) A diag(column_scale). All ranks give a column scale, or none does.
  void refresh(const DistributedCsr& csr, const Scalar* row_scale = nullptr,
               std::optional<const Scalar*> column_scale = std::nullopt);

  /// The dot product is this rank's part.
  void multiply(const SparseProduct& product) override;
  /// y = addend + |A| |x|, for a matrix that is FP64 throughout.
  void multiply_magnitudes(const Scalar* x, const Scalar* addend, Scalar* y);

  bool sums_squares() const override { return !plan_.halo && local_->sums_squares(); }
  bool is_recordable() const override { return !plan_.halo; }
  Report describe() const;

 private:
  const Scalar* wide_ghosts_of(const Scalar* owned);

  DistributedPlan plan_;
  Format work_;
  std::unique_ptr<SparseMatrix> local_, remote_;
  Buffer<Scalar> ghosts_;  ///< wide enough for either format
  Buffer<Scalar> dots_;    ///< one for each block
};

}  // namespace mxp
