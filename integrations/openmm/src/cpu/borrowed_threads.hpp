#pragma once

#include <openmm/internal/ThreadPool.h>

#include <sparticle/core/thread_pool.hpp>

namespace sparticle_openmm {

/// Lends a Context's threads to the library. Threads of our own would compete with them for the cores.
class borrowed_threads : public sparticle::thread_pool {
 public:
  explicit borrowed_threads(OpenMM::ThreadPool& threads) : threads_{&threads} {}

  [[nodiscard]] int size() const override { return threads_->getNumThreads(); }

  /// The calling thread does the first part while the others wake.
  void run(int parts, sparticle::loop_part work) override {
    threads_->execute([&](OpenMM::ThreadPool& /*pool*/, int thread) {
      if (thread > 0 && thread < parts) work(thread);
    });
    work(0);
    threads_->waitForThreads();
  }

 private:
  OpenMM::ThreadPool* threads_;
};

}  // namespace sparticle_openmm
