#pragma once

#include <sparticle/core/portable.hpp>

namespace sparticle::detail {

/// Where the mesh, or a second list, runs beside the pairs. The host has no such place, and runs one after the other.
template <executor Executor>
class side_lane {
 public:
  explicit side_lane(const Executor& main) : main_{main} {}

  [[nodiscard]] const Executor& executor() const noexcept { return main_; }
  [[nodiscard]] const Executor& fork(const Executor& /*main*/) const { return main_; }
  void join(const Executor& /*main*/) const {}

 private:
  Executor main_;
};

}  // namespace sparticle::detail
