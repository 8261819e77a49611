#include "solvers/direct/sparse/schedule.hpp"

#include <algorithm>
#include <utility>

namespace mxp::multifrontal {
namespace {

/// The update matrices of even and of odd depths form two stacks, at the two ends of the workspace. A batch is pushed
/// on one, and its children are then popped from the other, so nothing is ever moved.
class Scheduler {
 public:
  Scheduler(const std::vector<Front>& tree, int sides, Strips strips)
      : tree_(tree), sides_(sides), strips_(strips), subtree_entries_(tree.size()), numbers_(tree.size()) {
    const int count = static_cast<int>(tree.size());
    Indices parents(count);
    for (int f = 0; f < count; ++f) {
      parents[f] = tree[f].parent < 0 ? count : tree[f].parent;
      subtree_entries_[f] += panel_entries(tree[f]) + update_entries(tree[f]);
      if (tree[f].parent >= 0) subtree_entries_[tree[f].parent] += subtree_entries_[f];
    }
    children_ = group_by(parents, count + 1);
  }

  Schedule run(Size batch_entries) {
    std::vector<Group> path{{.children = children_of({static_cast<int>(tree_.size())})}};
    for (;;) {
      const int stack = static_cast<int>(path.size() % 2);
      if (Indices next = path.back().take_children(subtree_entries_, batch_entries); !next.empty()) {
        path.push_back({next, children_of(next), heights_[stack]});
      } else if (path.size() > 1) {
        add_batch(std::move(path.back().fronts), stack);
        heights_[1 - stack] = path.back().height_below_children;
        path.pop_back();
      } else {
        return finish();
      }
    }
  }

 private:
  /// A batch that waits for its children.
  struct Group {
    Indices fronts, children;
    Size height_below_children = 0;
    std::size_t done = 0;

    Indices take_children(const std::vector<Size>& entries, Size most) {
      Indices taken;
      for (Size sum = 0; done < children.size() && ((sum += entries[children[done]]) <= most || taken.empty());) {
        taken.push_back(children[done++]);
      }
      return taken;
    }
  };

  Size panel_entries(const Front& front) const { return sides_ * strips_.entries(front.order, front.pivots); }
  Size update_entries(const Front& front) const {
    return sides_ * strips_.entries(front.update_order(), front.update_order());
  }

  Indices children_of(const Indices& fronts) const {
    Indices all;
    for (const int f : fronts) all.insert(all.end(), children_[f].begin(), children_[f].end());
    return all;
  }

  void add_batch(Indices fronts, int stack) {
    std::ranges::stable_sort(fronts, std::greater(), [&](int f) { return tree_[f].pivots; });
    FrontBatch batch{static_cast<int>(made_.fronts.size()), static_cast<int>(fronts.size()), tree_[fronts[0]].pivots};
    for (const int f : fronts) {
      numbers_[f] = static_cast<int>(made_.fronts.size());
      Front& front = made_.fronts.emplace_back(tree_[f]);
      front.first_child = static_cast<int>(made_.children.size());
      front.children = static_cast<int>(children_[f].size());
      for (const int child : children_[f]) made_.children.push_back(numbers_[child]);
      front.panel = std::exchange(made_.factor_entries, made_.factor_entries + panel_entries(front));
      const Size below = std::exchange(heights_[stack], heights_[stack] + update_entries(front));
      front.update = stack == 0 ? below : -heights_[stack];  // from the end, which is not yet known

      const double order = front.order, rest = front.update_order();
      made_.flops += sides_ * (order * order * order - rest * rest * rest) / 3;
      made_.update_entries += update_entries(front);
      batch.largest_order = std::max(batch.largest_order, front.order);
    }
    made_.workspace_entries = std::max(made_.workspace_entries, heights_[0] + heights_[1]);
    made_.batches.push_back(batch);
  }

  Schedule finish() {
    for (Front& front : made_.fronts) {
      if (front.parent >= 0) front.parent = numbers_[front.parent];
      if (front.update < 0) front.update += made_.workspace_entries;
    }
    return std::move(made_);
  }

  const std::vector<Front>& tree_;
  int sides_;
  Strips strips_;
  Lists children_;  ///< and, in a last list, the roots
  std::vector<Size> subtree_entries_;
  Indices numbers_;  ///< in the schedule
  Size heights_[2] = {};
  Schedule made_;
};

}  // namespace

Schedule make_schedule(const std::vector<Front>& tree, int sides, Strips strips, Size batch_entries) {
  return Scheduler(tree, sides, strips).run(batch_entries);
}

}  // namespace mxp::multifrontal
