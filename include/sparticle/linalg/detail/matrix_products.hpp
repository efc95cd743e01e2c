#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include <sparticle/core/copy.hpp>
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

/// Row by row: list the products, sort them by column, and sum the runs.
template <class T, class Index>
csr_buffers<T, Index, host_executor> multiply_sparse(matrix_state<T, Index, host_executor>& left,
                                                     matrix_state<T, Index, host_executor>& right) {
  const auto& a = left.arrays;
  const auto& b = right.arrays;
  std::vector<Index> offsets{0};
  std::vector<Index> columns;
  std::vector<T> values;
  std::vector<std::pair<Index, T>> terms;
  for (std::size_t row = 0; row < a.rows; ++row) {
    terms.clear();
    for (Index ik = a.offsets[row]; ik < a.offsets[row + 1]; ++ik) {
      for (Index kj = b.offsets[a.columns[ik]]; kj < b.offsets[a.columns[ik] + 1]; ++kj) {
        terms.emplace_back(b.columns[kj], a.values[ik] * b.values[kj]);
      }
    }
    std::sort(terms.begin(), terms.end(), [](const auto& x, const auto& y) { return x.first < y.first; });
    for (std::size_t k = 0; k < terms.size(); ++k) {
      if (k == 0 || terms[k].first != terms[k - 1].first) {
        columns.push_back(terms[k].first);
        values.push_back(0);
      }
      values.back() += terms[k].second;
    }
    require_indexable<Index>(a.rows, b.cols, columns.size());
    offsets.push_back(static_cast<Index>(columns.size()));
  }
  return {to_buffer(left.executor, offsets), to_buffer(left.executor, columns), to_buffer(left.executor, values)};
}

}  // namespace sparticle::detail
