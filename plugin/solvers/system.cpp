#include "solvers/system.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "solvers/refinement/constants.hpp"

namespace mxp {
namespace {

Buffer<Scalar> sum_rows(const VectorSpace& space, Operator& a) {
  const Buffer<Scalar> ones = space.make_vector("ones");
  Buffer<Scalar> sums = space.make_vector("row sums");
  space.kernels().map(space.size, 1, Function::one, nullptr, ones.data());
  a.magnitudes(ones.data(), sums.data());
  return sums;
}

}  // namespace

Extent VectorSpace::extent(Format work) const {
  if (communicator.size() == 1) return {size, work, {}};
  return {size, work, [&runtime = backend.runtime, &ranks = communicator](Scalar* sums, int count) {
            std::vector<Scalar> host(count);
            runtime.download(host.data(), sums, count * sizeof(Scalar));
            ranks.sum({parts_at(host.data()), host.size() * scalar_parts});
            runtime.upload(sums, host.data(), count * sizeof(Scalar));
          }};
}

void VectorSpace::fill_with_noise(Output x) const {
  const int rank = communicator.rank();
  kernels().map(size, (rank % 2 ? -1 : 1) * (1 + 0.7 * std::sin(rank)), Function::noise, nullptr, x);
}

Scalar* VectorSpace::provide(Buffer<Scalar>& vector, const char* label) const {
  if (vector.empty()) {
    Buffer<Scalar> fresh;
    communicator.check_collectively([&] { fresh = Buffer<Scalar>(backend.runtime, std::max<Size>(size, 1), label); });
    fresh.zero();
    vector = std::move(fresh);
  }
  return vector.data();
}

Norms VectorSpace::norms(const Scalar* x, const Scalar* scale) const {
  const Survey local = kernels().survey(size, 1, scale, x);
  Real squares = local.squares;
  Real largest = std::isnan(squares) ? squares : std::max({-local.least, local.greatest, 0.0});
  communicator.reduce({&squares, 1}, {&largest, 1});
  if (largest == 0 || !std::isfinite(largest)) return {largest, largest};
  if (largest > 1e-140 && largest < 1e140) return {std::sqrt(squares), largest};

  const Real factor = std::ldexp(1.0, -std::clamp(std::ilogb(largest), -1000, 1000));
  return {std::sqrt(communicator.sum_of(kernels().survey(size, factor, scale, x).squares)) / factor, largest};
}

Range find_row_sums(const VectorSpace& space, Operator& a) {
  const Survey found = space.kernels().survey(space.size, 1, nullptr, sum_rows(space, a).data());
  std::array extremes{-found.least, std::max(found.greatest, 0.0)};
  space.communicator.maximum(extremes);
  return {-extremes[0], extremes[1]};
}

Buffer<Scalar> equilibrate_rows(const VectorSpace& space, Operator& a) {
  Buffer<Scalar> weights = sum_rows(space, a);
  space.kernels().map(space.size, 1, Function::bounded_reciprocal, weights.data(), weights.data());
  return weights;
}

bool do_products_differ(const VectorSpace& space, Operator& copy, Operator& original, const Scalar* x) {
  const Buffer<Scalar> difference = space.make_vector("product"), theirs = space.make_vector("product"),
                       weights = space.make_vector("weights");
  const double order = space.communicator.sum_of(static_cast<double>(space.size));
  copy.apply_with_magnitudes(x, difference.data(), weights.data());
  original.apply(x, theirs.data());
  space.kernels().combine(space.size, theirs.data(), -1, nullptr, difference.data(), difference.data());
  space.kernels().map(space.size, 1, Function::bounded_reciprocal, weights.data(), weights.data());
  return !(space.norms(difference.data(), weights.data()).infinity <= 2 * control::worst_product_error(order));
}

}  // namespace mxp
