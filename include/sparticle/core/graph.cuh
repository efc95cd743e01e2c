#pragma once

#include <cuda_runtime.h>

#include <concepts>
#include <memory>
#include <utility>

#include <sparticle/core/cuda_executor.cuh>
#include <sparticle/core/detail/check.cuh>

namespace sparticle {

/// Owns a CUDA graph: work that is recorded once and replayed with one launch.
class graph {
 public:
  /// Records, without running it, what `work()` queues on the executor's stream. Stream priorities are kept. If
  /// `work` throws, the capture ends and the stream is usable again.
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
    cudaGraphExec_t handle = nullptr;
    const cudaError_t status = cudaGraphInstantiate(&handle, captured, cudaGraphInstantiateFlagUseNodePriority);
    cudaGraphDestroy(captured);
    detail::check(status, "instantiate a graph");
    handle_.reset(handle);
  }

  /// Queues the recorded work on the executor's stream. Does not wait.
  void launch() const { detail::check(cudaGraphLaunch(handle_.get(), executor_.stream()), "launch a graph"); }

  [[nodiscard]] cudaGraphExec_t get() const noexcept { return handle_.get(); }

 private:
  struct destroy {
    void operator()(cudaGraphExec_t handle) const noexcept { cudaGraphExecDestroy(handle); }
  };
  cuda_executor executor_;
  std::unique_ptr<CUgraphExec_st, destroy> handle_;
};

}  // namespace sparticle
