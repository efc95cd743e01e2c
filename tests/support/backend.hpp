#pragma once

// A test source that includes this runs on the CUDA back end when nvcc compiles it, and else on the host's.

#include <boost/test/unit_test.hpp>
#include <cstdlib>
#include <exception>
#include <string>
#include <string_view>
#include <tuple>

#include <sparticle/core/copy.hpp>
#include <sparticle/core/host_executor.hpp>
#include <sparticle/core/timer.hpp>
#if defined(__CUDACC__)
#include <sparticle/core/cuda_executor.cuh>
#include <sparticle/core/timer.cuh>
#endif

namespace sp = sparticle;

namespace tests {

#if defined(__CUDACC__)
using executor = sp::cuda_executor;
#else
using executor = sp::host_executor;
#endif

using precisions = std::tuple<float, double>;

/// Set for compute-sanitizer, under which a launch takes milliseconds. Tests that repeat kernels then do so less often.
inline bool brief() { return std::getenv("SPARTICLE_BRIEF_TESTS") != nullptr; }

/// For `precondition`, on a test that needs all its repetitions and whose kernels other tests run too.
inline boost::test_tools::assertion_result not_brief(boost::unit_test::test_unit_id /*test*/) { return !brief(); }

/// For BOOST_CHECK_EXCEPTION: whether the message holds `words`.
inline auto says(std::string_view words) {
  return [words = std::string{words}](const std::exception& thrown) {
    BOOST_TEST_INFO("the message is: " << thrown.what());
    return std::string_view{thrown.what()}.find(words) != std::string_view::npos;
  };
}

}  // namespace tests
