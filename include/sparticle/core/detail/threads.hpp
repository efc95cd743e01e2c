#pragma once

// The only code that differs between sources built with OpenMP and without. The two kinds may be linked into one
// program, so each has a name of its own, and an executor carries the one of the source that made it.

#if defined(_OPENMP)
#include <omp.h>
#endif

namespace sparticle::detail {

/// One part of a loop. It must not throw.
struct part_call {
  void (*function)(const void* context, int part);
  const void* context;
};

#if defined(_OPENMP)
struct openmp_threads {
  static int count(int wanted) { return wanted > 0 ? wanted : omp_get_max_threads(); }

  static void run(int parts, part_call call) {
#pragma omp parallel for num_threads(parts) schedule(static, 1) if (parts > 1)
    for (int part = 0; part < parts; ++part) call.function(call.context, part);
  }
};
using threads_of_this_source = openmp_threads;
#else
struct one_thread {
  static int count(int /*wanted*/) { return 1; }

  static void run(int parts, part_call call) {
    for (int part = 0; part < parts; ++part) call.function(call.context, part);
  }
};
using threads_of_this_source = one_thread;
#endif

}  // namespace sparticle::detail
