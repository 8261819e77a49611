#include "bridge/native_pc.hpp"

#include "bridge/handle.hpp"

namespace mxp::bridge {
namespace {

constexpr const char* mark = "petscmxp_native_pc";

NativePc* marked_on(PetscObject owner) {
  PetscObject container = nullptr;
  call(PetscObjectQuery(owner, mark, &container));
  void* native = nullptr;
  if (container) call(PetscContainerGetPointer(reinterpret_cast<PetscContainer>(container), &native));
  return static_cast<NativePc*>(native);
}

}  // namespace

void set_native_pc(PetscObject owner, NativePc* native) {
  Owned<PetscContainer> container;
  if (native) {
    call(PetscContainerCreate(PETSC_COMM_SELF, container.out()));
    call(PetscContainerSetPointer(container, native));
  }
  call(PetscObjectCompose(owner, mark, object<PetscContainer>(container)));
}

NativePc* native_pc_of(PC pc) {
  PetscBool is_factor = PETSC_FALSE;
  call(PetscObjectTypeCompareAny(object(pc), &is_factor, PCLU, PCCHOLESKY, ""));
  if (!is_factor) return marked_on(object(pc));
  Mat factor = nullptr;
  call(PCFactorGetMatrix(pc, &factor));
  return factor ? marked_on(object(factor)) : nullptr;
}

}  // namespace mxp::bridge
