#define BOOST_TEST_MODULE sparticle
#include <boost/test/unit_test.hpp>

#if defined(__CUDACC__)
#include <cstdlib>
#include <iostream>
#include <string_view>

#include <sparticle/core/stream.cuh>

namespace {

/// With no GPU, ends the program with the code that CTest reports as skipped.
struct need_gpu {
  need_gpu() {
    if (sparticle::cuda_available()) return;
    const char* const required = std::getenv("SPARTICLE_REQUIRE_GPU");
    const bool fail = required != nullptr && std::string_view{required} == "1";
    std::cerr << (fail ? "failed: no GPU, and SPARTICLE_REQUIRE_GPU=1\n" : "skipped: no GPU\n");
    std::_Exit(fail ? 1 : 77);
  }
};

}  // namespace

BOOST_TEST_GLOBAL_FIXTURE(need_gpu);
#endif
