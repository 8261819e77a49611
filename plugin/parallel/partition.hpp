// How indices are spread over the ranks: each owns a run of them, in the ranks' order.
#pragma once

#include <algorithm>
#include <vector>

#include "api/device.hpp"

namespace mxp {

class Partition {
 public:
  /// As this rank sees it. `starts` has each rank's first index, and then the total.
  Partition(int rank, std::vector<Size> starts) : rank_(rank), starts_(std::move(starts)) {}

  int ranks() const { return static_cast<int>(starts_.size()) - 1; }
  Size total() const { return starts_.back(); }
  /// The rank after the last starts at the total.
  Size start_of(int rank) const { return starts_[rank]; }
  Size size_of(int rank) const { return starts_[rank + 1] - starts_[rank]; }
  int owner_of(Size index) const {
    return static_cast<int>(std::upper_bound(starts_.begin(), starts_.end(), index) - starts_.begin()) - 1;
  }

  Size first() const { return starts_[rank_]; }
  Size size() const { return size_of(rank_); }
  bool owns(Size index) const { return index >= first() && index < starts_[rank_ + 1]; }

  bool operator==(const Partition&) const = default;

 private:
  int rank_;
  std::vector<Size> starts_;
};

}  // namespace mxp
