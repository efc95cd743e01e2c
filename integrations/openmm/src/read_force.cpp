#include "read_force.hpp"

#include <openmm/OpenMMException.h>
#include <openmm/internal/NonbondedForceImpl.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include <sparticle/core/error.hpp>

namespace sparticle_openmm {

using OpenMM::NonbondedForce;

namespace {

interaction particle_of(const NonbondedForce& force, int index) {
  interaction found;
  force.getParticleParameters(index, found.charge, found.sigma, found.epsilon);
  return found;
}

exception_pair exception_of(const NonbondedForce& force, int index) {
  exception_pair found;
  force.getExceptionParameters(index, found.first, found.second, found.own.charge, found.own.sigma, found.own.epsilon);
  return found;
}

/// These two give an offset with the index of its particle or exception.
std::pair<int, offset> particle_offset(const NonbondedForce& force, int index) {
  std::pair<int, offset> found;
  auto& [parameter, scale] = found.second;
  force.getParticleParameterOffset(index, parameter, found.first, scale.charge, scale.sigma, scale.epsilon);
  return found;
}

std::pair<int, offset> exception_offset(const NonbondedForce& force, int index) {
  std::pair<int, offset> found;
  auto& [parameter, scale] = found.second;
  force.getExceptionParameterOffset(index, parameter, found.first, scale.charge, scale.sigma, scale.epsilon);
  return found;
}

nonbonded_method method_of(const NonbondedForce& force) {
  switch (force.getNonbondedMethod()) {
    case NonbondedForce::CutoffPeriodic:
      return nonbonded_method::reaction_field;
    case NonbondedForce::PME:
      return nonbonded_method::pme;
    case NonbondedForce::LJPME:
      return nonbonded_method::lj_pme;
    default:
      throw sparticle::invalid_argument{"the nonbonded method is none of PME, LJPME and CutoffPeriodic"};
  }
}

/// Sets the mesh to the one that OpenMM would use, and returns whether the user has given it.
bool read_mesh(const OpenMM::System& system, const NonbondedForce& force, const platform_link& link, bool dispersion,
               ewald_mesh& mesh) {
  auto& [x, y, z] = mesh.grid;
  dispersion ? force.getLJPMEParameters(mesh.alpha, x, y, z) : force.getPMEParameters(mesh.alpha, x, y, z);
  const bool given = mesh.alpha != 0;
  const double tolerance = force.getEwaldErrorTolerance();
  if (!given && (std::isnan(tolerance) || tolerance < 1e-5 || tolerance > 0.1))
    throw sparticle::invalid_argument{"ewaldErrorTolerance does not lie between 1e-5 and 0.1"};
  OpenMM::NonbondedForceImpl::calcPMEParameters(system, force, mesh.alpha, x, y, z, dispersion);
  for (int& size : mesh.grid) size = link.grid_size(size);
  return given;
}

void require_same(bool same, const char* what) {
  if (!same) throw OpenMM::OpenMMException{std::string{"updateParametersInContext: "} + what + " has changed"};
}

}  // namespace

settings read_settings(const OpenMM::System& system, const NonbondedForce& force, const platform_link& link) {
  link.require_covered();
  settings found{.method = method_of(force),
                 .cutoff = force.getCutoffDistance(),
                 .permittivity = force.getReactionFieldDielectric(),
                 .tolerance = force.getEwaldErrorTolerance(),
                 .periodic_exceptions = force.getExceptionsUsePeriodicBoundaryConditions(),
                 .deterministic = link.properties().at("DeterministicForces") == "true"};
  // OpenMM's CPU and Reference platforms ignore the switching function under LJ-PME.
  if (force.getUseSwitchingFunction() && found.method != nonbonded_method::lj_pme)
    found.switch_start = force.getSwitchingDistance();
  if (found.method == nonbonded_method::reaction_field) return found;

  const int mesh_group = force.getReciprocalSpaceForceGroup();
  found.same_split = read_mesh(system, force, link, false, found.coulomb) || !force.getIncludeDirectSpace() ||
                     (mesh_group >= 0 && mesh_group != force.getForceGroup());
  if (found.method == nonbonded_method::pme) return found;

  if (read_mesh(system, force, link, true, found.dispersion) || found.same_split)
    throw sparticle::invalid_argument{"LJPME has given PME parameters, or its direct and reciprocal parts are apart"};
  if (found.tolerance > 2e-3) throw sparticle::invalid_argument{"LJPME has an ewaldErrorTolerance above 0.002"};
  return found;
}

force_data read_data(const NonbondedForce& force) {
  force_data found;
  for (int i = 0; i < force.getNumParticles(); ++i) found.plain.particles.push_back(particle_of(force, i));
  for (int i = 0; i < force.getNumExceptions(); ++i) found.plain.exceptions.push_back(exception_of(force, i));
  for (int i = 0; i < force.getNumParticleParameterOffsets(); ++i)
    found.particle_offsets.insert(particle_offset(force, i));
  for (int i = 0; i < force.getNumExceptionParameterOffsets(); ++i)
    found.exception_offsets.insert(exception_offset(force, i));
  return found;
}

void copy_parameters(const NonbondedForce& from, NonbondedForce& to) {
  require_same(from.getNumParticles() == to.getNumParticles(), "The number of particles");
  require_same(from.getNumExceptions() == to.getNumExceptions(), "The number of exceptions");
  require_same(from.getNumParticleParameterOffsets() == to.getNumParticleParameterOffsets() &&
                   from.getNumExceptionParameterOffsets() == to.getNumExceptionParameterOffsets(),
               "The number of parameter offsets");

  NonbondedForce changed = to;
  for (int i = 0; i < from.getNumParticles(); ++i) {
    const auto [charge, sigma, epsilon] = particle_of(from, i);
    changed.setParticleParameters(i, charge, sigma, epsilon);
  }
  for (int i = 0; i < from.getNumExceptions(); ++i) {
    const auto [first, second, own] = exception_of(from, i);
    const exception_pair before = exception_of(to, i);
    require_same(std::minmax(first, second) == std::minmax(before.first, before.second), "A particle of an exception");
    changed.setExceptionParameters(i, before.first, before.second, own.charge, own.sigma, own.epsilon);
  }
  const auto copy_offsets = [&](int count, auto get, auto set) {
    for (int i = 0; i < count; ++i) {
      const auto [index, change] = get(from, i);
      const auto& [parameter, scale] = change;
      const std::pair<int, offset> before = get(to, i);
      require_same(parameter == before.second.parameter && index == before.first,
                   "The parameter or the target of an offset");
      (changed.*set)(i, parameter, index, scale.charge, scale.sigma, scale.epsilon);
    }
  };
  copy_offsets(from.getNumParticleParameterOffsets(), particle_offset, &NonbondedForce::setParticleParameterOffset);
  copy_offsets(from.getNumExceptionParameterOffsets(), exception_offset, &NonbondedForce::setExceptionParameterOffset);
  to = changed;
}

}  // namespace sparticle_openmm
