#pragma once

#include <string>

#include <sparticle/core/error.hpp>

namespace sparticle {

/// Another rank has failed. The message is that rank's own, after its number.
class rank_error : public error {
 public:
  rank_error(int rank, const std::string& cause) : error{detail::text("rank ", rank, ": ", cause)}, rank_{rank} {}

  [[nodiscard]] int rank() const noexcept { return rank_; }

 private:
  int rank_;
};

}  // namespace sparticle
