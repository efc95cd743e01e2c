#pragma once

// Dynamics on the host.

#include <sparticle/core/detail/loops.hpp>
#include <sparticle/core/units.hpp>
#include <sparticle/dynamics/simulation.hpp>
