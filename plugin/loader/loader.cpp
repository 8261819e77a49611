#include "loader/loader.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

#include "api/error.hpp"
#include "loader/device_scope.hpp"
#include "loader/metis.hpp"

namespace mxp::loader {
namespace {

namespace fs = std::filesystem;

/// Resolved at load time, since the path may be relative and the application may change its directory.
const fs::path own_folder = [] {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&find_loaded_blas), &self);
  std::error_code failure;
  const fs::path file = fs::canonical(self.dli_fname ? self.dli_fname : "", failure);
  return (failure ? fs::canonical("/proc/self/exe", failure) : file).parent_path();
}();

/// The modules lie beside the front library. A program in bin/ that links the loader itself finds them in lib/.
fs::path module_path(const std::string& file) {
  const fs::path beside = own_folder / "petscmxp";
  const fs::path from_bin = own_folder.parent_path() / "lib" / "petscmxp";
  return (!fs::exists(beside) && fs::exists(from_bin) ? from_bin : beside) / file;
}

const Module& open_module(DeviceKind kind) {
  const std::string file = text(name_of(kind), ".so");
  const fs::path path = module_path(file);
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (!library) throw Error(Error::Kind::library, "the module ", file, " does not load: ", dlerror());
  const auto entry = reinterpret_cast<decltype(&petscmxp_module)>(dlsym(library, "petscmxp_module"));
  if (!entry || entry()->version != MXP_INTERFACE_DIGEST) {
    throw Error(Error::Kind::library, path.string(), " belongs to another version of petsc-mxp");
  }
  return *entry();
}

/// metis/module.c tells why it has a namespace of its own.
Metis open_metis() {
  const fs::path path = module_path("metis.so");
  if (!fs::exists(path)) return {nullptr, "petsc-mxp was built without METIS"};
  void* library = dlmopen(LM_ID_NEWLM, path.c_str(), RTLD_NOW | RTLD_LOCAL);
  auto* const entry = reinterpret_cast<MxpMetisEntry*>(library ? dlsym(library, "petscmxp_metis") : nullptr);
  if (!entry) return {nullptr, text("the module metis.so does not load: ", dlerror())};
  return {entry({std::malloc, std::realloc, std::free}), "the METIS library has other integers than its metis.h"};
}

struct Gpu {
  const Module* module = nullptr;
  std::string obstacle;
};

/// Kokkos aborts without a device, so the driver is asked before the module is opened.
Gpu start_gpu(Process process, const GpuHints& hints) {
  const Driver* driver = nullptr;
  Context earlier = nullptr;
  try {
    driver = &Driver::open();
    earlier = driver->current_context();
    process.gpu = choose_gpu(hints, driver->device_count(), driver->current_device());
    const Module& module = open_module(DeviceKind::cuda);
    const int ordinal = module.open(process, {}).device.ordinal;
    static const GpuInUse gpu{*driver, ordinal, driver->primary_context(ordinal)};
    DeviceScope::use(&gpu, earlier);
    return {&module, {}};
  } catch (const std::runtime_error& error) {  // an Error, or one of Kokkos's
    if (earlier) driver->make_current(earlier);
    return {nullptr, error.what()};
  }
}

}  // namespace

Backend& host_backend(const Process& process, const Settings& settings) {
  static const Module& module = open_module(DeviceKind::cpu);
  return module.open(process, settings);
}

GpuAttempt try_cuda_backend(const Process& process, const Settings& settings, const GpuHints& hints) {
  static const Gpu gpu = start_gpu(process, hints);
  return {gpu.module ? &gpu.module->open(process, settings) : nullptr, gpu.obstacle};
}

const Metis& metis() {
  static const Metis opened = open_metis();
  return opened;
}

void* find_loaded_blas(const char* name) { return dlsym(RTLD_DEFAULT, text(name, '_').c_str()); }

}  // namespace mxp::loader
