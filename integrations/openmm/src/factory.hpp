#pragma once

// Puts our kernel in the place of OpenMM's, and keeps track of the Contexts that have it.

#include <cstdint>
#include <vector>

#include "report.hpp"

namespace sparticle_openmm {

/// Whether the platform gives our kernel to the Contexts that are created from now on.
void set_enabled(bool enabled);

/// One report for each NonbondedForce that was given our kernel, in the Context at this address.
std::vector<report> reports(std::uintptr_t context);

}  // namespace sparticle_openmm
