#include "stand_in.hpp"

#include <nanobind/nanobind.h>
#include <openmm/Context.h>
#include <openmm/Platform.h>
#include <openmm/State.h>
#include <openmm/VerletIntegrator.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace sparticle_openmm {

constexpr int direct_group = 0;
constexpr int reciprocal_group = 1;

struct stand_in::parts {
  OpenMM::System system;
  OpenMM::VerletIntegrator unused{1};
  std::unique_ptr<OpenMM::Context> context;
};

stand_in::stand_in(const OpenMM::System& system, const OpenMM::NonbondedForce& force, platform_link& link)
    : link_{&link}, own_{std::make_unique<parts>()} {
  OpenMM::Vec3 a;
  OpenMM::Vec3 b;
  OpenMM::Vec3 c;
  system.getDefaultPeriodicBoxVectors(a, b, c);
  if (b[0] == 0) b[0] = 1e-30;  // A barostat may shear the box, which the CUDA platform allows only to a skewed one.
  own_->system.setDefaultPeriodicBoxVectors(a, b, c);
  for (int i = 0; i < force.getNumParticles(); ++i) own_->system.addParticle(1);
  auto* const copy = new stock_force{force};
  own_->system.addForce(copy);  // The System owns it.
  copy->setForceGroup(direct_group);
  copy->setReciprocalSpaceForceGroup(reciprocal_group);
  const nanobind::gil_scoped_acquire lock;
  own_->context = std::make_unique<OpenMM::Context>(
      own_->system, own_->unused, OpenMM::Platform::getPlatformByName(platform_name()), link.properties());
}

stand_in::~stand_in() {
  const nanobind::gil_scoped_acquire lock;
  own_.reset();
}

double stand_in::add_forces(std::span<const OpenMM::Vec3, 3> edges, const global_values& globals, request wanted) {
  const std::vector<OpenMM::Vec3> positions = link_->positions();
  // The CUDA platform may refuse to be given such positions, though it goes on with them once it has them.
  if (!std::ranges::all_of(positions, [](const OpenMM::Vec3& at) { return std::isfinite(at[0] + at[1] + at[2]); })) {
    constexpr double nan = std::numeric_limits<double>::quiet_NaN();
    link_->add_forces(std::vector(positions.size(), OpenMM::Vec3{nan, nan, nan}));
    return nan;
  }

  OpenMM::Context& context = *own_->context;
  context.setPeriodicBoxVectors(edges[0], edges[1], edges[2]);
  context.setPositions(positions);
  for (const auto& [name, value] : globals) context.setParameter(name, value);
  const int groups = (wanted.direct ? 1 << direct_group : 0) | (wanted.reciprocal ? 1 << reciprocal_group : 0);
  const OpenMM::State state = context.getState(OpenMM::State::Forces | OpenMM::State::Energy, false, groups);
  link_->add_forces(state.getForces());
  return state.getPotentialEnergy();
}

}  // namespace sparticle_openmm
