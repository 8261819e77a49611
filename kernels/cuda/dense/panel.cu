// LU with partial pivoting of a tall panel, by blocks that exchange pivots through global memory.
//
// For each column, every block posts the size of its best candidate, then that row. Every block reads all sizes, picks
// the same winner and reads the winner's row. Tags tell new words from old ones, so there is no grid barrier and no
// fence. One warp of each block does nothing but this, while the others eliminate the column before.
#include "cuda/check.hpp"
#include "cuda/dense/panel_row.cuh"
#include "formats/integers.hpp"

namespace mxp::cuda {
namespace {

__device__ std::uint64_t tagged(unsigned data, unsigned tag) { return std::uint64_t{tag} << 32 | data; }
__device__ unsigned tag_of(std::uint64_t word) { return static_cast<unsigned>(word >> 32); }

/// Columns alternate between two halves of the exchange buffer, as no block gets more than one column ahead of another.
constexpr int half_exchange = PanelExchange::words / 2;
constexpr int position_word = dispatch::dense_row_bytes / 4;

__device__ std::uint64_t* row_in(std::uint64_t* half, unsigned block) {
  return half + PanelExchange::key_copies * dispatch::most_panel_blocks + block * PanelExchange::row_words;
}

template <class T>
struct Shared {
  struct alignas(16) Header {
    T inverse;     ///< of the pivot; zero if that is not usable
    T next;        ///< the entry beside the pivot
    unsigned key;  ///< of the pivot's thread; in the other blocks, of none
    int position;
  };
  struct Message {
    Packet<T> row[warp_size];  ///< rotated like the threads' rows, with zeros in the finished columns
    Header header;
  };

  Message pivots[2];
  Packet<T> candidate[warp_size];
  unsigned warp_keys[warp_size];
};

/// A barrier for the whole block. __syncthreads() would not do, since the last warp reaches it from other code.
__device__ __forceinline__ void meet() { asm volatile("barrier.sync 1, %0;" ::"r"(blockDim.x) : "memory"); }

/// The work of the last warp. Lane l reads the keys of blocks 2 l, 2 l + 1, 64 + 2 l and 65 + 2 l.
template <class T, int Width>
__device__ __forceinline__ void carry_messages(Shared<T>& shared, PanelExchange exchange, const PanelTask<T>& task) {
  static_assert(dispatch::most_panel_blocks == 4 * warp_size);
  constexpr int size = Packet<T>::size;
  constexpr unsigned numbers = number_bits<T, Width>;
  const int own = kept(lane());
  const unsigned block = kept(blockIdx.x), blocks = gridDim.x;
  const int keys = block % PanelExchange::key_copies * dispatch::most_panel_blocks + 2 * own;
  const bool has_warp = own < blockDim.x / warp_size - 1;

  for (int j = 0; j < Width; ++j) {
    const unsigned tag = exchange.first_tag + j;
    std::uint64_t* const half = exchange.data + j % 2 * half_exchange;
    meet();
    const unsigned block_key = warp_maximum(has_warp ? shared.warp_keys[own] : 0);
    if (own < PanelExchange::key_copies)
      post(half + own * dispatch::most_panel_blocks + block, tagged((block_key | numbers) ^ block, tag));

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
    const unsigned winner = ~warp_maximum(best) & numbers;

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
    const T inverse = inverse_if_usable(entries.entries[0]);
    const T next = size > 1 ? entries.entries[1 % size] : shuffle(entries.entries[0], 1);
    const int position = static_cast<int>(words[4]);
    auto& pivot = shared.pivots[j % 2];
    pivot.row[own] = entries;
    if (own == 0) pivot.header = {inverse, next, winner == block ? block_key : 1, position};
    meet();
    if (own == 0 && block == 0) {
      task.pivots[j] = position - j;
      if (!is_usable_pivot(sum_of_parts(entries.entries[0]))) task.report->broke_down = 1;
    }
  }
  meet();
}

/// The part of the other warps.
template <class T, int Width>
class GridSearch {
 public:
  static constexpr int other_threads = warp_size;

