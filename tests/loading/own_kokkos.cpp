// Gives an application a Kokkos of its own, which lives from before main() until after it.
#include <Kokkos_Core.hpp>
#include <cstdio>

namespace {

struct OwnKokkos {
  OwnKokkos() {
    Kokkos::initialize();
    print_sum();
  }
  ~OwnKokkos() {
    print_sum();
    Kokkos::finalize();
  }

  static void print_sum() {
    int sum = 0;
    Kokkos::parallel_reduce(
        100, [](int i, int& part) { part += i; }, sum);
    std::printf("own Kokkos sums %d\n", Kokkos::is_initialized() ? sum : -1);
  }
};

const OwnKokkos own_kokkos;

}  // namespace
