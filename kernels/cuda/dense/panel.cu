// LU with partial pivoting of a tall panel that stays in registers, a row for each thread.
//
// For each column, every block posts the size of its best candidate, then that row. Every block reads all sizes, picks
// the same winner and reads the winner's row. Tags tell new words from old ones, so there is no barrier and no fence.
// Rows do not move: each thread tracks the position that the interchanges give its row, and stores it there at the end.
// A row's registers rotate by one place for each column, so that the loop over columns needs no unrolling.
#include "cuda/check.hpp"
#include "cuda/dense/kernels.hpp"
#include "cuda/dense/warp.cuh"
#include "formats/pivot.hpp"

namespace mxp::cuda {
namespace {

using dispatch::most_panel_blocks;

/// Orders magnitudes as integers, with NaN on top. Zero stands for no candidate. FP64 is told apart to 20 bits.
__device__ unsigned key_of(float value) { return (__float_as_uint(value) & 0x7fffffff) + 1; }
__device__ unsigned key_of(double value) { return (__double2hiint(value) & 0x7fffffff) + 1u; }

/// One column's messages. Columns alternate between two sets, as no block gets more than one column ahead of another.
class Round {
 public:
  __device__ Round(const PanelMailbox& mailbox, int column)
      : words_(mailbox.data + column % 2 * (PanelMailbox::words / 2)), tag_(mailbox.first_tag + column) {}

  __device__ std::uint64_t* key(int block) const { return words_ + block; }
  __device__ std::uint64_t* row(int block) const {
    return words_ + most_panel_blocks + block * PanelMailbox::row_words;
  }
  __device__ std::uint64_t* position(int block) const { return row(block) + dispatch::dense_row_bytes / 4; }

  __device__ std::uint64_t tagged(unsigned data) const { return std::uint64_t{tag_} << 32 | data; }
  __device__ bool is_current(std::uint64_t word) const { return static_cast<unsigned>(word >> 32) == tag_; }

 private:
  std::uint64_t* words_;
  unsigned tag_;
};

template <class T, int Width>
struct Shared {
  static constexpr int packets = Width / Packet<T>::size;

  struct Pivot {
    Packet<T> row[packets];  ///< rotated like the threads' rows, with zeros in the finished columns
    int block;
    int position;
  };

  Pivot pivots[2];
  Packet<T> candidate[packets];
  unsigned warp_keys[32];
};

struct Nomination {
  bool is_own;  ///< whether the block's candidate is this thread's row
  int warp;     ///< where it is
};

/// Finds the block's largest key and posts it.
__device__ __forceinline__ Nomination nominate(unsigned key, unsigned* warp_keys, const Round& round) {
  const unsigned warp_key = warp_maximum(key);
  if (lane() == 0) warp_keys[warp()] = warp_key;
  __syncthreads();
  const unsigned rival = lane() < blockDim.x / warp_size ? warp_keys[lane()] : 0;
  const unsigned block_key = warp_maximum(rival);
  if (threadIdx.x == 0) post(round.key(blockIdx.x), round.tagged(block_key));
  const int best_warp = first_lane_with(rival == block_key), best_lane = first_lane_with(key == warp_key);
  return {warp() == best_warp && lane() == best_lane, best_warp};
}

/// Run by the candidate's warp.
template <class T, int Width>
__device__ __forceinline__ void post_row(const T (&row)[Width], int position, bool is_candidate, int live_columns,
                                         Packet<T>* staged, const Round& round) {
  constexpr int size = Packet<T>::size;
  if (is_candidate) {
#pragma unroll
    for (int p = 0; p < Width / size; ++p) {
      Packet<T> packet;
#pragma unroll
      for (int k = 0; k < size; ++k) packet.entries[k] = row[p * size + k];
      staged[p] = packet;
    }
    post(round.position(blockIdx.x), round.tagged(position));
  }
  __syncwarp();
  if (lane() * size >= live_columns) return;
  const uint4 bits = reinterpret_cast<const uint4*>(staged)[lane()];
  std::uint64_t* const words = round.row(blockIdx.x) + 2 * lane();
  post(words, round.tagged(bits.x), round.tagged(bits.y));
  post(words + 64, round.tagged(bits.z), round.tagged(bits.w));
}

/// Run by one warp: waits for all keys, and returns the first block with the largest.
__device__ __forceinline__ int elect(const Round& round) {
  constexpr int per_lane = most_panel_blocks / 32;
  std::uint64_t keys[per_lane];
  wait_until([&] {
    bool has_all = true;
#pragma unroll
    for (int k = 0; k < per_lane; ++k)
      keys[k] = 32 * k + lane() < gridDim.x ? peek(round.key(32 * k + lane())) : round.tagged(0);
#pragma unroll
    for (int k = 0; k < per_lane; ++k) has_all &= round.is_current(keys[k]);
    return has_all;
  });
  unsigned best = 0, block = 0;
#pragma unroll
  for (int k = 0; k < per_lane; ++k) {
    if (static_cast<unsigned>(keys[k]) <= best) continue;
    best = static_cast<unsigned>(keys[k]);
    block = 32 * k + lane();
  }
  return ~warp_maximum(best == warp_maximum(best) ? ~block : 0);
}

/// The winner's row on its way to shared memory, by one warp.
template <class T, int Width>
class Fetch {
 public:
  __device__ __forceinline__ void start(const Round& round, int live_columns) {
    winner_ = elect(round);
    load(round, live_columns);
  }

