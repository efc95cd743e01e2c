#pragma once

// Dynamics on the GPU.

#include <sparticle/core/detail/loops.cuh>
#include <sparticle/core/units.hpp>
#include <sparticle/dynamics/detail/replay.cuh>
#include <sparticle/dynamics/simulation.hpp>
