#include "formats/block.hpp"
#include "portable/sparse/conversion.hpp"
#include "portable/sparse/lane_groups.hpp"
#include "portable/sparse/scaled_values.hpp"

namespace mxp::portable {
namespace {

using namespace sliced;

/// The scaled values of a matrix, by slice, lane and step.
struct Source {
  CsrPattern csr;
  CsrValues values;
  Layout layout;
  SliceScales scales;

  /// Zero for padding.
  KOKKOS_INLINE_FUNCTION Scalar at(const LaneEntries& row, int step) const {
    return step < row.count ? scaled_value(csr, values, row.row, row[step]) : 0;
  }

  /// Stores the scale that brings the slice's largest value just under the limit, and returns its exponent.
  KOKKOS_INLINE_FUNCTION int scale_slice(const LaneGroup& group, int slice, float limit) const {
    const double largest = group.reduce<Kokkos::Max<double>>([&](int lane) {
      const LaneEntries row = entries_of_lane(csr, layout, slice, lane);
      double most = 0;
      for (int step = 0; step < row.count; ++step)
        most = Kokkos::max(most, finite_magnitude(largest_part(at(row, step))));
      return most;
    });
    const int exponent = scales.exponent_for(largest, limit);
    group.once([&] { scales.store(slice, exponent); });
    return exponent;
  }
};

template <class Stored>
struct StoreNumbers {
  Source source;
  Values values;
  float limit;

  KOKKOS_INLINE_FUNCTION void operator()(const LaneGroup& group, int number) const {
    constexpr bool is_scaled = ValueReader<Stored>::is_scaled;
    const Slice slice = source.layout.slices[number];
    const int exponent = is_scaled ? source.scale_slice(group, number, limit) : 0;
    group.each([&](int lane) {
      const LaneEntries row = entries_of_lane(source.csr, source.layout, number, lane);
      ValueReader<Stored>(values, slice, lane).fill(slice.steps(), [&](int step) {
        return static_cast<ScalarOf<Stored>>(source.at(row, step) * two_to<double>(-exponent));
      });
    });
  }
};

/// The order in which numbers enter the table differs from run to run, but no product depends on it.
template <class Work>
struct StorePlaces {
  using Part = RealOf<Work>;
  using Bits = decltype(bits_of(Part{}));

  Source source;
  Values values;
  bool rounds_to_fp32;
  int stride;  ///< between the slices that are visited
  int* overflows;

  KOKKOS_INLINE_FUNCTION void operator()(const LaneGroup& group, int visit) const {
    const int number = visit * stride;
    const Slice slice = source.layout.slices[number];
    group.each([&](int lane) {
      const LaneEntries row = entries_of_lane(source.csr, source.layout, number, lane);
      bool fits = *overflows == 0;
      TableReader<Work>(values, slice, lane).fill(slice.steps(), [&](int step) {
        const Scalar entry = source.at(row, step);
        typename TableReader<Work>::Raw places{};
        for (int k = 0; k < scalar_parts && fits; ++k) {
          const int place = place_of(parts_at(&entry)[k]);
          places.items[k] = static_cast<std::uint8_t>(place);
          fits = place < value_table_size;
        }
        return places;
      });
      if (!fits) *overflows = 1;
    });
  }

  /// Enters the number if it is new. A zero after the first marks a free place, and each place is written once.
  KOKKOS_INLINE_FUNCTION int place_of(Real number) const {
    const Bits wanted = bits_of(static_cast<Part>(rounds_to_fp32 ? static_cast<float>(number) : number));
    if (wanted == 0) return 0;
    Bits* const table = static_cast<Bits*>(values.table);
    int place = 1;
    for (; place < value_table_size; ++place) {
      Bits found = table[place];
      if (found == 0) found = Kokkos::atomic_compare_exchange(table + place, Bits{0}, wanted);
      if (found == 0 || found == wanted) break;
    }
    return place;
  }
};

struct StoreMinifloats {
  struct Scratch {
    LaneEntries rows[lanes];
    float step[scalar_parts][lanes];
  };

  Source source;
  Values values;
  Element element;
  float limit;
  int rebias;  ///< the exponent that turns a code, read as FP16, into its value

