// What a user may set on the plugin's KSP types.
#pragma once

#include "petsc/runtime/placement.hpp"
#include "solvers/krylov/precision_sequence.hpp"
#include "solvers/refinement/iterative_refinement.hpp"

namespace mxp::ksp {

/// When a KSP multiplies with a compressed copy of its matrix, in place of MatMult().
enum class Copying { automatic, always, never };

struct Options {
  static constexpr int longest_restart = 2000;

  const KrylovType* krylov;  ///< fixed by the type; null for mxpir
  petsc::BackendOptions backend;
  std::optional<Format> format;
  Copying copying = Copying::automatic;
  RefinementKind refinement = RefinementKind::automatic;
  KSPCGType cg_type = KSP_CG_HERMITIAN;
  int restart = 0;  ///< 0 for the method's default
  bool cycles_stock_multigrid = true;

  /// The format of the vectors with which a solve starts.
  Format vectors() const { return krylov && format != Format::fp64 ? krylov->vectors : Format::fp64; }
  bool is_cg() const { return krylov && krylov->make == make_cg; }
  bool is_complex_symmetric() const { return has_complex_scalars && cg_type == KSP_CG_SYMMETRIC; }
  bool has_restart() const { return !krylov || krylov->restarts; }
  int restart_length() const { return restart ? restart : default_restart; }
  bool weighs_cost() const { return copying == Copying::automatic && !format; }
  void read(petsc::OptionItems items);

  bool operator==(const Options&) const = default;
};

}  // namespace mxp::ksp
