#include "solvers/direct/sparse/scaled_matrix.hpp"
#include "api/error.hpp"
#include "solvers/direct/symmetry_probe.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace mxp::multifrontal {
namespace {

constexpr const char* matrix_label = "copy of a sparse matrix";

/// Below these fractions of the largest entry, diagonal entries call for a matching. An entry of a symmetric matrix is
/// compared with the geometric mean of two.
constexpr Real weak_in_lu = 1e-3, weak_in_ldlt = 0.1;
/// Each sweep of Ruiz's scaling takes the square root of the imbalance.
constexpr int symmetric_sweeps = 4;
/// Of the largest entry of x; see ScaledOperator.
constexpr Real least_fraction = 1.0 / 1024;

template <class T>
void copy_into(Runtime& runtime, Buffer<T>& to, const T* from, Size size) {
  if (to.size() != size) to = Buffer<T>(runtime, size, matrix_label);
  runtime.copy(to.data(), from, to.bytes());
}

bool seems_hermitian(Communicator& ranks, const HostMatrix& a) {
  const std::vector<Scalar> x = symmetry_probe(a.rows.size());
  std::vector<Scalar> product(x.size()), transposed_product(x.size());
  for (int i = 0; i < a.rows.size(); ++i) {
    for (int k = a.rows.offsets[i]; k < a.rows.offsets[i + 1]; ++k) {
      product[i] += a.values[k] * x[a.rows.entries[k]];
      transposed_product[a.rows.entries[k]] += a.values[k] * x[i];
    }
  }
  return is_nearly_hermitian(ranks, product, transposed_product);
}

/// PETSc keeps MAT_HERMITIAN after a complex shift.
void require_real_diagonal(const HostMatrix& a) {
  for (int i = 0; i < a.rows.size(); ++i) {
    Real largest = 0, imaginary = 0;
    for (int k = a.rows.offsets[i]; k < a.rows.offsets[i + 1]; ++k) {
      largest = std::max(largest, abs(a.values[k]));
      if (a.rows.entries[k] == i) imaginary = abs(imaginary_part(a.values[k]));
    }
    if (imaginary > 1e-13 * largest) {
      throw Error(Error::Kind::invalid, "The matrix is declared Hermitian, but its diagonal is not real in row ", i,
                  "; factor it by LU");
    }
  }
}

}  // namespace

CopiedCsr::CopiedCsr(Runtime& runtime, const HostMatrix& a)
    : offsets(runtime, a.rows.offsets, matrix_label),
      columns(runtime, a.rows.entries, matrix_label),
      values(runtime, a.values, matrix_label) {}

CsrBlock CopiedCsr::view() const {
  const auto n = static_cast<std::int32_t>(offsets.size() - 1);
  return {{n, n, columns.size(), offsets.data(), columns.data()}, values.data()};
}

ScaledMatrix::ScaledMatrix(const VectorSpace& space, bool is_symmetric)
    : space_(space),
      is_symmetric_(is_symmetric),
      row_scales_(space.make_vector("row scales")),
      column_scales_(space.make_vector("column scales")) {}

bool ScaledMatrix::assign(const CsrBlock& a, bool is_declared_hermitian) {
  Runtime& runtime = space_.backend.runtime;
  transpose_ = {};
  copy_into(runtime, a_.offsets, a.pattern.row_offsets, space_.size + 1);
  copy_into(runtime, a_.columns, a.pattern.column_indices, a.pattern.entries);
  copy_into(runtime, a_.values, a.values, a.pattern.entries);
  if (is_symmetric_) {
    FrontKernels& kernels = *space_.backend.fronts;
    const bool is_exactly_hermitian = !has_complex_scalars || kernels.is_hermitian(a);
    if (is_declared_hermitian && !is_exactly_hermitian) require_real_diagonal(to_host(true));
    is_hermitian_ = is_exactly_hermitian || is_declared_hermitian;
    const auto mirror = [&] { return kernels.mirror_upper_triangle(a.pattern, is_hermitian_, a_.values.data()); };
    Mirroring found = mirror();
    if (!is_hermitian_ && found.has_changed) {
      copy_into(runtime, a_.values, a.values, a.pattern.entries);
      is_hermitian_ = seems_hermitian(space_.communicator, to_host(true));
      found = mirror();
    }
    if (found.has_unpaired) a_ = CopiedCsr(runtime, symmetrize(to_host(true), is_hermitian_));
    is_hermitian_ = is_hermitian_ || kernels.is_hermitian(a_.view());  // a real triangle gives both
    did_triangles_differ_ = found.has_unpaired || found.has_changed;
  }
  const std::pair now(space_.kernels().fingerprint(a_.offsets.size(), a_.offsets.data()),
                      space_.kernels().fingerprint(a_.columns.size(), a_.columns.data()));
  return std::exchange(fingerprints_, now) != now;
}

bool ScaledMatrix::is_finite() const {
  return std::isfinite(largest_of({space_.backend, space_.communicator, a_.values.size()}, a_.values.data()));
}

CsrBlock ScaledMatrix::entries(bool transposed) {
  if (!transposed || (is_symmetric_ && !(has_complex_scalars && is_hermitian_))) return a_.view();
  if (transpose_.offsets.empty()) transpose_ = CopiedCsr(space_.backend.runtime, transpose(to_host(true)));
  return transpose_.view();
}

