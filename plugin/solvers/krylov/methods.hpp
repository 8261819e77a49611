// The Krylov methods. Each refers to its system, which must outlive it.
#pragma once

#include <memory>

#include "solvers/krylov/krylov_method.hpp"

namespace mxp {

/// Conjugate gradients. The system's preconditioner is on the right.
std::unique_ptr<KrylovMethod> make_cg(WorkSystem& system, Norm norm);

/// Flexible, restarted GMRES. It tests the norm of the work residual, so the system's side decides which that is.
std::unique_ptr<KrylovMethod> make_gmres(WorkSystem& system, int restart);

/// BiCGStab, with norms as for GMRES.
std::unique_ptr<KrylovMethod> make_bicgstab(WorkSystem& system);

}  // namespace mxp
