#include "solvers/system.hpp"

#include <algorithm>
#include <cmath>

namespace mxp {

Extent VectorSpace::extent(Format work) const {
  if (communicator.size() == 1) return {size, work, {}};
  return {size, work, [&runtime = backend.runtime, &ranks = communicator](double* sums, int count) {
            std::vector<double> host(count);
            runtime.download(host.data(), sums, count * sizeof(double));
            ranks.sum(host);
            runtime.upload(sums, host.data(), count * sizeof(double));
          }};
}

Norms VectorSpace::norms(const double* x, const double* scale) const {
  const Survey local = kernels().survey(size, 1, scale, x);
  const double largest = communicator.maximum_of(
      std::isnan(local.squares) ? local.squares : std::max({-local.least, local.greatest, 0.0}));
  if (largest == 0 || !std::isfinite(largest)) return {largest, largest};
  if (largest > 1e-140 && largest < 1e140) return {std::sqrt(communicator.sum_of(local.squares)), largest};

  const double factor = std::ldexp(1.0, -std::clamp(std::ilogb(largest), -1000, 1000));
  return {std::sqrt(communicator.sum_of(kernels().survey(size, factor, scale, x).squares)) / factor, largest};
}

}  // namespace mxp
