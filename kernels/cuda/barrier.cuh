// Barriers in shared memory that count arrivals and bytes, from compute capability 9.0 on.
#pragma once

#include <cstdint>

namespace mxp::cuda {

/// An mbarrier, by its address in shared memory.
struct Barrier {
  std::uint32_t address;

  __device__ void start(int arrivals) const {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address), "r"(arrivals) : "memory");
  }
  __device__ void arrive() const { asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address) : "memory"); }
  __device__ void arrive_and_expect(int bytes) const {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address), "r"(bytes) : "memory");
  }
  /// Waits for the end of the phase of this parity. A phase that never ends becomes an error rather than a hang.
  __device__ __forceinline__ void wait(std::uint32_t parity) const {
    asm volatile(
        "{\n"
        ".reg .pred again, patient;\n"
        ".reg .u32 tries;\n"
        "mov.u32 tries, 0;\n"
        "retry:\n"
        "mbarrier.try_wait.parity.shared::cta.b64 again, [%0], %1;\n"
        "@again bra done;\n"
        "add.u32 tries, tries, 1;\n"
        "setp.lt.u32 patient, tries, 0x4000000;\n"
        "@patient bra retry;\n"
        "trap;\n"
        "done:\n"
        "}" ::"r"(address),
        "r"(parity)
        : "memory");
  }
};

}  // namespace mxp::cuda
