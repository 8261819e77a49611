// LU with partial pivoting of a panel that one cluster of blocks holds. They write to each other's shared memory, which
// takes a fraction of the time of a trip through global memory.
//
// For each column, every block sends its best candidate's key and row to all blocks, and all pick the same winner.
#include "cuda/barrier.cuh"
#include "cuda/dense/launch.cuh"
#include "cuda/dense/panel_row.cuh"
#include "formats/integers.hpp"

namespace mxp::cuda {
namespace {

constexpr int most_threads = dispatch::most_panel_rows(dispatch::dense_row_bytes);

#if __CUDA_ARCH__ >= 900

struct alignas(8) Candidate {
  unsigned key;
  int position;
};

/// The offers of all blocks for one column.
template <class T>
struct Inbox {
  Packet<T> rows[dispatch::most_cluster_blocks][warp_size];
  Candidate candidates[dispatch::most_cluster_blocks];
  std::uint64_t barrier;

  __device__ Barrier has_arrived() const { return {shared_address(&barrier)}; }
};

template <class T>
struct ClusterShared {
  Inbox<T> inboxes[2];  ///< columns alternate, as no block gets more than one ahead of another
  Packet<T> best_row[warp_size];
  int best_position;
  unsigned warp_keys[warp_size];
};

/// The same place in another block's shared memory.
__device__ __forceinline__ std::uint32_t in_block(std::uint32_t address, int block) {
  asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(block));
  return address;
}

/// Stores in a block's shared memory, and counts the bytes on its barrier.
__device__ __forceinline__ void send(int block, const void* to, Candidate value, Barrier barrier) {
  asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v2.b32 [%0], {%2, %3}, [%1];" ::"r"(
                   in_block(shared_address(to), block)),
               "r"(in_block(barrier.address, block)), "r"(value.key), "r"(value.position)
               : "memory");
}
__device__ __forceinline__ void send(int block, const void* to, uint4 value, Barrier barrier) {
  asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%0], {%2, %3, %4, %5}, [%1];" ::"r"(
                   in_block(shared_address(to), block)),
               "r"(in_block(barrier.address, block)), "r"(value.x), "r"(value.y), "r"(value.z), "r"(value.w)
               : "memory");
}

__device__ __forceinline__ void meet_in_cluster() {
  asm volatile("barrier.cluster.arrive;\nbarrier.cluster.wait;" ::: "memory");
}

template <class T>
class ClusterSearch {
 public:
  static constexpr int other_threads = 0;

  __device__ __forceinline__ explicit ClusterSearch(ClusterShared<T>& shared) : shared_(*kept(&shared)) {}

  __device__ __forceinline__ void nominate(unsigned key) {
    key_ = key;
    warp_key_ = warp_maximum(key);
  }

  template <int Live>
  __device__ __forceinline__ Pivot<T> find_pivot(int j, const PanelRow<T, block_order<T>>& row) {
    if (own_ == 0) shared_.warp_keys[own_warp_] = warp_key_;
    __syncthreads();
    const unsigned block_key = warp_maximum(shared_.warp_keys[own_ < warps_ ? own_ : 0]);
    const bool is_candidate = key_ == block_key && key_ != 0;
    if (is_candidate) {
      row.template copy_to<Live>(shared_.best_row);
      shared_.best_position = row.position();
    }
    __syncthreads();
    Inbox<T>& inbox = shared_.inboxes[j % 2];
    send_offer<Live>(j, block_key, inbox);

    inbox.has_arrived().wait(j / 2 % 2);
    const unsigned winner = ~warp_maximum(inbox.candidates[own_ < blocks_ ? own_ : 0].key) & numbers;
    const T* const entries = inbox.rows[winner][0].entries;
    const T pivot = entries[0];
    const int position = inbox.candidates[winner].position;
    has_broken_down_ |= !is_usable_pivot(sum_of_parts(pivot));
    if (own_warp_ * warp_size + own_ == j) distance_ = position - j;
    return {inbox.rows[winner], inverse_if_usable(pivot), entries[1], position, is_candidate && winner == block_};
  }

