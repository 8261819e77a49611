#include "formats/block.hpp"
#include "portable/sparse/conversion.hpp"
#include "portable/sparse/warps.hpp"

namespace mxp::portable {
namespace {

using namespace sliced;

/// The scaled values of a matrix, by slice, lane and step.
struct Source {
  CsrPattern csr;
  CsrValues values;
  Layout layout;

  /// A function of the step, which gives zero for padding.
  KOKKOS_INLINE_FUNCTION auto lane(int slice, int number) const {
    const LaneEntries row = entries_of_lane(csr, layout, slice, number);
    const double row_scale = values.row_scale && row.count > 0 ? values.row_scale[row.row] : 1;
    return [this, row, row_scale](int step) {
      if (step >= row.count) return 0.0;
      // The scales meet first, so that a_ij and a_ji are rounded alike.
      const double column_scale = values.column_scale ? values.column_scale[csr.column_indices[row[step]]] : 1;
      return values.values[row[step]] * (row_scale * column_scale);
    };
  }

  /// The exponent of the scale that brings the slice's largest value just under the limit.
  KOKKOS_INLINE_FUNCTION int slice_exponent(const Warp& warp, int slice, float limit) const {
    const int steps = layout.slices[slice].steps;
    const double largest = warp.reduce<Kokkos::Max<double>>([&](int number) {
      const auto value = lane(slice, number);
      double most = 0;
      for (int step = 0; step < steps; ++step) most = Kokkos::max(most, finite_magnitude(value(step)));
      return most;
    });
    return largest > 0 ? scale_exponent(largest, limit) : 0;
  }
};

template <class Stored>
struct StoreNumbers {
  Source source;
  Values values;
  float limit;

  KOKKOS_INLINE_FUNCTION void operator()(const Warp& warp, int number) const {
    constexpr bool is_scaled = ValueReader<Stored>::is_scaled;
    const Slice slice = source.layout.slices[number];
    const int exponent = is_scaled ? source.slice_exponent(warp, number, limit) : 0;
    warp.each([&](int lane) {
      if (is_scaled && lane == 0) values.slice_exponents[number] = static_cast<std::int16_t>(exponent);
      const auto value = source.lane(number, lane);
      ValueReader<Stored>(values, slice, lane).fill(slice.steps, [&](int step) {
        return static_cast<Stored>(is_scaled ? times_two_to(value(step), -exponent) : value(step));
      });
    });
  }
};

struct StoreMinifloats {
  Source source;
  Values values;
  Element element;
  float limit;
  int rebias;  ///< the exponent that turns a code, read as FP16, into its value

  KOKKOS_INLINE_FUNCTION void operator()(const Warp& warp, int number) const {
    const Slice slice = source.layout.slices[number];
    const int exponent = source.slice_exponent(warp, number, limit);
    std::uint32_t* words = static_cast<std::uint32_t*>(values.entries) + Size{slice.first_step} * values.bits;
    warp.once([&] { values.slice_exponents[number] = static_cast<std::int16_t>(exponent + rebias); });
    for (int step = 0; step < slice.steps; ++step) {
      const auto value = [&](int lane) { return times_two_to(source.lane(number, lane)(step), -exponent); };
      // A finite value is now at most the limit, so twice the limit can stand for the others.
      const double largest = warp.reduce<Kokkos::Max<double>>([&](int lane) {
        const double x = value(lane);
        return is_finite(x) ? Kokkos::abs(x) : 2.0 * limit;
      });
      const E8m0 scale = largest > limit ? E8m0::nan() : E8m0::from_exponent(scale_exponent(largest, limit));
      warp.each([&](int lane) {
        if (lane == 0) values.step_scales[slice.first_step + step] = scale;
        if (largest > limit) return;
        const int position = code_position(step, lane, slice.steps, values.bits);
        const auto code = std::uint64_t{encode(times_two_to(value(lane), -scale.exponent()))} << position % 32;
        Kokkos::atomic_or(words + position / 32, static_cast<std::uint32_t>(code));
        if (code >> 32) Kokkos::atomic_or(words + position / 32 + 1, static_cast<std::uint32_t>(code >> 32));
      });
    }
  }

  /// A sign and a magnitude, also for INT8.
  KOKKOS_INLINE_FUNCTION std::uint32_t encode(double x) const {
    const float magnitude = round_to_odd(Kokkos::abs(x));
    const std::uint32_t sign = x < 0 ? 1U << (values.bits - 1) : 0;
    switch (element) {
      case Element::e4m3: return sign | E4m3(magnitude).bits;
      case Element::e5m2: return sign | E5m2(magnitude).bits;
      case Element::e2m3: return sign | E2m3(magnitude).bits;
      case Element::e3m2: return sign | E3m2(magnitude).bits;
      case Element::e2m1: return sign | E2m1(magnitude).bits;
      default: return sign | Int8(magnitude).bits;
    }
  }
};

}  // namespace

void store_values(Stream stream, const CsrPattern& csr, const CsrValues& source, const Layout& layout, Format format,
                  const Values& values) {
  const Source from{csr, source, layout};
  const auto launch = [&](const auto& kernel) {
    for_each_warp("store sparse values", stream, layout.slice_count + layout.piece_count, kernel);
  };
  const Element element = describe(format).element;
  const float limit = scaled_limit(element);
  switch (storage_of(format)) {
    case Storage::fp64: return launch(StoreNumbers<double>{from, values, limit});
    case Storage::fp32: return launch(StoreNumbers<float>{from, values, limit});
    case Storage::fp16: return launch(StoreNumbers<Fp16>{from, values, limit});
    case Storage::bf16: return launch(StoreNumbers<Bf16>{from, values, limit});
    case Storage::minifloat:
      const int rebias = encoding_of(Element::fp16).bias() - encoding_of(element).bias();
      return launch(StoreMinifloats{from, values, element, limit, rebias});
  }
}

}  // namespace mxp::portable
