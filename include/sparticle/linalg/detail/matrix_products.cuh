#pragma once

#include <cusparse.h>

#include <cstddef>
#include <cstdint>

#include <sparticle/core/copy.hpp>
#include <sparticle/core/cuda_executor.cuh>
#include <sparticle/linalg/detail/cusparse.cuh>
#include <sparticle/linalg/detail/matrix_state.hpp>
#include <sparticle/linalg/detail/product.cuh>

namespace sparticle::detail {

template <class T, class Index>
void multiply_dense(matrix_state<T, Index, cuda_executor>& a, const product_call<T>& call, std::size_t width,
                    bool row_major) {
  const auto describe = [&](const T* data, std::size_t rows) {
    return cusparse_create(cusparseCreateDnMat, static_cast<std::int64_t>(rows), static_cast<std::int64_t>(width),
                           static_cast<std::int64_t>(row_major ? width : rows), const_cast<T*>(data), cusparse_real<T>,
                           row_major ? CUSPARSE_ORDER_ROW : CUSPARSE_ORDER_COL);
  };
  const auto b = describe(call.x, a.arrays.cols);
  const auto c = describe(call.y, a.arrays.rows);
  const auto with = [&](auto function, auto last) {
    check(
        function(a.plan.handle(), cusparse_operation(false), cusparse_operation(false), &call.alpha,
                 a.plan.descriptor(), b.get(), &call.beta, c.get(), cusparse_real<T>, CUSPARSE_SPMM_ALG_DEFAULT, last),
        "multiply a sparse matrix by a dense one");
  };
  std::size_t bytes = 0;
  with(cusparseSpMM_bufferSize, &bytes);
  auto scratch = cusparse_scratch(a.executor, bytes);
  with(cusparseSpMM, scratch.data());
}

template <class T, class Index>
csr_buffers<T, Index, cuda_executor> multiply_sparse(matrix_state<T, Index, cuda_executor>& a,
                                                     matrix_state<T, Index, cuda_executor>& b) {
  const cuda_executor& executor = a.executor;
  csr_buffers<T, Index, cuda_executor> result;
  result.offsets = allocate_zeros<Index>(executor, a.arrays.rows + 1);
  const auto c = cusparse_matrix(entries_of(result.view(a.arrays.rows, b.arrays.cols)));
  const auto product = cusparse_create(cusparseSpGEMM_createDescr);
  const T one = 1;
  const T zero = 0;
  const auto with = [&](auto function, auto... last) {
    check(function(a.plan.handle(), cusparse_operation(false), cusparse_operation(false), &one, a.plan.descriptor(),
                   b.plan.descriptor(), &zero, c.get(), cusparse_real<T>, CUSPARSE_SPGEMM_DEFAULT, product.get(),
                   last...),
          "multiply two sparse matrices");
  };
  const auto with_scratch = [&](auto function) {
    std::size_t bytes = 0;
    with(function, &bytes, nullptr);
    auto scratch = cusparse_scratch(executor, bytes);
    with(function, &bytes, scratch.data());
    return scratch;
  };
  const auto estimate = with_scratch(cusparseSpGEMM_workEstimation);
  const auto computed = with_scratch(cusparseSpGEMM_compute);

  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t entries = 0;
  check(cusparseSpMatGetSize(c.get(), &rows, &cols, &entries), "read the size of a product");
  if (entries == 0) return result;
  result.columns = executor.allocate<Index>(static_cast<std::size_t>(entries));
  result.values = executor.allocate<T>(static_cast<std::size_t>(entries));
  check(cusparseCsrSetPointers(c.get(), result.offsets.data(), result.columns.data(), result.values.data()),
        "point cuSPARSE at a product");
  with(cusparseSpGEMM_copy);
  executor.synchronize();
  return result;
}

}  // namespace sparticle::detail
