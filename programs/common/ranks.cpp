// For the precision PROGRAMS_REAL: on the GPU when nvcc compiles it, and else on the host.

#include "programs/common/ranks.hpp"

#if defined(__CUDACC__)
using back_end = sparticle::cuda_executor;
#else
using back_end = sparticle::host_executor;
#endif

template class sparticle::distributed_calculator<PROGRAMS_REAL, back_end>;
template class sparticle::distributed_simulation<PROGRAMS_REAL, back_end>;
