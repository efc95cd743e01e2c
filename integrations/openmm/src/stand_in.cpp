#include "stand_in.hpp"

#include <nanobind/nanobind.h>
#include <openmm/Context.h>
#include <openmm/Platform.h>
#include <openmm/State.h>
#include <openmm/VerletIntegrator.h>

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
  OpenMM::Context& context = *own_->context;
  context.setPeriodicBoxVectors(edges[0], edges[1], edges[2]);
  context.setPositions(link_->positions());
  for (const auto& [name, value] : globals) context.setParameter(name, value);
  const int groups = (wanted.direct ? 1 << direct_group : 0) | (wanted.reciprocal ? 1 << reciprocal_group : 0);
  const OpenMM::State state = context.getState(OpenMM::State::Forces | OpenMM::State::Energy, false, groups);
  link_->add_forces(state.getForces());
  return state.getPotentialEnergy();
}

}  // namespace sparticle_openmm