  /// Every block has a thread for each column.
  __device__ __forceinline__ void report(const PanelTask<T>& task) const {
    if (block_ > 0 || threadIdx.x >= block_order<T>) return;
    task.pivots[threadIdx.x] = distance_;
    if (has_broken_down_) task.report->broke_down = 1;
  }

 private:
  static constexpr unsigned numbers = number_bits<T, block_order<T>>;

  /// The warps share the destinations, and a short row goes to several at once.
  template <int Live>
  __device__ __forceinline__ void send_offer(int j, unsigned block_key, Inbox<T>& inbox) const {
    constexpr int size = Packet<T>::size, packets = Live / size, lanes = packets > 16 ? warp_size : packets;
    const int p = own_ % lanes;
    const Barrier barrier = inbox.has_arrived();
    Packet<T> packet = shared_.best_row[p];
    const Candidate candidate{(block_key | numbers) ^ block_, shared_.best_position};
#pragma unroll
    for (int k = 0; k < size; ++k) {
      if (p * size + k >= block_order<T> - j) packet.entries[k] = 0;
    }
#pragma unroll 1
    for (int block = (own_warp_ * warp_size + own_) / lanes; block < blocks_; block += warps_ * (warp_size / lanes)) {
      if (p < packets) send(block, inbox.rows[block_] + p, reinterpret_bits<uint4>(packet), barrier);
    }
    if (own_warp_ != warps_ - 1) return;
    if (own_ < blocks_) send(own_, inbox.candidates + block_, candidate, barrier);
    if (own_ == 0) barrier.arrive_and_expect(blocks_ * (sizeof(Candidate) + Live * sizeof(T)));
  }

  const int own_ = kept(lane()), own_warp_ = kept(warp()), block_ = kept(blockIdx.x);
  const int warps_ = blockDim.x / warp_size, blocks_ = gridDim.x;
  ClusterShared<T>& shared_;
  int distance_ = 0;  ///< of the pivot row of the column that has this thread's number
  bool has_broken_down_ = false;
  unsigned key_ = 0;
  unsigned warp_key_ = 0;
};

#endif

template <class T>
__global__ void __launch_bounds__(most_threads, 1) factor_on_cluster(const __grid_constant__ PanelTask<T> task) {
#if __CUDA_ARCH__ >= 900
  __shared__ ClusterShared<T> shared;
  if (threadIdx.x < 2) {
    shared.inboxes[threadIdx.x].has_arrived().start(1);
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  }
  meet_in_cluster();
  follow_chain();
  if (has_speculation_held(task)) return;
  ClusterSearch<T> search(shared);
  PanelRow<T, block_order<T>>::factor(task, search);
  search.report(task);
  meet_in_cluster();
#endif
}

}  // namespace

template <class T>
int most_cluster_blocks() {
  if (compiled_capability() < 90) return 0;
  static const int most = [] {
    check(cudaFuncSetAttribute(factor_on_cluster<T>, cudaFuncAttributeNonPortableClusterSizeAllowed, 1),
          "allowing large clusters");
    const cudaLaunchConfig_t config{dispatch::most_cluster_blocks, most_threads};
    int blocks = 0;
    check(cudaOccupancyMaxPotentialClusterSize(&blocks, factor_on_cluster<T>, &config),
          "querying the size of clusters");
    return std::min(blocks, dispatch::most_cluster_blocks);
  }();
  return most;
}

template <class T>
void factor_panel_on_cluster(cudaStream_t stream, int most_blocks, const PanelTask<T>& task) {
  const int block_rows = dispatch::panel_block_rows(most_blocks, task.panel.rows);
  launch_in_chain("factoring a panel", factor_on_cluster<T>,
                  {.blocks = ceil_div(task.panel.rows, block_rows), .is_cluster = true}, block_rows, 0, stream, task);
}

template int most_cluster_blocks<Scalar32>();
template int most_cluster_blocks<Scalar>();
template void factor_panel_on_cluster(cudaStream_t, int, const PanelTask<Scalar32>&);
template void factor_panel_on_cluster(cudaStream_t, int, const PanelTask<Scalar>&);

}  // namespace mxp::cuda
