#include "dispatch/incomplete.hpp"
#include "formats/scalar.hpp"

namespace mxp::dispatch {
namespace {

// Measured on an H100.
constexpr double seconds_a_level = 0.7e-6, seconds_a_level_of_blocks = 1.5e-6;
constexpr double bytes_a_second = 2e12;
constexpr double seconds_to_launch = 30e-6;  ///< of the kernels of one iteration

/// Colors take 1.1 to 2 times the iterations, so each iteration must be faster by more than that.
constexpr double least_gain_of_colors = 2.5;
/// Levels of fewer rows form a chain, as in a band matrix. Its factors are nearly exact, which colors would spoil.
constexpr Size least_rows_of_a_level = 4;

}  // namespace

int lanes_of_factors(const Device& device, int node_size) {
  if (device.is_gpu) return 32 / node_size;
  return node_size == 1 && !has_complex_scalars ? 8 : 1;
}

bool are_levels_wide_enough(const Device& device, Size nodes, Size levels) {
  return device.is_gpu || nodes >= least_rows_of_a_level * levels;
}

bool prefers_colors(const Device& device, const FactorShape& shape) {
  if (!device.is_gpu || shape.rows < least_rows_of_a_level * shape.levels) return false;
  const bool has_blocks = shape.node_size > 1;
  const double bytes = scalar_parts * ((has_blocks ? 7.0 : 12.0) * shape.entries +
                                       100.0 * shape.rows);  // of the matrix, the factors and the vectors
  const auto iteration = [&](Size levels) {
    return seconds_to_launch + bytes / bytes_a_second +
           2 * levels * (has_blocks ? seconds_a_level_of_blocks : seconds_a_level);
  };
  return iteration(shape.levels) > least_gain_of_colors * iteration(incomplete_colors);
}

KernelChoice choose_triangular_kernels(const Device& device, const Settings& settings) {
  const char* obstacle = nullptr;
  if (device.kind == DeviceKind::cpu && device.vector_unit == VectorUnit::none) obstacle = "no AVX2";
  if (device.kind == DeviceKind::cuda && !device.has_cooperative_launch) obstacle = "no cooperative launch";
  return choose_kernels(settings, "the triangular solve", obstacle);
}

}  // namespace mxp::dispatch
