// Handing memory from your own allocator to a buffer, which gives it back through your deleter.

#include <exception>
#include <iostream>
#include <utility>
#include <vector>

#include <sparticle/core/copy.hpp>
#include <sparticle/core/cuda_executor.cuh>

namespace sp = sparticle;

int main() try {
  const sp::cuda_executor gpu;
  int times_freed = 0;
  {
    float* mine = nullptr;
    if (cudaMallocManaged(&mine, 3 * sizeof(float)) != cudaSuccess) return 1;
    auto adopted = sp::adopt<sp::device_space>(mine, 3, [&](float* data) {
      cudaFree(data);
      ++times_freed;
    });

    auto moved = std::move(adopted);  // There is always one owner.
    const std::vector<float> values{1, 2, 3};
    sp::copy(gpu, values, moved);
    if (sp::to_vector(gpu, moved) != values) return 1;
  }
  std::cout << "the deleter has run " << times_freed << " time\n";
  return times_freed == 1 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
