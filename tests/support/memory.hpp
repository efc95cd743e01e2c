#pragma once

// An executor whose memory is counted, starts as NaN, and runs out on request.

#include <cstddef>
#include <cstring>
#include <memory>
#include <memory_resource>
#include <new>

#include "tests/support/backend.hpp"

namespace tests {

struct memory_counts {
  int allocations = 0;
  int failing = 0;  ///< The allocation to refuse, from 1.
  std::size_t held = 0;

  bool grant(std::size_t bytes) {
    if (++allocations == failing) return false;
    held += bytes;
    return true;
  }
};

/// Fills each allocation with bits that are NaN as a number and -1 as an index.
#if defined(__CUDACC__)
struct poisoned_memory : sp::device_allocator, memory_counts {
  void* allocate(std::size_t bytes, cudaStream_t stream) override {
    if (!grant(bytes)) throw sp::out_of_memory{"the test refuses this allocation"};
    void* data = device_allocator::allocate(bytes, stream);
    sp::detail::check(cudaMemsetAsync(data, 0xff, bytes, stream), "poison memory");
    return data;
  }
  void deallocate(void* data, std::size_t bytes, cudaStream_t stream) noexcept override {
    held -= bytes;
    device_allocator::deallocate(data, bytes, stream);
  }
};
#else
struct poisoned_memory : std::pmr::memory_resource, memory_counts {
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    if (!grant(bytes)) throw std::bad_alloc{};
    return std::memset(std::pmr::new_delete_resource()->allocate(bytes, alignment), 0xff, bytes);
  }
  void do_deallocate(void* data, std::size_t bytes, std::size_t alignment) override {
    held -= bytes;
    std::pmr::new_delete_resource()->deallocate(data, bytes, alignment);
  }
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};
#endif

struct poisoned_executor {
  std::shared_ptr<poisoned_memory> memory = std::make_shared<poisoned_memory>();
#if defined(__CUDACC__)
  executor on{sp::stream{}, memory};
#else
  executor on{{.memory = memory.get()}};
#endif
};

/// Makes a call, and makes it again if it runs out of memory.
struct retry_once {
  int* failures;

  template <class Call>
  auto operator()(const Call& call) const {
    try {
      return call();
    } catch (const sp::out_of_memory&) {
      ++*failures;
      return call();
    }
  }
};

/// Runs `scenario(executor, retry)` with its first allocation failing, then with its second, and so on to the last. The
/// scenario makes each call that may allocate through `retry`, and checks its own results. Each failure must come out
/// as one exception, and all memory must come back.
template <class Scenario>
void fail_each_allocation(const Scenario& scenario) {
  for (int failing = 1;; failing += brief() ? 1 + failing / 2 : 1) {
    BOOST_TEST_INFO_SCOPE("allocation " << failing << " fails");
    const poisoned_executor counted;
    counted.memory->failing = failing;
    int failures = 0;
    scenario(counted.on, retry_once{&failures});
    const bool reached = counted.memory->allocations >= failing;
    BOOST_TEST(failures == (reached ? 1 : 0));
    BOOST_TEST(counted.memory->held == 0U);
    if (reached) continue;
    BOOST_TEST(failing > 1, "the scenario has " << failing - 1 << " allocations");
    return;
  }
}

}  // namespace tests
