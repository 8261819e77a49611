#include "loader/loader.hpp"

#include <dlfcn.h>

#include <filesystem>

#include "api/error.hpp"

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
fs::path module_path(const char* file) {
  const fs::path beside = own_folder / "petscmxp";
  const fs::path from_bin = own_folder.parent_path() / "lib" / "petscmxp";
  return (!fs::exists(beside) && fs::exists(from_bin) ? from_bin : beside) / file;
}

const Module& open_module(const char* file) {
  const fs::path path = module_path(file);
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (!library) throw Error(Error::Kind::library, "the module ", file, " does not load: ", dlerror());
  const auto entry = reinterpret_cast<decltype(&petscmxp_module)>(dlsym(library, "petscmxp_module"));
  if (!entry || entry()->version != MXP_INTERFACE_DIGEST) {
    throw Error(Error::Kind::library, path.string(), " belongs to another version of petsc-mxp");
  }
  return *entry();
}

/// Kokkos aborts without a device, so the driver is asked before the module is opened.
void require_gpu() {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!driver) throw Error(Error::Kind::unsupported, "no NVIDIA driver is installed");
  const auto initialize = reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"));
  const auto count_devices = reinterpret_cast<int (*)(int*)>(dlsym(driver, "cuDeviceGetCount"));
  int devices = 0;
  if (!initialize || !count_devices || initialize(0) != 0 || count_devices(&devices) != 0 || devices == 0) {
    throw Error(Error::Kind::unsupported, "no CUDA device is visible");
  }
}

}  // namespace

Backend& host_backend(const Process& process, const Settings& settings) {
  static const Module& module = open_module("host.so");
  return module.open(process, settings);
}

GpuAttempt try_cuda_backend(const Process& process, const Settings& settings) {
  static const Module* module = nullptr;
  static const std::string obstacle = [&]() -> std::string {
    try {
      require_gpu();
      module = &open_module("cuda.so");
      module->open(process, {});
      return {};
    } catch (const Error& error) {
      return error.what();
    }
  }();
  if (!obstacle.empty()) return {nullptr, obstacle};
  return {&module->open(process, settings), {}};
}

void* find_loaded_blas(const char* name) { return dlsym(RTLD_DEFAULT, text(name, '_').c_str()); }

}  // namespace mxp::loader
