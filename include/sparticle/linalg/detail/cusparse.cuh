#pragma once

// Owners of cuSPARSE's objects, and its matrix-vector product.

#include <cusparse.h>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>

#include <sparticle/core/cuda_executor.cuh>
#include <sparticle/core/error.hpp>
#include <sparticle/linalg/detail/csr_arrays.hpp>
#include <sparticle/linalg/detail/product.hpp>

namespace sparticle::detail {

inline void check(cusparseStatus_t status, const char* what) {
  if (status == CUSPARSE_STATUS_SUCCESS) return;
  const auto message =
      text("cannot ", what, ": ", cusparseGetErrorString(status), " (", cusparseGetErrorName(status), ')');
  if (status == CUSPARSE_STATUS_ALLOC_FAILED) throw out_of_memory{message};
  throw vendor_error{static_cast<int>(status), message};
}

struct cusparse_deleter {
  void operator()(cusparseHandle_t handle) const noexcept { cusparseDestroy(handle); }
  void operator()(cusparseSpMatDescr_t matrix) const noexcept { cusparseDestroySpMat(matrix); }
  void operator()(cusparseDnVecDescr_t dense) const noexcept { cusparseDestroyDnVec(dense); }
  void operator()(cusparseDnMatDescr_t dense) const noexcept { cusparseDestroyDnMat(dense); }
  void operator()(cusparseSpSVDescr_t solve) const noexcept { cusparseSpSV_destroyDescr(solve); }
};

template <class Handle>
using cusparse_owner = std::unique_ptr<std::remove_pointer_t<Handle>, cusparse_deleter>;

/// Owns what `create(&handle, arguments...)` makes.
template <class Handle, class... Parameters, class... Arguments>
cusparse_owner<Handle> cusparse_create(cusparseStatus_t (*create)(Handle*, Parameters...), Arguments... arguments) {
  Handle handle = nullptr;
  check(create(&handle, arguments...), "create a cuSPARSE object");
  return cusparse_owner<Handle>{handle};
}

template <class T>
inline constexpr cudaDataType cusparse_real = std::same_as<T, float> ? CUDA_R_32F : CUDA_R_64F;

template <class Index>
inline constexpr cusparseIndexType_t cusparse_index = sizeof(Index) == 4 ? CUSPARSE_INDEX_32I : CUSPARSE_INDEX_64I;

inline cusparseOperation_t cusparse_operation(bool transposed) {
  return transposed ? CUSPARSE_OPERATION_TRANSPOSE : CUSPARSE_OPERATION_NON_TRANSPOSE;
}

inline cusparse_owner<cusparseHandle_t> cusparse_handle(const cuda_executor& executor) {
  auto handle = cusparse_create(cusparseCreate);
  check(cusparseSetStream(handle.get(), executor.stream()), "give cuSPARSE a stream");
  return handle;
}

// Descriptors are made mutable, since only those take attributes and new pointers. No input is written through them.
template <class T, class Index>
cusparse_owner<cusparseSpMatDescr_t> cusparse_matrix(const csr_entries<T, Index>& a) {
  return cusparse_create(cusparseCreateCsr, a.rows, a.cols, a.entries, const_cast<Index*>(a.offsets),
                         const_cast<Index*>(a.columns), const_cast<T*>(a.values), cusparse_index<Index>,
                         cusparse_index<Index>, CUSPARSE_INDEX_BASE_ZERO, cusparse_real<T>);
}

inline stream_ordered_buffer<std::byte> cusparse_scratch(const cuda_executor& executor, std::size_t bytes) {
  return executor.allocate<std::byte>(std::max<std::size_t>(bytes, 1));
}

/// A vector's descriptor, made at the first use and redirected at the others.
class cusparse_vector {
 public:
  template <class T>
  cusparseDnVecDescr_t at(const T* data, std::int64_t size) {
    if (!descriptor_) descriptor_ = cusparse_create(cusparseCreateDnVec, size, const_cast<T*>(data), cusparse_real<T>);
    check(cusparseDnVecSetValues(descriptor_.get(), const_cast<T*>(data)), "point cuSPARSE at a vector");
    return descriptor_.get();
  }

 private:
  cusparse_owner<cusparseDnVecDescr_t> descriptor_;
};

/// `cusparseSpMV` for a matrix with entries. It has a descriptor of its own, which preprocessing ties to one buffer.
template <class T, class Index>
class cusparse_product {
 public:
  cusparse_product(const cuda_executor& executor, const csr_entries<T, Index>& a, bool transposed, bool deterministic)
      : handle_{cusparse_handle(executor)},
        matrix_{cusparse_matrix(a)},
        x_size_{transposed ? a.rows : a.cols},
        y_size_{transposed ? a.cols : a.rows},
        operation_{cusparse_operation(transposed)},
        algorithm_{deterministic ? CUSPARSE_SPMV_CSR_ALG2 : CUSPARSE_SPMV_CSR_ALG1} {
    auto x = executor.allocate<T>(x_size_);
    auto y = executor.allocate<T>(y_size_);
    const product_call<T> sample{x.data(), y.data()};
    std::size_t bytes = 0;
    call_with(cusparseSpMV_bufferSize, sample, &bytes, "size cuSPARSE's product");
    scratch_ = cusparse_scratch(executor, bytes);
    if (!transposed) call_with(cusparseSpMV_preprocess, sample, scratch_.data(), "prepare cuSPARSE's product");
  }

  void multiply(const product_call<T>& call) {
    call_with(cusparseSpMV, call, scratch_.data(), "multiply with cuSPARSE");
  }
  [[nodiscard]] std::size_t bytes() const { return scratch_.size(); }

 private:
  template <class Function, class Last>
  void call_with(Function function, const product_call<T>& call, Last last, const char* what) {
    check(function(handle_.get(), operation_, &call.alpha, matrix_.get(), x_.at(call.x, x_size_), &call.beta,
                   y_.at(call.y, y_size_), cusparse_real<T>, algorithm_, last),
          what);
  }

  cusparse_owner<cusparseHandle_t> handle_;
  cusparse_owner<cusparseSpMatDescr_t> matrix_;
  cusparse_vector x_;
  cusparse_vector y_;
  std::int64_t x_size_;
  std::int64_t y_size_;
  cusparseOperation_t operation_;
  cusparseSpMVAlg_t algorithm_;
  stream_ordered_buffer<std::byte> scratch_;
};

}  // namespace sparticle::detail
