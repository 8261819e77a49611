#include "petsc/callbacks/plugin_pc.hpp"

#include "petsc/access/vector_access.hpp"
#include "petsc/gather/gathering.hpp"
#include "petsc/mpi/communicator.hpp"
#include "petsc/runtime/composed.hpp"
#include "petsc/runtime/logging.hpp"
#include "petsc/runtime/queries.hpp"

namespace mxp::petsc {
namespace {

constexpr const char* plugin_pc_key = "petscmxp_plugin_pc";
constexpr const char* plugin_ksp_key = "petscmxp_under_plugin_ksp";

void apply_on_these_ranks(PluginPc& plugin_pc, Vec r, Vec z, bool transposed) {
  plugin_pc.claim(nullptr);
  Backend& backend = *plugin_pc.placement().backend;
  Preconditioner& m = plugin_pc.preconditioner(transposed);
  std::optional<VectorAccess> from, to;
  const auto open = [&] {
    from.emplace(backend, r, VectorAccess::Mode::read);
    to.emplace(backend, z, VectorAccess::Mode::write);
  };
  const bool needs_copies = backend.device.is_gpu && !(is_cuda_vector(r) && is_cuda_vector(z));
  needs_copies ? collectively(comm_of(r), open) : open();
  m.apply(from->data(), to->data());
  log_flops(backend, plugin_pc.flops());
  to->close();
  from->close();
}

}  // namespace

bool PluginPc::is_gathered() { return gathering() && gathering()->is_active(); }

void set_plugin_pc(PetscObject owner, PluginPc* plugin_pc) {
  if (plugin_pc) plugin_pc->claim(nullptr);
  compose_pointer(owner, plugin_pc_key, plugin_pc);
}

void lend_plugin_pc(PC shell, PluginPc* plugin_pc) { compose_pointer(object(shell), plugin_pc_key, plugin_pc); }

void apply_on_backend(PluginPc& plugin_pc, Vec r, Vec z, bool transposed) {
  const auto apply = [&](Vec from, Vec to) { apply_on_these_ranks(plugin_pc, from, to, transposed); };
  plugin_pc.is_gathered() ? plugin_pc.gathering()->apply(r, z, apply) : apply(r, z);
}

void set_vectors_of_plugin_ksp(PC pc, std::optional<Format> format) {
  static Format fp32 = Format::fp32, fp64 = Format::fp64;
  compose_pointer(object(pc), plugin_ksp_key, !format ? nullptr : format == fp32 ? &fp32 : &fp64);
}

std::optional<Format> vectors_of_plugin_ksp(PC pc) {
  const auto* format = static_cast<const Format*>(find_composed(object(pc), plugin_ksp_key));
  return format ? std::optional(*format) : std::nullopt;
}

PluginPc* plugin_pc_of(PC pc) {
  PluginPc* const found = any_plugin_pc_of(pc);
  return found && found->is_gathered() ? nullptr : found;
}

PluginPc* any_plugin_pc_of(PC pc) {
  Mat factor = nullptr;
  if (has_type(pc, PCLU, PCCHOLESKY)) call(PCFactorGetMatrix(pc, &factor));
  return static_cast<PluginPc*>(find_composed(factor ? object(factor) : object(pc), plugin_pc_key));
}

}  // namespace mxp::petsc
