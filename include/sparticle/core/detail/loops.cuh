#pragma once

// Kernel launches, and the CUDA forms of the loops in loops.hpp.

#include <cuda_runtime.h>

#include <algorithm>
#include <cstddef>

#include <sparticle/core/cuda_executor.cuh>
#include <sparticle/core/detail/check.cuh>
#include <sparticle/core/detail/small_array.hpp>

namespace sparticle::detail {

inline constexpr int warp_size = 32;
inline constexpr unsigned whole_warp = 0xffffffffU;
inline constexpr int loop_threads = 256;

struct launch_shape {
  std::size_t blocks = 1;
  int threads = loop_threads;
  std::size_t shared_bytes = 0;
};

inline std::size_t blocks_for(std::size_t size, int each) {
  return (size + static_cast<std::size_t>(each) - 1) / static_cast<std::size_t>(each);
}

/// Queues a kernel on the executor's stream. No blocks, no launch.
template <class... Parameters, class... Arguments>
void launch(const cuda_executor& executor, launch_shape shape, void (*kernel)(Parameters...),
            const Arguments&... arguments) {
  if (shape.blocks == 0) return;
  require(shape.blocks <= 0x7fffffff, "a kernel needs ", shape.blocks, " blocks; the limit is 2^31 - 1");
  cudaLaunchConfig_t config{};
  config.gridDim = dim3{static_cast<unsigned>(shape.blocks)};
  config.blockDim = dim3{static_cast<unsigned>(shape.threads)};
  config.dynamicSmemBytes = shape.shared_bytes;
  config.stream = executor.stream();
  if (recorder* const recording = recorder::of(config.stream)) return recording->launch(config, kernel, arguments...);
  check(cudaLaunchKernelEx(&config, kernel, arguments...), "launch a kernel");
}

__device__ inline std::size_t thread_index() { return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ inline std::size_t thread_count() { return std::size_t{gridDim.x} * blockDim.x; }
__device__ inline int lane_index() { return static_cast<int>(threadIdx.x % warp_size); }
__device__ inline int warp_index() { return static_cast<int>(threadIdx.x / warp_size); }

/// The sum over a whole warp, in every lane.
template <class T>
__device__ T warp_sum(T value) {
#pragma unroll
  for (int step = warp_size / 2; step > 0; step /= 2) value += __shfl_xor_sync(whole_warp, value, step);
  return value;
}

template <class Body>
__global__ __launch_bounds__(loop_threads) void for_each_kernel(std::size_t size, const __grid_constant__ Body body) {
  if (const std::size_t i = thread_index(); i < size) body(i);
}

template <class Body>
void for_each(const cuda_executor& executor, std::size_t size, const Body& body) {
  launch(executor, {.blocks = blocks_for(size, loop_threads)}, for_each_kernel<Body>, size, body);
}

template <int Count, class Body, class Totals>
__global__ __launch_bounds__(loop_threads) void sum_each_kernel(std::size_t size, const __grid_constant__ Body body,
                                                                Totals totals) {
  constexpr int warps = loop_threads / warp_size;
  __shared__ small_array<small_array<double, Count>, warps> of_warp;
  small_array<double, Count> partial{};
  for (std::size_t i = thread_index(); i < size; i += thread_count()) body(i, partial);
#pragma unroll
  for (int k = 0; k < Count; ++k) {
    const double sum = warp_sum(partial[k]);
    if (lane_index() == 0) of_warp[warp_index()][k] = sum;
  }
  __syncthreads();
  if (const int k = static_cast<int>(threadIdx.x); k < Count) {
    double sum = 0;
    for (int warp = 0; warp < warps; ++warp) sum += of_warp[warp][k];
    totals.add(k, sum, blockIdx.x);
  }
}

template <int Count, class Body, class Totals>
void sum_each(const cuda_executor& executor, std::size_t size, const Body& body, Totals totals) {
  constexpr std::size_t most_blocks = 1024;  // Enough to fill the GPU, and few enough to share the totals.
  launch(executor, {.blocks = std::min(blocks_for(size, loop_threads), most_blocks)},
         sum_each_kernel<Count, Body, Totals>, size, body, totals);
}

}  // namespace sparticle::detail
