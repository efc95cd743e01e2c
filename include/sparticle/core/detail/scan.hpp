#pragma once

#include <cstddef>
#include <numeric>

#include <sparticle/core/host_executor.hpp>

namespace sparticle::detail {

/// Replaces each number by the sum up to and including it. scan.cuh has the same from CUB, which needs the scratch.
template <class Number>
void running_sum(const host_executor& /*executor*/, host_buffer<char>& /*scratch*/, Number* numbers, std::size_t size) {
  std::partial_sum(numbers, numbers + size, numbers);
}

}  // namespace sparticle::detail
