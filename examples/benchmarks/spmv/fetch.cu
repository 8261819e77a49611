// Two experiments behind the sparse product's design: the three fetch paths on strided gathers, and the table of
// offsets in shared memory against the cache.
#include <cstdio>
#include <vector>

#include "benchmarks/spmv/timer.hpp"
#include "cuda/sparse/fetch.cuh"

namespace mxp::spmv {
namespace {

using cuda::check;
using namespace sliced;

template <class T>
__global__ void fill_with_noise(T* data, Size size) {
  const Size i = Size{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < size) data[i] = static_cast<T>(static_cast<unsigned>(i) * 2654435761U >> 8) * 0x1p-24F;
}

template <class T>
struct DeviceArray {
  explicit DeviceArray(Size size) {
    check(cudaMalloc(&data, size * sizeof(T)), "allocating");
    fill_with_noise<<<size / 256 + 1, 256>>>(data, size);
  }
  explicit DeviceArray(const std::vector<T>& host) : DeviceArray(std::ssize(host)) {
    check(cudaMemcpy(data, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice), "uploading");
  }
  DeviceArray(const DeviceArray&) = delete;
  ~DeviceArray() { cudaFree(data); }

  T* data = nullptr;
};

constexpr int vector_length = 1 << 26;
constexpr int gathers_per_thread = 8;

/// Gather number i reads x[i stride], and starts one further on each time that it wraps around.
template <class Work, Fetch path>
__global__ void gather(cuda::FetchSource source, int stride, Work* y) {
  const cuda::Fetcher<Work, path> fetch{source};
  Work sum = 0;
#pragma unroll
  for (int k = 0; k < gathers_per_thread; ++k) {
    const unsigned place = ((blockIdx.x * gathers_per_thread + k) * blockDim.x + threadIdx.x) * stride;
    sum += fetch(static_cast<int>((place + place / vector_length) % vector_length));
  }
  y[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}

template <class Work>
void compare_gathers(const char* name) {
  constexpr int threads = vector_length / gathers_per_thread;
  const DeviceArray<Work> x(vector_length), y(threads);
  cudaResourceDesc resource{cudaResourceTypeLinear};
  resource.res.linear = {x.data, sizeof(Work) == 4 ? cudaCreateChannelDesc<float>() : cudaCreateChannelDesc<int2>(),
                         vector_length * sizeof(Work)};
  const cudaTextureDesc reading{};
  cuda::FetchSource source{x.data};
  check(cudaCreateTextureObject(&source.texture, &resource, &reading, nullptr), "creating a texture object");

  std::printf("\n%s gathers a nanosecond, plain / readonly / texture\n%6s %23s %23s %23s\n", name, "stride",
              "blocks of 32", "blocks of 128", "blocks of 512");
  for (int stride = 1; stride <= 32; ++stride) {
    std::printf("%6d", stride);
    for (const int block : {32, 128, 512}) {
      std::printf("   ");
      for (const auto kernel :
           {gather<Work, Fetch::plain>, gather<Work, Fetch::readonly>, gather<Work, Fetch::texture>}) {
        const double time =
            microseconds(nullptr, 1, [&] { kernel<<<threads / block, block>>>(source, stride, y.data); });
        std::printf(" %6.0f", 1e-3 * vector_length / time);
      }
    }
    std::printf("\n");
  }
  check(cudaDestroyTextureObject(source.texture), "destroying a texture object");
}

constexpr int grid_patterns = 27;

/// The product's own lane sum over FP32 slices of equal length, by resident blocks.
template <bool in_shared_memory>
__global__ void __launch_bounds__(256, 4) multiply_grid(Values values, int steps, const std::uint8_t* patterns,
                                                        const std::int32_t* table, int rows, const float* x, float* y) {
  constexpr int pitch = in_shared_memory ? 36 : table_pitch;  // which spreads the patterns over the banks
  __shared__ alignas(16) std::int32_t copy[grid_patterns * 36];
  if constexpr (in_shared_memory) {
    for (int i = threadIdx.x; i < grid_patterns * pitch; i += blockDim.x)
      copy[i] = table[i / pitch * table_pitch + i % pitch];
    __syncthreads();
  }
  const int stride = gridDim.x * blockDim.x;
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  for (int pattern = patterns[row]; row < rows; row += stride) {
    const TableColumns columns{(in_shared_memory ? copy : table) + pattern * pitch};
    pattern = patterns[min(row + stride, rows - 1)];
    const ValueReader<float> reader(values, {static_cast<std::uint32_t>(row / lanes * steps)}, row % lanes);
    y[row] = sum_steps<float>(reader, columns, steps, cuda::Fetcher<float, Fetch::readonly>{{x}}.from(row));
  }
}

/// A stencil of 7 or 27 points on m^3 cells. A neighbour outside the grid is replaced with the cell itself.
void compare_tables(int points, int m, int multiprocessors) {
  const int rows = m * m * m;
  const auto side = [m](int i) { return i == 0 ? 0 : i == m - 1 ? 2 : 1; };
  std::vector<std::uint8_t> names(rows);
  for (int i = 0; i < rows; ++i) names[i] = side(i % m) + 3 * side(i / m % m) + 9 * side(i / m / m);
  std::vector<std::int32_t> offsets(grid_patterns * table_pitch);
  for (int pattern = 0; pattern < grid_patterns; ++pattern) {
    for (int neighbour = 0, step = 0; neighbour < 27; ++neighbour) {
      int offset = 0, axes = 0;
      bool is_outside = false;
      for (int digit = 1, distance = 1; digit < 27; digit *= 3, distance *= m) {
        const int move = neighbour / digit % 3 - 1;
        offset += move * distance;
        axes += move != 0;
        is_outside |= move != 0 && move == pattern / digit % 3 - 1;
      }
      if (points == 27 || axes < 2) offsets[pattern * table_pitch + step++] = is_outside ? 0 : offset;
    }
  }
  const DeviceArray<std::uint8_t> patterns(names);
  const DeviceArray<std::int32_t> table(offsets);
  const DeviceArray<float> values(Size{rows} * points), x(rows), y(rows);
  std::printf("%2d points, %d^3:", points, m);
  for (const auto kernel : {multiply_grid<false>, multiply_grid<true>}) {
    std::printf(" %7.1f", microseconds(nullptr, 5, [&] {
                  kernel<<<4 * multiprocessors, 256>>>({values.data}, points, patterns.data, table.data, rows, x.data,
                                                       y.data);
                }));
  }
  std::printf("\n");
}

}  // namespace
}  // namespace mxp::spmv

int main() {
  using namespace mxp::spmv;
  try {
    cudaDeviceProp device{};
    check(cudaGetDeviceProperties(&device, 0), "querying the device");
    std::printf("%s\n\nFP32 product in microseconds, with the table in the cache / in shared memory\n", device.name);
    compare_tables(7, 224, device.multiProcessorCount);
    compare_tables(27, 160, device.multiProcessorCount);
    compare_gathers<float>("FP32");
    compare_gathers<double>("FP64");
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
