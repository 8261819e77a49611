#include "solvers/multigrid/galerkin/shared_rows.hpp"

#include <numeric>
#include <optional>

#include "parallel/sparse_exchange.hpp"

namespace mxp::multigrid {
namespace {

/// An entry that is sent to another rank. Its row number is local to that rank, and its column number is global.
struct Entry {
  Size row, column;
  Scalar value;
};

/// A matrix's scalar rows in host memory; a copy if the back end is a GPU.
class HostRows {
 public:
  HostRows(const Backend& backend, const OwnedCsr& matrix)
      : offsets_(backend, matrix.row_offsets),
        columns_(backend, matrix.column_indices),
        values_(backend, matrix.values),
        blocks_{{.row_offsets = offsets_.data}, values_.data, matrix.height, matrix.width} {}

  /// Calls visit(global column, value) for row i of a node.
  template <class Visit>
  void for_entries(Size node, int i, const Numbering& numbers, const Visit& visit) const {
    const Scalar* value = values_of(node, i);
    for (const std::int32_t column : columns_of(node)) {
      for (int j = 0; j < blocks_.width; ++j) visit(numbers.global(column) * blocks_.width + j, *value++);
    }
  }
  std::span<const std::int32_t> columns_of(Size node) const {
    return {columns_.data + offsets_.data[node], columns_.data + offsets_.data[node + 1]};
  }
  const Scalar* values_of(Size node, int i) const {
    return blocks_.values + blocks_.place_of(node, i, offsets_.data[node]);
  }

 private:
  template <class T>
  struct Array {
    Array(const Backend& backend, const Buffer<T>& buffer)
        : copy(backend.device.is_gpu ? buffer.to_host() : std::vector<T>()),
          data(backend.device.is_gpu ? copy.data() : buffer.data()) {}
    Array(const Array&) = delete;

    std::vector<T> copy;
    const T* data;
  };

  Array<std::int32_t> offsets_, columns_;
  Array<Scalar> values_;
  NodeCsr blocks_;
};

template <class T>
Buffer<T> concatenate(Runtime& runtime, const Buffer<T>& head, const std::vector<T>& tail) {
  Buffer<T> both(runtime, head.size() + std::ssize(tail), "rows that the ranks share");
  if (!head.empty()) runtime.copy(both.data(), head.data(), head.bytes());
  if (!tail.empty()) runtime.upload(both.data() + head.size(), tail.data(), tail.size() * sizeof(T));
  return both;
}

/// Builds scalar rows on the host. The terms of a row may come in any order.
class RowBuilder {
 public:
  explicit RowBuilder(Size expected_entries = 0) {
    columns.reserve(expected_entries);
    values.reserve(expected_entries);
  }

  void add(Size column, Scalar value) { terms_.push_back({column, value}); }

  /// Sorts the row and sums the terms of each column, and stores the column as rename(column).
  template <class Rename = std::identity>
  void end_row(const Rename& rename = {}) {
    const auto by_column = [](const Term& left, const Term& right) { return left.column < right.column; };
    if (!std::is_sorted(terms_.begin(), terms_.end(), by_column)) std::sort(terms_.begin(), terms_.end(), by_column);
    Size last = -1;
    for (const auto& [column, value] : terms_) {
      if (column == std::exchange(last, column)) {
        values.back() += value;
      } else {
        columns.push_back(static_cast<std::int32_t>(rename(column)));
        values.push_back(value);
      }
    }
    require_countable(std::ssize(columns));
    offsets.push_back(static_cast<std::int32_t>(columns.size()));
    terms_.clear();
  }

  /// Starts a row with blocks that are in order, and moves their columns by `shift`. end_row() must follow.
  void copy_row(std::span<const std::int32_t> blocks, int width, Size shift, const Scalar* entries) {
    for (const std::int32_t block : blocks) {
      for (int j = 0; j < width; ++j) columns.push_back(static_cast<std::int32_t>(block * width + j + shift));
    }
    values.insert(values.end(), entries, entries + blocks.size() * width);
  }

  /// It frees each array as soon as that is copied.
  OwnedCsr finish(Runtime& runtime, Size width) {
    const auto take = [&]<class T>(std::vector<T>& host) {
      return concatenate<T>(runtime, {}, std::exchange(host, {}));
    };
    return {static_cast<std::int32_t>(offsets.size() - 1), static_cast<std::int32_t>(width), take(offsets),
            take(columns), take(values)};
  }

  std::vector<std::int32_t> offsets{0}, columns;
  std::vector<Scalar> values;

 private:
  struct Term {
    Size column;
    Scalar value;
  };

