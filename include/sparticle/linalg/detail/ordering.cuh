#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <type_traits>
#include <utility>

#include <sparticle/core/cuda_executor.cuh>
#include <sparticle/core/detail/check.cuh>
#include <sparticle/core/view.hpp>
#include <sparticle/linalg/detail/ordering.hpp>

namespace sparticle::detail {

/// Calls a CUB algorithm twice: for the size of its scratch memory, and with it.
template <class Algorithm>
void with_cub_scratch(const cuda_executor& executor, const char* what, const Algorithm& algorithm) {
  std::size_t bytes = 0;
  check(algorithm(nullptr, bytes), what);
  auto scratch = executor.allocate<std::byte>(std::max<std::size_t>(bytes, 1));
  check(algorithm(scratch.data(), bytes), what);
}

template <class Index>
void sort_indices(const cuda_executor& executor, stream_ordered_buffer<Index>& keys,
                  stream_ordered_buffer<Index>& order, std::size_t bound) {
  if (keys.empty()) return;
  using bits = std::make_unsigned_t<Index>;
  auto next_keys = executor.allocate<Index>(keys.size());
  auto next_order = executor.allocate<Index>(keys.size());
  cub::DoubleBuffer<bits> both_keys{reinterpret_cast<bits*>(keys.data()), reinterpret_cast<bits*>(next_keys.data())};
  cub::DoubleBuffer<Index> both_orders{order.data(), next_order.data()};
  with_cub_scratch(executor, "sort a matrix's entries", [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, both_keys, both_orders, static_cast<bits>(keys.size()), 0,
                                           static_cast<int>(std::bit_width(bound)), executor.stream());
  });
  if (both_keys.selector == 1) std::swap(keys, next_keys);
  if (both_orders.selector == 1) std::swap(order, next_order);
}

template <class Count>
void counts_to_offsets(const cuda_executor& executor, device_view<Count> counts) {
  with_cub_scratch(executor, "sum counts", [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceScan::ExclusiveSum(scratch, bytes, counts.data(), counts.size(), executor.stream());
  });
}

}  // namespace sparticle::detail
