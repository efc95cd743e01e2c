#pragma once

// From OpenMM's NonbondedForce to plain data.

#include <openmm/NonbondedForce.h>
#include <openmm/System.h>

#include "description.hpp"
#include "platform_link.hpp"

namespace sparticle_openmm {

/// Throws `sparticle::invalid_argument`, with the cause, for a force that the plugin does not cover.
settings read_settings(const OpenMM::System& system, const OpenMM::NonbondedForce& force, const platform_link& link);

force_data read_data(const OpenMM::NonbondedForce& force);

/// Copies what `updateParametersInContext` may change. If anything else about the particles, the exceptions or the
/// offsets differs, it throws and changes nothing.
void copy_parameters(const OpenMM::NonbondedForce& from, OpenMM::NonbondedForce& to);

}  // namespace sparticle_openmm
