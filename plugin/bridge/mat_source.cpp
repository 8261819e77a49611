#include "bridge/mat_source.hpp"

#include <petsc/private/petscimpl.h>

#include "bridge/halo.hpp"

namespace mxp::bridge {

MatStamp::MatStamp(Mat matrix) {
  call(PetscObjectGetId(object(matrix), &id));
  call(PetscObjectStateGet(object(matrix), &state));
}

void MatSource::follow(Owned<Mat> aij) {
  matrix_ = std::move(aij);
  checked_.reset();
}

void MatSource::read(const Reader& reader) {
  std::optional<CsrAccess> access;
  bool is_stale = !plan_;
  communicator_.together([&] {
    const MatStamp stamp(matrix_);
    access.emplace(backend_, matrix_);
    if (std::exchange(checked_, stamp) != stamp) is_stale |= has_new_pattern(*access);
  });
  const DistributedCsr csr = access->csr();
  if (communicator_.any(is_stale)) {
    ++pattern_number_;
    plan_.reset();
    const std::shared_ptr<Halo> halo = make_halo(backend_, matrix_, access->ghost_columns());
    communicator_.together([&] { plan_.emplace(backend_, communicator_, csr, halo); });
  }
  reader(csr, *plan_);
}

bool MatSource::has_new_pattern(const CsrAccess& access) {
  const DistributedCsr csr = access.csr();
  decltype(hashes_) hashes{static_cast<std::uint64_t>(csr.local.pattern.block_size),
                           static_cast<std::uint64_t>(csr.local.pattern.columns)};
  auto hash = hashes.begin() + 2;
  for (const CsrPattern& pattern : {csr.local.pattern, csr.remote.pattern}) {
    if (pattern.entries == 0) continue;
    *hash++ = backend_.vectors->fingerprint(Size{pattern.rows} + 1, pattern.row_offsets);
    *hash++ = backend_.vectors->fingerprint(pattern.entries, pattern.column_indices);
  }
  const std::vector ghosts(access.ghost_columns().begin(), access.ghost_columns().end());
  const bool has_new_ghosts = std::exchange(ghost_columns_, ghosts) != ghosts;
  return std::exchange(hashes_, hashes) != hashes || has_new_ghosts;
}

}  // namespace mxp::bridge
