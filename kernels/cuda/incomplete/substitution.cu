// A warp takes a slice, loads its part of the factors, and then polls the unknowns that it needs. An unknown that is
// not yet there has all its bits set, so a value is its own flag, and a level costs one store and one load through the
// L2 cache. Each triangle's kernel clears the other's vector.
//
// The warps take the slices in turns and are all resident, so the first unfinished slice can always finish.
#include <algorithm>

#include "cuda/check.hpp"
#include "cuda/incomplete/substitution.hpp"
#include "cuda/warp.cuh"
#include "formats/integers.hpp"

namespace mxp::cuda {
namespace {

using namespace triangular;

constexpr int substitution_warps = 4;  ///< in a block
/// So many levels are in flight, which hides the loads of the factors. More would only add to the polling.
constexpr int levels_in_flight = 8;

/// A word is a real number or a complex one in FP32. One in FP64 has two words, which may arrive apart.
template <class Work>
struct Unknowns {
  using Word = std::conditional_t<sizeof(Work) == 4, std::uint32_t, std::uint64_t>;
  static constexpr int words = sizeof(Work) / sizeof(Word);
  static constexpr Word unset = ~Word{0};

  struct Bits {
    Word word[words];

    static __device__ Bits all(Word value) {
      Bits bits;
      for (Word& each : bits.word) each = value;
      return bits;
    }

    __device__ bool is_missing() const { return word[0] == unset || word[words - 1] == unset; }
  };

  void* data;

  __device__ Bits peek(Size i) const {
    Bits bits;
    const Bits* const from = static_cast<Bits*>(data) + i;
    if constexpr (sizeof(Work) == 4) {
      asm volatile("ld.relaxed.gpu.global.b32 %0, [%1];" : "=r"(bits.word[0]) : "l"(from));
    } else if constexpr (words == 1) {
      asm volatile("ld.relaxed.gpu.global.b64 %0, [%1];" : "=l"(bits.word[0]) : "l"(from));
    } else {
      asm volatile("ld.relaxed.gpu.global.v2.b64 {%0, %1}, [%2];" : "=l"(bits.word[0]), "=l"(bits.word[1]) : "l"(from));
    }
    return bits;
  }

  /// A NaN with the bits of a missing value becomes another NaN.
  __device__ void publish(Size i, Work value) const {
    const Bits bits = reinterpret_bits<Bits>(value);
    for (int k = 0; k < words; ++k) {
      const Word word = bits.word[k] == unset ? unset - 1 : bits.word[k];
      Word* const to = static_cast<Bits*>(data)[i].word + k;
      if constexpr (sizeof(Work) == 4) {
        asm volatile("st.relaxed.gpu.global.b32 [%0], %1;" ::"l"(to), "r"(word));
      } else {
        asm volatile("st.relaxed.gpu.global.b64 [%0], %1;" ::"l"(to), "l"(word));
      }
    }
  }

  __device__ void clear(Size i) const { static_cast<Bits*>(data)[i] = Bits::all(unset); }
};

/// A thread's row within a slice. Threads beyond the slice's width repeat its first row, and store nothing.
template <int Fixed>
struct SliceRow {
  static constexpr int most = Fixed ? Fixed : largest_factor_block;

  __device__ explicit SliceRow(const Factors& factors)
      : size(Fixed ? Fixed : factors.node_size),
        lanes(warp_size / size),
        width(lanes * size),
        place(lane() < width ? lane() : 0),
        node(place / size),
        r(place % size) {}

  /// Entry c of the node's part of a vector, of which each thread holds its own row.
  template <class Work>
  __device__ Work of_node(Work own, int c) const {
    return Fixed == 1 ? own : shuffle(own, place - r + c);
  }

