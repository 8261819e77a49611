#include "x86/blas.hpp"

#include <algorithm>
#include <chrono>
#include <vector>

#include "x86/dense/product.hpp"

namespace mxp::x86 {
namespace {

/// Large enough to show a kernel's rate, and too small for a BLAS to start threads.
constexpr int trial_order = 64;
/// A tuned BLAS is about as fast as the plugin's product, and the reference BLAS takes 10 to 50 times as long. The
/// margin keeps the choice, and with it the rounding errors, the same from run to run.
constexpr double tolerated_slowness = 3;

template <class Work>
double least_time_of(const Work& work) {
  using Clock = std::chrono::steady_clock;
  Clock::duration least = Clock::duration::max();
  for (int trial = 0; trial < 5; ++trial) {
    const Clock::time_point start = Clock::now();
    work();
    least = std::min(least, Clock::now() - start);
  }
  return std::chrono::duration<double>(least).count();
}

/// The time of the BLAS's product over that of the plugin's.
template <class T>
double slowness_of(const Blas<T>& blas, VectorUnit unit) {
  const int n = trial_order;
  const T one = 1, zero = 0;
  const std::vector<T> ones(n * n, one);
  std::vector<T> c(n * n);
  const MatrixView<const T> a{ones.data(), n, n, 1, n};
  return least_time_of(
             [&] { blas.gemm("N", "N", &n, &n, &n, &one, a.data, &n, a.data, &n, &zero, c.data(), &n, 1, 1); }) /
         least_time_of([&] {
           multiply<T>(unit, 1, {1, a, a, 0, {c.data(), n, n, 1, n}});
         });
}

}  // namespace

bool has_fast_blas(BlasLookup find, VectorUnit unit, int threads) {
  if (!has_blas(find)) return false;
  const auto count_threads = reinterpret_cast<int (*)()>(find("openblas_get_num_threads"));
  const double more_threads = count_threads ? std::max(1.0 * count_threads() / threads, 1.0) : 1;
  return std::max(slowness_of(Blas<Scalar32>(find), unit), slowness_of(Blas<Scalar>(find), unit)) <=
         tolerated_slowness * more_threads;
}

}  // namespace mxp::x86
