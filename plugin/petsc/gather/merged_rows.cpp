#include "petsc/gather/merged_rows.hpp"

#include <algorithm>
#include <numeric>

#include "petsc/runtime/logging.hpp"

namespace mxp::petsc {
namespace {

Size total_of(std::span<const Size> parts) { return std::reduce(parts.begin(), parts.end()); }

}  // namespace

MergedRows::MergedRows(const GatheredLayout& rows, const GatheredLayout& columns, const CsrAccess& own)
    : rows_(rows),
      columns_(columns),
      group_(rows.group()),
      own_first_(total_of(columns.parts().first(rank_in(group_.members())))) {
  number_ghosts(own.ghost_columns());
  group_.check([&] { split_remote_block(own.csr()); });
  count_entries(own.csr().local.pattern.entries, local_);
  count_entries(0, remote_);
}

void MergedRows::number_ghosts(std::span<const PetscInt> ghosts) {
  std::vector<PetscInt> renumbered, outside;
  for (const PetscInt ghost : ghosts) {
    const Size column = columns_.renumber(ghost);
    renumbered.push_back(static_cast<PetscInt>(column));
    is_in_group_.push_back(column >= columns_.first() && column < columns_.first() + columns_.size());
    if (!is_in_group_.back()) outside.push_back(renumbered.back());
  }
  group_ghosts_ = group_.collect(outside);
  std::ranges::sort(group_ghosts_);
  group_ghosts_.erase(std::unique(group_ghosts_.begin(), group_ghosts_.end()), group_ghosts_.end());
  group_.share(group_ghosts_);
  for (std::size_t k = 0; k < ghosts.size(); ++k) {
    const Size column = is_in_group_[k]
                            ? renumbered[k] - columns_.first()
                            : std::ranges::lower_bound(group_ghosts_, renumbered[k]) - group_ghosts_.begin();
    new_columns_.push_back(static_cast<std::int32_t>(column));
  }
}

void MergedRows::split_remote_block(const DistributedCsr& own) {
  const CsrPattern &local = own.local.pattern, &remote = own.remote.pattern;
  const auto new_column = [&](std::int32_t entry) { return new_columns_[remote.column_indices[entry]]; };
  local_.sources.reserve(remote.entries);
  places_.reserve(remote.entries);
  const bool has_remote_block = group_.leader_count() > 1;
  local_.row_ends.resize(local.rows);
  remote_.row_ends.resize(has_remote_block ? local.rows : 0);
  for (std::int32_t row = 0; row < local.rows; ++row) {
    for (Contribution* block : {&local_, &remote_}) {
      const Size first = std::ssize(block->sources);
      for (std::int32_t entry = remote.row_offsets[row]; entry < remote.row_offsets[row + 1]; ++entry) {
        if (is_in_group_[remote.column_indices[entry]] == (block == &local_)) block->sources.push_back(entry);
      }
      if (std::ssize(block->sources) > first + 1)
        std::ranges::sort(std::span(block->sources).subspan(first), {}, new_column);
      block->row_ends[row] = static_cast<std::int32_t>(block->sources.size());
      if (!has_remote_block) break;
    }
    // A ghost comes before all of the row's own columns, or after all of them.
    for (Size k = std::ssize(places_); k < local_.row_ends[row]; ++k)
      places_.push_back(k + local.row_offsets[new_column(local_.sources[k]) < own_first_ ? row : row + 1]);
  }
}

void MergedRows::count_entries(Size own_entries, Contribution& block) const {
  const Size count = own_entries + std::ssize(block.sources);
  block.parts.resize(rows_.parts().size());
  call_mpi(MPI_Allgather(&count, 1, MPI_INT64_T, block.parts.data(), 1, MPI_INT64_T, group_.members()));
}

void MergedRows::send_pattern(const CsrAccess& own, ResidentEntries* to) {
  const bool has_remote_block = group_.leader_count() > 1;
  Runtime& runtime = rows_.backend().runtime;
  group_.check([&] {
    if (!to) return;
    to->local = {runtime, rows_.size(), columns_.size(), total_of(local_.parts)};
    if (has_remote_block) to->remote = {runtime, rows_.size(), std::ssize(group_ghosts_), total_of(remote_.parts)};
    to->ghost_columns = group_ghosts_;
  });
  const DistributedCsr csr = own.csr();
  send_offsets(local_, csr.local.pattern.row_offsets, to ? &to->local : nullptr);
  if (has_remote_block) send_offsets(remote_, nullptr, to ? &to->remote : nullptr);
  send_entries(
      to ? to->local.column_indices.data() : nullptr, to ? to->remote.column_indices.data() : nullptr,
      [columns = csr.local.pattern.column_indices, first = static_cast<std::int32_t>(own_first_)](Size entry) {
        return first + columns[entry];
      },
      [&](Size entry) { return new_columns_[csr.remote.pattern.column_indices[entry]]; });
  for (Contribution* block : {&local_, &remote_}) block->row_ends = std::vector<std::int32_t>();
}

void MergedRows::send_values(const CsrAccess& own, ResidentEntries* to) const {
  const auto value_in = [](const CsrBlock& block) {
    return [values = block.values](Size entry) { return values[entry]; };
  };
  send_entries(to ? to->local.values.data() : nullptr, to ? to->remote.values.data() : nullptr,
               value_in(own.csr().local), value_in(own.csr().remote));
}

void MergedRows::send_offsets(const Contribution& block, const std::int32_t* own_offsets, ResidentBlock* to) const {
  const auto before = static_cast<std::int32_t>(total_of(std::span(block.parts).first(rank_in(group_.members()))));
  const auto fill = [&](Size, Size first, std::span<std::int32_t> ends) {
    for (Size row = first; std::int32_t & end : ends) {
      end = before + block.row_ends[row] + (own_offsets ? own_offsets[row + 1] : 0);
      ++row;
    }
  };
  group_.channel().gather(rows_.backend().runtime, {rows_.parts()}, to ? to->row_offsets.data() + 1 : nullptr, fill);
}

/// own(k) is what becomes of entry k of this rank's local block, and ghost(k) of entry k of its remote block.
template <class Entry, class Own, class Ghost>
void MergedRows::send_entries(Entry* local, Entry* remote, const Own& own, const Ghost& ghost) const {
  Backend& backend = rows_.backend();
  group_.channel().gather(backend.runtime, {local_.parts}, local, [&](Size, Size first, std::span<Entry> entries) {
    const Size last = first + std::ssize(entries);
    Size ghosts = std::ranges::lower_bound(places_, first) - places_.begin();  // before the place
    for (Size place = first; place < last; ++place) {
      const Size next_ghost = ghosts < std::ssize(places_) ? std::min(places_[ghosts], last) : last;
      for (; place < next_ghost; ++place) entries[place - first] = own(place - ghosts);
      if (place < last) entries[place - first] = ghost(local_.sources[ghosts++]);
    }
  });
  if (backend.device.is_gpu) log_upload((total_of(local_.parts) + total_of(remote_.parts)) * sizeof(Entry));
  if (group_.leader_count() == 1) return;
  group_.channel().gather(backend.runtime, {remote_.parts}, remote, [&](Size, Size first, std::span<Entry> entries) {
    std::ranges::transform(std::span(remote_.sources).subspan(first, entries.size()), entries.begin(), ghost);
  });
}

}  // namespace mxp::petsc
