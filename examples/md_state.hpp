#pragma once

// All that `md` needs to continue a run, and its file. docs/dynamics.md describes the format.

#include <cstdint>
#include <string>

#include "examples/input.hpp"

namespace examples {

/// In the input's units of length and energy, and in ps unless the units are reduced. Masses are scaled to match.
struct md_state {
  input given;
  double time_step = 0;
  double temperature = 0;
  double relaxation_time = 0;  ///< 0: no thermostat.
  double drift = 0;
  std::int64_t seed = 1;
  std::int64_t step = 0;
  double time = 0;
  double heat = 0;  ///< What the thermostat has added since step 0.
};

std::string to_json(const md_state& state);
md_state read_state(const std::string& path);

}  // namespace examples
