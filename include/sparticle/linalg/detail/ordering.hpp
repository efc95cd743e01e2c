#pragma once

// Sorting, scanning and searching of indices. ordering.cuh has the CUDA forms.

#include <cstddef>
#include <numeric>
#include <utility>
#include <vector>

#include <sparticle/core/buffer.hpp>
#include <sparticle/core/host_executor.hpp>
#include <sparticle/core/portable.hpp>
#include <sparticle/core/view.hpp>

namespace sparticle::detail {

/// The first place in [begin, end) whose element is at least `value`, or `end`.
template <class Index>
SPARTICLE_HD Index first_at_least(const Index* sorted, Index begin, Index end, Index value) {
  while (begin < end) {
    const Index middle = begin + (end - begin) / 2;
    if (sorted[middle] < value) {
      begin = middle + 1;
    } else {
      end = middle;
    }
  }
  return begin;
}

/// Sorts `keys`, which lie in [0, bound), and `order` along with them. Equal keys keep their order.
template <class Index>
void sort_indices(const host_executor& executor, host_buffer<Index>& keys, host_buffer<Index>& order,
                  std::size_t bound) {
  constexpr int digit_bits = 11;
  constexpr std::size_t digits = std::size_t{1} << digit_bits;
  auto next_keys = executor.allocate<Index>(keys.size());
  auto next_order = executor.allocate<Index>(keys.size());
  for (int shift = 0; shift < 64 && (bound >> shift) > 0; shift += digit_bits) {
    const auto digit = [&](std::size_t i) { return (static_cast<std::size_t>(keys.data()[i]) >> shift) % digits; };
    std::vector<std::size_t> places(digits);
    for (std::size_t i = 0; i < keys.size(); ++i) ++places[digit(i)];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), std::size_t{0});
    for (std::size_t i = 0; i < keys.size(); ++i) {
      const std::size_t place = places[digit(i)]++;
      next_keys.data()[place] = keys.data()[i];
      next_order.data()[place] = order.data()[i];
    }
    std::swap(keys, next_keys);
    std::swap(order, next_order);
  }
}

/// Replaces each count by the sum of those before it.
template <class Count>
void counts_to_offsets(const host_executor& /*executor*/, host_view<Count> counts) {
  std::exclusive_scan(counts.begin(), counts.end(), counts.begin(), Count{0});
}

}  // namespace sparticle::detail
