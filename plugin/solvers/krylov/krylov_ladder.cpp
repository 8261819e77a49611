#include "solvers/krylov/krylov_ladder.hpp"

#include "api/error.hpp"
#include "solvers/krylov/methods.hpp"

namespace mxp {

KrylovLadder::KrylovLadder(const KrylovChoice& choice, std::unique_ptr<WorkSystem> rounded,
                           std::unique_ptr<WorkSystem> exact)
    : choice_(choice), rounded_(std::move(rounded)), exact_(std::move(exact)) {}

KrylovMethod& KrylovLadder::method() {
  if (method_) return *method_;
  WorkSystem& system = rounded_ ? *rounded_ : *exact_;
  system.space().communicator.together([&] {
    switch (choice_.kind) {
      case KrylovKind::cg: method_ = make_cg(system, choice_.norm); break;
      case KrylovKind::gmres: method_ = make_gmres(system, choice_.restart); break;
      case KrylovKind::bicgstab: method_ = make_bicgstab(system); break;
    }
  });
  return *method_;
}

bool KrylovLadder::climb() {
  if (!rounded_ || !exact_) return false;
  method_.reset();
  rounded_.reset();
  return true;
}

std::string KrylovLadder::describe() const {
  const std::string name = choice_.kind == KrylovKind::cg      ? "conjugate gradients"
                           : choice_.kind == KrylovKind::gmres ? text("flexible GMRES(", choice_.restart, ")")
                                                               : "BiCGStab";
  return text(name, " on ", rounded_ ? "fp32" : "fp64", " vectors, Kokkos kernels",
              method_ && method_->was_recorded() ? " in a CUDA graph" : "");
}

}  // namespace mxp
