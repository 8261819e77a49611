// How the values of a sliced matrix are stored and read.
//
// FP64 and FP32 values are stored as they are. In narrower formats each slice has a power-of-two scale, and at 8 bits
// or fewer each step is an MX block as well: its 32 entries share an E8M0 scale, relative to the slice's. Both
// parts of a complex entry have the same scales. FP64 and FP32 values of which few are distinct may instead be named by
// one byte each.
#pragma once

#include <cstdint>

#include "formats/format.hpp"
#include "formats/number.hpp"
#include "sliced/lane.hpp"

namespace mxp::sliced {

/// The formats of 8 bits or fewer share their kernels: each code is a sign and the leading bits of an FP16 number.
enum class Storage { fp64, fp32, fp16, bf16, minifloat, table };

constexpr Storage storage_of(Format format) {
  switch (format) {
    case Format::fp64: return Storage::fp64;
    case Format::fp32: return Storage::fp32;
    case Format::fp16: return Storage::fp16;
    case Format::bf16: return Storage::bf16;
    default: return Storage::minifloat;
  }
}

struct Values {
  void* entries = nullptr;
  void* slice_scales = nullptr;  ///< in the work format
  E8m0* step_scales = nullptr;   ///< never the smallest; they also undo the bias of FP16
  int bits = 0;
  int fraction_bits = 0;
  void* table = nullptr;  ///< real numbers in the work format, of which the first is zero; only for Storage::table
};

inline constexpr int value_table_size = 256;

/// Reads one lane's values. `Part` is double, float, Fp16 or Bf16.
template <class Part>
struct ValueReader : Lane<ScalarOf<Part>> {
  using Number = ScalarOf<Part>;
  static constexpr bool is_scaled = sizeof(Part) < 4;

  MXP_INLINE ValueReader(const Values& values, Slice slice, int lane)
      : Lane<Number>(static_cast<Number*>(values.entries) + Size{slice.first_step} * lanes, lane) {}

  static MXP_INLINE auto decode(Number raw) {
    if constexpr (is_scaled) {
      return static_cast<Scalar32>(raw);
    } else {
      return raw;
    }
  }
};

/// Each part of a value is the place of a number in the table.
template <class Work>
struct TableReader : Lane<Packet<std::uint8_t, scalar_parts>> {
  static constexpr bool is_scaled = false;

  const RealOf<Work>* table;

  MXP_INLINE TableReader(const Values& values, Slice slice, int lane)
      : Lane(static_cast<Raw*>(values.entries) + Size{slice.first_step} * lanes, lane),
        table(static_cast<const RealOf<Work>*>(values.table)) {}

  MXP_INLINE Work decode(Raw places) const {
    return from_parts<Work>(table[places.items[0]], table[places.items[scalar_parts - 1]]);
  }
};

// These two read the magnitudes of FP64 values.

struct MagnitudeReader : ValueReader<double> {
  using ValueReader::ValueReader;
  static MXP_INLINE Real decode(Scalar raw) { return abs(raw); }
};

struct TableMagnitudeReader : TableReader<Scalar> {
  using TableReader::TableReader;
  MXP_INLINE Real decode(Raw places) const { return abs(TableReader::decode(places)); }
};

/// Where an entry's code starts in its slice's stream of bits. Imaginary parts have a second stream, after the first.
MXP_INLINE int code_position(int step, int lane, int steps, int bits) {
  return bits * (step < packed_steps(steps) ? (step & ~3) * lanes + 4 * lane + (step & 3) : step * lanes + lane);
}

class MinifloatReader {
 public:
  static constexpr bool is_scaled = true;

  struct Raw {
    std::uint32_t codes[scalar_parts];  ///< in the top bits; the others are arbitrary
    std::uint32_t scale;
  };

  MXP_INLINE MinifloatReader(const Values& values, Slice slice, int lane)
      : words_(static_cast<const std::uint32_t*>(values.entries) + Size{slice.first_step} * values.bits * scalar_parts),
        scales_(values.step_scales + slice.first_step),
        stream_words_(slice.steps() * values.bits),
        position_(lane * values.bits),
        bits_(values.bits),
        spread_(6 + values.fraction_bits - values.bits),
        mask_(0x80000000U | (~0U >> (33 - values.bits)) << (26 - values.fraction_bits)) {}

