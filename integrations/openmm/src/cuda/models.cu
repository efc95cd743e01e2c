// Compiled once for each precision and kind of summation.

#include "../models.hpp"

#include <sparticle/forces/cuda.cuh>

template struct sparticle_openmm::models<PLUGIN_REAL, sparticle::cuda_executor, sparticle::PLUGIN_SUMMATION>;
