#include "solvers/direct/sparse/matching.hpp"

#include <algorithm>
#include <cmath>
#include <queue>
#include <utility>

namespace mxp::multifrontal {
namespace {

/// Scales beyond e to this power would overflow in a product of two.
constexpr Real widest_log_scale = 350;
/// Beside an entry of 1, a diagonal entry of this size is a good pivot.
constexpr Real strong_diagonal = 0.5;
constexpr Real least_mirror_image = 0.01;

/// The assignment problem with costs -log |a_ij|, by shortest augmenting paths. The dual variables keep every reduced
/// cost, cost_ij - u_i - v_j, nonnegative, and those of the matched entries zero.
class Assignment {
 public:
  explicit Assignment(const HostMatrix& a)
      : rows_(a.rows),
        n_(a.rows.size()),
        u_(n_, HUGE_VAL),
        v_(n_, HUGE_VAL),
        distance_(n_, HUGE_VAL),
        column_of_(n_, -1),
        row_of_(n_, -1),
        reached_from_(n_) {
    costs_.reserve(a.values.size());
    for (const Scalar value : a.values) costs_.push_back(-std::log(abs(value)));
  }

  std::optional<Matching> solve() {
    if (!start_duals()) return std::nullopt;
    for (const bool takes_any : {false, true}) {  // the diagonal first, since it adds no fill
      for_each_entry([&](int i, int j, Real cost) {
        if ((takes_any || i == j) && column_of_[i] < 0 && row_of_[j] < 0 && cost - u_[i] - v_[j] <= 0) assign(i, j);
      });
    }
    for (int i = 0; i < n_; ++i) {
      if (column_of_[i] < 0 && !augment(i)) return std::nullopt;
    }
    const Real shift = (std::ranges::max(u_) + std::ranges::min(u_) - std::ranges::max(v_) - std::ranges::min(v_)) / 4;
    return Matching{std::move(column_of_), scales_from(u_, -shift), scales_from(v_, shift)};
  }

 private:
  template <class Visit>
  void for_each_entry(const Visit& visit) const {
    for (int i = 0; i < n_; ++i) {
      for (int k = rows_.offsets[i]; k < rows_.offsets[i + 1]; ++k) visit(i, rows_.entries[k], costs_[k]);
    }
  }

  static std::vector<Real> scales_from(std::vector<Real> duals, Real shift) {
    for (Real& dual : duals) dual = std::exp(std::clamp(dual + shift, -widest_log_scale, widest_log_scale));
    return duals;
  }

  /// False if a row or a column is zero.
  bool start_duals() {
    for_each_entry([&](int i, int, Real cost) { u_[i] = std::min(u_[i], cost); });
    if (std::ranges::max(u_) == HUGE_VAL) return false;
    for_each_entry([&](int i, int j, Real cost) { v_[j] = std::min(v_[j], cost - u_[i]); });
    return std::ranges::max(v_) < HUGE_VAL;
  }

  void assign(int i, int j) {
    column_of_[i] = j;
    row_of_[j] = i;
  }

  /// Dijkstra's search from a free row for the nearest free column, or -1. It goes no further than the best so far.
  int find_path(int start) {
    using Candidate = std::pair<Real, int>;
    std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> open;
    int end = -1;
    Real shortest = HUGE_VAL;
    const auto relax = [&](int i, Real so_far) {
      for (int k = rows_.offsets[i]; k < rows_.offsets[i + 1]; ++k) {
        const int j = rows_.entries[k];
        const Real length = so_far + std::max(costs_[k] - u_[i] - v_[j], 0.0);
        if (length >= std::min(shortest, distance_[j])) continue;
        if (distance_[j] == HUGE_VAL) reached_.push_back(j);
        distance_[j] = length;
        reached_from_[j] = i;
        if (row_of_[j] >= 0) {
          open.emplace(length, j);
        } else {
          shortest = length;
          end = j;
        }
      }
    };
    relax(start, 0);
    while (!open.empty() && open.top().first < shortest) {
      const auto [length, j] = open.top();
      open.pop();
      if (length == distance_[j]) relax(row_of_[j], length);
    }
    return end;
  }

  bool augment(int start) {
    const int end = find_path(start);
    if (end < 0) return false;
    const Real shortest = distance_[end];
    u_[start] += shortest;
    for (const int j : reached_) {
      const Real gain = shortest - std::exchange(distance_[j], HUGE_VAL);
      if (gain <= 0) continue;
      v_[j] -= gain;
      u_[row_of_[j]] += gain;
    }
    reached_.clear();
    for (int j = end; j >= 0;) {
      const int i = reached_from_[j];
      assign(i, std::exchange(j, column_of_[i]));
    }
    return true;
  }

  const Lists& rows_;
  int n_;
  std::vector<Real> costs_, u_, v_, distance_;
  Indices column_of_, row_of_, reached_from_, reached_;
};

}  // namespace

std::optional<Matching> match(const HostMatrix& a) { return Assignment(a).solve(); }

bool is_nearly_symmetric(const HostMatrix& a, const Matching& matching) {
  const auto magnitude_at = [&](int i, int j) {
    const auto found = std::ranges::lower_bound(a.rows[i], j);
    return found != a.rows[i].end() && *found == j ? abs(a.values[&*found - a.rows.entries.data()]) : 0;
  };
  for (int i = 0; i < a.rows.size(); ++i) {
    const int j = matching.column_of_row[i];
    if (magnitude_at(j, i) < least_mirror_image * magnitude_at(i, j)) return false;
  }
  return true;
}

Indices pair_unknowns(const HostMatrix& a, Matching& matching) {
  const int n = a.rows.size();
  std::vector<Real> diagonal(n);
  for (int i = 0; i < n; ++i) {
    const Real scale = std::sqrt(matching.row_scales[i] * matching.column_scales[i]);
    matching.row_scales[i] = matching.column_scales[i] = scale;
    const auto found = std::ranges::find(a.rows[i], i);
    if (found != a.rows[i].end()) diagonal[i] = scale * abs(a.values[&*found - a.rows.entries.data()]) * scale;
  }

  Indices partners(n, -1), cycle;
  std::vector<bool> is_done(n);
  for (int start = 0; start < n; ++start) {
    cycle.clear();
    for (int i = start; !is_done[i]; i = matching.column_of_row[i]) {
      is_done[i] = true;
      cycle.push_back(i);
    }
    // An odd cycle leaves one unknown alone, which should have the largest diagonal entry.
    std::rotate(cycle.begin(), std::ranges::max_element(cycle, {}, [&](int i) { return diagonal[i]; }), cycle.end());
    for (std::size_t k = cycle.size() % 2; k < cycle.size(); k += 2) {
      const int i = cycle[k], j = cycle[k + 1];
      if (std::min(diagonal[i], diagonal[j]) >= strong_diagonal) continue;
      partners[i] = j;
      partners[j] = i;
    }
  }
  return partners;
}

}  // namespace mxp::multifrontal
