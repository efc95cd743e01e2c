// Your own integrator, on your own device pointers and stream: two argon atoms that vibrate.

#include <algorithm>
#include <cmath>
#include <exception>
#include <iostream>
#include <stdexcept>

#include <sparticle/forces/cuda.cuh>

namespace sp = sparticle;

/// Leapfrog, for one coordinate a thread.
__global__ void advance(float* x, float* v, const float* f, float mass, float time_step) {
  v[threadIdx.x] += time_step * f[threadIdx.x] / mass;
  x[threadIdx.x] += time_step * v[threadIdx.x];
}

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error{cudaGetErrorName(status)};
}

int main() try {
  cudaStream_t stream = nullptr;
  float* x = nullptr;
  check(cudaStreamCreate(&stream));
  check(cudaMallocManaged(&x, 18 * sizeof(float)));
  float* v = x + 6;
  float* f = x + 12;
  std::fill_n(x, 18, 0.0F);
  x[3] = 0.3832F;  // 0.001 nm beyond the minimum.
  {
    sp::force_calculator calculator{
        sp::cuda_executor{stream}, {.types = {0, 0}}, sp::lennard_jones<float>{{0.3405}, {0.996}, {.cutoff = 1.0}}};
    for (int step = 0; step < 317; ++step) {  // Half a period.
      calculator.compute(sp::device_xyz(x, 2), sp::box::cubic(3), {.forces = sp::device_xyz(f, 2)});
      advance<<<1, 6, 0, stream>>>(x, v, f, 39.948F, 0.002F);
    }
    calculator.check();
  }  // The calculator must go before its stream does.
  const float distance = x[3] - x[0];
  std::cout << "the atoms have swung from 0.3832 to " << distance << " nm apart\n";
  check(cudaFree(x));
  check(cudaStreamDestroy(stream));
  return std::abs(distance - 0.3812F) < 1e-4F ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
