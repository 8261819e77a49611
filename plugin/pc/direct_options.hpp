// The options of mxplu, mxpcholesky and solver type mxp.
#pragma once

#include <string>

#include "petsc/runtime/backend_options.hpp"
#include "solvers/direct/dense/factorization.hpp"

namespace mxp::petsc {

enum class FactorRole {
  preconditioner,
  /// A factor Mat. Its callers hear of failures at set-up alone, and may change the matrix afterwards.
  factor_matrix,
};

struct DirectOptions {
  BackendOptions backend;
  dense::FactorOptions factor;
  std::string ordering = MATORDERINGEXTERNAL;  ///< of a sparse matrix; this one stands for METIS
  /// The rows, or blocks of rows, in the order that a caller of the symbolic factorization has asked for. It overrides
  /// the name.
  std::vector<PetscInt> given_order;

  void read(OptionItems items);

  bool operator==(const DirectOptions&) const = default;
};

}  // namespace mxp::petsc
