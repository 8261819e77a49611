#include "bridge/compressed_mat.hpp"

#include <dlfcn.h>
#include <petsc/private/matimpl.h>

#include "bridge/logging.hpp"

namespace mxp::bridge {
namespace {

template <class Function>
const void* library_of(Function* function) {
  Dl_info info{};
  dladdr(reinterpret_cast<void*>(function), &info);
  return info.dli_fbase;
}

/// An application may give an AIJ matrix another product with MatSetOperation(), and then its entries mean nothing.
bool has_own_product(Mat matrix) {
  const void* library = library_of(matrix->ops->mult);
  return library != library_of(&MatMult) && library != library_of(&has_own_product);
}

}  // namespace

const char* obstacle_to_compression(Mat matrix) {
  if (const char* obstacle = lacks_entries(matrix)) return obstacle;
  return has_own_product(matrix) ? "the application has replaced the matrix's MatMult()" : nullptr;
}

SparseOperator& CompressedMat::follow(Mat matrix, bool transposed,
                                      const std::function<void(SparseOperator&, const DistributedCsr&)>& also) {
  const LoggedEvent event(Event::convert);
  source_.follow(Owned<Mat>::share(as_aij(matrix, transposed)));
  source_.read([&](const DistributedCsr& csr, const DistributedPlan& plan) {
    const auto hash = [&](const CsrBlock& block) {
      return space_.kernels().fingerprint(block.pattern.entries, block.values);
    };
    const std::array hashes{hash(csr.local), hash(csr.remote)};
    if (space_.communicator.any(!operator_ || source_.pattern_number() != pattern_number_)) {
      operator_.reset();
      space_.communicator.together([&] { operator_ = std::make_unique<SparseOperator>(space_, csr, plan); });
    } else if (space_.communicator.any(hashes != value_hashes_)) {
      operator_->refresh(csr);
    }
    pattern_number_ = source_.pattern_number();
    value_hashes_ = hashes;
    if (also) also(*operator_, csr);
  });
  return *operator_;
}

Mat CompressedMat::as_aij(Mat matrix, bool transposed) {
  if (is_aij(matrix) && !transposed) return matrix;
  Owned<Mat> kept = std::move(converted_);
  if (witness_.has_changed(matrix) || converted_is_transpose_ != transposed) kept.reset();
  converted_ = kept ? std::move(kept) : to_aij(matrix, transposed);
  converted_is_transpose_ = transposed;
  return converted_;
}

}  // namespace mxp::bridge
