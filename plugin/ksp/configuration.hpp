// All that a KSP's system is built from. While it stays the same, a solve has nothing to set up.
#pragma once

#include "ksp/options.hpp"
#include "petsc/access/mat_stamp.hpp"
#include "petsc/callbacks/plugin_pc.hpp"

namespace mxp::ksp {

/// How the KSP's preconditioner is applied.
enum class PcPath { none, diagonal, plugin, callback };

/// What a diagonal preconditioner was read from.
struct DiagonalStamp {
  PetscObjectId pc = -1;
  bool is_stock = false;
  PCJacobiType type = PC_JACOBI_DIAGONAL;
  PetscBool takes_magnitudes = PETSC_FALSE;
  PetscBool is_reused = PETSC_FALSE;
  petsc::MatStamp pmat;

  bool operator==(const DiagonalStamp&) const = default;
};

struct Configuration {
  /// As it is at the start of a solve. `applied_through` is null unless the PC is to be applied through it.
  Configuration(KSP ksp, const Options& of_ksp, PcPath pc_path, petsc::PluginPc* applied_through);

  /// Throws on a rank whose matrix and vectors differ in size.
  void require_one_layout() const;

  Options options;
  bool transposed;
  Norm norm;
  bool tests_two_norms;
  bool has_default_test;

  Mat amat = nullptr;
  petsc::MatStamp amat_stamp;
  const char* obstacle = nullptr;  ///< to compressing the operator
  MatNullSpace null_space = nullptr;
  PetscObjectId null_space_id = -1;

  PC pc;
  PcPath path;
  petsc::PluginPc* plugin_pc;
  DiagonalStamp diagonal;

  PetscInt rhs_size, solution_size;  ///< on this rank
  bool has_device_vectors;
  bool reads_norms;

  bool operator==(const Configuration&) const = default;
};

}  // namespace mxp::ksp
