#pragma once

#include <cuda_runtime.h>

#include <sparticle/core/error.hpp>

namespace sparticle::detail {

/// Throws unless the CUDA call that was to `what` succeeded.
inline void check(cudaError_t status, const char* what) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Reported now, so that it is not blamed on the next launch.
  const auto message = text("cannot ", what, ": ", cudaGetErrorString(status), " (", cudaGetErrorName(status), ')');
  if (status == cudaErrorMemoryAllocation) throw out_of_memory{message};
  throw vendor_error{static_cast<int>(status), message};
}

}  // namespace sparticle::detail
