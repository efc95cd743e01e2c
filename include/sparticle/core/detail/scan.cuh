#pragma once

#include <cstddef>
#include <cub/device/device_scan.cuh>

#include <sparticle/core/cuda_executor.cuh>
#include <sparticle/core/detail/check.cuh>

namespace sparticle::detail {

/// Makes a CUB call twice: for the size of its scratch, and then for its work.
template <class Call>
void with_scratch(const cuda_executor& executor, stream_ordered_buffer<char>& scratch, const char* what,
                  const Call& call) {
  // CUB would take an error that the caller has dealt with long ago for one of its own. It clears it in any case.
  cudaGetLastError();
  std::size_t bytes = 0;
  check(call(nullptr, bytes), what);
  reserve(executor, scratch, bytes + 1, bytes / 4);  // Never null, which would only ask for the size again.
  check(call(scratch.data(), bytes), what);
}

template <class Number>
void running_sum(const cuda_executor& executor, stream_ordered_buffer<char>& scratch, Number* numbers,
                 std::size_t size) {
  if (size == 0) return;
  with_scratch(executor, scratch, "scan", [&](void* memory, std::size_t& bytes) {
    return cub::DeviceScan::InclusiveSum(memory, bytes, numbers, numbers, static_cast<int>(size), executor.stream());
  });
}

}  // namespace sparticle::detail
