#pragma once

// The part of the link to the CUDA platform that launches kernels.

#include <openmm/cuda/CudaContext.h>

#include <memory>
#include <vector>

#include "../platform_link.hpp"

namespace sparticle_openmm {

/// The sum is in double if the Context is, and else in float. It works on `stream`, which the caller has made wait for
/// the positions. The Context's stream then waits for it, and adds the forces.
std::unique_ptr<context_sum> make_device_sum(OpenMM::CudaContext& device, CUstream stream, const settings& given,
                                             parameters first, const sparticle::box& cell);

/// Adds forces from the host to the Context's.
void add_host_forces(OpenMM::CudaContext& device, const std::vector<OpenMM::Vec3>& forces);

}  // namespace sparticle_openmm
