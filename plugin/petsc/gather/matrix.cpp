#include "petsc/gather/matrix.hpp"

#include <numeric>

#include "petsc/access/dense_access.hpp"
#include "petsc/access/product.hpp"
#include "petsc/runtime/attachment.hpp"
#include "petsc/runtime/placement.hpp"
#include "petsc/runtime/queries.hpp"

namespace mxp::petsc {
namespace {

using Reads = GatheredRelay::Reads;
using NullSpaceGetter = PetscErrorCode (*)(Mat, MatNullSpace*);

struct CopyInUse {
  static constexpr const char* name = "petscmxp_gathered_copy";

  std::weak_ptr<GatheredMat> copy;
};

MatNullSpace null_space_by(NullSpaceGetter get, Mat matrix) {
  MatNullSpace null_space = nullptr;
  call(get(matrix, &null_space));
  return null_space;
}

GatheredRelay::Action removal_of(NullSpaceGetter get, Mat matrix) {
  return [=](Vec, Vec x) {
    MatNullSpace null_space = null_space_by(get, matrix);
    return null_space ? MatNullSpaceRemove(null_space, x) : PETSC_SUCCESS;
  };
}

/// Gives the leaders' matrix a null space that the relay removes, just if the user's matrix has one.
void mirror_null_space(Mat users, Mat whole, NullSpaceGetter get, PetscErrorCode (*set)(Mat, MatNullSpace),
                       GatheredRelay& removal) {
  const bool is_wanted = null_space_by(get, users);
  if (is_wanted == (null_space_by(get, whole) != nullptr)) return;
  Owned<MatNullSpace> null_space;
  if (is_wanted) {
    const auto remove = [](MatNullSpace, Vec x, void* relay) {
      return guarded([&] { (*static_cast<GatheredRelay*>(relay))(nullptr, x); });
    };
    call(MatNullSpaceCreate(comm_of(whole), PETSC_FALSE, 0, nullptr, null_space.out()));
    call(MatNullSpaceSetFunction(null_space, remove, &removal));
  }
  call(set(whole, null_space));
}

}  // namespace

std::shared_ptr<GatheredMat> GatheredMat::of(Mat matrix, const std::shared_ptr<Group>& group, Backend& backend) {
  std::weak_ptr<GatheredMat>& in_use = attachment<CopyInUse>(object(matrix)).copy;
  std::shared_ptr<GatheredMat> copy = in_use.lock();
  const bool fits = copy && copy->matrix_ == matrix && &copy->group_ == group.get() &&
                    &copy->rows_.backend().runtime == &backend.runtime &&
                    copy->rows_.owners() == row_owners_of(matrix) &&
                    copy->columns_.owners() == column_owners_of(matrix);
  if (MpiCommunicator(group->all()).any(!fits)) in_use = copy = std::make_shared<GatheredMat>(matrix, group, backend);
  return copy;
}

GatheredMat::GatheredMat(Mat matrix, const std::shared_ptr<Group>& group, Backend& backend)
    : matrix_(Owned<Mat>::share(matrix)),
      rows_(group, backend, row_owners_of(matrix)),
      columns_(group, backend, column_owners_of(matrix)),
      group_(*group),
      vectors_(matrix),
      product_(rows_, vectors_, Reads::in,
               [=](Vec x, Vec y) { return current_product_of(matrix, false)(matrix, x, y); }),
      transposed_product_(rows_, vectors_, Reads::in,
                          [=](Vec x, Vec y) { return current_product_of(matrix, true)(matrix, x, y); }),
      diagonal_(rows_, vectors_, Reads::nothing, [=](Vec, Vec diagonal) { return MatGetDiagonal(matrix, diagonal); }),
      null_space_removal_(rows_, vectors_, Reads::out, removal_of(MatGetNullSpace, matrix)),
      left_null_space_removal_(rows_, vectors_, Reads::out, removal_of(MatGetTransposeNullSpace, matrix)) {}

void GatheredMat::follow() {
  if (MpiCommunicator(group_.all()).any(stamp_ != MatStamp(matrix_) || !trusts_state_)) send_entries();
  copy_attributes();
}

void GatheredMat::renew() {
  send_entries();
  copy_attributes();
  send_near_null_space();
}

bool GatheredMat::has_changed_silently() {
  if (kind_ != ResidentEntries::Kind::sparse || !send_entries()) return false;
  copy_attributes();
  trusts_state_ = false;
  return true;
}

/// Returns whether they may have changed.
bool GatheredMat::send_entries() {
  stamp_.reset();
  const MatStamp earlier = whole_ ? MatStamp(whole_) : MatStamp();
  if (is_dense(matrix_)) {
    send_dense_entries();
  } else if (!lacks_entries(matrix_)) {
    send_sparse_entries();
  } else if (kind_ != ResidentEntries::Kind::none) {
    make_whole(ResidentEntries::Kind::none);
    kind_ = ResidentEntries::Kind::none;
  }
  MpiCommunicator ranks(group_.all());
  bool has_changed = kind_ != ResidentEntries::Kind::sparse;
  ranks.check_with_next_reduction([&] {
    if (!whole_) return;
    const auto hashes = hash_values();
    has_changed |= std::exchange(value_hashes_, hashes) != hashes || MatStamp(whole_) != earlier;
  });
  has_changed = ranks.any(has_changed);
  if (whole_ && has_changed) call(PetscObjectStateIncrease(object<Mat>(whole_)));
  stamp_.emplace(matrix_);
  return has_changed;
}

std::array<std::uint64_t, 2> GatheredMat::hash_values() const {
  const auto hash = [&](const ResidentBlock& block) {
    return rows_.backend().vectors->fingerprint(block.values.size(), block.values.data());
  };
  return {hash(entries()->local), hash(entries()->remote)};
}

void GatheredMat::send_sparse_entries() {
  const Owned<Mat> readable = to_readable(matrix_, false);
  std::optional<CsrAccess> own;
  PatternHashes pattern;
  MpiCommunicator ranks(group_.all());
  ranks.check_with_next_reduction([&] {
    own.emplace(host_backend(), readable);
    auto hash = pattern.of_arrays.begin();
    for (const CsrPattern& block : {own->csr().local.pattern, own->csr().remote.pattern}) {
      *hash++ = host_backend().vectors->fingerprint(Size{block.rows} + 1, block.row_offsets);
      *hash++ = host_backend().vectors->fingerprint(block.entries, block.column_indices);
    }
    pattern.ghosts.assign(own->ghost_columns().begin(), own->ghost_columns().end());
  });
  if (ranks.any(kind_ != ResidentEntries::Kind::sparse || pattern != pattern_)) {
    make_whole(ResidentEntries::Kind::sparse);
    merged_.emplace(rows_, columns_, *own).send_pattern(*own, entries());
    pattern_ = std::move(pattern);
    kind_ = ResidentEntries::Kind::sparse;
  }
  merged_->send_values(*own, entries());
}

void GatheredMat::send_dense_entries() {
  const Size order = columns_.owners().total();
  if (kind_ != ResidentEntries::Kind::dense) {
    make_whole(ResidentEntries::Kind::dense);
    group_.check([&] {
      if (whole_) entries()->dense = {rows_.backend().runtime, rows_.size() * order, "gathered dense matrix"};
    });
    kind_ = ResidentEntries::Kind::dense;
  }
  std::vector<Size> sources(order);
  for (Size column = 0; column < order; ++column) sources[columns_.renumber(column)] = column;
  rows_.gather(matrix_, whole_ ? entries()->dense.data() : nullptr, sources);
}

/// The Mat has no entries yet, so kind_ is left empty for the caller to set.
void GatheredMat::make_whole(ResidentEntries::Kind kind) {
  kind_.reset();
  merged_.reset();
  group_.lead([&] {
    PetscInt row_block = 1, column_block = 1;
    call(MatGetBlockSizes(matrix_, &row_block, &column_block));
    whole_ = make_resident_matrix(rows_.backend(), group_.leaders(), rows_.size(), columns_.size());
    call(MatSetBlockSizes(whole_, row_block, column_block));
    ResidentEntries& whole = *entries();
    whole.kind = kind;
    whole.first_rows.assign(rows_.parts().size() + 1, 0);
    std::partial_sum(rows_.parts().begin(), rows_.parts().end(), whole.first_rows.begin() + 1);
    whole.multiply = [this](Vec x, Vec y, bool transposed) { (transposed ? transposed_product_ : product_)(x, y); };
    whole.get_diagonal = [this](Vec diagonal) { diagonal_(nullptr, diagonal); };
  });
}

/// These can change without a change of the matrix's state.
void GatheredMat::copy_attributes() {
  if (!whole_) return;
  entries()->has_replaced_product = has_replaced_product(matrix_);
  mirror_null_space(matrix_, whole_, MatGetNullSpace, MatSetNullSpace, null_space_removal_);
  mirror_null_space(matrix_, whole_, MatGetTransposeNullSpace, MatSetTransposeNullSpace, left_null_space_removal_);
  call(MatPropagateSymmetryOptions(matrix_, whole_));
}

void GatheredMat::send_near_null_space() {
  MatNullSpace given = null_space_by(MatGetNearNullSpace, matrix_);
  PetscBool has_constant = PETSC_FALSE;
  PetscInt count = 0;
  const Vec* vectors = nullptr;
  if (given) call(MatNullSpaceGetVecs(given, &has_constant, &count, &vectors));
  std::vector<Owned<Vec>> gathered(count);
  for (PetscInt k = 0; k < count; ++k) {
    if (whole_) gathered[k] = rows_.make_vector();
    rows_.gather(vectors[k], gathered[k]);
  }
  if (!whole_) return;
  const std::vector<Vec> handles(gathered.begin(), gathered.end());
  Owned<MatNullSpace> copy;
  if (given) call(MatNullSpaceCreate(group_.leaders(), has_constant, count, handles.data(), copy.out()));
  call(MatSetNearNullSpace(whole_, copy));
}

}  // namespace mxp::petsc
