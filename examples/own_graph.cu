// Capturing `compute` in a CUDA graph of your own, beside a kernel of yours that moves an atom away from another.

#include <cmath>
#include <exception>
#include <iostream>
#include <stdexcept>
#include <vector>

#include <sparticle/forces/cuda.cuh>

namespace sp = sparticle;

__global__ void pull(float* x) { x[3] += 0.001F; }

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error{cudaGetErrorName(status)};
}

int main() try {
  const sp::cuda_executor gpu;
  const sp::box box = sp::box::cubic(8);
  auto x = sp::to_buffer(gpu, std::vector<float>{0, 0, 0, 0.9F, 0, 0});
  auto f = gpu.allocate<float>(6);
  // Only a scheduled list can be captured. This one lasts for 20 evaluations, and with equal buffers needs no pruning.
  const sp::list_options lists{
      .lifetime = sp::list_lifetime::scheduled, .outer_buffer = 0.3, .inner_buffer = 0.3, .rebuild_interval = 20};
  sp::force_calculator calculator{
      gpu, {.types = {0, 0}}, sp::lennard_jones<float>{{1.0}, {1.0}, {.cutoff = 2.5}}, sp::no_coulomb{}, lists};

  cudaGraphExec_t step = nullptr;
  unsigned captured_generation = 0;
  for (int rebuilds = 0; rebuilds < 5; ++rebuilds) {
    calculator.rebuild(sp::xyz(x), box);  // Outside the graph, since it waits.
    if (step == nullptr || calculator.generation() != captured_generation) {
      if (step != nullptr) check(cudaGraphExecDestroy(step));
      cudaGraph_t graph = nullptr;
      check(cudaStreamBeginCapture(gpu.stream(), cudaStreamCaptureModeThreadLocal));
      pull<<<1, 1, 0, gpu.stream()>>>(x.data());
      calculator.compute(sp::xyz(x), box, {.forces = sp::xyz(f)});
      check(cudaStreamEndCapture(gpu.stream(), &graph));
      check(cudaGraphInstantiate(&step, graph, cudaGraphInstantiateFlagUseNodePriority));
      check(cudaGraphDestroy(graph));
      captured_generation = calculator.generation();
    }
    for (int replay = 0; replay < lists.rebuild_interval; ++replay) check(cudaGraphLaunch(step, gpu.stream()));
  }
  calculator.check();  // Throws if a replay found trouble, such as a list that had expired.
  check(cudaGraphExecDestroy(step));

  const float force = sp::to_vector(gpu, f)[3];
  std::cout << "at a distance of sigma the force is " << force << ", and should be 24\n";
  return std::abs(force - 24) < 0.01F ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
