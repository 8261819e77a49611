#include "problems/shapes.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "problems/random.hpp"
#include "problems/threads.hpp"

namespace mxp::problems {
namespace {

template <class Work>
void for_each_row(int rows, const Work& work) {
  in_parallel(rows, 16, [&](std::int64_t begin, std::int64_t end) {
    for (auto row = static_cast<int>(begin); row < end; ++row) work(row);
  });
}

/// `fill(row, columns)` writes the row's length(row) columns in ascending order.
template <class Length, class Fill>
Matrix build(int rows, const Length& length, const Fill& fill) {
  Matrix a{std::vector<std::int32_t>(rows + 1)};
  for_each_row(rows, [&](int row) { a.offsets[row + 1] = length(row); });
  std::partial_sum(a.offsets.begin(), a.offsets.end(), a.offsets.begin());
  a.columns.resize(a.offsets.back());
  a.values.resize(a.offsets.back());
  const Random random(0, Random::entries);
  for_each_row(rows, [&](int row) {
    fill(row, a.columns.data() + a.offsets[row]);
    const double size = std::pow(10.0, std::sin(7.0 * row / rows));
    for (int k = a.offsets[row]; k < a.offsets[row + 1]; ++k) a.values[k] = 2 * size * random.centered_scalar(k);
  });
  return a;
}

/// Each point's neighbours, itself included.
class Graph {
 public:
  explicit Graph(int m) : m_(m), points_(m * m * m), degrees_(size()), neighbours_(std::size_t{most} * size()) {
    const Random random(1, Random::entries);
    for_each_row(size(), [&](int i) {
      const std::array<int, 3> cell = cell_of(i);
      for (int axis = 0; axis < 3; ++axis) points_[i][axis] = cell[axis] + random.uniform(3 * i + axis);
    });
    for_each_row(size(), [&](int i) { connect(i); });
  }

  int size() const { return m_ * m_ * m_; }
  int degree(int i) const { return degrees_[i]; }
  const int* begin(int i) const { return &neighbours_[std::size_t{most} * i]; }
  const int* end(int i) const { return begin(i) + degree(i); }

 private:
  static constexpr int most = 32;
  static constexpr float radius = 1.5;

  std::array<int, 3> cell_of(int i) const { return {i % m_, i / m_ % m_, i / m_ / m_}; }

  void connect(int i) {
    const auto& p = points_[i];
    const auto low = [&](int axis) { return static_cast<int>(std::max(p[axis] - radius, 0.0F)); };
    const auto high = [&](int axis) { return std::min(static_cast<int>(p[axis] + radius), m_ - 1); };
    for (int z = low(2); z <= high(2); ++z) {
      for (int y = low(1); y <= high(1); ++y) {
        for (int x = low(0); x <= high(0); ++x) {
          const int j = (z * m_ + y) * m_ + x;
          const float dx = points_[j][0] - p[0], dy = points_[j][1] - p[1], dz = points_[j][2] - p[2];
          const bool is_near = dx * dx + dy * dy + dz * dz < radius * radius;
          if (is_near && degrees_[i] < most) neighbours_[std::size_t{most} * i + degrees_[i]++] = j;
        }
      }
    }
  }

  int m_;
  std::vector<std::array<float, 3>> points_;
  std::vector<int> degrees_;
  std::vector<int> neighbours_;
};

std::vector<int> reverse_cuthill_mckee(const Graph& graph) {
  std::vector<int> order;
  std::vector<bool> is_seen(graph.size());
  const auto visit = [&](int i) {
    if (!is_seen[i]) order.push_back(i);
    is_seen[i] = true;
  };
  for (int next = 0, root = 0; next < graph.size(); ++next) {
    while (next == std::ssize(order)) visit(root++);
    const auto known = std::ssize(order);
    std::for_each(graph.begin(order[next]), graph.end(order[next]), visit);
    std::sort(order.begin() + known, order.end(), [&](int a, int b) { return graph.degree(a) < graph.degree(b); });
  }
  std::reverse(order.begin(), order.end());
  return order;
}

std::vector<int> random_order(int size) {
  const Random random(3, Random::signs);
  std::vector<int> order(size);
  for (int i = 0; i < size; ++i) order[i] = std::exchange(order[static_cast<int>(random.uniform(i) * i)], i);
  return order;
}

/// One random column from each of `length` equal ranges, so that they are distinct and ascend.
void scatter_columns(int row, int length, int width, std::int32_t* columns) {
  const Random random(row, Random::signs);
  for (std::int64_t k = 0; k < length; ++k) {
    const std::int64_t low = k * width / length, high = (k + 1) * width / length;
    columns[k] = static_cast<std::int32_t>(low + static_cast<std::int64_t>(random.uniform(k) * (high - low)));
  }
}

}  // namespace

Matrix unstructured_mesh(int m, bool is_shuffled) {
  const Graph graph(m);
  const std::vector<int> order = is_shuffled ? random_order(graph.size()) : reverse_cuthill_mckee(graph);
  std::vector<int> place(order.size());
  for_each_row(graph.size(), [&](int row) { place[order[row]] = row; });
  return build(
      graph.size(), [&](int row) { return graph.degree(order[row]); },
      [&](int row, std::int32_t* columns) {
        const int i = order[row];
        std::sort(columns, std::transform(graph.begin(i), graph.end(i), columns, [&](int j) { return place[j]; }));
      });
}

Matrix with_blocks(const Matrix& nodes, int block_size) {
  const auto first = [&](int row) { return nodes.offsets[row / block_size]; };
  const auto length = [&](int row) { return block_size * (first(row + block_size) - first(row)); };
  return build(nodes.rows() * block_size, length, [&](int row, std::int32_t* columns) {
    for (int k = 0; k < length(row); ++k) {
      columns[k] = block_size * nodes.columns[first(row) + k / block_size] + k % block_size;
    }
  });
}

Matrix power_law(int rows) {
  const Random random(2, Random::scales);
  const auto length = [&](int row) {
    return static_cast<int>(std::min<double>(4 * std::pow(random.uniform(row), -1 / 1.5), rows));
  };
  return build(rows, length, [&](int row, std::int32_t* columns) { scatter_columns(row, length(row), rows, columns); });
}

Matrix scattered(int rows, int length) {
  return build(
      rows, [&](int) { return length; },
      [&](int row, std::int32_t* columns) { scatter_columns(row, length, rows, columns); });
}

}  // namespace mxp::problems
