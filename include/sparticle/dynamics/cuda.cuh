#pragma once

// Dynamics on the GPU.

#include <sparticle/core/units.hpp>
#include <sparticle/dynamics/simulation.hpp>
