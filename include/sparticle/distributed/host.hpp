#pragma once

// Forces and dynamics over MPI, on the host. For PME, also include <sparticle/pme/fftw.hpp>.

#include <sparticle/distributed/calculator.hpp>
#include <sparticle/distributed/simulation.hpp>
#include <sparticle/forces/host.hpp>
