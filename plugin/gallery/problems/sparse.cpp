#include "problems/sparse.hpp"

#include <algorithm>
#include <limits>

#include "api/error.hpp"
#include "problems/random.hpp"
#include "problems/threads.hpp"

namespace mxp::problems {
namespace {

using Cell = std::array<std::int64_t, 3>;

SparseKind sparse_kind_named(std::string_view name) {
  const auto found = std::find(sparse_names.begin(), sparse_names.end(), name);
  if (found == sparse_names.end()) throw Error(Error::Kind::invalid, "no sparse problem is named '", name, "'");
  return static_cast<SparseKind>(found - sparse_names.begin());
}

struct Step {
  Cell along;
  int axes;  ///< in how many the two cells differ
};

/// In the order of the columns, the cell itself included.
std::vector<Step> stencil(int most_axes) {
  std::vector<Step> steps;
  for (int code = 0; code < 27; ++code) {
    const Cell along{code % 3 - 1, code / 3 % 3 - 1, code / 9 - 1};
    const int axes = (along[0] != 0) + (along[1] != 0) + (along[2] != 0);
    if (axes <= most_axes) steps.push_back({along, axes});
  }
  return steps;
}

/// Writes the rows of a range, from the coefficients of the cells that they reach.
class Grid {
 public:
  Grid(SparseKind kind, std::int64_t m, std::uint64_t seed, std::int64_t first, std::int64_t last)
      : kind_(kind),
        m_(m),
        steps_(stencil(kind == SparseKind::diffusion27 ? 3 : 1)),
        first_cell_(std::max<std::int64_t>(0, first - index({1, 1, 1}))),
        coefficients_(std::min(m * m * m, last + index({1, 1, 1})) - first_cell_) {
    const Random random(seed, Random::entries);
    in_parallel(std::ssize(coefficients_), 8, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) {
        const auto [x, y, z] = position(cell(first_cell_ + i));
        const double noise = 0.75 + 0.5 * random.uniform(first_cell_ + i);
        coefficients_[i] = std::pow(10.0, std::sin(7 * x) * std::cos(5 * y + 3 * z)) * noise;
      }
    });
  }

  template <class Index>
  Csr<Index> rows(std::int64_t first, std::int64_t count) const {
    Csr<Index> csr;
    csr.offsets.resize(count + 1);
    in_parallel(count, std::ssize(steps_), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) csr.offsets[i + 1] = row_length(first + i);
    });
    for (std::int64_t i = 0; i < count; ++i) csr.offsets[i + 1] += csr.offsets[i];
    csr.columns.resize(csr.offsets.back());
    csr.values.resize(csr.offsets.back());
    in_parallel(count, std::ssize(steps_), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) {
        write_row(first + i, &csr.columns[csr.offsets[i]], &csr.values[csr.offsets[i]]);
      }
    });
    return csr;
  }

 private:
  int row_length(std::int64_t row) const {
    const Cell here = cell(row);
    return std::count_if(steps_.begin(), steps_.end(), [&](const Step& step) { return stays_inside(here, step); });
  }

  template <class Index>
  void write_row(std::int64_t row, Index* columns, Scalar* values) const {
    const Cell here = cell(row);
    const double own = coefficient(row);
    double sum = 0;
    Scalar* diagonal = values;
    for (const Step& step : steps_) {
      const bool is_inside = stays_inside(here, step);
      const std::int64_t column = row + index(step.along);
      double weight = 0;
      if (step.axes == 0) {
        diagonal = values;
      } else if (is_inside || kind_ != SparseKind::neumann) {
        const double other = is_inside ? coefficient(column) : own;
        weight = 2 * (own * other) / ((own + other) * step.axes) + inflow(here, step);
      }
      sum += weight;
      if (!is_inside) continue;
      *columns++ = static_cast<Index>(column);
      *values++ = -weight * phase(here, step);
    }
    constexpr double k_h = 2 * M_PI / 10, damping = 0.25;
    *diagonal = sum - (kind_ == SparseKind::helmholtz ? k_h * k_h * own * from_parts<Scalar>(1, damping) : 0);
  }

  std::int64_t index(const Cell& at) const { return at[0] + m_ * (at[1] + m_ * at[2]); }
  Cell cell(std::int64_t row) const { return {row % m_, row / m_ % m_, row / (m_ * m_)}; }
  double coefficient(std::int64_t row) const { return coefficients_[row - first_cell_]; }

  std::array<double, 3> position(const Cell& at) const {
    const auto side = static_cast<double>(m_);
    return {at[0] / side, at[1] / side, at[2] / side};
  }

  bool stays_inside(const Cell& here, const Step& step) const {
    const auto fits = [&](int axis) {
      return here[axis] + step.along[axis] >= 0 && here[axis] + step.along[axis] < m_;
    };
    return fits(0) && fits(1) && fits(2);
  }

  /// Of a uniform magnetic field along z.
  Scalar phase(const Cell& here, const Step& step) const {
    if (kind_ != SparseKind::magnetic) return 1;
    const double angle = 5 * (position(here)[1] - 0.5) * static_cast<double>(step.along[0]) / static_cast<double>(m_);
    return from_parts<Scalar>(std::cos(angle), std::sin(angle));
  }

  /// The speed at which the flow arrives from a neighbour.
  double inflow(const Cell& here, const Step& step) const {
    if (kind_ != SparseKind::convection) return 0;
    const auto [x, y, z] = position(here);
    const double outward = step.along[0] * (y - 0.5) + step.along[1] * (0.5 - x) + step.along[2] * 0.3;
    return std::max(0.0, -outward) * 100 / m_;
  }

  SparseKind kind_;
  std::int64_t m_;
  std::vector<Step> steps_;
  std::int64_t first_cell_;
  std::vector<double> coefficients_;
};

}  // namespace

SparseProblem::SparseProblem(std::string_view name, std::int64_t m, std::uint64_t seed)
    : kind_(sparse_kind_named(name)), m_(m), seed_(seed) {
  if (m < 1 || m > largest_side) {
    throw Error(Error::Kind::invalid, "the grid of ", name, " must have 1 to ", largest_side, " cells a side, not ", m);
  }
}

template <class Index>
Csr<Index> SparseProblem::rows(std::int64_t first, std::int64_t last) const {
  const std::int64_t count = last - first;
  if (std::max(size(), count * longest_row()) > std::numeric_limits<Index>::max()) {
    throw Error(Error::Kind::unsupported, "a grid of ", m_, "^3 is too large for ", 8 * sizeof(Index), "-bit indices");
  }
  return Grid(kind_, m_, seed_, first, last).rows<Index>(first, count);
}

template Csr<std::int32_t> SparseProblem::rows(std::int64_t, std::int64_t) const;
template Csr<std::int64_t> SparseProblem::rows(std::int64_t, std::int64_t) const;

std::vector<Scalar> SparseProblem::solution(std::int64_t first, std::int64_t last) const {
  return sparse_solution(size(), first, last, seed_);
}

std::vector<Scalar> sparse_solution(std::int64_t n, std::int64_t first, std::int64_t last, std::uint64_t seed) {
  const Random random(seed, Random::solution);
  std::vector<Scalar> x(last - first);
  in_parallel(last - first, 8, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i)
      x[i] = random.normal_scalar(first + i) + 10 * std::sin(3.0 * (first + i) / n);
  });
  return x;
}

}  // namespace mxp::problems