  __device__ __forceinline__ void finish(const Round& round, int live_columns,
                                         typename Shared<T, Width>::Pivot& pivot) {
    wait_until([&] {
      bool has_all = true;
#pragma unroll
      for (const std::uint64_t word : words_) has_all &= round.is_current(word);
      if (!has_all) load(round, live_columns);
      return has_all;
    });
    const auto live = [&](int k) {
      return lane() * size + k * size / 4 < live_columns ? static_cast<unsigned>(words_[k]) : 0;
    };
    if (lane() < Width / size)
      reinterpret_cast<uint4*>(pivot.row)[lane()] = make_uint4(live(0), live(1), live(2), live(3));
    if (lane() == 0) {
      pivot.block = winner_;
      pivot.position = static_cast<int>(words_[4]);
    }
  }

 private:
  static constexpr int size = Packet<T>::size;

  /// Lanes whose columns are finished repeat the first lane's loads.
  __device__ __forceinline__ void load(const Round& round, int live_columns) {
    const std::uint64_t* const words = round.row(winner_) + (lane() * size < live_columns ? 2 * lane() : 0);
    peek(words, words_[0], words_[1]);
    peek(words + 64, words_[2], words_[3]);
    words_[4] = peek(round.position(winner_));
  }

  int winner_;
  std::uint64_t words_[5];
};

/// row = (row - multiplier u) rotated left by one, with `finished` coming in on the right.
template <class T, int Width>
__device__ __forceinline__ void eliminate(T (&row)[Width], T multiplier, const Packet<T>* u, T finished) {
  constexpr int size = Packet<T>::size;
#pragma unroll
  for (int p = 0; p < Width / size; ++p) {
    const Packet<T> packet = u[p];
#pragma unroll
    for (int k = p == 0; k < size; ++k) row[p * size + k - 1] = fma(-multiplier, packet.entries[k], row[p * size + k]);
  }
  row[Width - 1] = finished;
}

template <class T, int Width>
__global__ void __launch_bounds__(dispatch::most_panel_threads(Width * sizeof(T)), 1)
    factor_in_registers(MatrixView<T> panel, PanelMailbox mailbox, Speculation<T> speculation, std::int32_t* pivots,
                        PanelReport* report) {
  constexpr int size = Packet<T>::size;
  __shared__ Shared<T, Width> shared;
  int position = blockIdx.x * blockDim.x + threadIdx.x;

  if (speculation.original && *speculation.refuted != speculation.tag) {
    if (position < Width) pivots[position] = position;
    if (position == 0) ++report->unpivoted;
    return;
  }

  const bool has_row = position < panel.rows;
  const T* source =
      speculation.original ? speculation.original + Size{position} * Width : panel.data + position * panel.row_stride;
  T row[Width];
#pragma unroll
  for (int p = 0; p < Width / size; ++p) {
    const Packet<T> packet = has_row ? reinterpret_cast<const Packet<T>*>(source)[p] : Packet<T>{};
#pragma unroll
    for (int k = 0; k < size; ++k) row[p * size + k] = packet.entries[k];
  }

  // Each round elects a column's pivot. The elimination of the column before runs while the messages travel.
  bool is_open = has_row;  // not yet a pivot row
  T multiplier = 0, finished = 0, head = row[0];
#pragma unroll 1
  for (int j = 0;; ++j) {
    const Round round(mailbox, j);
    const bool elects = j < Width;
    const Nomination nomination = elects ? nominate(is_open ? key_of(head) : 0, shared.warp_keys, round) : Nomination{};
    const bool fetches = elects && warp() == (nomination.warp ^ 1);
    Fetch<T, Width> fetch;
    if (fetches) fetch.start(round, Width - j);
    if (j > 0) eliminate(row, multiplier, shared.pivots[(j - 1) % 2].row, finished);
    if (!elects) break;

    auto& pivot = shared.pivots[j % 2];
    if (warp() == nomination.warp) post_row(row, position, nomination.is_own, Width - j, shared.candidate, round);
    if (fetches) fetch.finish(round, Width - j, pivot);
    __syncthreads();

    const Packet<T> u = pivot.row[0];
    const bool is_usable = is_usable_pivot(abs(u.entries[0]));
    if (position == j) position = pivot.position;
    if (nomination.is_own && pivot.block == blockIdx.x) {
      position = j;
      is_open = false;
      pivots[j] = pivot.position;
      if (!is_usable) report->broke_down = 1;
    }
    multiplier = is_open && is_usable ? row[0] / u.entries[0] : 0;
    finished = is_open ? multiplier : row[0];
    head = fma(-multiplier, u.entries[1], row[1]);
  }

  if (!has_row) return;
#pragma unroll
  for (int p = 0; p < Width / size; ++p) {
    Packet<T> packet;
#pragma unroll
    for (int k = 0; k < size; ++k) packet.entries[k] = row[p * size + k];
    reinterpret_cast<Packet<T>*>(panel.data + position * panel.row_stride)[p] = packet;
  }
}

}  // namespace

template <class T>
void factor_panel(cudaStream_t stream, int multiprocessors, MatrixView<T> panel, PanelMailbox mailbox,
                  Speculation<T> speculation, std::int32_t* pivots, PanelReport* report) {
  const auto kernel = panel.columns == block_order<T> ? factor_in_registers<T, block_order<T>>
                                                      : factor_in_registers<T, block_order<T> / 2>;
  const int threads = dispatch::panel_threads(multiprocessors, panel.rows);
  const auto blocks = static_cast<unsigned>((panel.rows + threads - 1) / threads);
  void* arguments[] = {&panel, &mailbox, &speculation, &pivots, &report};
  // The blocks wait for each other, so all must be resident.
  check(cudaLaunchCooperativeKernel(reinterpret_cast<void*>(kernel), blocks, threads, arguments, 0, stream),
        "factoring a panel");
}

template void factor_panel(cudaStream_t, int, MatrixView<float>, PanelMailbox, Speculation<float>, std::int32_t*,
                           PanelReport*);
template void factor_panel(cudaStream_t, int, MatrixView<double>, PanelMailbox, Speculation<double>, std::int32_t*,
                           PanelReport*);

}  // namespace mxp::cuda
