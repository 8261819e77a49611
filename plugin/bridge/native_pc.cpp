#include "bridge/native_pc.hpp"

#include "bridge/logging.hpp"
#include "bridge/marks.hpp"
#include "bridge/mpi_communicator.hpp"
#include "bridge/queries.hpp"
#include "bridge/vector_access.hpp"

namespace mxp::bridge {
namespace {

constexpr const char* native_mark = "petscmxp_native_pc";
constexpr const char* ksp_mark = "petscmxp_under_plugin_ksp";

}  // namespace

void set_native_pc(PetscObject owner, NativePc* native) { set_mark(owner, native_mark, native); }

void apply_natively(NativePc& native, Vec r, Vec z, bool transposed) {
  Backend& backend = *native.placement().backend;
  Preconditioner& m = native.preconditioner(transposed);
  std::optional<VectorAccess> from, to;
  const auto open = [&] {
    from.emplace(backend, r, VectorAccess::Mode::read);
    to.emplace(backend, z, VectorAccess::Mode::write);
  };
  const bool needs_copies = backend.device.is_gpu && !(is_cuda_vector(r) && is_cuda_vector(z));
  needs_copies ? collectively(comm_of(r), open) : open();
  m.apply(from->data(), to->data());
  log_flops(backend, native.flops());
  to->close();
  from->close();
}

void set_vectors_of_plugin_ksp(PC pc, std::optional<Format> format) {
  static Format fp32 = Format::fp32, fp64 = Format::fp64;
  set_mark(object(pc), ksp_mark, !format ? nullptr : format == fp32 ? &fp32 : &fp64);
}

std::optional<Format> vectors_of_plugin_ksp(PC pc) {
  const auto* format = static_cast<const Format*>(find_mark(object(pc), ksp_mark));
  return format ? std::optional(*format) : std::nullopt;
}

NativePc* native_pc_of(PC pc) {
  Mat factor = nullptr;
  if (has_type(pc, PCLU, PCCHOLESKY)) call(PCFactorGetMatrix(pc, &factor));
  return static_cast<NativePc*>(find_mark(factor ? object(factor) : object(pc), native_mark));
}

}  // namespace mxp::bridge
