#pragma once

#include <cstddef>
#include <string>

#include <sparticle/core/error.hpp>

namespace sparticle {

/// A preconditioner cannot divide by one row's diagonal entry or pivot.
class pivot_error : public error {
 public:
  pivot_error(std::size_t row, const std::string& cause)
      : error{detail::text("row ", row, " (from 0): ", cause)}, row_{row} {}

  /// The first such row.
  [[nodiscard]] std::size_t row() const noexcept { return row_; }

 private:
  std::size_t row_;
};

}  // namespace sparticle
