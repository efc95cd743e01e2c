#pragma once

// Dynamics on the host.

#include <sparticle/core/units.hpp>
#include <sparticle/dynamics/simulation.hpp>
