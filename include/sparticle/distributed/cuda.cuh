#pragma once

// Forces and dynamics over MPI, with a GPU for each rank. Ranks may share one.

#include <sparticle/distributed/calculator.hpp>
#include <sparticle/distributed/detail/carriers.cuh>
#include <sparticle/distributed/simulation.hpp>
#include <sparticle/forces/cuda.cuh>
#include <sparticle/particles/packing.cuh>
