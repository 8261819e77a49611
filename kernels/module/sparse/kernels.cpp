#include "module/sparse.hpp"
#include "module/sparse/plans.hpp"
#include "portable/sparse/conversion.hpp"

namespace mxp::module {
namespace {

class SparseOnBackend final : public SparseKernels {
 public:
  explicit SparseOnBackend(Backend& backend) : backend_(backend) {}

  std::shared_ptr<SparsePlan> plan(const CsrPattern& pattern) override {
    dispatch::check_pattern(pattern);
    // Only the sliced layout has a choice of fetch paths.
    auto plan = backend_.settings.fetch == Fetch::automatic ? plan_diagonals(backend_, pattern) : nullptr;
    if (!plan) plan = plan_reordered(backend_, pattern);
    if (!plan) plan = plan_column_blocks(backend_, pattern);
    return plan ? plan : plan_slices(backend_, pattern);
  }

  void expand(const BlockCsr& blocks, std::int32_t* row_offsets, std::int32_t* column_indices,
              Scalar* values) override {
    portable::expand_blocks(backend_.runtime.stream(), blocks, row_offsets, column_indices, values);
  }

 private:
  Backend& backend_;
};

}  // namespace

std::shared_ptr<SparseKernels> make_sparse_kernels(Backend& backend) {
  return std::make_shared<SparseOnBackend>(backend);
}

}  // namespace mxp::module
