#pragma once

// Sorting on the host. sorting.cuh has the same from CUB.

#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>

#include <sparticle/core/buffer.hpp>
#include <sparticle/core/detail/scan.hpp>
#include <sparticle/core/host_executor.hpp>
#include <sparticle/core/portable.hpp>

namespace sparticle::detail {

/// Keys and values, each with a second array that a sort works in and that is free otherwise.
template <executor Executor>
struct sort_storage {
  executor_buffer<std::uint64_t, Executor> keys;
  executor_buffer<std::uint64_t, Executor> spare_keys;
  executor_buffer<std::uint32_t, Executor> values;
  executor_buffer<std::uint32_t, Executor> spare_values;
  executor_buffer<char, Executor> scratch;

  void make_room(const Executor& executor, std::size_t size) {
    reserve(executor, keys, size);
    reserve(executor, spare_keys, size);
    reserve(executor, values, size);
    reserve(executor, spare_values, size);
  }

  void swap_arrays() noexcept {
    std::swap(keys, spare_keys);
    std::swap(values, spare_values);
  }
};

/// A stable sort by the low `bits` of the keys. Radix, since `std::stable_sort` would allocate.
inline void sort_by_key(const host_executor& /*executor*/, sort_storage<host_executor>& storage, std::size_t size,
                        int bits) {
  constexpr int digit_bits = 11;
  constexpr std::size_t digits = std::size_t{1} << digit_bits;
  for (int low = 0; low < bits; low += digit_bits) {
    const auto digit = [&](std::size_t i) { return (storage.keys.data()[i] >> low) % digits; };
    std::array<std::size_t, digits> next{};
    for (std::size_t i = 0; i < size; ++i) ++next[digit(i)];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), std::size_t{0});
    for (std::size_t i = 0; i < size; ++i) {
      const std::size_t to = next[digit(i)]++;
      storage.spare_keys.data()[to] = storage.keys.data()[i];
      storage.spare_values.data()[to] = storage.values.data()[i];
    }
    storage.swap_arrays();
  }
}

}  // namespace sparticle::detail
