#include "portable/lifetime.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <map>
#include <string>
#include <string_view>

#include "api/error.hpp"
#include "portable/execution.hpp"

#ifdef KOKKOS_ENABLE_OPENMP
#include <omp.h>
#endif

namespace mxp::portable {
namespace {

#ifdef KOKKOS_ENABLE_CUDA
__global__ void specimen() {}

/// Kokkos aborts if its first kernel does not run. This one is compiled for the same architecture.
void require_usable_code() {
  cudaFuncAttributes attributes{};
  if (const cudaError_t status = cudaFuncGetAttributes(&attributes, specimen)) {
    cudaGetLastError();
    throw Error(Error::Kind::unsupported, "CUDA failed in loading the kernels built for PETSCMXP_KOKKOS_CAPABILITY: ",
                cudaGetErrorString(status));
  }
}

Space make_instance(Stream stream) { return Space(static_cast<cudaStream_t>(stream.native)); }
int gpu_of_kokkos() { return Space().cuda_device(); }
#else
void require_usable_code() {}
Space make_instance(Stream) { return Space(); }
int gpu_of_kokkos() { return 0; }
#endif

/// Never destroyed, since Kokkos may be finalized after the destructors of statics have begun.
std::map<void*, Space>& instances() {
  static auto& by_stream = *new std::map<void*, Space>;
  return by_stream;
}

/// Takes the KOKKOS_* variables out of the environment for its scope. They are meant for the application's Kokkos.
/// This one would read its GPU's ordinal as an index into KOKKOS_VISIBLE_DEVICES, and abort on a value that it rejects.
class KokkosVariablesHidden {
 public:
  KokkosVariablesHidden() {
    for (char** entry = environ; entry && *entry; ++entry) {
      const std::string_view variable = *entry;
      const std::size_t equals = variable.find('=');
      if (variable.starts_with("KOKKOS_") && equals != std::string_view::npos) {
        hidden_.emplace(variable.substr(0, equals), variable.substr(equals + 1));
      }
    }
    for (const auto& [name, value] : hidden_) unsetenv(name.c_str());
  }
  KokkosVariablesHidden(const KokkosVariablesHidden&) = delete;
  ~KokkosVariablesHidden() {
    for (const auto& [name, value] : hidden_) setenv(name.c_str(), value.c_str(), 1);
  }

 private:
  std::map<std::string, std::string> hidden_;
};

void initialize(int threads, int gpu) {
#ifdef KOKKOS_ENABLE_OPENMP
  const int applications_threads = omp_get_max_threads();
#endif
  const KokkosVariablesHidden hidden;
  Kokkos::initialize(
      Kokkos::InitializationSettings().set_num_threads(threads).set_device_id(gpu).set_disable_warnings(true));
#ifdef KOKKOS_ENABLE_OPENMP
  // Kokkos names its thread count in each parallel region, so the application can have its own default back.
  omp_set_num_threads(applications_threads);
#endif
  std::atexit([] {
    if (Kokkos::is_initialized()) Kokkos::finalize();
  });
}

/// If the module's Kokkos is a shared library, one that the process loaded earlier replaces the functions that both
/// have. Debian's PETSc brings Kokkos 3 in this way. All releases have the first function here, and only recent ones
/// the second.
void require_one_kokkos() {
  Dl_info common{}, recent{};
  dladdr(reinterpret_cast<void*>(&Kokkos::is_initialized), &common);
  dladdr(reinterpret_cast<void*>(&Kokkos::num_devices), &recent);
  if (common.dli_fbase == recent.dli_fbase) return;
  throw Error(Error::Kind::library, "the program's ", common.dli_fname, " clashes with ", recent.dli_fname,
              "; build petsc-mxp with a static Kokkos");
}

void require_not_finalized() {
  if (!Kokkos::is_finalized()) return;
  throw Error(Error::Kind::unsupported, "the application has finalized the Kokkos that it shares with petsc-mxp");
}

}  // namespace

int start_kokkos(int threads, int gpu) {
  require_one_kokkos();
  require_not_finalized();
  require_usable_code();
  if (!Kokkos::is_initialized()) initialize(threads, gpu);
  if (gpu_of_kokkos() != gpu) {
    throw Error(Error::Kind::unsupported, "the application's Kokkos runs on GPU ", gpu_of_kokkos(), ", not on ", gpu);
  }
  Kokkos::push_finalize_hook([] { instances().clear(); });
  return Kokkos::DefaultHostExecutionSpace().concurrency();
}

void on_host_threads(int count, const std::function<void(int)>& work) {
  if (count == 1) return work(0);  // a parallel region takes as long as a small product
  require_not_finalized();
  Kokkos::parallel_for("host threads", Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>(0, count),
                       [&](int i) { work(i); });
}

const Space& space(Stream stream) {
  const auto found = instances().find(stream.native);
  if (found != instances().end()) return found->second;
  require_not_finalized();
  return instances().emplace(stream.native, make_instance(stream)).first->second;
}

}  // namespace mxp::portable
