#include "petsc/runtime/logging.hpp"

#include <array>

#include "petsc/runtime/errors.hpp"

namespace mxp::petsc {
namespace {

constexpr std::array event_names{"MxpConvert", "MxpFactor", "MxpIterate", "MxpSetUp", "MxpCoarsen", "MxpGalerkin"};
std::array<PetscLogEvent, event_names.size()> event_ids;

}  // namespace

void register_log_events() {
  PetscClassId class_id = 0;
  call(PetscClassIdRegister("petsc-mxp", &class_id));
  for (std::size_t i = 0; i < event_ids.size(); ++i)
    call(PetscLogEventRegister(event_names[i], class_id, &event_ids[i]));
}

LoggedEvent::LoggedEvent(Event event) : id_(event_ids[static_cast<std::size_t>(event)]) {
  call(PetscLogEventBegin(id_, nullptr, nullptr, nullptr, nullptr));
}

LoggedEvent::~LoggedEvent() { (void)PetscLogEventEnd(id_, nullptr, nullptr, nullptr, nullptr); }

// A PETSc without devices has no columns for them.
#ifdef PETSC_HAVE_DEVICE
void log_flops(const Backend& backend, double flops) {
  call(backend.device.is_gpu ? PetscLogGpuFlops(flops) : PetscLogFlops(flops));
}
void log_upload(std::size_t bytes) { call(PetscLogCpuToGpu(static_cast<double>(bytes))); }
void log_download(std::size_t bytes) { call(PetscLogGpuToCpu(static_cast<double>(bytes))); }
#else
void log_flops(const Backend&, double flops) { call(PetscLogFlops(flops)); }
void log_upload(std::size_t) {}
void log_download(std::size_t) {}
#endif

}  // namespace mxp::petsc
