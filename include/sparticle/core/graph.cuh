#pragma once

#include <cuda_runtime.h>

#include <concepts>
#include <utility>

#include <sparticle/core/cuda_executor.cuh>
#include <sparticle/core/detail/check.cuh>
#include <sparticle/core/detail/recorder.cuh>

namespace sparticle {

/// Owns a CUDA graph: work that is recorded once and replayed with one launch.
class graph {
 public:
  /// Records, without running it, what `work()` queues on the executor's stream. Stream priorities are kept. If
  /// `work` throws, the capture ends and the stream is usable again. This is CUDA's stream capture: it does not work on
  /// the legacy default stream, and no thread may call `cudaDeviceSynchronize` while it lasts.
  template <std::invocable Work>
  graph(cuda_executor executor, Work&& work) : executor_{std::move(executor)} {
    detail::check(cudaStreamBeginCapture(executor_.stream(), cudaStreamCaptureModeThreadLocal), "begin a capture");
    cudaGraph_t captured = nullptr;
    try {
      std::forward<Work>(work)();
    } catch (...) {
      if (cudaStreamEndCapture(executor_.stream(), &captured) == cudaSuccess) cudaGraphDestroy(captured);
      cudaGetLastError();
      throw;
    }
    detail::check(cudaStreamEndCapture(executor_.stream(), &captured), "end a capture");
    handle_ = detail::instantiate(detail::graph_nodes{captured});
  }

  /// Queues the recorded work on the executor's stream. Does not wait.
  void launch() const { detail::check(cudaGraphLaunch(handle_.get(), executor_.stream()), "launch a graph"); }

  [[nodiscard]] cudaGraphExec_t get() const noexcept { return handle_.get(); }

 private:
  cuda_executor executor_;
  detail::ready_graph handle_;
};

}  // namespace sparticle
