// What the guards decide from: a description of the hardware, and what the user asked for.
#pragma once

#include <cstdint>
#include <string>

namespace mxp {

/// Sizes and offsets. Local row and column numbers are 32-bit.
using Size = std::int64_t;

enum class VectorUnit { none, avx2, avx512 };

struct Device {
  bool is_gpu = false;
  std::string name;

  int capability = 0;      ///< 90 for compute capability 9.0, after Settings::max_capability
  bool has_wgmma = false;  ///< Hopper's own matrix instructions, which later GPUs lack
  int multiprocessors = 0;
  Size shared_memory = 0;  ///< the most that one block may ask for, in bytes
  Size cache_bytes = 0;    ///< of the last level
  Size texture_elements = 0;
  Size texture_alignment = 0;

  int threads = 1;
  VectorUnit vector_unit = VectorUnit::none;  ///< avx2 implies FMA and F16C; avx512 implies F, VL, BW and DQ
  bool has_blas = false;
};

enum class Kernels { automatic, portable, specialized };

/// How a sparse product reads the vector.
enum class Fetch { automatic, plain, readonly, texture };

struct Settings {
  Kernels kernels = Kernels::automatic;
  Fetch fetch = Fetch::automatic;
  int max_capability = 0;  ///< 0 for no limit
  VectorUnit max_vector_unit = VectorUnit::avx512;

  bool operator==(const Settings&) const = default;
};

}  // namespace mxp
