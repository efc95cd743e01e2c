#pragma once

#include <cstddef>

#include <sparticle/core/detail/loops.hpp>
#include <sparticle/core/host_executor.hpp>
#include <sparticle/linalg/detail/matrix_state.hpp>

namespace sparticle::detail {

template <class T, class Index>
void multiply_dense(matrix_state<T, Index, host_executor>& matrix, const product_call<T>& call, std::size_t width,
                    bool row_major) {
  const auto& a = matrix.arrays;
  for_each(matrix.executor, a.rows * width, [&](std::size_t place) {
    const std::size_t row = row_major ? place / width : place % a.rows;
    const T* column = call.x + (row_major ? place % width : place / a.rows * a.cols);
    T sum = 0;
    for (Index k = a.offsets[row]; k < a.offsets[row + 1]; ++k) {
      sum += a.values[k] * column[a.columns[k] * (row_major ? width : 1)];
    }
    call.store(place, sum);
  });
}

}  // namespace sparticle::detail
