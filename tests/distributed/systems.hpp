#pragma once

#include "tests/distributed/fixtures.hpp"

namespace tests {

/// Thick enough for 7 domains in a row, and for 2 along each axis.
inline programs::system water() { return short_ranged(programs::replicated(programs::water_box(1), {3, 1, 1})); }

/// TIP4P/2005 in a tilted box, with ions, scaled pairs between them, and molecules split across the boundary.
inline programs::system salt_water() {
  const sp::box cell{{4.2, 0, 0}, {-0.9, 3.9, 0}, {1.1, 0.7, 3.8}};
  const programs::system centres = random_fluid({cell.edge(0) / 2.0, cell.edge(1) / 2.0, cell.edge(2) / 2.0}, 330, 5);
  const programs::system tile = programs::water_box(1, true);
  programs::vectors positions;
  for (int atom = 0; atom < 900; ++atom) {
    positions.push_back(2 * centres.positions[atom / 3] +
                        tile.box.wrap(tile.positions[atom] - tile.positions[atom - atom % 3]));
  }
  auto given = programs::water_system(cell, positions, sp::find_water_model("TIP4P/2005"));
  given.model.sigma.push_back(0.25);
  given.model.epsilon.push_back(0.4);
  for (int ion = 300; ion < 330; ++ion) {
    for (const double side : {-0.06, 0.06}) {
      given.positions.push_back(2 * centres.positions[ion] + point{side, side, side});
      given.topology.types.push_back(2);
      given.topology.charges.push_back(side > 0 && ion > 300 ? -1 : 1);
    }
    const int last = static_cast<int>(given.positions.size()) - 1;
    given.topology.scaled_pairs.push_back({{last - 1, last}, 0.25, 0.5});
  }
  given = short_ranged(programs::replicated(given, {2, 1, 1}));
  for (point& at : given.positions) at = given.box.wrap(at);
  return given;
}

/// Water in the lowest third of a box that is open along its long axis.
inline programs::system slab() {
  programs::system given = short_ranged(programs::water_box(1));
  for (const auto& [oxygen, hydrogens] : given.topology.waters) {
    for (const int atom : hydrogens) {
      given.positions[atom] = given.positions[oxygen] + given.box.wrap(given.positions[atom] - given.positions[oxygen]);
    }
  }
  given.box = {given.box.edge(0), given.box.edge(1), 3.3 * given.box.edge(2), {true, true, false}};
  given.model.coulomb.slab_factor = 2;
  return given;
}

/// Neutral atoms, none of them bonded.
inline programs::system argon() {
  programs::system given = programs::replicated(programs::argon_crystal(1), {8, 5, 5});
  rattle(given.positions, 0.04, 3);
  return given;
}

/// 864 atoms, in a box that takes 2 domains along each axis or 3 along one.
inline programs::system hot_argon() {
  programs::system given = programs::argon_crystal(6);
  given.model.lennard_jones = {.cutoff = 0.75, .shifted = true};
  return given;
}

inline sp::simulation_options at(double temperature, double time_step) {
  return {.time_step = time_step,
          .temperature = temperature,
          .boltzmann_constant = sp::units::boltzmann_kj,
          .drift = 1e-3,
          .seed = 11};
}

}  // namespace tests