  MXP_INLINE void advance(int steps) {
    words_ += steps * bits_;
    scales_ += steps;
  }
  MXP_INLINE Raw at(int step) const { return raw(codes(step, position_, 1), 0, step); }
  MXP_INLINE Quad<Raw> quad(int step) const {
    const Codes four = codes(step, 4 * position_, 4);
    return {{raw(four, 0, step), raw(four, 1, step), raw(four, 2, step), raw(four, 3, step)}};
  }

  /// The shift leaves the sign in place, and moves the exponent to the low end of FP16's. The codes of a block whose
  /// scale is NaN are zero, so an infinite factor serves for it.
  MXP_INLINE Scalar32 decode(Raw entry) const {
    const auto part = [&](std::uint32_t code) {
      const std::uint32_t half = ((static_cast<std::int32_t>(code) >> spread_) & mask_) >> 16;
      return static_cast<float>(Fp16::from_bits(half)) * float_from_bits(entry.scale << 23);
    };
    return from_parts<Scalar32>(part(entry.codes[0]), part(entry.codes[scalar_parts - 1]));
  }

 private:
  using Codes = Packet<std::uint32_t, scalar_parts>;

  MXP_INLINE Raw raw(Codes some, int which, int step) const {
    Raw entry{{}, scales_[step + which].bits};
    for (int k = 0; k < scalar_parts; ++k) entry.codes[k] = some.items[k] << (32 - (which + 1) * bits_);
    return entry;
  }

  MXP_INLINE Codes codes(int step, int position, int count) const {
    const int shift = position & 31;
    Codes some;
    for (int k = 0; k < scalar_parts; ++k) {
      const std::uint32_t* word = words_ + k * stream_words_ + step * bits_ + (position >> 5);
      const std::uint64_t high = shift + count * bits_ > 32 ? word[1] : 0;
      some.items[k] = static_cast<std::uint32_t>((high << 32 | word[0]) >> shift);
    }
    return some;
  }

  const std::uint32_t* words_;
  const E8m0* scales_;
  int stream_words_;
  int position_;
  int bits_;
  int spread_;
  std::uint32_t mask_;
};

/// The types of one kernel.
template <class ReaderType, class WorkType>
struct Precision {
  using Reader = ReaderType;
  using Work = WorkType;
};

/// Calls visit(Precision<...>{}) for the pair. This is the closed table of product kernels.
template <class Visit>
auto with_precision(Storage storage, Format work, const Visit& visit) {
  const auto with_work = [&]<class Reader>(Reader*) {
    return work == Format::fp32 ? visit(Precision<Reader, Scalar32>{}) : visit(Precision<Reader, Scalar>{});
  };
  switch (storage) {
    case Storage::fp32: return with_work(static_cast<ValueReader<float>*>(nullptr));
    case Storage::fp16: return with_work(static_cast<ValueReader<Fp16>*>(nullptr));
    case Storage::bf16: return with_work(static_cast<ValueReader<Bf16>*>(nullptr));
    case Storage::minifloat: return with_work(static_cast<MinifloatReader*>(nullptr));
    case Storage::table:
      return work == Format::fp32 ? visit(Precision<TableReader<Scalar32>, Scalar32>{})
                                  : visit(Precision<TableReader<Scalar>, Scalar>{});
    default: return visit(Precision<ValueReader<double>, Scalar>{});
  }
}

/// The same for the kernels that take numbers of 16 bits or more. The others get an empty result.
template <class Visit>
auto with_wide_precision(Storage storage, Format work, const Visit& visit) {
  using Result = std::invoke_result_t<Visit, Precision<ValueReader<double>, Scalar>>;
  return with_precision(storage, work, [&](auto precision) -> Result {
    if constexpr (requires { typename decltype(precision)::Reader::Number; }) {
      return visit(precision);
    } else {
      return {};
    }
  });
}

}  // namespace mxp::sliced
