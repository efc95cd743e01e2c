#pragma once

#include <atomic>
#include <concepts>
#include <cstdint>

#include <sparticle/core/math.hpp>

namespace sparticle::detail {

/// The 64-bit type that CUDA's atomics take.
using word64 = unsigned long long;

/// The bits of a double as an integer. Doubles that are not negative are ordered as their bits are, so `atomic_max` can
/// find the largest of them.
SPARTICLE_DETAIL_INLINE word64 ordered_bits(double value) { return same_bits<word64>(value); }

SPARTICLE_DETAIL_INLINE double from_ordered_bits(word64 bits) { return same_bits<double>(bits); }

/// Adds to a number that other threads add to as well, and returns its old value. Like the other atomics here, it does
/// not order other reads and writes.
template <class T>
SPARTICLE_DETAIL_INLINE T atomic_add(T* target, T value) {
#if defined(__CUDA_ARCH__)
  if constexpr (std::same_as<T, std::int64_t>) {
    return static_cast<T>(atomicAdd(reinterpret_cast<word64*>(target), static_cast<word64>(value)));
  } else {
    return atomicAdd(target, value);
  }
#else
  return std::atomic_ref<T>{*target}.fetch_add(value, std::memory_order_relaxed);
#endif
}

SPARTICLE_DETAIL_INLINE int atomic_exchange(int* target, int value) {
#if defined(__CUDA_ARCH__)
  return atomicExch(target, value);
#else
  return std::atomic_ref<int>{*target}.exchange(value, std::memory_order_relaxed);
#endif
}

SPARTICLE_DETAIL_INLINE void atomic_or(unsigned* target, unsigned bits) {
#if defined(__CUDA_ARCH__)
  if ((bits & ~*static_cast<volatile unsigned*>(target)) != 0) atomicOr(target, bits);
#else
  std::atomic_ref<unsigned>{*target}.fetch_or(bits, std::memory_order_relaxed);
#endif
}

SPARTICLE_DETAIL_INLINE void atomic_max(word64* target, word64 value) {
#if defined(__CUDA_ARCH__)
  if (*static_cast<volatile word64*>(target) < value) atomicMax(target, value);
#else
  const std::atomic_ref<word64> shared{*target};
  word64 seen = shared.load(std::memory_order_relaxed);
  while (seen < value && !shared.compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
  }
#endif
}

}  // namespace sparticle::detail
