#include "support/sparse.hpp"

namespace sparticle::detail {

template void sort_indices(const cuda_executor&, stream_ordered_buffer<std::int32_t>&,
                           stream_ordered_buffer<std::int32_t>&, std::size_t);
template void sort_indices(const cuda_executor&, stream_ordered_buffer<std::int64_t>&,
                           stream_ordered_buffer<std::int64_t>&, std::size_t);
template void counts_to_offsets(const cuda_executor&, device_view<std::int64_t>);

}  // namespace sparticle::detail
