#include "petsc/callbacks/smoother.hpp"

#include <petsc/private/kspimpl.h>
#include <petsc/private/pcimpl.h>

#include <cstdio>
#include <cstring>

#include "petsc/mpi/communicator.hpp"
#include "petsc/runtime/queries.hpp"

namespace mxp::petsc {
namespace {

template <class Handle>
std::string_view type_of(Handle handle) {
  const char* type = object(handle)->type_name;
  return type ? type : "";
}

PC pc_of(KSP ksp) {
  PC pc = nullptr;
  call(KSPGetPC(ksp, &pc));
  return pc;
}

/// PETSc has no getter for a Chebyshev KSP's bounds or a Richardson KSP's damping, which may come from options, calls,
/// its own estimate or GAMG's. Their views state them. This returns that text on rank 0.
std::string view_text_of(KSP ksp) {
  char* buffer = nullptr;
  std::size_t size = 0;
  {
    const std::unique_ptr<FILE, int (*)(FILE*)> file(open_memstream(&buffer, &size), std::fclose);
    if (!file) throw std::bad_alloc();
    Owned<PetscViewer> viewer;
    call(PetscViewerASCIIOpenWithFILE(comm_of(ksp), file.get(), viewer.out()));
    call(ksp->ops->view(ksp, viewer));
  }
  const std::unique_ptr<char, void (*)(void*)> owner(buffer, std::free);
  return {buffer, size};
}

/// The numbers that follow `phrase` and `then` in the KSP's view, on all ranks. Zeros if the view lacks them.
std::array<double, 2> numbers_after(KSP ksp, const char* phrase, const char* then) {
  const std::string settings = view_text_of(ksp);
  std::array<double, 2> numbers{};
  if (const std::size_t first = settings.find(phrase); first != std::string::npos) {
    numbers[0] = std::strtod(settings.c_str() + first + std::strlen(phrase), nullptr);
    const std::size_t second = settings.find(then, first);
    if (second != std::string::npos) numbers[1] = std::strtod(settings.c_str() + second + std::strlen(then), nullptr);
  }
  call_mpi(MPI_Bcast(numbers.data(), 2, MPI_DOUBLE, 0, comm_of(ksp)));
  return numbers;
}

bool is_of_first_kind([[maybe_unused]] KSP chebyshev) {
#if PETSC_VERSION_GE(3, 20, 0)
  KSPChebyshevKind kind = KSP_CHEBYSHEV_FIRST;
  call(KSPChebyshevGetKind(chebyshev, &kind));
  return kind == KSP_CHEBYSHEV_FIRST;
#else
  return !MpiCommunicator(comm_of(chebyshev)).any(view_text_of(chebyshev).find("fourth") != std::string::npos);
#endif
}

}  // namespace

std::optional<multigrid::Smoother> as_steps(KSP smoother, Mat matrix) {
  Mat amat = nullptr;
  call(KSPGetOperators(smoother, &amat, nullptr));
  const bool needs_no_norms = smoother->normtype == KSP_NORM_NONE && smoother->numbermonitors == 0;
  if (amat != matrix || !needs_no_norms || smoother->max_it > 1000 || type_of(pc_of(smoother)) != PCJACOBI)
    return std::nullopt;

  const auto count = static_cast<int>(smoother->max_it);
  if (type_of(smoother) == KSPRICHARDSON) {
    const double damping = numbers_after(smoother, "damping factor=", "")[0];
    if (damping == 0) return std::nullopt;
    return multigrid::Smoother{"jacobi", text(count, " Jacobi sweeps"),
                               std::vector<multigrid::Step>(count, {.length = damping})};
  }
  if (type_of(smoother) != KSPCHEBYSHEV || !is_of_first_kind(smoother)) return std::nullopt;
  const auto [smallest, largest] = numbers_after(smoother, "eigenvalue targets used: min", "max");
  if (!(smallest < largest)) return std::nullopt;
  return multigrid::Smoother{"chebyshev", text("Chebyshev of degree ", count),
                             multigrid::chebyshev_steps(count, smallest, largest)};
}

multigrid::Smoother as_callback(KSP smoother, PC pc, const Relaying& relay) {
  const auto solve = [smoother, pc](Vec b, Vec x) -> PetscErrorCode {
    // KSPPREONLY refuses an initial guess unless PETSc knows that the vector is zero.
    if (type_of(smoother) == KSPPREONLY) PetscCall(VecZeroEntries(x));
    PetscCall(KSPSolve(smoother, b, x));
    return KSPCheckSolve(smoother, pc, x);
  };
  return {.kind = "petsc",
          .name = text(type_of(smoother), " with ", type_of(pc_of(smoother)), ", run by PETSc"),
          .callback = relay(solve)};
}

std::string shape_of(KSP smoother) {
  return text(' ', object(smoother)->id, ' ', type_of(smoother), ' ', type_of(pc_of(smoother)), ' ', smoother->max_it,
              ' ', smoother->normtype, ' ', smoother->numbermonitors);
}

bool have_same_jacobi(KSP first, KSP second) {
  const auto diagonal_of = [](KSP ksp) {
    const bool is_jacobi = has_type(ksp->pc, PCJACOBI);
    PetscBool takes_magnitudes = PETSC_FALSE;
    PCJacobiType type = PC_JACOBI_DIAGONAL;
    if (is_jacobi) call(PCJacobiGetType(ksp->pc, &type));
    if (is_jacobi) call(PCJacobiGetUseAbs(ksp->pc, &takes_magnitudes));
    return std::tuple(is_jacobi, type, takes_magnitudes, ksp->pc->pmat);
  };
  return diagonal_of(first) == diagonal_of(second);
}

bool is_direct_solver(KSP coarse) {
  if (type_of(coarse) != KSPPREONLY) return false;
  PC pc = pc_of(coarse);
  const std::string_view type = type_of(pc);
  if (type != PCBJACOBI && type != PCREDUNDANT) return type == PCLU || type == PCCHOLESKY || type == PCSVD;

  PetscInt count = 1;
  KSP redundant = nullptr;
  KSP* inner = &redundant;
  call(type == PCBJACOBI ? PCBJacobiGetSubKSP(pc, &count, nullptr, &inner) : PCRedundantGetKSP(pc, &redundant));
  const bool is_direct = count == 1 && is_direct_solver(inner[0]);
  return !MpiCommunicator(comm_of(coarse)).any(!is_direct);
}

}  // namespace mxp::petsc