  __device__ __forceinline__ GridSearch(Shared<T>& shared, PanelExchange exchange)
      : shared_(*kept(&shared)),
        message_(row_in(exchange.data, blockIdx.x) + 2 * own_),
        first_tag_(exchange.first_tag) {}

  __device__ __forceinline__ void nominate(unsigned key) {
    key_ = key;
    const unsigned warp_key = warp_maximum(key);
    if (own_ == 0) shared_.warp_keys[own_warp_] = warp_key;
    meet();
    is_candidate_ = warp_maximum(shared_.warp_keys[rival_]) == key && key != 0;
  }

  template <int Live>
  __device__ __forceinline__ Pivot<T> find_pivot(int j, const PanelRow<T, Width>& row) const {
    if (__any_sync(whole_warp, is_candidate_)) {
      std::uint64_t* const message = message_ + j % 2 * half_exchange;
      const unsigned tag = first_tag_ + j;
      if (is_candidate_) {
        row.template copy_to<Live>(shared_.candidate);
        post(message - 2 * own_ + position_word, tagged(row.position(), tag));
      }
      __syncwarp();
      const uint4 bits = reinterpret_cast<const uint4*>(shared_.candidate)[own_];
      post(message, tagged(bits.x, tag), tagged(bits.y, tag));
      post(message + 64, tagged(bits.z, tag), tagged(bits.w, tag));
    }
    const auto& pivot = shared_.pivots[j % 2];
    meet();
    const auto header = pivot.header;
    return {pivot.row, header.inverse, header.next, header.position, key_ == header.key};
  }

 private:
  const int own_ = kept(lane()), own_warp_ = kept(warp());
  const int rival_ = own_ < blockDim.x / warp_size - 1 ? own_ : 0;
  Shared<T>& shared_;
  std::uint64_t* const message_;  ///< this lane's place in the block's
  const unsigned first_tag_;
  unsigned key_ = 0;
  bool is_candidate_ = false;
};

template <class T, int Width>
__global__ void __launch_bounds__(dispatch::most_panel_rows(Width * sizeof(T)) + warp_size, 1)
    factor_on_grid(const __grid_constant__ PanelTask<T> task, PanelExchange exchange) {
  __shared__ Shared<T> shared;
  if (has_speculation_held(task)) return;
  if (threadIdx.x >= blockDim.x - warp_size) return carry_messages<T, Width>(*kept(&shared), exchange, task);
  GridSearch<T, Width> search(shared, exchange);
  PanelRow<T, Width>::factor(task, search);
}

/// No panel has fewer than 32 columns.
template <class T, int Width = block_order<T>>
auto kernel_for(Size columns) {
  if constexpr (Width > warp_size) {
    if (columns < Width) return kernel_for<T, Width / 2>(columns);
  }
  return factor_on_grid<T, Width>;
}

}  // namespace

template <class T>
void factor_panel(cudaStream_t stream, int multiprocessors, PanelTask<T> task, PanelExchange exchange) {
  const int block_rows = dispatch::panel_block_rows(multiprocessors, task.panel.rows);
  const auto blocks = static_cast<unsigned>(ceil_div(task.panel.rows, block_rows));
  void* arguments[] = {&task, &exchange};
  // The blocks wait for each other, so all must be resident. The launch bounds make a block fit a multiprocessor, and
  // there are no more blocks than multiprocessors.
  check(cudaLaunchCooperativeKernel(reinterpret_cast<void*>(kernel_for<T>(task.panel.columns)), blocks,
                                    block_rows + warp_size, arguments, 0, stream),
        "factoring a panel");
}

template void factor_panel(cudaStream_t, int, PanelTask<Scalar32>, PanelExchange);
template void factor_panel(cudaStream_t, int, PanelTask<Scalar>, PanelExchange);

}  // namespace mxp::cuda
