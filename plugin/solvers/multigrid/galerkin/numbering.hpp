// One rank's 32-bit local numbers for the global rows or columns of a distributed matrix.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "api/device.hpp"

namespace mxp::multigrid {

/// The `count` global indices from `first` on come first. The others follow in the order in which local() saw them.
class Numbering {
 public:
  Numbering(Size first, Size count) : first_(first), count_(count) {}

  std::int32_t size() const { return static_cast<std::int32_t>(count_ + std::ssize(others_)); }
  Size first() const { return first_; }
  Size consecutive() const { return count_; }
  const std::vector<Size>& others() const { return others_; }
  Size global(Size local) const { return local < count_ ? first_ + local : others_[local - count_]; }
  /// An index that it has not seen gets the next number.
  std::int32_t local(Size global) {
    if (global >= first_ && global < first_ + count_) return static_cast<std::int32_t>(global - first_);
    const auto [place, is_new] = places_.try_emplace(global, size());
    if (is_new) others_.push_back(global);
    return place->second;
  }

 private:
  Size first_, count_;
  std::vector<Size> others_;
  std::unordered_map<Size, std::int32_t> places_;
};

}  // namespace mxp::multigrid
