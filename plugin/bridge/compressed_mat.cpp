#include "bridge/compressed_mat.hpp"

#include <dlfcn.h>
#include <petsc/private/matimpl.h>

#include <algorithm>

#include "bridge/halo.hpp"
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

MatStamp::MatStamp(Mat matrix) {
  call(PetscObjectGetId(object(matrix), &id));
  call(PetscObjectStateGet(object(matrix), &state));
}

const char* obstacle_to_compression(Mat matrix) {
  if (const char* obstacle = lacks_entries(matrix)) return obstacle;
  return has_own_product(matrix) ? "the application has replaced the matrix's MatMult()" : nullptr;
}

SparseOperator& CompressedMat::follow(Mat matrix, bool transposed,
                                      const std::function<void(SparseOperator&, const DistributedCsr&)>& also) {
  const LoggedEvent event(Event::convert);
  Mat aij = as_aij(matrix, transposed);
  std::optional<CsrAccess> access;
  space_.communicator.together([&] { access.emplace(space_.backend, aij); });
  const DistributedCsr csr = access->csr();

  VectorKernels& kernels = space_.kernels();
  decltype(pattern_hashes_) pattern_hashes{static_cast<std::uint64_t>(csr.local.pattern.block_size)};
  decltype(value_hashes_) value_hashes{};
  int k = 0;
  for (const auto& [pattern, values] : {csr.local, csr.remote}) {
    if (pattern.entries > 0) {
      pattern_hashes[2 * k + 1] = kernels.fingerprint(Size{pattern.rows} + 1, pattern.row_offsets);
      pattern_hashes[2 * k + 2] = kernels.fingerprint(pattern.entries, pattern.column_indices);
      value_hashes[k] = kernels.fingerprint(pattern.entries, values);
    }
    ++k;
  }
  const std::span ghosts = access->ghost_columns();
  const bool has_new_pattern = !operator_ || pattern_hashes != pattern_hashes_ ||
                               !std::equal(ghosts.begin(), ghosts.end(), ghost_columns_.begin(), ghost_columns_.end());
  const double change = space_.communicator.maximum_of(has_new_pattern ? 2 : value_hashes != value_hashes_);

  if (change == 2) {
    operator_.reset();
    std::shared_ptr<Halo> halo = make_halo(space_.backend, aij, ghosts);
    space_.communicator.together([&] { operator_ = std::make_unique<SparseOperator>(space_, csr, halo); });
    pattern_hashes_ = pattern_hashes;
    ghost_columns_.assign(ghosts.begin(), ghosts.end());
  } else if (change == 1) {
    operator_->refresh(csr);
  }
  value_hashes_ = value_hashes;
  if (also) also(*operator_, csr);
  return *operator_;
}

Mat CompressedMat::as_aij(Mat matrix, bool transposed) {
  if (is_aij(matrix) && !transposed) return matrix;
  if (converted_ && converted_from_ == MatStamp(matrix) && converted_is_transpose_ == transposed) return converted_;

  converted_.reset();
  converted_ = to_aij(matrix, transposed);
  converted_from_ = MatStamp(matrix);
  converted_is_transpose_ = transposed;
  return converted_;
}

}  // namespace mxp::bridge
