// Grids for the multigrid tests, and access to the hierarchy that a PC has built.
#pragma once

#include <algorithm>

#include "petsc/callbacks/plugin_pc.hpp"
#include "solvers/multigrid/cycle/preconditioner.hpp"
#include "support/sparse_systems.hpp"

namespace mxp::test {

inline void connect(SparseRows& a, int i, int j, Scalar conductance) {
  a.rows[i][i] += conductance;
  a.rows[j][j] += conductance;
  a.rows[i][j] = a.rows[j][i] -= conductance;
}

/// Five-point diffusion on a square, where weight(x, y, axis) gives the edge from a point along an axis. Unless it is
/// `floating`, and so singular, it has Dirichlet conditions on all sides.
template <class Weight>
SparseRows plane(int side, const Weight& weight, bool floating = false) {
  SparseRows a{decltype(a.rows)(side * side)};
  for (int i = 0; i < side * side; ++i) {
    const int x = i % side, y = i / side;
    for (const int axis : {0, 1}) {
      const double w = weight(x, y, axis);
      const int place = axis ? y : x;
      if (!floating && (place == 0 || place == side - 1)) a.rows[i][i] += w;
      if (place < side - 1) connect(a, i, i + (axis ? side : 1), w);
    }
  }
  return a;
}

inline SparseRows uniform_plane(int side, bool floating = false) {
  return plane(
      side, [](int, int, int) { return 1; }, floating);
}

/// After a set-up. Null unless the PC has one of the plugin's types, and the plugin applies it.
inline Preconditioner* preconditioner_of(KSP ksp) {
  PC pc = nullptr;
  ok(KSPGetPC(ksp, &pc));
  petsc::PluginPc* plugin = petsc::plugin_pc_of(pc);
  return plugin ? &plugin->preconditioner(false) : nullptr;
}

/// The same for mxpamg, mxpchebyshev, mxpgamg and mxpmg.
inline const multigrid::CyclePreconditioner* cycle_of(KSP ksp) {
  return static_cast<multigrid::CyclePreconditioner*>(preconditioner_of(ksp));
}

inline const multigrid::Hierarchy& levels_of(KSP ksp) {
  if (!cycle_of(ksp)) throw std::logic_error("the plugin does not run this PC's cycle");
  return cycle_of(ksp)->hierarchy();
}

inline bool reuses_all_aggregates(KSP ksp) {
  return std::ranges::all_of(levels_of(ksp), &multigrid::Level::reuses_aggregates);
}

}  // namespace mxp::test
