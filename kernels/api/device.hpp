// What the choice of kernels and precisions depends on: a description of the hardware, and what the user asked for.
#pragma once

#include <cstdint>
#include <string>

namespace mxp {

/// Sizes and offsets. Local row and column numbers are 32-bit.
using Size = std::int64_t;

/// Each kind has one kernel module.
enum class DeviceKind { cpu, cuda };

/// The name of the kind's module, and its value of -mxp_backend.
constexpr const char* name_of(DeviceKind kind) {
  switch (kind) {
    case DeviceKind::cpu: break;
    case DeviceKind::cuda: return "cuda";
  }
  return "host";
}

/// What the solvers may count on, whoever made the device. All ranks of a solver see the same features.
struct Features {
  bool fp16_products = false;  ///< matrix units multiply FP16
  bool bf16_products = false;
  bool fp8_products = false;        ///< matrix units multiply E4M3 and E5M2
  bool fast_fp64 = false;           ///< FP64 products are about as fast as FP32 products
  bool fused_splitting = false;     ///< one kernel splits small FP32 operands into two FP16 terms and multiplies them
  bool overlapped_kernels = false;  ///< the products of a large factorization are so fast that it gains by look-ahead
                                    ///< and by inverted blocks

  bool operator==(const Features&) const = default;
};

enum class VectorUnit { none, avx2, avx512 };

struct Device {
  DeviceKind kind = DeviceKind::cpu;
  bool is_gpu = kind != DeviceKind::cpu;  ///< it has memory of its own, and the host does not wait for its kernels
  std::string name;
  Features features;
  Size own_cache_bytes = 0;  ///< of the largest cache that a core or a multiprocessor has to itself; 0 if unknown

  // Of a GPU.
  int ordinal = 0;     ///< among the GPUs that the process sees
  int capability = 0;  ///< the maker's number for its generation, at most Settings::max_capability; 90 for CUDA's 9.0
  int multiprocessors = 0;
  Size shared_memory = 0;  ///< the most that one block may ask for, in bytes
  Size cache_bytes = 0;    ///< of the last level
  Size texture_elements = 0;
  Size texture_alignment = 0;

  // For the CUDA specializations.
  bool is_hopper = false;              ///< later GPUs lack its wgmma instructions, and cuBLASLt's row and column scales
  bool has_fp8_mma = true;             ///< the compiler knew mma.sync for FP8, which came with CUDA 12.4
  bool has_cooperative_launch = true;  ///< which keeps all blocks of a kernel resident

  // Of a CPU.
  int threads = 1;
  VectorUnit vector_unit = VectorUnit::none;  ///< avx2 implies FMA and F16C; avx512 implies F, VL, BW and DQ
  bool has_blas = false;                      ///< gemm, gemv, trsm and trsv, in FP32 and FP64
};

enum class Kernels { automatic, portable, specialized };

/// How a sparse product reads the vector.
enum class Fetch { automatic, plain, readonly, texture };

struct Settings {
  Kernels kernels = Kernels::automatic;
  Fetch fetch = Fetch::automatic;
  int max_capability = 0;  ///< 0 for no limit
  VectorUnit max_vector_unit = VectorUnit::avx512;
  int threads = 0;  ///< of the x86 kernels; 0 for as many as Kokkos has

  bool operator==(const Settings&) const = default;
};

/// The portable kernels use no matrix units, and their FP64 products are about as fast as their FP32 products.
inline Features usable_features(const Device& device, const Settings& settings) {
  return device.is_gpu && settings.kernels != Kernels::portable ? device.features : Features{.fast_fp64 = true};
}

}  // namespace mxp
