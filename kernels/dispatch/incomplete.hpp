// Chooses how incomplete factors are laid out and solved.
#pragma once

#include "api/incomplete.hpp"
#include "dispatch/kernel_choice.hpp"

namespace mxp::dispatch {

/// So many colors cost a GPU little more time than two, and far fewer iterations.
inline constexpr int incomplete_colors = 32;
/// Of each triangle, under TriangularSolve::sweeps.
inline constexpr int triangular_sweeps = 4;

/// The nodes in a slice: as many as fill a GPU's warp, or a CPU's register with real scalars. A CPU fills its registers
/// from within a larger node.
int lanes_of_factors(const Device& device, int node_size);
/// Whether levels of that width are worth slicing. If not, a CPU takes the nodes one by one.
bool are_levels_wide_enough(const Device& device, Size nodes, Size levels);

struct FactorShape {
  Size rows;
  Size entries;
  Size levels;
  int node_size;
};

/// Whether colors should make up for the iterations that they cost.
bool prefers_colors(const Device& device, const FactorShape& shape);

KernelChoice choose_triangular_kernels(const Device& device, const Settings& settings);

}  // namespace mxp::dispatch
