// Built twice: with OpenMP and without.

#include <cstddef>
#include <set>
#include <thread>
#include <vector>

#include <sparticle/core/detail/loops.hpp>

#if !defined(COUNT_THREADS)
#define COUNT_THREADS count_threads_threaded
#endif

struct note_thread {
  std::thread::id* threads;

  void operator()(std::size_t index) const { threads[index] = std::this_thread::get_id(); }
};

/// How many threads a long loop runs on, if the executor is asked for three.
std::size_t COUNT_THREADS() {
  std::vector<std::thread::id> threads(100'000);
  sparticle::detail::for_each(sparticle::host_executor{{.threads = 3}}, threads.size(), note_thread{threads.data()});
  return std::set(threads.begin(), threads.end()).size();
}
