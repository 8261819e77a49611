// The number formats that a user can name.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

#include "formats/encoding.hpp"

namespace mxp {

enum class Format { fp64, fp32, fp16x2, tf32, fp16, bf16, e4m3, e5m2, mxfp8, mxfp6_e2m3, mxfp6_e3m2, mxfp4, mxint8 };

inline constexpr std::size_t format_count = 13;

struct FormatDescription {
  const char* name;
  Element element;
  int terms = 1;             ///< a number is the sum of this many elements
  bool microscaled = false;  ///< each 32 elements share an E8M0 scale
};

constexpr FormatDescription describe(Format format) {
  switch (format) {
    case Format::fp64: return {"fp64", Element::fp64};
    case Format::fp32: return {"fp32", Element::fp32};
    case Format::fp16x2: return {"fp16x2", Element::fp16, 2};
    case Format::tf32: return {"tf32", Element::tf32};
    case Format::fp16: return {"fp16", Element::fp16};
    case Format::bf16: return {"bf16", Element::bf16};
    case Format::e4m3: return {"e4m3", Element::e4m3};
    case Format::e5m2: return {"e5m2", Element::e5m2};
    case Format::mxfp8: return {"mxfp8", Element::e4m3, 1, true};
    case Format::mxfp6_e2m3: return {"mxfp6_e2m3", Element::e2m3, 1, true};
    case Format::mxfp6_e3m2: return {"mxfp6_e3m2", Element::e3m2, 1, true};
    case Format::mxfp4: return {"mxfp4", Element::e2m1, 1, true};
    case Format::mxint8: return {"mxint8", Element::int8, 1, true};
  }
  return {"unknown", Element::fp64};
}

constexpr const char* name_of(Format format) { return describe(format).name; }
constexpr Encoding encoding_of(Format format) { return encoding_of(describe(format).element); }
constexpr bool is_microscaled(Format format) { return describe(format).microscaled; }

/// The largest relative error of rounding a number in the normal range.
constexpr double unit_roundoff(Format format) {
  const double of_one_term = encoding_of(format).unit_roundoff();
  return describe(format).terms == 2 ? of_one_term * of_one_term : of_one_term;
}

inline constexpr auto all_formats = [] {
  std::array<Format, format_count> formats{};
  for (std::size_t i = 0; i < format_count; ++i) formats[i] = static_cast<Format>(i);
  return formats;
}();

constexpr std::optional<Format> format_named(std::string_view name) {
  for (const Format format : all_formats) {
    if (name == name_of(format)) return format;
  }
  return std::nullopt;
}

}  // namespace mxp
