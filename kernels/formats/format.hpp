// The number formats, by name.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

namespace mxp {

enum class Format { fp64, fp32, fp16x2, tf32, fp16, bf16, e4m3, e5m2, mxfp8, mxfp6_e2m3, mxfp6_e3m2, mxfp4, mxint8 };

inline constexpr std::size_t format_count = 13;

constexpr const char* name_of(Format format) {
  constexpr std::array names{"fp64", "fp32",  "fp16x2",     "tf32",       "fp16",  "bf16",  "e4m3",
                             "e5m2", "mxfp8", "mxfp6_e2m3", "mxfp6_e3m2", "mxfp4", "mxint8"};
  return names[static_cast<std::size_t>(format)];
}

}  // namespace mxp
