#pragma once

// A NonbondedForce as plain data, in nm, kJ/mol and e. Nothing here depends on OpenMM.

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace sparticle_openmm {

enum class nonbonded_method : std::uint8_t { reaction_field, pme, lj_pme };

/// The split and the grid of one of OpenMM's meshes. Without such a mesh, α is 0.
struct ewald_mesh {
  double alpha = 0;
  std::array<int, 3> grid{};
};

/// What is fixed when a Context is created.
struct settings {
  nonbonded_method method = nonbonded_method::pme;
  double cutoff = 0;
  std::optional<double> switch_start{};
  double permittivity = 1;
  double tolerance = 0;
  ewald_mesh coulomb{};
  ewald_mesh dispersion{};
  /// Whether the user can see how the sum is split, or has chosen that. Ours must then be split as OpenMM's is.
  bool same_split = false;
  bool periodic_exceptions = false;
  bool deterministic = false;
};

/// The parameters of a particle, or those of an exception, whose `charge` is a product of two.
struct interaction {
  double charge = 0;
  double sigma = 0;
  double epsilon = 0;

  friend bool operator==(const interaction&, const interaction&) = default;
};

struct exception_pair {
  int first = 0;
  int second = 0;
  interaction own{};

  friend bool operator==(const exception_pair&, const exception_pair&) = default;
};

/// What may change between two evaluations: all of it, or a stretch of the particles and one of the exceptions.
struct parameters {
  std::vector<interaction> particles;
  std::vector<exception_pair> exceptions;
  int first_particle = 0;
  int first_exception = 0;
};

/// What a global parameter adds to a particle or an exception, for each unit of its value.
struct offset {
  std::string parameter;
  interaction scale;

  friend bool operator==(const offset&, const offset&) = default;
};

/// By the index of the particle or the exception.
using offset_table = std::multimap<int, offset>;

using global_values = std::map<std::string, double>;

/// What `updateParametersInContext` may change.
struct force_data {
  parameters plain;  ///< Without the offsets.
  offset_table particle_offsets;
  offset_table exception_offsets;

  /// The parameters for these values of the force's global parameters.
  [[nodiscard]] parameters at(const global_values& globals) const { return with_offsets(plain, globals); }

  /// The same for the shortest stretches that hold all offsets.
  [[nodiscard]] parameters offset_part_at(const global_values& globals) const {
    parameters part;
    const auto cut_out = [](const auto& all, const offset_table& offsets, auto& stretch, int& first) {
      if (offsets.empty()) return;
      first = offsets.begin()->first;
      stretch.assign(all.begin() + first, all.begin() + offsets.rbegin()->first + 1);
    };
    cut_out(plain.particles, particle_offsets, part.particles, part.first_particle);
    cut_out(plain.exceptions, exception_offsets, part.exceptions, part.first_exception);
    return with_offsets(std::move(part), globals);
  }

 private:
  [[nodiscard]] parameters with_offsets(parameters part, const global_values& globals) const {
    const auto add = [&](const offset& change, interaction& target) {
      const double value = globals.at(change.parameter);
      target = {target.charge + value * change.scale.charge, target.sigma + value * change.scale.sigma,
                target.epsilon + value * change.scale.epsilon};
    };
    for (const auto& [index, change] : particle_offsets) add(change, part.particles[index - part.first_particle]);
    for (const auto& [index, change] : exception_offsets)
      add(change, part.exceptions[index - part.first_exception].own);
    return part;
  }
};

/// What one evaluation is asked for.
struct request {
  bool energy = false;
  bool direct = true;
  bool reciprocal = true;
};

}  // namespace sparticle_openmm
