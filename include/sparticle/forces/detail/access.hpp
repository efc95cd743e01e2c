#pragma once

#include <utility>

namespace sparticle::detail {

/// The calculators' friend: the way to what they keep from users.
struct calculator_access {
  template <class Calculator>
  static auto& engine(Calculator& calculator) noexcept {
    return *calculator.engine_;
  }

  template <class Calculator, class... Arguments>
  static Calculator make(Arguments&&... arguments) {
    return Calculator{std::forward<Arguments>(arguments)...};
  }
};

}  // namespace sparticle::detail