HostMatrix ScaledMatrix::to_host(bool with_values) const {
  return {{a_.offsets.to_host(), a_.columns.to_host()}, with_values ? a_.values.to_host() : std::vector<Scalar>()};
}

void ScaledMatrix::start_from(const Matching* matching) {
  if (matching) {
    const auto upload = [&](const std::vector<Real>& from, const Buffer<Scalar>& to) {
      space_.backend.runtime.upload(to.data(), std::vector<Scalar>(from.begin(), from.end()).data(), to.bytes());
    };
    upload(matching->row_scales, row_scales_);
    upload(matching->column_scales, column_scales_);
    return;
  }
  for (Scalar* ones : {row_scales_.data(), column_scales_.data()}) {
    space_.kernels().map(space_.size, 1, Function::one, nullptr, ones);
  }
}

ScaledMatrix::Surveyed ScaledMatrix::survey(bool with_columns) const {
  Surveyed found{space_.make_vector("diagonal"), space_.make_vector("row maxima"),
                 with_columns ? space_.make_vector("column maxima") : Buffer<Scalar>()};
  space_.backend.fronts->survey_lines(a_.view().pattern, {a_.values.data(), scales(true), scales(false)},
                                      {found.diagonal.data(), found.row_maxima.data(), found.column_maxima.data()});
  return found;
}

Range ScaledMatrix::range_of(const Buffer<Scalar>& vector) const {
  const Survey found = space_.kernels().survey(space_.size, 1, nullptr, vector.data());
  return {found.least, found.greatest};
}

/// Overwrites the divisors.
void ScaledMatrix::divide(const Buffer<Scalar>& scales, const Buffer<Scalar>& divisors) const {
  space_.kernels().map(space_.size, 1, Function::bounded_reciprocal, divisors.data(), divisors.data());
  space_.kernels().combine(space_.size, nullptr, 1, divisors.data(), scales.data(), scales.data());
}

Equilibrium ScaledMatrix::scale_diagonal() {
  start_from(nullptr);
  const Surveyed given = survey(false);
  const bool is_positive = range_of(given.diagonal).least > 0;
  space_.kernels().map(space_.size, 1, Function::root_of_magnitude, given.diagonal.data(), given.diagonal.data());
  if (range_of(given.diagonal).least == 0) return {.has_weak_diagonal = true};
  divide(row_scales_, given.diagonal);
  space_.copy(row_scales_.data(), column_scales_.data());
  const Real largest = range_of(survey(false).row_maxima).greatest;
  return {.has_weak_diagonal = largest * weak_in_ldlt > 1,
          .may_be_definite = is_hermitian_ && is_positive && largest < 1 + 1e-12};
}

Equilibrium ScaledMatrix::scale_symmetrically(const Matching& start) {
  start_from(&start);
  for (int sweep = 0; sweep < symmetric_sweeps; ++sweep) {
    const Buffer<Scalar> maxima = survey(false).row_maxima;
    const Range range = range_of(maxima);
    if (range.least == 0) return {.has_zero_line = true};
    if (range.least > 0.5 && range.greatest < 2) break;
    space_.kernels().map(space_.size, 1, Function::root_of_magnitude, maxima.data(), maxima.data());
    divide(row_scales_, maxima);
    space_.copy(row_scales_.data(), column_scales_.data());
  }
  return {};
}

Equilibrium ScaledMatrix::scale_rows_and_columns(const Matching* start) {
  start_from(start);
  divide(row_scales_, survey(false).row_maxima);
  const Surveyed found = survey(true);
  if (range_of(found.row_maxima).least == 0 || range_of(found.column_maxima).least == 0) return {.has_zero_line = true};
  divide(column_scales_, found.column_maxima);
  space_.kernels().map(space_.size, 1, Function::magnitude, found.diagonal.data(), found.diagonal.data());
  return {.has_weak_diagonal = range_of(found.diagonal).least < weak_in_lu};
}

void ScaledOperator::apply_with_magnitudes(const Scalar* x, Scalar* y, Scalar* of_magnitudes) {
  const VectorSpace& space = matrix_.space();
  CsrProduct product{x, y, of_magnitudes};
  if (of_magnitudes) {
    product.scales = matrix_.scales(transposed_);
    space.kernels().map(space.size, 1, Function::bounded_reciprocal, product.scales, of_magnitudes);
    product.least = least_fraction * largest_of(space, x);
    product.least_scaled = least_fraction * largest_of(space, x, of_magnitudes);
  }
  space.backend.fronts->multiply(matrix_.entries(transposed_), product);
}

std::optional<Range> ScaledOperator::row_sums() {
  if (!row_sums_) row_sums_ = find_row_sums(matrix_.space(), *this);
  return row_sums_;
}

Real largest_of(const VectorSpace& space, const Scalar* x, const Scalar* scale) {
  const Survey found = space.kernels().survey(space.size, 1, scale, x);
  return std::isnan(found.squares) ? HUGE_VAL : std::max({-found.least, found.greatest, 0.0});
}

}  // namespace mxp::multifrontal
