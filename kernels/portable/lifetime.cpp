#include "portable/lifetime.hpp"

#include <cstdlib>
#include <map>

#include "portable/execution.hpp"

#ifdef KOKKOS_ENABLE_OPENMP
#include <omp.h>
#endif

namespace mxp::portable {
namespace {

std::map<void*, Space>& instances() {
  static std::map<void*, Space> by_stream;
  return by_stream;
}

Space make_instance([[maybe_unused]] Stream stream) {
#ifdef KOKKOS_ENABLE_CUDA
  return Space(static_cast<cudaStream_t>(stream.native));
#else
  return Space();
#endif
}

}  // namespace

int start_kokkos(int threads, int device) {
#ifdef KOKKOS_ENABLE_OPENMP
  const int applications_threads = omp_get_max_threads();
#endif
  Kokkos::initialize(
      Kokkos::InitializationSettings().set_num_threads(threads).set_device_id(device).set_disable_warnings(true));
#ifdef KOKKOS_ENABLE_OPENMP
  // Kokkos names its thread count in each parallel region, so the application can have its own default back.
  omp_set_num_threads(applications_threads);
#endif
  instances();  // constructed before the handler is registered, so destroyed after it has run
  std::atexit([] {
    instances().clear();
    Kokkos::finalize();
  });
  return Kokkos::DefaultHostExecutionSpace().concurrency();
}

void on_host_threads(int count, const std::function<void(int)>& work) {
  Kokkos::parallel_for("host threads", Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>(0, count),
                       [&](int i) { work(i); });
}

const Space& space(Stream stream) {
  auto found = instances().find(stream.native);
  if (found == instances().end()) found = instances().emplace(stream.native, make_instance(stream)).first;
  return found->second;
}

}  // namespace mxp::portable
