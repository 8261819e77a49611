#include "loader/driver.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <fstream>

#include "api/error.hpp"

namespace mxp::loader {
namespace {

constexpr const char* driver_library = "libcuda.so.1";

/// Each function of the driver returns 0 on success.
class CudaDriver final : public Driver {
 public:
  CudaDriver() {
    if (bind<unsigned>("cuInit")(0) != 0 || bind<int*>("cuDeviceGetCount")(&count_) != 0 || count_ == 0) {
      throw Error(Error::Kind::unsupported, "no CUDA device is visible");
    }
  }

  int device_count() const override { return count_; }

  Context primary_context(int ordinal) const override {
    Context context = nullptr;
    if (const int status = retain_primary_context_(&context, handle_of(ordinal))) {
      throw Error(Error::Kind::library, "the driver refuses a context on GPU ", ordinal, ", with code ", status);
    }
    return context;
  }

  std::optional<int> current_device() const override {
    int handle = 0;
    if (get_context_device_(&handle) != 0) return std::nullopt;
    for (int ordinal = 0; ordinal < count_; ++ordinal) {
      if (handle_of(ordinal) == handle) return ordinal;
    }
    return std::nullopt;
  }

  Context current_context() const noexcept override {
    Context context = nullptr;
    return get_context_(&context) == 0 ? context : nullptr;
  }

  void make_current(Context context) const noexcept override { set_context_(context); }

  /// The second version of the call tells the partitions of a GPU apart.
  std::string uuid_of(int ordinal) const {
    std::string uuid(16, '\0');
    bind<char*, int>("cuDeviceGetUuid_v2")(uuid.data(), handle_of(ordinal));
    return uuid;
  }

 private:
  template <class... Parameters>
  using Function = int (*)(Parameters...);

  template <class... Parameters>
  Function<Parameters...> bind(const char* name) const {
    if (!library_) throw Error(Error::Kind::unsupported, "no NVIDIA driver is installed");
    void* const function = dlsym(library_, name);
    if (!function) throw Error(Error::Kind::unsupported, "the NVIDIA driver lacks ", name);
    return reinterpret_cast<Function<Parameters...>>(function);
  }

  int handle_of(int ordinal) const {
    int handle = -1;
    get_device_(&handle, ordinal);
    return handle;
  }

  void* library_ = dlopen(driver_library, RTLD_NOW | RTLD_LOCAL);
  Function<int*, int> get_device_ = bind<int*, int>("cuDeviceGet");
  Function<Context*, int> retain_primary_context_ = bind<Context*, int>("cuDevicePrimaryCtxRetain");
  Function<int*> get_context_device_ = bind<int*>("cuCtxGetDevice");
  Function<Context*> get_context_ = bind<Context*>("cuCtxGetCurrent");
  Function<Context> set_context_ = bind<Context>("cuCtxSetCurrent");
  int count_ = 0;
};

}  // namespace

const Driver& Driver::open() {
  // Never destroyed: an application may free its solvers in its own exit handlers.
  static const Driver& driver = *new CudaDriver;
  return driver;
}

std::vector<std::uint64_t> visible_gpus() {
  try {
    const auto& driver = static_cast<const CudaDriver&>(Driver::open());
    std::vector<std::uint64_t> gpus(driver.device_count());
    for (int ordinal = 0; auto& gpu : gpus) gpu = std::hash<std::string>()(driver.uuid_of(ordinal++));
    return gpus;
  } catch (const Error&) {
    return {};
  }
}

/// A batch system may hide GPUs by a variable or by a control group.
std::uint64_t gpu_visibility() {
  std::string view;
  std::getline(std::ifstream("/proc/self/cgroup"), view, '\0');
  for (const char* variable : {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"}) {
    const char* const value = std::getenv(variable);
    view += value ? text(variable, '=', value, '\n') : "";
  }
  return std::hash<std::string>()(view);
}

std::optional<int> current_gpu() {
  void* const library = dlopen(driver_library, RTLD_NOW | RTLD_NOLOAD);
  if (!library) return std::nullopt;
  const auto get_context = reinterpret_cast<int (*)(Context*)>(dlsym(library, "cuCtxGetCurrent"));
  Context context = nullptr;
  const bool has_context = get_context && get_context(&context) == 0 && context;
  dlclose(library);
  return has_context ? Driver::open().current_device() : std::nullopt;
}

}  // namespace mxp::loader
