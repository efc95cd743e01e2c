#pragma once

#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <sparticle/core/box.hpp>
#include <sparticle/particles/topology.hpp>
#include <sparticle/pme/pme_options.hpp>

#include "description.hpp"

namespace sparticle_openmm {

/// Over how many particles the charge is spread: (Σq²)² / Σq⁴. Without any charge, all count.
double carriers_of(const std::vector<interaction>& particles);

/// The method in a few words, with the mesh if there is one.
std::string description_of(const settings& given, const std::optional<sparticle::pme_parameters>& mesh);

/// A made-up system for the library to choose a mesh on. Type 0 has no Lennard-Jones term, and type 1 has one.
struct mesh_trial {
  sparticle::topology atoms;
  std::vector<sparticle::vec3<double>> positions;
  sparticle::box cell;
  sparticle::pme_options coulomb;
};

/// The split and the mesh of the Coulomb sum, for one size of box.
///
/// The library would choose them on the real positions, and again as those and the charges change. But replica exchange
/// and restarts need every Context of a System to have the same energy function. So we let it choose once, on particles
/// at made-up places. The error of a fixed mesh then scales with the charges as OpenMM's does.
class mesh_plan {
 public:
  /// Plans for the usual particles and box, which are the System's defaults, as far as that also serves the present
  /// carriers and box.
  mesh_plan(const settings& given, const std::vector<interaction>& usual_particles, const sparticle::box& usual_box,
            double carriers, const sparticle::box& cell,
            const std::function<sparticle::pme_parameters(const mesh_trial&)>& choose);

  /// False if an edge has outgrown the mesh, or if the charge has gathered on far fewer particles. The force of a
  /// charge on itself through the mesh then weighs more.
  [[nodiscard]] bool serves(const sparticle::box& cell, double carriers) const;

  /// Throws the library's refusal if there is no mesh that holds the tolerance.
  [[nodiscard]] const sparticle::pme_parameters& parameters() const;

 private:
  sparticle::box widest_;
  double carriers_;
  sparticle::pme_parameters parameters_;
  std::exception_ptr refusal_;
};

}  // namespace sparticle_openmm
