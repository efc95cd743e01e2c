#pragma once

// How the benchmarks time their work and print their rows.

#include <algorithm>
#include <chrono>
#include <iomanip>
#include <iostream>
#include <string>
#include <vector>

#include "programs/common/backend.hpp"

namespace bench {

namespace sp = sparticle;
using programs::text;

inline double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

double wall_milliseconds(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>{std::chrono::steady_clock::now() - start}.count();
}

/// Makes `calls` calls of `work` in a row, waits for them, and returns the milliseconds for one.
template <class Executor, class Work>
double time_batch(const Executor& executor, int calls, const Work& work) {
  sp::timer clock{executor};
  for (int call = 0; call < calls; ++call) work();
  clock.stop();
  return clock.milliseconds() / calls;
}

template <class Executor, class Work>
double median_of_five_batches(const Executor& executor, int calls, const Work& work) {
  std::vector<double> times(5);
  for (double& time : times) time = time_batch(executor, calls, work);
  return median(times);
}

/// The time for one call of `work`: the median of five batches of `calls` calls, after one call to warm up.
template <class Executor, class Work>
double milliseconds(const Executor& executor, int calls, const Work& work) {
  work();
  return median_of_five_batches(executor, calls, work);
}

/// The same with batches of about 20 ms, whose length is found by timing one more call.
template <class Executor, class Work>
double milliseconds(const Executor& executor, const Work& work) {
  work();
  const int calls = static_cast<int>(std::clamp(20 / time_batch(executor, 1, work), 1.0, 500.0));
  return median_of_five_batches(executor, calls, work);
}

/// Prints its arguments into a string, with three digits for a number.
template <class... Parts>
std::string brief(const Parts&... parts) {
  return text(std::setprecision(3), parts...);
}

/// Prints who did the work, the workload, the milliseconds and the notes, with tabs between them.
template <class... Notes>
void print_row(const std::string& who, const std::string& workload, double time, const Notes&... notes) {
  std::cout << text(who, '\t', workload, '\t', std::setprecision(5), time, '\t', brief(notes...), '\n') << std::flush;
}

}  // namespace bench
