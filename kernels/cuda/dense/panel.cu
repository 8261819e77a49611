// LU with partial pivoting of a tall panel that stays in registers, a row for each thread.
//
// For each column, every block posts the size of its best candidate, then that row. Every block reads all sizes, picks
// the same winner and reads the winner's row. Tags tell new words from old ones, so there is no grid barrier and no
// fence. One warp of each block does nothing but this, while the others eliminate the column before.
//
// Rows do not move: each thread tracks the position that the interchanges give its row, and stores it there at the end.
// A row's registers rotate by one place for each column, so that the loop over columns needs no unrolling.
//
// A column takes as long as its chain of dependent instructions, so all that does not vary is computed before the
// loops.
#include "cuda/check.hpp"
#include "cuda/dense/kernels.hpp"
#include "cuda/dense/warp.cuh"
#include "formats/bits.hpp"
#include "formats/integers.hpp"
#include "formats/pivot.hpp"

namespace mxp::cuda {
namespace {

/// A key orders candidates as an integer. It has a bit that is set for any candidate, the leading bits of the magnitude
/// (14 of an FP32 fraction, 11 of an FP64 one), and the complement of the thread's or block's number, which breaks
/// ties.
constexpr unsigned candidate_bit = 1U << 31;
constexpr unsigned number_bits = 511;

__device__ unsigned leading_bits(float value) { return __float_as_uint(value); }
__device__ unsigned leading_bits(double value) { return __double2hiint(value); }

__device__ std::uint64_t tagged(unsigned data, unsigned tag) { return std::uint64_t{tag} << 32 | data; }
__device__ unsigned tag_of(std::uint64_t word) { return static_cast<unsigned>(word >> 32); }

/// Columns alternate between two halves of the exchange buffer, as no block gets more than one column ahead of another.
constexpr int half_exchange = PanelExchange::words / 2;
constexpr int position_word = dispatch::dense_row_bytes / 4;

__device__ std::uint64_t* row_in(std::uint64_t* half, unsigned block) {
  return half + PanelExchange::key_copies * dispatch::most_panel_blocks + block * PanelExchange::row_words;
}

template <class T, int Width>
struct Shared {
  struct alignas(16) Header {
    T inverse;     ///< of the pivot; zero if that is not usable
    T next;        ///< the entry beside the pivot
    unsigned key;  ///< of the pivot's thread; in the other blocks, of none
    int position;
  };
  struct Pivot {
    Packet<T> row[warp_size];  ///< rotated like the threads' rows, with zeros in the finished columns
    Header header;
  };

