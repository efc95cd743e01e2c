#pragma once

#include <openmm/NonbondedForce.h>
#include <openmm/System.h>
#include <openmm/Vec3.h>

#include <memory>
#include <span>

#include "description.hpp"
#include "platform_link.hpp"

namespace sparticle_openmm {

/// A force that always gets OpenMM's own kernel.
struct stock_force : OpenMM::NonbondedForce {
  explicit stock_force(const OpenMM::NonbondedForce& force) : OpenMM::NonbondedForce{force} {}
};

/// Does single evaluations of a force with OpenMM's own kernel. That kernel cannot join a Context that is running,
/// since it shares a neighbour list with other forces. So it gets a Context of its own.
///
/// The CPU platform lists its Contexts in a map that only Python's global lock protects, and a step runs without that
/// lock. So the constructor and the destructor take it, and their caller must hold no lock that Python code may wait
/// for.
class stand_in {
 public:
  stand_in(const OpenMM::System& system, const OpenMM::NonbondedForce& force, platform_link& link);
  stand_in(const stand_in&) = delete;
  stand_in& operator=(const stand_in&) = delete;
  ~stand_in();

  /// Adds to the forces of the link's Context, and returns the energy.
  double add_forces(std::span<const OpenMM::Vec3, 3> edges, const global_values& globals, request wanted);

 private:
  struct parts;
  platform_link* link_;
  std::unique_ptr<parts> own_;
};

}  // namespace sparticle_openmm
