#pragma once

#include <cstddef>
#include <cub/device/device_scan.cuh>

#include <sparticle/core/cuda_executor.cuh>
#include <sparticle/core/detail/scan.cuh>
#include <sparticle/core/detail/sort.cuh>
#include <sparticle/core/view.hpp>
#include <sparticle/linalg/detail/ordering.hpp>

namespace sparticle::detail {

template <class Count>
void counts_to_offsets(const cuda_executor& executor, device_view<Count> counts) {
  stream_ordered_buffer<char> scratch;
  with_scratch(executor, scratch, "sum counts", [&](void* memory, std::size_t& bytes) {
    return cub::DeviceScan::ExclusiveSum(memory, bytes, counts.data(), counts.size(), executor.stream());
  });
}

}  // namespace sparticle::detail
