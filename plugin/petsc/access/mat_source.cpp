#include "petsc/access/mat_source.hpp"

#include "petsc/mpi/halo.hpp"
#include "petsc/runtime/queries.hpp"

namespace mxp::petsc {

void MatSource::follow(Owned<Mat> matrix) {
  matrix_ = std::move(matrix);
  checked_.reset();
  copy_.reset();
}

void MatSource::read(const Reader& reader) {
  std::shared_ptr<const CsrAccess> access;
  communicator_.check_with_next_reduction([&] {
    const MatStamp stamp(matrix_);
    if (checked_ != stamp) copy_.reset();
    access = copy_ ? copy_ : std::make_shared<CsrAccess>(backend_, matrix_);
    if (access->is_copy()) copy_ = access;
    if (checked_ != stamp && has_new_pattern(*access)) is_stale_ = true;
    checked_ = stamp;
  });
  const DistributedCsr csr = access->csr();
  if (communicator_.any(is_stale_ || !plan_)) {
    ++pattern_number_;
    plan_.reset();
    is_stale_ = false;
    const std::shared_ptr<Halo> halo =
        make_halo(backend_, comm_of<Mat>(matrix_), column_owners_of(matrix_), ghost_columns_);
    communicator_.check_collectively([&] { plan_.emplace(backend_, communicator_, csr, halo); });
  }
  reader(csr, *plan_);
}

bool MatSource::has_new_pattern(const CsrAccess& access) {
  const DistributedCsr csr = access.csr();
  decltype(hashes_) hashes{static_cast<std::uint64_t>(csr.local.pattern.columns)};
  auto hash = hashes.begin() + 1;
  for (const CsrPattern& pattern : {csr.local.pattern, csr.remote.pattern}) {
    if (pattern.entries == 0) continue;
    *hash++ = backend_.vectors->fingerprint(Size{pattern.rows} + 1, pattern.row_offsets);
    *hash++ = backend_.vectors->fingerprint(pattern.entries, pattern.column_indices);
  }
  const std::vector<Size> ghosts(access.ghost_columns().begin(), access.ghost_columns().end());
  const bool has_new_ghosts = std::exchange(ghost_columns_, ghosts) != ghosts;
  return std::exchange(hashes_, hashes) != hashes || has_new_ghosts;
}

}  // namespace mxp::petsc
