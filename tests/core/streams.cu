#include <thrust/device_vector.h>

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <vector>

#include <sparticle/core/graph.cuh>
#include <sparticle/core/memory.cuh>
#include <sparticle/core/xyz_view.hpp>

#include "tests/support/backend.hpp"

namespace {

__global__ void add_after(int* value, int amount, long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
  *value += amount;
}

struct counting_allocator : sp::device_allocator {
  std::size_t held = 0;

  void* allocate(std::size_t bytes, cudaStream_t stream) override {
    held += bytes;
    return device_allocator::allocate(bytes, stream);
  }
  void deallocate(void* data, std::size_t bytes, cudaStream_t stream) noexcept override {
    held -= bytes;
    device_allocator::deallocate(data, bytes, stream);
  }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(streams)

BOOST_AUTO_TEST_CASE(an_event_orders_two_streams) {
  const sp::cuda_executor slow;
  const sp::cuda_executor fast{sp::stream{sp::stream_priority::high}};
  auto value = sp::to_buffer(slow, std::vector{1});
  add_after<<<1, 1, 0, slow.stream()>>>(value.data(), 2, 20'000'000);
  const sp::event added;
  added.record(slow.stream());
  added.block(fast.stream());
  BOOST_TEST(sp::to_vector(fast, value).front() == 3);
  BOOST_TEST(added.done());

  int low = 0;
  int high = 0;
  cudaStreamGetPriority(slow.stream(), &low);
  cudaStreamGetPriority(fast.stream(), &high);
  BOOST_TEST(high < low);
}

BOOST_AUTO_TEST_CASE(a_buffer_returns_to_the_callers_allocator_after_its_executor_is_gone) {
  const auto allocator = std::make_shared<counting_allocator>();
  auto numbers = sp::cuda_executor{sp::stream{}, allocator}.allocate<double>(10);
  BOOST_TEST(allocator->held == 80U);
  numbers = {};
  BOOST_TEST(allocator->held == 0U);
  BOOST_TEST(cudaGetLastError() == cudaSuccess);
}

BOOST_AUTO_TEST_CASE(device_pinned_and_thrust_memory_work_together) {
  const sp::cuda_executor gpu;
  const thrust::device_vector<float> numbers(std::vector<float>{1, 2, 3, 4, 5, 6});
  static_assert(std::same_as<decltype(sp::xyz(numbers)), sp::xyz_view<const float, sp::device_space>>);
  BOOST_TEST_REQUIRE(cudaStreamSynchronize(nullptr) == cudaSuccess);
  auto device = sp::allocate_device<float>(6);
  auto pinned = sp::allocate_pinned<float>(6);
  sp::copy(gpu, numbers, device);
  sp::copy(gpu, device, pinned);
  gpu.synchronize();
  BOOST_TEST(pinned.view()[5] == 6);
}

BOOST_AUTO_TEST_CASE(a_graph_replays_and_a_failed_capture_frees_the_stream) {
  const sp::cuda_executor gpu;
  auto value = sp::to_buffer(gpu, std::vector{0});
  BOOST_CHECK_THROW((sp::graph{gpu, [] { throw std::range_error{"abandoned"}; }}), std::range_error);
  BOOST_TEST(!gpu.capturing());
  const sp::graph add{gpu, [&] { add_after<<<1, 1, 0, gpu.stream()>>>(value.data(), 5, 0); }};
  add.launch();
  add.launch();
  BOOST_TEST(sp::to_vector(gpu, value).front() == 10);
}

BOOST_AUTO_TEST_SUITE_END()
