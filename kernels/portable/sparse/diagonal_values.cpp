#include <cfloat>

#include "portable/sparse/diagonals.hpp"
#include "portable/sparse/lane_groups.hpp"
#include "portable/sparse/scaled_values.hpp"
#include "portable/vector/launch.hpp"
#include "sliced/values.hpp"

namespace mxp::portable {
namespace {

/// The matrix that is to be stored.
struct ScaledRows {
  CsrPattern csr;
  CsrValues source;
  diagonals::Layout layout;

  /// Calls visit(k, value) for each diagonal, with zeros for the entries that the row lacks. A GPU has the loads of a
  /// batch in flight together.
  template <class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void for_each(int row, const Visit& visit) const {
    constexpr int batch = on_gpu ? diagonals::batch : 1;
    const std::uint32_t set = layout.diagonals_of(row);
    int entry = set ? csr.row_offsets[row] : 0;
    const Scalar row_scale = set && source.row_scale ? source.row_scale[row] : 1;
    for (int first = 0; first < layout.count; first += batch) {
      Scalar values[batch], column_scales[batch];
      for (int k = 0; k < batch; ++k) {
        const bool is_present = set >> (first + k) & 1;
        values[k] = is_present ? source.values[entry] : 0;
        column_scales[k] = is_present && source.column_scale ? source.column_scale[row + layout.offsets[first + k]] : 1;
        entry += is_present;
      }
      for (int k = 0; k < batch; ++k) {
        if (first + k < layout.count)
          visit(first + k, set >> (first + k) & 1 ? scaled(values[k], row_scale, column_scales[k]) : 0);
      }
    }
  }
};

/// The extreme magnitudes among the scaled values that are finite and not zero.
struct FindExtremes {
  struct Extremes {
    double least, greatest;
  };
  using value_type = Extremes;

  ScaledRows matrix;

  KOKKOS_INLINE_FUNCTION void init(Extremes& found) const { found = {DBL_MAX, 0}; }
  KOKKOS_INLINE_FUNCTION void join(Extremes& found, const Extremes& other) const {
    found = {Kokkos::min(found.least, other.least), Kokkos::max(found.greatest, other.greatest)};
  }
  KOKKOS_INLINE_FUNCTION void operator()(Size row, Extremes& found) const {
    Extremes own = found;
    matrix.for_each(static_cast<int>(row), [&](int, Scalar value) {
      const double size = finite_magnitude(largest_part(value));
      if (size > 0) join(own, {size, size});
    });
    found = own;
  }
};

template <class Part>
struct StoreDiagonals {
  using Stored = ScalarOf<Part>;
  static constexpr bool is_scaled = sliced::ValueReader<Part>::is_scaled;

  ScaledRows matrix;
  Stored* values;
  SliceScales scales;
  float limit;
  double common_largest = 0;  ///< what every slice is scaled for; 0 if each is scaled for its own largest value

  KOKKOS_INLINE_FUNCTION void operator()(const LaneGroup& group, int slice) const {
    const diagonals::Layout& layout = matrix.layout;
    const int top = slice * diagonals::lanes;
    int exponent = 0;
    if constexpr (is_scaled) {
      exponent = scales.exponent_for(common_largest > 0 ? common_largest : largest_from(group, top), limit);
      group.once([&] { scales.store(slice, exponent); });
    }
    group.each([&](int lane) {
      matrix.for_each(top + lane, [&](int k, Scalar value) {
        values[layout.start_of(k) + top + lane] = static_cast<Stored>(value * two_to<double>(-exponent));
      });
    });
    if (slice != layout.full_row / diagonals::lanes) return;
    for (int k = 0; k < layout.count; ++k) {
      const Stored constant = values[layout.start_of(k) + layout.full_row];
      group.each([&](int i) { values[layout.start_of_constant(k) + i] = constant; }, diagonals::tile_rows);
    }
  }

  KOKKOS_INLINE_FUNCTION double largest_from(const LaneGroup& group, int top) const {
    return group.reduce<Kokkos::Max<double>>([&](int lane) {
      FindExtremes::Extremes found{DBL_MAX, 0};
      FindExtremes{matrix}(top + lane, found);
      return found.greatest;
    });
  }
};

/// Starts from the redundancy that the pattern allows, and drops what a row disproves. It compares values as they are
/// stored, and equal ones give the same product whatever the scales of their slices.
template <class Part>
struct FindRedundancy {
  using Stored = ScalarOf<Part>;
  using Reader = sliced::ValueReader<Part>;
  using value_type = diagonals::Redundancy;