  KOKKOS_INLINE_FUNCTION void operator()(const LaneGroup& group, int number) const {
    const Slice slice = source.layout.slices[number];
    const double unscale = two_to<double>(-source.scale_slice(group, number, limit));
    std::uint32_t* words =
        static_cast<std::uint32_t*>(values.entries) + Size{slice.first_step} * values.bits * scalar_parts;
    auto& scratch = group.scratch<Scratch>();
    group.each([&](int lane) { scratch.rows[lane] = entries_of_lane(source.csr, source.layout, number, lane); });
    for (int step = 0; step < slice.steps(); ++step) {
      group.each([&](int lane) {
        const Scalar entry = source.at(scratch.rows[lane], step) * unscale;
        for (int k = 0; k < scalar_parts; ++k) scratch.step[k][lane] = round_to_odd(parts_at(&entry)[k]);
      });
      // As bits, magnitudes keep their order, and NaN is the largest.
      const float largest = float_from_bits(group.reduce<Kokkos::Max<std::uint32_t>>([&](int lane) {
        return Kokkos::max(bits_of(scratch.step[0][lane]) & ~fp32_sign,
                           bits_of(scratch.step[scalar_parts - 1][lane]) & ~fp32_sign);
      }));
      const int relative = Kokkos::max(scale_exponent(finite_magnitude(largest), limit), -100);
      const E8m0 scale = is_finite(largest) ? E8m0::from_exponent(relative + rebias) : E8m0::nan();
      group.each([&](int lane) {
        if (lane == 0) values.step_scales[slice.first_step + step] = scale;
        if (!is_finite(largest)) return;
        const int position = code_position(step, lane, slice.steps(), values.bits);
        for (int k = 0; k < scalar_parts; ++k) {
          const auto code = std::uint64_t{encode(scratch.step[k][lane] * two_to<float>(-relative))} << position % 32;
          std::uint32_t* const word = words + k * slice.steps() * values.bits + position / 32;
          add_bits(word[0], static_cast<std::uint32_t>(code));
          if (code >> 32) add_bits(word[1], static_cast<std::uint32_t>(code >> 32));
        }
      });
    }
  }

  /// A slice has whole words, and on a CPU a single thread.
  static KOKKOS_INLINE_FUNCTION void add_bits(std::uint32_t& word, std::uint32_t bits) {
    if constexpr (on_gpu) {
      Kokkos::atomic_or(&word, bits);
    } else {
      word |= bits;
    }
  }

  /// A sign and a magnitude, also for INT8.
  KOKKOS_INLINE_FUNCTION std::uint32_t encode(float x) const {
    const float magnitude = Kokkos::abs(x);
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
                  Format work, const Values& values) {
  const Source from{csr, source, layout, {values.slice_scales, work == Format::fp32}};
  const auto launch = [&](const auto& kernel, int scratch_bytes = 0) {
    for_each_group("store sparse values", stream, layout.slice_count + layout.piece_count, kernel, scratch_bytes);
  };
  const Element element = describe(format).element;
  const float limit = scaled_limit(element);
  switch (storage_of(format)) {
    case Storage::fp64: return launch(StoreNumbers<double>{from, values, limit});
    case Storage::fp32: return launch(StoreNumbers<float>{from, values, limit});
    case Storage::fp16: return launch(StoreNumbers<Fp16>{from, values, limit});
    case Storage::bf16: return launch(StoreNumbers<Bf16>{from, values, limit});
    default:
      const int rebias = encoding_of(Element::fp16).bias() - encoding_of(element).bias();
      return launch(StoreMinifloats{from, values, element, limit, rebias}, sizeof(StoreMinifloats::Scratch));
  }
}

bool store_in_table(Runtime& runtime, const CsrPattern& csr, const CsrValues& source, const Layout& layout,
                    Format format, Format work, const Values& values) {
  constexpr int sampled_slices = 64;
  const Source from{csr, source, layout, {}};
  const int slices = layout.slice_count + layout.piece_count;
  Buffer<int> overflows(runtime, 1, "values of a sparse matrix");
  overflows.zero();
  // A sample refuses most matrices at once, and otherwise spares the full pass the contention for free places.
  for (const int stride : {ceil_div(slices, sampled_slices), 1}) {
    const auto launch = [&]<class Work>(Work) {
      for_each_group("store places of values", runtime.stream(), ceil_div(slices, stride),
                     StorePlaces<Work>{from, values, format == Format::fp32, stride, overflows.data()});
    };
    work == Format::fp32 ? launch(Scalar32{}) : launch(Scalar{});
    if (read_back(runtime, overflows.data())) return false;
  }
  return true;
}

}  // namespace mxp::portable
