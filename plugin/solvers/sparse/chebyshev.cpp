#include "solvers/sparse/chebyshev.hpp"

#include <algorithm>

namespace mxp {
namespace {

constexpr int power_steps = 20;
/// Twenty power steps come within about 5% of the largest eigenvalue.
constexpr double safety = 1.1;

}  // namespace

Chebyshev::Work::Work(const VectorSpace& space, const DistributedPlan& plan, Format storage, Format format)
    : extent(space.extent(format)), matrix(plan, storage, format) {
  for (Buffer<std::byte>* vector : {&r, &w, &z, &last_z}) {
    *vector = Buffer<std::byte>(space.backend.runtime, space.size * entry_bytes(format), "Chebyshev vector");
  }
}

Chebyshev::Chebyshev(const VectorSpace& space, const DistributedCsr& csr, std::shared_ptr<Halo> halo, Format storage,
                     bool also_rounds, const ChebyshevOptions& options)
    : space_(space),
      options_(options),
      plan_(space.backend, space.communicator, csr, std::move(halo)),
      rows_(space.make_vector("row scale")),
      columns_(space.make_vector("column scale")),
      wide_(space, plan_, storage, Format::fp64) {
  if (also_rounds && storage != Format::fp64) narrow_.emplace(space, plan_, storage, Format::fp32);
}

void Chebyshev::set_up(const DistributedCsr& csr, const double* inverse_diagonal,
                       std::optional<double> largest_eigenvalue) {
  space_.kernels().map(space_.size, 1, Function::root_of_magnitude, inverse_diagonal, columns_.data());
  space_.kernels().map(space_.size, 1, Function::signed_root, inverse_diagonal, rows_.data());
  largest_scale_ = space_.norms(columns_.data()).infinity;
  wide_.matrix.refresh(csr, rows_.data(), columns_.data());
  if (narrow_) narrow_->matrix.refresh(csr, rows_.data(), columns_.data());
  largest_ = largest_eigenvalue ? *largest_eigenvalue : safety * estimate_largest_eigenvalue();
}

bool Chebyshev::apply_rounded(const float* r, double factor, float* z) {
  if (narrow_) evaluate(*narrow_, r, factor, z);
  return narrow_.has_value();
}

double Chebyshev::estimate_largest_eigenvalue() {
  auto* x = reinterpret_cast<double*>(wide_.z.data());
  auto* y = reinterpret_cast<double*>(wide_.w.data());
  space_.kernels().map(space_.size, 1, Function::noise, nullptr, y);
  double growth = space_.norms(y).two;
  for (int step = 0; step < power_steps && growth > 0; ++step) {
    space_.kernels().scale(space_.size, 1 / growth, y, x);
    wide_.matrix.multiply({.x = x, .y = y});
    growth = space_.norms(y).two;
  }
  return std::max(growth, 1.0);  // the mean of the eigenvalues, as the diagonal is 1
}

void Chebyshev::evaluate(Work& work, Input r, double factor, Output z) {
  VectorKernels& kernels = space_.kernels();
  const Format format = work.extent.format;
  const double smallest = largest_ / options_.range;
  const double centre = (largest_ + smallest) / 2, radius = (largest_ - smallest) / 2;

  // The first iterate is r / centre. The work vectors hold centre times the iterates, so that it is r itself.
  kernels.combine(space_.size, nullptr, 1 / largest_scale_, rows_.data(), r, {work.r.data(), format});
  const void* current = work.r.data();
  const void* previous = nullptr;
  double rho = radius / centre;
  for (int k = 1; k < options_.degree; ++k) {
    const double next_rho = 1 / (2 * centre / radius - rho);
    const double momentum = rho * next_rho, step = 2 * next_rho / radius;
    void* next = (k % 2 ? work.z : work.last_z).data();
    // next = current + momentum (current - previous) + step (centre r - A current)
    work.matrix.multiply({.x = current, .y = work.w.data()});
    kernels.blend(
        work.extent,
        {{{1 + momentum, current}, {-momentum, previous}, {step * centre, work.r.data()}, {-step, work.w.data()}}},
        next);
    previous = std::exchange(current, next);
    rho = next_rho;
  }
  kernels.combine(space_.size, nullptr, factor * largest_scale_ / centre, columns_.data(), {current, format}, z);
}

}  // namespace mxp