  diagonals::Layout layout;
  const Stored* values;
  diagonals::Redundancy possible;
  Size images[diagonals::most_diagonals];  ///< where the mirror image of each starts

  KOKKOS_INLINE_FUNCTION void init(value_type& left) const { left = possible; }
  KOKKOS_INLINE_FUNCTION void join(value_type& left, const value_type& other) const {
    left = {left.constant & other.constant, left.mirrored & other.mirrored, left.conjugated & other.conjugated};
  }

  KOKKOS_INLINE_FUNCTION void operator()(Size row, value_type& left) const {
    const std::uint32_t constant = left.constant ? left.constant & layout.diagonals_of(static_cast<int>(row)) : 0;
    const std::uint32_t open = constant | left.mirrored | left.conjugated;
    for (int k = 0; open >> k != 0; ++k) {
      const std::uint32_t bit = 1U << k;
      const Stored own = values[layout.start_of(k) + row];
      if ((constant & bit) && !is_same(own, values[layout.start_of_constant(k)])) left.constant ^= bit;
      if ((left.mirrored & bit) && !is_same(own, values[images[k] + row])) left.mirrored ^= bit;
      if ((left.conjugated & bit) && Reader::decode(own) != conjugate(Reader::decode(values[images[k] + row])))
        left.conjugated ^= bit;
    }
    // A product multiplies a constant by zero where a row lacks the entry.
    for (int k = 0; row == layout.full_row && k < layout.count; ++k) {
      if (!is_finite(Reader::decode(values[layout.start_of_constant(k)]))) left.constant &= ~(1U << k);
    }
  }

  /// Without decoding, which takes a CPU longer than all the rest.
  static KOKKOS_INLINE_FUNCTION bool is_same(const Stored& a, const Stored& b) {
    if constexpr (!Reader::is_scaled) {
      return a == b;
    } else {
      using Bits = std::conditional_t<has_complex_scalars, std::uint32_t, std::uint16_t>;
      return reinterpret_bits<Bits>(a) == reinterpret_bits<Bits>(b);
    }
  }
};

template <class Part>
diagonals::Redundancy store_and_compare(Stream stream, const ScaledRows& matrix, const DiagonalPattern& pattern,
                                        void* values, const SliceScales& scales, float limit) {
  const diagonals::Layout& layout = pattern.layout;
  StoreDiagonals<Part> store{matrix, static_cast<ScalarOf<Part>*>(values), scales, limit};
  if (store.is_scaled) {
    // One scale keeps the stored matrix symmetric, and costs no accuracy while every value stays a normal FP16 number.
    const auto [least, greatest] = reduce_indices("find extreme values", stream, layout.rows, FindExtremes{matrix});
    if (least >= 0x1p-28 * greatest) store.common_largest = greatest;
  }
  for_each_group("store diagonals", stream, layout.pitch / diagonals::lanes, store);

  FindRedundancy<Part> comparison{layout, store.values, {.constant = (1U << layout.count) - 1}};
  for (int k = 0; k < layout.count; ++k) {
    if (pattern.mirror_of(k) < 0) continue;
    comparison.possible.mirrored |= 1U << k;
    comparison.images[k] = layout.start_of(pattern.mirror_of(k)) + pattern.host_offsets[k];
  }
  if (has_complex_scalars) comparison.possible.conjugated = comparison.possible.mirrored;
  return reduce_indices("compare diagonals", stream, layout.rows, comparison);
}

}  // namespace

diagonals::Redundancy store_diagonals(Stream stream, const CsrPattern& csr, const CsrValues& source,
                                      const DiagonalPattern& pattern, Format format, Format work, void* values,
                                      void* slice_scales) {
  const auto store = format == Format::fp64   ? store_and_compare<double>
                     : format == Format::fp32 ? store_and_compare<float>
                     : format == Format::fp16 ? store_and_compare<Fp16>
                                              : store_and_compare<Bf16>;
  return store(stream, {csr, source, pattern.layout}, pattern, values, {slice_scales, work == Format::fp32},
               scaled_limit(describe(format).element));
}

}  // namespace mxp::portable
