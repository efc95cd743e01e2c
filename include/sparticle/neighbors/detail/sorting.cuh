#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include <sparticle/core/cuda_executor.cuh>
#include <sparticle/core/detail/check.cuh>
#include <sparticle/neighbors/detail/sorting.hpp>

// These are templates only so that a source file that does not call them does not compile CUB's kernels.

namespace sparticle::detail {

template <std::same_as<cuda_executor> Executor, class Call>
void with_scratch(const Executor& executor, sort_storage<Executor>& storage, const char* what, const Call& call) {
  std::size_t bytes = 0;
  check(call(nullptr, bytes), what);
  reserve(executor, storage.scratch, bytes, bytes / 4);
  check(call(storage.scratch.data(), bytes), what);
}

template <std::same_as<cuda_executor> Executor>
void sort_by_key(const Executor& executor, sort_storage<Executor>& storage, std::size_t size, int bits) {
  if (size == 0 || bits == 0) return;
  cub::DoubleBuffer keys{storage.keys.data(), storage.spare_keys.data()};
  cub::DoubleBuffer values{storage.values.data(), storage.spare_values.data()};
  with_scratch(executor, storage, "sort", [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, values, static_cast<int>(size), 0, bits,
                                           executor.stream());
  });
  if (keys.selector != 0) storage.swap_arrays();
}

template <std::same_as<cuda_executor> Executor, class Number>
void running_sum(const Executor& executor, sort_storage<Executor>& storage, Number* numbers, std::size_t size) {
  if (size == 0) return;
  with_scratch(executor, storage, "scan", [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceScan::InclusiveSum(scratch, bytes, numbers, numbers, static_cast<int>(size), executor.stream());
  });
}

}  // namespace sparticle::detail
