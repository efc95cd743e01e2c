#pragma once

#include <string>
#include <vector>

#include "examples/md_settings.hpp"
#include "examples/md_state.hpp"

namespace examples {

/// Every assumption of a run, one to a line, with the option that changes it.
std::vector<std::string> assumptions(const md_settings& chosen, const md_state& start);

}  // namespace examples