  int size, lanes, width, place, node, r;
};

/// sum - T x for one slice, by chunks of steps whose values and unknowns stay in registers. The last chunk is full,
/// since it is the one that waits.
template <class Stored, class Work, int Fixed, int chunk>
__device__ Work subtract_known(const Triangle& triangle, const Slice& slice, const SliceRow<Fixed>& row,
                               const Unknowns<Work>& unknowns, Work sum) {
  constexpr int most = SliceRow<Fixed>::most;
  const Stored* values =
      static_cast<const Stored*>(triangle.values) + Size{slice.first_step} * row.size * row.width + row.place;
  for (int first = -((chunk - slice.steps % chunk) % chunk); first < slice.steps; first += chunk) {
    Stored a[chunk][most];
    std::uint32_t at[chunk];
    using Bits = typename Unknowns<Work>::Bits;
    Bits x[chunk];
#pragma unroll
    for (int k = 0; k < chunk; ++k) {
      x[k] = Bits::all(first + k < 0 ? 0 : unknowns.unset);
      if (first + k < 0) continue;
      at[k] = static_cast<std::uint32_t>(triangle.column(slice, first + k, row.lanes, row.node)) * row.size + row.r;
#pragma unroll
      for (int c = 0; c < most; ++c) {
        if (c < row.size) a[k][c] = values[(Size{first + k} * row.size + c) * row.width];
      }
    }
    for (bool waits = true; __any_sync(whole_warp, waits);) {
      waits = false;
#pragma unroll
      for (int k = 0; k < chunk; ++k) {
        if (x[k].is_missing()) x[k] = unknowns.peek(at[k]);
      }
#pragma unroll
      for (int k = 0; k < chunk; ++k) waits |= x[k].is_missing();
    }
#pragma unroll
    for (int k = 0; k < chunk; ++k) {
      if (first + k < 0) continue;
#pragma unroll
      for (int c = 0; c < most; ++c) {
        if (c < row.size) sum -= widen<Work>(a[k][c]) * row.of_node(reinterpret_bits<Work>(x[k]), c);
      }
    }
  }
  return sum;
}

template <class Stored, class Work, int Fixed>
__global__ __launch_bounds__(substitution_warps* warp_size) void substitute(const Solve solve, const bool is_upper) {
  constexpr int chunk = (Fixed == 0 ? 4 : Fixed > 3 ? 6 : 8) / (Fixed == 1 ? 1 : parts_of<Work>);
  const Factors& factors = solve.factors;
  const Triangle triangle = is_upper ? factors.upper : factors.lower;
  const Unknowns<Work> own{is_upper ? solve.x : solve.y}, other{is_upper ? solve.y : solve.x};
  const SliceRow<Fixed> row(factors);
  // Consecutive slices go to different multiprocessors.
  for (Size turn = warp() * gridDim.x + blockIdx.x; turn < factors.slices; turn += gridDim.x * substitution_warps) {
    const Size number = is_upper ? factors.slices - 1 - turn : turn, i = number * row.width + row.place;
    const Slice slice = triangle.slices[number];
    const Size outer =
        Size{(is_upper ? factors.outputs : factors.inputs)[number * row.lanes + row.node]} * row.size + row.r;
    const float scale = factors.scales[i];
    Work sum = 0;
    if (is_upper) {
      const auto* inverse = static_cast<const Inverse<Stored>*>(factors.inverses) + number * row.size * row.width;
      const Work y = static_cast<const Work*>(solve.y)[i];
      for (int c = 0; c < row.size; ++c) sum += inverse[c * row.width + row.place] * row.of_node(y, c);
    } else {
      sum = scale * solve.read<Work>(outer);
    }
    sum = subtract_known<Stored, Work, Fixed, chunk>(triangle, slice, row, own, sum);
    if (lane() >= row.width) continue;
    own.publish(i, sum);
    other.clear(i);
    if (is_upper) solve.write(outer, sum * scale * static_cast<RealOf<Work>>(solve.factor));
  }
}

template <class Stored, class Work, int Fixed>
void launch_substitution(Stream stream, const Device& device, Solve solve) {
  constexpr int threads = substitution_warps * warp_size;
  const auto kernel = substitute<Stored, Work, Fixed>;
  static const int resident = [&] {
    int blocks = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, 0), "sizing a triangular solve");
    return blocks;
  }();
  const Factors& factors = solve.factors;
  const Size warps = Size{levels_in_flight} * ceil_div(factors.slices, factors.levels);
  const auto blocks = static_cast<unsigned>(
      std::min<Size>(ceil_div(warps, substitution_warps), Size{resident} * device.multiprocessors));
  for (bool is_upper : {false, true}) {
    void* arguments[]{&solve, &is_upper};
    check(cudaLaunchCooperativeKernel(reinterpret_cast<void*>(kernel), blocks, threads, arguments, 0, native(stream)),
          "a triangular solve");
  }
}

}  // namespace

void solve_triangles(Stream stream, const Device& device, const Solve& solve) {
  with_precision(solve, [&](auto stored, auto work) {
    with_node_size<6>(solve.factors.node_size, [&](auto fixed) {
      launch_substitution<decltype(stored), decltype(work), decltype(fixed)::value>(stream, device, solve);
    });
  });
}

}  // namespace mxp::cuda
