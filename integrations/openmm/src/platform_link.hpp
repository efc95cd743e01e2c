#pragma once

// All that differs between OpenMM's platforms. The folders cpu/ and cuda/ each define it, for a Python module each.

#include <openmm/KernelImpl.h>
#include <openmm/NonbondedForce.h>
#include <openmm/Vec3.h>
#include <openmm/internal/ContextImpl.h>

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <sparticle/core/box.hpp>

#include "description.hpp"

namespace sparticle_openmm {

/// A `nonbonded_sum` on the arrays of a Context.
class context_sum {
 public:
  context_sum() = default;
  context_sum(const context_sum&) = delete;
  context_sum& operator=(const context_sum&) = delete;
  virtual ~context_sum() = default;

  virtual void set_parameters(const parameters& changed) = 0;

  /// Adds to the Context's forces, and returns the energy if that is wanted. After an error they are as they were.
  virtual double add_forces(const sparticle::box& cell, request wanted) = 0;

  [[nodiscard]] virtual std::string describe() const = 0;
};

/// One kernel's access to its Context.
///
/// A platform may swap molecules that are alike, so that a place in its arrays holds another particle, though one with
/// the same parameters. The plugin numbers particles by their places.
class platform_link {
 public:
  platform_link() = default;
  platform_link(const platform_link&) = delete;
  platform_link& operator=(const platform_link&) = delete;
  virtual ~platform_link() = default;

  /// Throws `sparticle::invalid_argument`, with the cause, if the plugin does not cover such a Context.
  virtual void require_covered() const {}

  /// The platform's properties that make another Context compute as this one does.
  [[nodiscard]] virtual std::map<std::string, std::string> properties() const = 0;

  /// The first size from this one on that the platform would give a mesh.
  [[nodiscard]] virtual int grid_size(int least) const = 0;

  [[nodiscard]] virtual std::unique_ptr<context_sum> make_sum(const settings& given, parameters first,
                                                              const sparticle::box& cell) = 0;

  /// Tells the platform of the force, once it is certain that our kernel takes it. `data` outlives the link.
  virtual void join(const OpenMM::NonbondedForce& /*force*/, const force_data& /*data*/) {}

  /// Tells the platform that this data has changed.
  virtual void follow_update() {}

  /// Has an evaluation done now, or later among those of the Context's other forces. Returns its energy if now.
  virtual double schedule(const std::function<double()>& evaluation) { return evaluation(); }

  /// Tells the platform that the sum has added its forces.
  virtual void follow_evaluation() {}

  [[nodiscard]] virtual int particle_at(int place) const { return place; }

  /// These two serve an evaluation that is handed over.
  [[nodiscard]] virtual std::vector<OpenMM::Vec3> positions() const = 0;
  virtual void add_forces(const std::vector<OpenMM::Vec3>& forces) = 0;
};

const char* platform_name();
std::unique_ptr<platform_link> link_to(OpenMM::ContextImpl& context);

/// Makes the platform's own kernel for a NonbondedForce.
OpenMM::KernelImpl* make_stock_kernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context);

}  // namespace sparticle_openmm
