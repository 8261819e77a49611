#include "solvers/multigrid/cycle/hierarchy.hpp"

#include <algorithm>
#include <cmath>

#include "api/multigrid.hpp"

namespace mxp::multigrid {
namespace {

/// The rounding errors of the Galerkin products leave a null vector of a scaled coarse matrix with a singular value of
/// up to about a hundredth of this, divided by the order.
constexpr double negligible_on_coarse_level = 1e-10;

}  // namespace

std::vector<Step> chebyshev_steps(int degree, double smallest, double largest) {
  const double centre = (largest + smallest) / 2, radius = (largest - smallest) / 2;
  std::vector<Step> steps;
  double rho = radius / centre;
  for (int k = 0; k < degree; ++k) {
    const double length = k == 0 ? 1 / centre : 2 / (2 * centre - radius * rho);
    const double next_rho = k == 0 ? rho : length * radius / 2;
    steps.push_back({k == 0 ? 0 : rho * next_rho, length});
    rho = next_rho;
  }
  return steps;
}

DistributedMatrix compress_source(SparseSource& a, const Scalar* rows, const Scalar* columns, Format storage,
                                  Format work) {
  std::optional<DistributedMatrix> matrix;
  a.read([&](const DistributedCsr& csr, const DistributedPlan& plan) {
    plan.communicator.check_collectively([&] { matrix.emplace(plan, storage, work); });
    matrix->refresh(csr, rows, columns);
  });
  return std::move(*matrix);
}

void relax(Preconditioner& m, Format work, const void* r, void* z) {
  if (work == Format::fp64) return m.apply(static_cast<const Scalar*>(r), static_cast<Scalar*>(z));
  m.apply_rounded(static_cast<const Scalar32*>(r), 1, static_cast<Scalar32*>(z));
}

double dot_product(const VectorSpace& space, Format work, Term x, Term y) {
  if (!x.x || !y.x) return 0;
  const Buffer<Scalar> product(space.backend.runtime, 1, "dot product");
  space.kernels().dot(space.extent(work), x.x, y.x, product.data());
  return x.factor * y.factor * real_part(read_back(space.backend.runtime, product.data()));
}

void Level::set_inverse_diagonal(const Scalar* inverse) {
  rounded.reset();
  space.communicator.check_collectively([&] {
    row_scale = space.make_vector("row scale");
    column_scale = space.make_vector("column scale");
  });
  space.kernels().map(space.size, 1, Function::signed_root, inverse, row_scale.data());
  space.kernels().map(space.size, 1, Function::root_of_magnitude, inverse, column_scale.data());
}

DistributedMatrix Level::round(Format storage, Format work) {
  if (const std::unique_ptr<Rounded> kept = std::move(rounded); kept && kept->storage == storage && kept->work == work)
    return std::move(kept->matrix);
  return compress_source(*a, row_scale.data(), column_scale.data(), storage, work);
}

/// With a unit diagonal the eigenvalues average 1, so a shift by less than a half favours the largest over the
/// smallest.
double Level::estimate_largest_eigenvalue(Format storage, Format work, Preconditioner* relaxation) {
  constexpr int rounds = 2, steps_between_norms = 6;
  const double shift = relaxation ? 0 : 0.45;
  rounded = std::make_unique<Rounded>(Rounded{round(storage, work), storage, work});
  Buffer<std::byte> x, y;
  space.communicator.check_collectively([&] {
    for (Buffer<std::byte>* vector : {&x, &y})
      *vector =
          Buffer<std::byte>(space.backend.runtime, std::max<Size>(space.size, 1) * entry_bytes(work), "power iterate");
  });
  const auto multiply = [&](double factor, double by_shift) {
    rounded->matrix.multiply(
        {.x = x.data(), .y = y.data(), .factor = factor, .terms = {Term{-factor * by_shift, x.data()}}});
    relaxation ? relax(*relaxation, work, y.data(), x.data()) : std::swap(x, y);
  };
  const auto norm_of_x = [&] { return std::sqrt(dot_product(space, work, {1, x.data()}, {1, x.data()})); };

  space.fill_with_noise({x.data(), work});
  double factor = 1;
  for (int number = 0; number < rounds; ++number) {
    for (int step = number; step < steps_between_norms; ++step) multiply(std::exchange(factor, 1), shift);
    const double norm = norm_of_x();
    if (!std::isfinite(norm) && work == Format::fp32)
      return estimate_largest_eigenvalue(storage, Format::fp64, relaxation);
    factor = norm > 0 ? 1 / norm : norm;
  }
  multiply(factor, 0);
  return std::max(norm_of_x(), 1.0);
}

bool Level::can_be_inverted() const {
  auto rows = static_cast<double>(space.size), most_rows = rows;
  space.communicator.reduce({&rows, 1}, {&most_rows, 1});
  return rows <= largest_direct_level && most_rows == rows;
}

void Level::invert(const Lapack& lapack, bool is_finest) {
  Runtime& runtime = space.backend.runtime;
  const auto order = static_cast<int>(space.size);
  std::vector<Scalar> dense(order * order);
  const std::vector<Scalar> left = row_scale.to_host(), right = column_scale.to_host();
  a->read([&](const DistributedCsr& csr, const DistributedPlan&) {
    const CsrPattern& pattern = csr.local.pattern;
    const auto offsets = download(runtime, pattern.row_offsets, order + 1);
    const auto columns = download(runtime, pattern.column_indices, pattern.entries);
    const auto values = download(runtime, csr.local.values, pattern.entries);
    for (int i = 0; i < order; ++i) {
      for (int k = offsets[i]; k < offsets[i + 1]; ++k)
        dense[i * order + columns[k]] = left[i] * right[columns[k]] * values[k];
    }
  });
  // Unknowns that are out of the cycle would make the matrix singular, and so call for the much slower SVD.
  int own_nullity = 0;
  for (int i = 0; i < order; ++i) {
    if (left[i] != 0) continue;
    dense[i * order + i] = 1;
    ++own_nullity;
  }
  const double negligible =
      is_finest ? 32 * unit_roundoff(Format::fp64) : negligible_on_coarse_level / std::max(order, 1);
  space.communicator.check_collectively([&] {
    const PseudoInverse result = pseudo_inverse(lapack, std::move(dense), order, negligible);
    dense_inverse = Buffer<Scalar>(runtime, result.entries, "coarse inverse");
    own_nullity += result.nullity;
  });
  nullity = static_cast<int>(space.communicator.sum_of(own_nullity));
  is_solved_directly = true;
}

}  // namespace mxp::multigrid