  std::vector<Term> terms_;
};

/// The blocks of `head`, followed by those of the scalar rows in `tail`.
OwnedCsr append_rows(Runtime& runtime, const OwnedCsr& head, const RowBuilder& tail, std::int32_t columns) {
  std::vector<std::int32_t> offsets, indices;
  for (std::size_t row = 0; row + 1 < tail.offsets.size(); row += head.height) {
    for (Size k = tail.offsets[row]; k < tail.offsets[row + 1]; k += head.width)
      indices.push_back(tail.columns[k] / head.width);
    require_countable(head.column_indices.size() + std::ssize(indices));
    offsets.push_back(static_cast<std::int32_t>(head.column_indices.size() + std::ssize(indices)));
  }
  return {head.rows + static_cast<std::int32_t>(offsets.size()),
          columns,
          concatenate(runtime, head.row_offsets, offsets),
          concatenate(runtime, head.column_indices, indices),
          concatenate(runtime, head.values, tail.values),
          head.height,
          head.width};
}

/// The received entries, grouped by row. Within a row they are in the order of their senders' ranks.
class Arrivals {
 public:
  Arrivals(const ListsByRank<Entry>& lists, Size rows) : starts_(rows + 2) {
    for (const auto& entries : lists) {
      for (const Entry& entry : entries) ++starts_[entry.row + 2];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    entries_.resize(starts_.back());
    for (const auto& entries : lists) {
      for (const Entry& entry : entries) entries_[starts_[entry.row + 1]++] = &entry;
    }
  }

  Size size() const { return std::ssize(entries_); }
  std::span<const Entry* const> of(Size row) const {
    return std::span(entries_).subspan(starts_[row], starts_[row + 1] - starts_[row]);
  }

 private:
  std::vector<Size> starts_;
  std::vector<const Entry*> entries_;
};

/// Renumbers the columns so that they ascend with their global numbers, and returns those numbers.
std::vector<Size> sort_columns(std::span<std::int32_t> columns, Numbering& numbers) {
  std::vector<Size> ascending = numbers.others();
  std::sort(ascending.begin(), ascending.end());
  std::vector<std::int32_t> places(ascending.size());
  for (std::int32_t k = 0; k < numbers.size(); ++k) places[numbers.local(ascending[k])] = k;
  for (std::int32_t& column : columns) column = places[column];
  return ascending;
}

}  // namespace

SplitRows assemble(Backend& backend, Network& network, const OwnedCsr& part, const Axis& rows, const Axis& columns) {
  std::optional<HostRows> own;
  ListsByRank<Entry> lists(rows.owners.ranks());
  std::vector<std::int32_t> kept;  // for each owned node, its number in the part, or -1
  network.communicator().check_collectively([&] {
    own.emplace(backend, part);
    kept.assign(rows.owners.size() / part.height, -1);
    for (std::int32_t node = 0; node < part.rows; ++node) {
      const Size top = rows.numbers.global(node) * part.height;
      if (rows.owners.owns(top)) {
        kept[(top - rows.owners.first()) / part.height] = node;
        continue;
      }
      const int owner = rows.owners.owner_of(top);
      for (int i = 0; i < part.height; ++i) {
        own->for_entries(node, i, columns.numbers, [&](Size column, Scalar value) {
          lists[owner].push_back({top + i - rows.owners.start_of(owner), column, value});
        });
      }
    }
  });
  lists = sparse_exchange(network, std::move(lists));

  SplitRows sum;
  network.communicator().check_collectively([&] {
    const Arrivals arrivals(lists, rows.owners.size());
    RowBuilder local(part.scalar_entries() + arrivals.size()), remote;
    // Most rows lie within the columns that this rank has numbered first. If it owns those, such a row is just copied.
    const Size first = columns.numbers.first() * part.width;
    const Size inner_columns = columns.owners.owns(first) ? columns.numbers.consecutive() : 0;
    const auto add = [&](Size column, Scalar value) {
      columns.owners.owns(column) ? local.add(column - columns.owners.first(), value) : remote.add(column, value);
    };
    Numbering ghosts(0, 0);
    for (Size row = 0; row < rows.owners.size(); ++row) {
      const int i = static_cast<int>(row) % part.height;
      if (const std::int32_t node = kept[static_cast<int>(row) / part.height]; node >= 0) {
        const std::span blocks = own->columns_of(node);
        if (arrivals.of(row).empty() && !blocks.empty() && blocks.back() < inner_columns) {
          local.copy_row(blocks, part.width, first - columns.owners.first(), own->values_of(node, i));
        } else {
          own->for_entries(node, i, columns.numbers, add);
        }
      }
      for (const Entry* entry : arrivals.of(row)) add(entry->column, entry->value);
      local.end_row();
      remote.end_row([&](Size column) { return ghosts.local(column); });
    }
    sum.ghosts = sort_columns(remote.columns, ghosts);
    sum.local = local.finish(backend.runtime, columns.owners.size());
    sum.remote = remote.finish(backend.runtime, ghosts.size());
  });
  return sum;
}

OwnedCsr extend(Backend& backend, Network& network, const OwnedCsr& own, const Partition& rows,
                std::span<const Size> wanted, Numbering& columns) {
  struct Request {
    Size row, place;
  };
  ListsByRank<Request> requests(rows.ranks());
  network.communicator().check_collectively([&] {
    for (Size place = 0; const Size row : wanted) requests[rows.owner_of(row)].push_back({row, place++});
  });
  requests = sparse_exchange(network, std::move(requests));

  ListsByRank<Entry> lists(rows.ranks());
  network.communicator().check_collectively([&] {
    const HostRows host(backend, own);
    for (int rank = 0; rank < rows.ranks(); ++rank) {
      for (const Request& request : requests[rank]) {
        for (int i = 0; i < own.height; ++i) {
          host.for_entries(request.row - rows.first(), i, columns, [&](Size column, Scalar value) {
            lists[rank].push_back({request.place * own.height + i, column, value});
          });
        }
      }
    }
  });
  lists = sparse_exchange(network, std::move(lists));

  OwnedCsr extended;
  network.communicator().check_collectively([&] {
    const Arrivals arrivals(lists, std::ssize(wanted) * own.height);
    RowBuilder fetched(arrivals.size());
    for (Size row = 0; row < std::ssize(wanted) * own.height; ++row) {
      for (const Entry* entry : arrivals.of(row))
        fetched.add(Size{columns.local(entry->column / own.width)} * own.width + entry->column % own.width,
                    entry->value);
      fetched.end_row();
    }
    extended = append_rows(backend.runtime, own, fetched, columns.size());
  });
  return extended;
}

}  // namespace mxp::multigrid
