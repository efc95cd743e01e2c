#pragma once

#include <chrono>

#include <sparticle/core/host_executor.hpp>
#include <sparticle/core/portable.hpp>

namespace sparticle {

/// Times the work that an executor is given between `start()`, or construction, and `stop()`. Neither waits.
template <executor Executor>
class timer;

template <executor Executor>
timer(const Executor&) -> timer<Executor>;

template <>
class timer<host_executor> {
 public:
  explicit timer(const host_executor& /*executor*/) {}

  void start() { stop_ = start_ = clock::now(); }
  void stop() { stop_ = clock::now(); }
  [[nodiscard]] double milliseconds() const {
    return std::chrono::duration<double, std::milli>{stop_ - start_}.count();
  }

 private:
  using clock = std::chrono::steady_clock;
  clock::time_point start_ = clock::now();
  clock::time_point stop_ = start_;
};

}  // namespace sparticle
