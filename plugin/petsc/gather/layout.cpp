#include "petsc/gather/layout.hpp"

#include <algorithm>
#include <numeric>

#include "petsc/access/dense_access.hpp"
#include "petsc/access/resident_vec.hpp"
#include "petsc/access/vector_access.hpp"
#include "petsc/runtime/logging.hpp"
#include "petsc/runtime/placement.hpp"
#include "petsc/runtime/queries.hpp"

namespace mxp::petsc {

GatheredLayout::GatheredLayout(std::shared_ptr<Group> group, Backend& backend, Partition owners)
    : group_(std::move(group)), backend_(backend), owners_(std::move(owners)), new_starts_(owners_.ranks()) {
  const std::vector<int>& leader_of = group_->leader_of_ranks();
  std::vector<int> ranks(leader_of.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  std::ranges::stable_sort(ranks, {}, [&](int rank) { return leader_of[rank]; });
  const int own_leader = leader_of[rank_in(group_->all())];
  Size next = 0;
  for (const int rank : ranks) {
    new_starts_[rank] = std::exchange(next, next + owners_.size_of(rank));
    if (leader_of[rank] == own_leader) parts_.push_back(owners_.size_of(rank));
  }
  first_ = new_starts_[own_leader];
  size_ = std::reduce(parts_.begin(), parts_.end());
}

Size GatheredLayout::renumber(Size index) const {
  const int owner = owners_.owner_of(index);
  return new_starts_[owner] + index - owners_.start_of(owner);
}

Owned<Vec> GatheredLayout::make_vector() const {
  return make_resident_vector(backend_, group_->leaders(), size_, owners_.total());
}

void GatheredLayout::require_own_size(PetscInt local_rows) const {
  if (local_rows == owners_.size()) return;
  throw Error(Error::Kind::invalid, "the matrix and its vectors must have one layout; this rank has ", owners_.size(),
              " rows of the matrix and ", local_rows, " of a vector");
}

void GatheredLayout::gather(Vec from, Scalar* to) const {
  std::optional<VectorAccess> own;
  group_->check([&] {
    require_own_size(local_rows_of(from));
    own.emplace(host_backend(), from, VectorAccess::Mode::read);
  });
  group_->channel().gather(backend_.runtime, {parts_}, to, [&](Size, Size first, std::span<Scalar> entries) {
    std::copy_n(own->data() + first, entries.size(), entries.begin());
  });
  if (backend_.device.is_gpu) log_upload(size_ * sizeof(Scalar));
}

void GatheredLayout::scatter(const Scalar* from, Vec to) const {
  std::optional<VectorAccess> own;
  group_->check([&] {
    require_own_size(local_rows_of(to));
    own.emplace(host_backend(), to, VectorAccess::Mode::write);
  });
  group_->channel().scatter(backend_.runtime, {parts_}, from, [&](Size, Size first, std::span<const Scalar> entries) {
    std::ranges::copy(entries, own->data() + first);
  });
  own->close();
  if (backend_.device.is_gpu) log_download(size_ * sizeof(Scalar));
}

void GatheredLayout::gather(Vec from, Vec to) const {
  std::optional<VectorAccess> whole;
  MpiCommunicator(group_->all()).check_with_next_reduction([&] {
    if (group_->is_leader()) whole.emplace(backend_, to, VectorAccess::Mode::write);
  });
  gather(from, whole ? whole->data() : nullptr);
  if (whole) whole->close();
}

void GatheredLayout::scatter(Vec from, Vec to) const {
  std::optional<VectorAccess> whole;
  MpiCommunicator(group_->all()).check_with_next_reduction([&] {
    if (group_->is_leader()) whole.emplace(backend_, from, VectorAccess::Mode::read);
  });
  scatter(whole ? whole->data() : nullptr, to);
}

void GatheredLayout::gather(Mat from, Scalar* to, std::span<const Size> columns) const {
  std::optional<DenseAccess> access;
  group_->check([&] {
    require_own_size(local_rows_of(from));
    access.emplace(host_backend(), from, DenseAccess::Mode::read);
  });
  const MatrixView<Scalar> own = access->entries();
  const auto fill = [&](Size column, Size first, std::span<Scalar> entries) {
    const Size source = columns.empty() ? column : columns[column];
    std::copy_n(own.data + source * own.column_stride + first, entries.size(), entries.begin());
  };
  group_->channel().gather(backend_.runtime, {parts_, own.columns}, to, fill);
  if (backend_.device.is_gpu) log_upload(size_ * own.columns * sizeof(Scalar));
}

void GatheredLayout::scatter(const Scalar* from, Mat to) const {
  std::optional<DenseAccess> access;
  group_->check([&] {
    require_own_size(local_rows_of(to));
    access.emplace(host_backend(), to, DenseAccess::Mode::write);
  });
  const MatrixView<Scalar> own = access->entries();
  const auto take = [&](Size column, Size first, std::span<const Scalar> entries) {
    std::ranges::copy(entries, own.data + column * own.column_stride + first);
  };
  group_->channel().scatter(backend_.runtime, {parts_, own.columns}, from, take);
  access->close();
  if (backend_.device.is_gpu) log_download(size_ * own.columns * sizeof(Scalar));
}

}  // namespace mxp::petsc
