// Compiled once for each kind of summation.

#include "../models.hpp"

#include <sparticle/forces/host.hpp>
#include <sparticle/pme/fftw.hpp>

template struct sparticle_openmm::models<PLUGIN_REAL, sparticle::host_executor, sparticle::PLUGIN_SUMMATION>;