  Pivot pivots[2];
  Packet<T> candidate[warp_size];
  unsigned warp_keys[warp_size];
};

/// A barrier for the whole block. __syncthreads() would not do, since the last warp reaches it from other code.
__device__ __forceinline__ void meet() { asm volatile("barrier.sync 1, %0;" ::"r"(blockDim.x) : "memory"); }

/// The work of the last warp. Lane l reads the keys of blocks 2 l, 2 l + 1, 64 + 2 l and 65 + 2 l.
template <class T, int Width>
__device__ __forceinline__ void carry_messages(Shared<T, Width>& shared, PanelExchange exchange, std::int32_t* pivots,
                                               PanelReport* report) {
  static_assert(dispatch::most_panel_blocks == 4 * warp_size);
  constexpr int size = Packet<T>::size;
  const int own = lane();
  const unsigned block = blockIdx.x, blocks = gridDim.x;
  const int keys = block % PanelExchange::key_copies * dispatch::most_panel_blocks + 2 * own;
  const bool has_warp = own < blockDim.x / warp_size - 1;

  for (int j = 0; j < Width; ++j) {
    const unsigned tag = exchange.first_tag + j;
    std::uint64_t* const half = exchange.data + j % 2 * half_exchange;
    meet();
    const unsigned block_key = warp_maximum(has_warp ? shared.warp_keys[own] : 0);
    if (own < PanelExchange::key_copies)
      post(half + own * dispatch::most_panel_blocks + block, tagged((block_key | number_bits) ^ block, tag));

    std::uint64_t words[5];
    unsigned best = 0;
    wait_until([&] {
      peek(half + keys, words[0], words[1]);
      peek(half + keys + 64, words[2], words[3]);
      unsigned stale = best = 0;
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        const unsigned used = k / 2 * 64 + 2 * own + k % 2 < blocks ? ~0U : 0;
        stale |= (tag_of(words[k]) ^ tag) & used;
        best = max(best, static_cast<unsigned>(words[k]) & used);
      }
      return stale == 0;
    });
    const unsigned winner = ~warp_maximum(best) & number_bits;

    const std::uint64_t* const row = row_in(half, winner);
    wait_until([&] {
      peek(row + 2 * own, words[0], words[1]);
      peek(row + 2 * own + 64, words[2], words[3]);
      words[4] = peek(row + position_word);
      unsigned stale = 0;
#pragma unroll
      for (const std::uint64_t word : words) stale |= tag_of(word) ^ tag;
      return stale == 0;
    });

    const auto live = [&](int k) {
      return own * size + k * size / 4 < Width - j ? static_cast<unsigned>(words[k]) : 0;
    };
    const auto entries = reinterpret_bits<Packet<T>>(make_uint4(live(0), live(1), live(2), live(3)));
    const bool is_usable = is_usable_pivot(sum_of_parts(entries.entries[0]));
    const T next = size > 1 ? entries.entries[1 % size] : shuffle(entries.entries[0], 1);
    const int position = static_cast<int>(words[4]);
    auto& pivot = shared.pivots[j % 2];
    pivot.row[own] = entries;
    if (own == 0) {
      pivot.header = {is_usable ? reciprocal(entries.entries[0]) : 0, next, winner == block ? block_key : 1, position};
    }
    meet();
    if (own == 0 && block == 0) {
      pivots[j] = position;
      if (!is_usable) report->broke_down = 1;
    }
  }
  meet();
}

/// One row of the panel, and the work of its thread.
template <class T, int Width>
class Row {
 public:
  __device__ __forceinline__ Row(const T* source, int position, bool exists)
      : position_(position),
        key_mask_(exists ? ~number_bits : 0),
        key_bits_(exists ? candidate_bit | (number_bits ^ threadIdx.x) : 0) {
#pragma unroll
    for (int p = 0; p < packets; ++p) {
      const Packet<T> loaded = exists ? reinterpret_cast<const Packet<T>*>(source)[p] : Packet<T>{};
#pragma unroll
      for (int k = 0; k < size; ++k) entries_[p * size + k] = loaded.entries[k];
    }
  }

  __device__ __forceinline__ void factor(Shared<T, Width>& shared, PanelExchange exchange) {
    // The shuffle makes the compiler keep the lane number in a register, rather than reread a slow special register.
    const int own = shuffle(lane(), lane()), own_warp = warp();
    std::uint64_t* const message = row_in(exchange.data, blockIdx.x) + 2 * own;
    const int rival = own < blockDim.x / warp_size - 1 ? own : 0;
    unsigned key = 0;
    const auto nominate = [&](T entry) {
      key = (leading_bits(parts_of<T> == 2 ? sum_of_parts(entry) : real_part(entry)) & key_mask_) | key_bits_;
      const unsigned warp_key = warp_maximum(key);
      if (own == 0) shared.warp_keys[own_warp] = warp_key;
      meet();
      return warp_maximum(shared.warp_keys[rival]) == key && key != 0;
    };

    bool is_candidate = nominate(entries_[0]);
#pragma unroll 1
    for (int j = 0; j < Width; ++j) {
      if (__any_sync(whole_warp, is_candidate)) {
        post_candidate(is_candidate, shared.candidate, own, message + j % 2 * half_exchange, exchange.first_tag + j);
      }
      const auto& pivot = shared.pivots[j % 2];
      meet();
      const auto header = pivot.header;
      const bool is_pivot = key == header.key;
      if (is_pivot) key_mask_ = key_bits_ = 0;
      const T multiplier = key_bits_ ? entries_[0] * header.inverse : 0;
      is_candidate = nominate(fma(-multiplier, header.next, entries_[1]));
      eliminate(multiplier, pivot.row, key_bits_ ? multiplier : entries_[0]);
      position_ = is_pivot ? j : position_ == j ? header.position : position_;
    }
  }

  __device__ __forceinline__ void store(MatrixView<T> panel) const {
    copy_to(reinterpret_cast<Packet<T>*>(panel.data + position_ * panel.row_stride));
  }

 private:
  static constexpr int size = Packet<T>::size;
  static constexpr int packets = Width / size;

