#pragma once

// `neighbor_list` on the GPU.

#include <sparticle/core/cuda_executor.cuh>
#include <sparticle/core/detail/scan.cuh>
#include <sparticle/neighbors/detail/row_search.cuh>
#include <sparticle/neighbors/neighbor_list.hpp>
