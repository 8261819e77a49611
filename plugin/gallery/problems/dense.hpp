// The named dense problems. docs/solve-tool.md defines them.
#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "problems/random.hpp"

namespace mxp::problems {

enum class DenseKind { gauss, rowscaled, dominant, graded, matern, bie, scattering };

inline constexpr std::array<std::string_view, 7> all_dense_names{"gauss",  "rowscaled", "dominant",  "graded",
                                                                 "matern", "bie",       "scattering"};
/// Those that the scalars allow.
inline constexpr std::span<const std::string_view> dense_names{all_dense_names.data(), has_complex_scalars ? 7 : 6};

/// Computes a_ij, on the host or in a kernel. The two agree up to the rounding of their maths libraries.
struct DenseEntries {
  DenseKind kind;
  std::int64_t n;
  Random random;
  const double* table;  ///< the O(n) numbers that the entries are made from, in the memory of whoever calls

  MXP_INLINE Scalar operator()(std::int64_t i, std::int64_t j) const {
    switch (kind) {
      case DenseKind::gauss: return random.normal_scalar(i + n * j);
      case DenseKind::rowscaled: return table[i] * random.normal_scalar(i + n * j);
      case DenseKind::dominant: return random.centered_scalar(i + n * j) + (i == j ? 0.5 * n : 0);
      case DenseKind::graded: return phase(i, j) * (table[i < j ? j - i : i - j] - table[i + j + 2]);
      case DenseKind::matern: return phase(i, j) * matern(i, j);
      case DenseKind::scattering: return combined_field(i, j);
      case DenseKind::bie: break;
    }
    return phase(i, j) * double_layer(i, j);
  }

 private:
  /// Of a unitary diagonal similarity, which makes a real matrix complex and keeps its spectrum.
  MXP_INLINE Scalar phase(std::int64_t i, std::int64_t j) const {
    if (!has_complex_scalars || i == j) return 1;
    const double angle = 2 * M_PI * (random.uniform(i) - random.uniform(j));
    return from_parts<Scalar>(std::cos(angle), std::sin(angle));
  }

  /// 1/2 + D - i k S for the Helmholtz equation, on the nodes of double_layer(). The diagonal corrects the trapezoidal
  /// rule for the logarithm in S.
  MXP_INLINE Scalar combined_field(std::int64_t i, std::int64_t j) const {
    constexpr double perimeter = 9.017, points_per_wavelength = 20, euler = 0.57721566490153286;
    const double k = 2 * M_PI * n / (points_per_wavelength * perimeter);
    const double normal_x = 2 * M_PI * table[2 * n + j], normal_y = 2 * M_PI * table[3 * n + j];
    const double step = k * std::sqrt(normal_x * normal_x + normal_y * normal_y);
    if (i == j)
      return from_parts<Scalar>(1 - table[4 * n + i] + step / 4,
                                step * (euler + std::log(step / (4 * M_PI))) / (2 * M_PI));
    const double dx = table[i] - table[j], dy = table[n + i] - table[n + j], r = std::sqrt(dx * dx + dy * dy);
    const double along_normal = k * (normal_x * dx + normal_y * dy) / r;
    return from_parts<Scalar>(step * j0(k * r) - along_normal * y1(k * r),
                              step * y0(k * r) + along_normal * j1(k * r)) /
           4;
  }

  /// The table holds the points' x, then their y.
  MXP_INLINE double matern(std::int64_t i, std::int64_t j) const {
    const double dx = table[j] - table[i], dy = table[n + j] - table[n + i];
    const double r = std::sqrt(3 * (dx * dx + dy * dy)) / 0.1;
    return (1 + r) * std::exp(-r) + (i == j ? 1e-2 : 0);
  }

  /// The table holds x, y, the weighted normal's x and y, and the diagonal.
  MXP_INLINE double double_layer(std::int64_t i, std::int64_t j) const {
    if (i == j) return table[4 * n + i];
    const double dx = table[j] - table[i], dy = table[n + j] - table[n + i];
    return (table[2 * n + j] * dx + table[3 * n + j] * dy) / (dx * dx + dy * dy);
  }
};

class DenseProblem {
 public:
  static constexpr std::int64_t largest_size = 1 << 20;

  /// Throws for an unknown name or a size out of range. Only `graded` uses the condition number.
  DenseProblem(std::string_view name, std::int64_t n, double condition = 1e4, std::uint64_t seed = 0);

  std::int64_t size() const { return n_; }
  bool is_positive_definite() const { return kind_ == DenseKind::matern; }

  DenseEntries entries() const { return entries(table_.data()); }
  /// For a kernel, given a copy of the table on the device.
  DenseEntries entries(const double* table) const { return {kind_, n_, Random(seed_, Random::entries), table}; }

  /// Writes rows [first, last) in column-major order, with all cores.
  void fill(std::int64_t first, std::int64_t last, Scalar* a, std::int64_t lda) const;
  /// The same into the current CUDA device's memory; it waits for the result. Link mxp_problems_cuda for it.
  void fill_on_device(std::int64_t first, std::int64_t last, Scalar* a, std::int64_t lda) const;
  /// The whole matrix, column-major.
  std::vector<Scalar> matrix() const;

  /// Entries [first, last) of the x for which b = A x.
  std::vector<Scalar> solution(std::int64_t first, std::int64_t last) const;
  std::vector<Scalar> solution() const { return solution(0, n_); }

 private:
  DenseKind kind_;
  std::int64_t n_;
  std::uint64_t seed_;
  std::vector<double> table_;
};

}  // namespace mxp::problems
