#pragma once

#include <map>

#include <sparticle/core/graph.cuh>
#include <sparticle/dynamics/detail/replay.hpp>

namespace sparticle::detail {

/// Captures each kind of work once for a generation of the calculator, and then replays its graph.
template <>
class replayer<cuda_executor> {
 public:
  template <class Work>
  void run(const cuda_executor& executor, int key, unsigned generation, const Work& work) {
    if (generation != generation_) graphs_.clear();
    generation_ = generation;
    graphs_.try_emplace(key, executor, work).first->second.launch();
  }

 private:
  std::map<int, graph> graphs_;
  unsigned generation_ = 0;
};

}  // namespace sparticle::detail