  __device__ __forceinline__ void copy_to(Packet<T>* to) const {
#pragma unroll
    for (int p = 0; p < packets; ++p) {
      Packet<T> packet;
#pragma unroll
      for (int k = 0; k < size; ++k) packet.entries[k] = entries_[p * size + k];
      to[p] = packet;
    }
  }

  /// Run by the candidate's warp. `message` is this lane's place in it.
  __device__ __forceinline__ void post_candidate(bool is_candidate, Packet<T>* staged, int own, std::uint64_t* message,
                                                 unsigned tag) const {
    if (is_candidate) {
      copy_to(staged);
      post(message - 2 * own + position_word, tagged(position_, tag));
    }
    __syncwarp();
    const uint4 bits = reinterpret_cast<const uint4*>(staged)[own % packets];
    post(message, tagged(bits.x, tag), tagged(bits.y, tag));
    post(message + 64, tagged(bits.z, tag), tagged(bits.w, tag));
  }

  /// Subtracts a multiple of u and rotates left by one, with `finished` coming in on the right.
  __device__ __forceinline__ void eliminate(T multiplier, const Packet<T>* u, T finished) {
#pragma unroll
    for (int p = 0; p < packets; ++p) {
      const Packet<T> packet = u[p];
#pragma unroll
      for (int k = p == 0; k < size; ++k)
        entries_[p * size + k - 1] = fma(-multiplier, packet.entries[k], entries_[p * size + k]);
    }
    entries_[Width - 1] = finished;
  }

  T entries_[Width];
  int position_;
  unsigned key_mask_;  ///< both are zero once the row is a pivot row
  unsigned key_bits_;
};

template <class T, int Width>
__global__ void __launch_bounds__(dispatch::most_panel_rows(Width * sizeof(T)) + warp_size, 1)
    factor_in_registers(MatrixView<T> panel, PanelExchange exchange, Speculation<T> speculation, std::int32_t* pivots,
                        PanelReport* report) {
  static_assert(dispatch::most_panel_rows(Width * sizeof(T)) <= number_bits + 1);
  __shared__ Shared<T, Width> shared;
  if (speculation.original && *speculation.refuted != speculation.tag) {
    if (blockIdx.x == 0 && threadIdx.x < Width) pivots[threadIdx.x] = threadIdx.x;
    if (blockIdx.x == 0 && threadIdx.x == 0) ++report->unpivoted;
    return;
  }

  const unsigned block_rows = blockDim.x - warp_size;
  if (threadIdx.x >= block_rows) return carry_messages(shared, exchange, pivots, report);
  const int i = blockIdx.x * block_rows + threadIdx.x;
  Row<T, Width> row(speculation.original ? speculation.original + Size{i} * Width : panel.data + i * panel.row_stride,
                    i, i < panel.rows);
  row.factor(shared, exchange);
  if (i < panel.rows) row.store(panel);
}

}  // namespace

template <class T>
void factor_panel(cudaStream_t stream, int multiprocessors, MatrixView<T> panel, PanelExchange exchange,
                  Speculation<T> speculation, std::int32_t* pivots, PanelReport* report) {
  const auto kernel = panel.columns == block_order<T> ? factor_in_registers<T, block_order<T>>
                                                      : factor_in_registers<T, block_order<T> / 2>;
  const int block_rows = dispatch::panel_block_rows(multiprocessors, panel.rows);
  const auto blocks = static_cast<unsigned>(ceil_div(panel.rows, block_rows));
  void* arguments[] = {&panel, &exchange, &speculation, &pivots, &report};
  // The blocks wait for each other, so all must be resident. The launch bounds make a block fit a multiprocessor, and
  // there are no more blocks than multiprocessors.
  check(cudaLaunchCooperativeKernel(reinterpret_cast<void*>(kernel), blocks, block_rows + warp_size, arguments, 0,
                                    stream),
        "factoring a panel");
}

template void factor_panel(cudaStream_t, int, MatrixView<Scalar32>, PanelExchange, Speculation<Scalar32>, std::int32_t*,
                           PanelReport*);
template void factor_panel(cudaStream_t, int, MatrixView<Scalar>, PanelExchange, Speculation<Scalar>, std::int32_t*,
                           PanelReport*);

}  // namespace mxp::cuda
