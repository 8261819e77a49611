// The Krylov methods, and the table that describes them. Each refers to its system, which must outlive it.
#pragma once

#include <memory>

#include "solvers/krylov/krylov_method.hpp"

namespace mxp {

struct KrylovSettings {
  Norm norm = Norm::unpreconditioned;  ///< the one to reduce
  int restart = default_restart;
  /// If so, a method halts as too slow once it sees that rounding is costing it iterations.
  bool has_fp64_next = false;
  Real largest_condition = control::infinity;  ///< at which CG sees that
  bool is_complex_symmetric = false;           ///< for CG, which otherwise takes the matrix for Hermitian
};

std::unique_ptr<KrylovMethod> make_cg(WorkSystem& system, const KrylovSettings& settings);
std::unique_ptr<KrylovMethod> make_minres(WorkSystem& system, const KrylovSettings& settings);
std::unique_ptr<KrylovMethod> make_gmres(WorkSystem& system, const KrylovSettings& settings);
std::unique_ptr<KrylovMethod> make_bicgstab(WorkSystem& system, const KrylovSettings& settings);

struct KrylovType {
  const char* name;         ///< in a view
  const char* native_name;  ///< of PETSc's KSP for the same method; the plugin's KSP has "mxp" before that
  std::unique_ptr<KrylovMethod> (*make)(WorkSystem&, const KrylovSettings&);
  Format vectors;  ///< beside a rounded operator
  /// The method needs a Hermitian operator and preconditioner, and can then reduce any norm. The others reduce the
  /// norm of their work residual, so the side of the preconditioner decides which that is.
  bool is_symmetric = false;
  bool restarts = false;
  bool keeps_krylov_space = true;   ///< when it gets a true residual; otherwise `auto` keeps its operator exact
  bool estimates_spectrum = false;  ///< PETSc's own does

  PcSide side_for(Norm norm) const {
    return !is_symmetric && norm == Norm::preconditioned ? PcSide::left : PcSide::right;
  }
};

inline constexpr KrylovType krylov_types[] = {
    {.name = "conjugate gradients",
     .native_name = "cg",
     .make = make_cg,
     .vectors = Format::fp32,
     .is_symmetric = true,
     .estimates_spectrum = true},
    {.name = "MINRES",
     .native_name = "minres",
     .make = make_minres,
     .vectors = Format::fp64,
     .is_symmetric = true,
     .keeps_krylov_space = false},
    {.name = "flexible GMRES",
     .native_name = "gmres",
     .make = make_gmres,
     .vectors = Format::fp32,
     .restarts = true,
     .estimates_spectrum = true},
    // Its rho is a tiny difference of large terms, and on FP32 vectors it takes up to twice the iterations.
    {.name = "BiCGStab", .native_name = "bcgs", .make = make_bicgstab, .vectors = Format::fp64},
};

}  // namespace mxp
