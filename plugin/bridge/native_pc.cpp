#include "bridge/native_pc.hpp"

#include "bridge/errors.hpp"
#include "bridge/marks.hpp"

namespace mxp::bridge {
namespace {

constexpr const char* native_mark = "petscmxp_native_pc";
constexpr const char* ksp_mark = "petscmxp_under_plugin_ksp";

}  // namespace

void set_native_pc(PetscObject owner, NativePc* native) { set_mark(owner, native_mark, native); }

void set_under_plugin_ksp(PC pc, bool is_under) { set_mark(object(pc), ksp_mark, is_under ? pc : nullptr); }

bool is_under_plugin_ksp(PC pc) { return find_mark(object(pc), ksp_mark) != nullptr; }

NativePc* native_pc_of(PC pc) {
  PetscBool is_factor = PETSC_FALSE;
  call(PetscObjectTypeCompareAny(object(pc), &is_factor, PCLU, PCCHOLESKY, ""));
  Mat factor = nullptr;
  if (is_factor) call(PCFactorGetMatrix(pc, &factor));
  return static_cast<NativePc*>(find_mark(factor ? object(factor) : object(pc), native_mark));
}

}  // namespace mxp::bridge
