#pragma once

// The sparse back ends that this compiler has. CUB's sorts and scans are compiled once, in sparse.cu.

#include <cstddef>
#include <cstdint>

#include <sparticle/linalg/csr_matrix.hpp>
#if defined(__CUDACC__)
#include <sparticle/linalg/csr_matrix.cuh>

namespace sparticle::detail {

extern template void sort_indices(const cuda_executor&, stream_ordered_buffer<std::int32_t>&,
                                  stream_ordered_buffer<std::int32_t>&, std::size_t);
extern template void sort_indices(const cuda_executor&, stream_ordered_buffer<std::int64_t>&,
                                  stream_ordered_buffer<std::int64_t>&, std::size_t);
extern template void counts_to_offsets(const cuda_executor&, device_view<std::int64_t>);

}  // namespace sparticle::detail
#endif
