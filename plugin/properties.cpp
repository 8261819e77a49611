// The public reader of properties.
#include <petsc/private/kspimpl.h>
#include <petsc/private/pcimpl.h>

#include "petsc/runtime/attachment.hpp"
#include "petsc/runtime/queries.hpp"
#include "petsc/runtime/view.hpp"
#include "petscmxp.h"

namespace mxp::petsc {
namespace {

/// Holds the string that the caller last got from an object.
struct LastProperty {
  static constexpr const char* name = "petscmxp_last_property";

  std::string value;
};

/// With those of a KSP's PC, and those of a stock PC's factor.
Report properties_of(PetscObject owner) {
  Report report;
  if (owner->classid == KSP_CLASSID) {
    if (PC pc = reinterpret_cast<KSP>(owner)->pc) report.add(properties_of(object(pc)), "pc.");
  } else if (owner->classid == PC_CLASSID) {
    PC pc = reinterpret_cast<PC>(owner);
    Mat factor = nullptr;
    if (pc->setupcalled && has_type(pc, PCLU, PCCHOLESKY, PCILU, PCICC)) call(PCFactorGetMatrix(pc, &factor));
    if (factor) report = report_of(object(factor));
  }
  report.add(report_of(owner));
  return report;
}

}  // namespace
}  // namespace mxp::petsc

PetscErrorCode PetscMxpGetProperty(PetscObject object, const char key[], const char** value) {
  using namespace mxp;
  return petsc::guarded([&] {
    if (!object || !key || !value) throw Error(Error::Kind::invalid, "PetscMxpGetProperty() takes no null argument");
    const Report report = petsc::properties_of(object);
    const auto found = report.properties.find(key);
    *value = nullptr;
    if (found == report.properties.end()) return;
    std::string& kept = petsc::attachment<petsc::LastProperty>(object).value;
    kept = found->second;
    *value = kept.c_str();
  });
}
