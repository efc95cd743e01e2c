#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cub/device/device_radix_sort.cuh>

#include <sparticle/core/cuda_executor.cuh>
#include <sparticle/core/detail/scan.cuh>
#include <sparticle/neighbors/detail/sorting.hpp>

namespace sparticle::detail {

/// A template only so that a source file that does not call it does not compile CUB's kernels.
template <std::same_as<cuda_executor> Executor>
void sort_by_key(const Executor& executor, sort_storage<Executor>& storage, std::size_t size, int bits) {
  if (size == 0 || bits == 0) return;
  cub::DoubleBuffer keys{storage.keys.data(), storage.spare_keys.data()};
  cub::DoubleBuffer values{storage.values.data(), storage.spare_values.data()};
  with_scratch(executor, storage.scratch, "sort", [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, values, static_cast<int>(size), 0, bits,
                                           executor.stream());
  });
  if (keys.selector != 0) storage.swap_arrays();
}

}  // namespace sparticle::detail
