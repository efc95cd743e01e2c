// Built twice: by nvcc for the GPU, and by the C++ compiler for the host.

#include "support/sparse.hpp"
#if defined(__CUDACC__)
#include <sparticle/operators/cuda.cuh>
#else
#include <sparticle/pme/fftw.hpp>
#endif

#include "support/operators.hpp"

#if defined(__CUDACC__)
SUPPORT_OPERATORS(, sparticle::cuda_executor);
#else
SUPPORT_OPERATORS(, sparticle::host_executor);
#endif
