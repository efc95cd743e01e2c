// Shows in a few seconds that the CUDA targets bring C++20, the headers, cuFFT and cuSPARSE. It needs no GPU.

#include <cufft.h>
#include <cusparse.h>

#include <sparticle/core/portable.hpp>

static_assert(sparticle::real<float>);

int main() {
  int version = 0;
  const bool linked = cufftGetVersion(&version) == CUFFT_SUCCESS &&
                      cusparseGetProperty(MAJOR_VERSION, &version) == CUSPARSE_STATUS_SUCCESS;
  return linked ? 0 : 1;
}
