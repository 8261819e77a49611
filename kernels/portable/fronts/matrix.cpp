// Passes over the FP64 matrix, a row for each thread.
#include "api/buffer.hpp"
#include "portable/fronts/fronts.hpp"
#include "portable/fronts/sharing.hpp"

namespace mxp::portable {

void CsrKernels::survey_lines(const CsrPattern& pattern, const CsrValues& values, const LineSurvey& survey) {
  if (survey.column_maxima) runtime_.zero(survey.column_maxima, pattern.columns * sizeof(Scalar));
  Kokkos::parallel_for(
      "survey sparse lines", range(runtime_.stream(), pattern.rows), KOKKOS_LAMBDA(Size i) {
        Scalar diagonal = 0;
        Real largest = 0;
        for (int k = pattern.row_offsets[i]; k < pattern.row_offsets[i + 1]; ++k) {
          const int j = pattern.column_indices[k];
          const Scalar entry = values.row_scale[i] * values.values[k] * values.column_scale[j];
          const Real size = abs(entry);
          if (j == i) diagonal = entry;
          largest = Kokkos::max(largest, size);
          if (survey.column_maxima && size > real_part(survey.column_maxima[j]))
            Kokkos::atomic_max(parts_at(survey.column_maxima + j), size);
        }
        survey.diagonal[i] = diagonal;
        survey.row_maxima[i] = largest;
      });
}

Mirroring CsrKernels::mirror_upper_triangle(const CsrPattern& pattern, bool is_hermitian, Scalar* values) {
  Buffer<Mirroring> room(runtime_, 1, "comparison of the triangles");
  room.zero();
  Mirroring* const found = room.data();
  Kokkos::parallel_for(
      "mirror the upper triangle", range(runtime_.stream(), pattern.rows), KOKKOS_LAMBDA(Size i) {
        const std::int32_t *const offsets = pattern.row_offsets, *const columns = pattern.column_indices;
        for (int k = offsets[i]; k < offsets[i + 1]; ++k) {
          const int j = columns[k], image = first_at_least(columns, offsets[j], offsets[j + 1], static_cast<int>(i));
          if (image == offsets[j + 1] || columns[image] != i) {
            found->has_unpaired = 1;
          } else if (j == i) {
            if (is_hermitian && imaginary_part(values[k]) != 0) values[k] = real_part(values[k]);
          } else if (j < i && values[k] != conjugate_if(is_hermitian, values[image])) {
            values[k] = conjugate_if(is_hermitian, values[image]);
            found->has_changed = 1;
          }
        }
      });
  return read_back(runtime_, found);
}

bool CsrKernels::is_hermitian(const CsrBlock& a) {
  Size differences = 0;
  Kokkos::parallel_reduce(
      "compare with the conjugate transpose", range(runtime_.stream(), a.pattern.rows),
      KOKKOS_LAMBDA(Size i, Size & count) {
        const std::int32_t *const offsets = a.pattern.row_offsets, *const columns = a.pattern.column_indices;
        for (int k = offsets[i]; k < offsets[i + 1]; ++k) {
          const int j = columns[k], image = first_at_least(columns, offsets[j], offsets[j + 1], static_cast<int>(i));
          count += a.values[k] != (image < offsets[j + 1] && columns[image] == i ? conjugate(a.values[image]) : 0);
        }
      },
      differences);
  return differences == 0;
}

void CsrKernels::multiply(const CsrBlock& a, const CsrProduct& product) {
  Kokkos::parallel_for(
      "multiply sparse rows", range(runtime_.stream(), a.pattern.rows), KOKKOS_LAMBDA(Size i) {
        Scalar sum = 0;
        Real magnitude = 0;
        for (int k = a.pattern.row_offsets[i]; k < a.pattern.row_offsets[i + 1]; ++k) {
          const int j = a.pattern.column_indices[k];
          sum += a.values[k] * product.x[j];
          if (!product.magnitudes) continue;
          const Real least = Kokkos::min(product.least, product.least_scaled * real_part(product.scales[j]));
          magnitude += abs(a.values[k]) * Kokkos::max(abs(product.x[j]), least);
        }
        if (product.y) product.y[i] = sum;
        if (product.magnitudes) product.magnitudes[i] = magnitude;
      });
}

}  // namespace mxp::portable
