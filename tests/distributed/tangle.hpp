#pragma once

#include <algorithm>
#include <array>
#include <random>

#include <sparticle/bonded/form_term.hpp>

#include "tests/forces/fixtures.hpp"

namespace tests {

struct quartic_bond {
  SPARTICLE_HD sp::energy_and_slope<double> operator()(double r) const { return {20 * r * r * r * r, 80 * r * r * r}; }
};

/// An argon crystal whose neighbours are tied by every kind of bonded term, in all directions and across the box's
/// faces. Every third atom holds one to three charged hydrogens by constraints.
inline programs::system tangle() {
  programs::system given = programs::argon_crystal(6);
  const int sites = static_cast<int>(given.positions.size());
  const double half_cell = given.box.height(0) / 12;
  const auto site_at = [&](point place) {
    const auto first = given.positions.begin();
    const auto distance = [&](point site) { return norm(given.box.wrap(site - place)); };
    return static_cast<int>(std::ranges::min_element(first, first + sites, {}, distance) - first);
  };

  std::mt19937 random{5};
  const auto either_way = [&] { return random() % 2 == 0 ? half_cell : -half_cell; };
  sp::bonded_topology& terms = given.bonded;
  terms.coulomb_constant = sp::units::kj_nm;
  terms.cmap_grids = {{{0.1, 0.5, -0.3, 0.2, 0.0, 0.4, -0.2, 0.3, 0.6}}};
  given.topology.types.assign(sites, 0);
  given.topology.charges.assign(sites, 0);
  for (int a = 0; a < sites; ++a) {
    const point at = given.positions[a];
    const point way{either_way(), either_way(), either_way()};
    const int b = site_at(at + point{way.x, way.y, 0});
    const int c = site_at(at + point{way.x, 0, way.z});
    const int d = site_at(at + point{0, way.y, way.z});
    terms.bonds.push_back({{a, b}, 100, 0.4});
    terms.angles.push_back({{b, a, c}, 10, 1});
    terms.urey_bradley.push_back({{b, c}, 30, 0.42});
    terms.torsions.push_back({{a, b, c, d}, 0.5, 3, 0.2});
    terms.ryckaert_bellemans.push_back({{d, a, b, c}, {0.1, 0.2, -0.3, 0.4, 0, 0}});
    terms.impropers.push_back({{c, d, a, b}, 0.3, 0.1});
    terms.cmap.push_back({{d, a, b, c, site_at(at + point{2 * way.x, 0, 0})}, 0});
    terms.pairs.push_back({{a, d}, 0.01, 0.3, 0.2});
    given.topology.exclusions.push_back({a, d});
    if (a % 5 == 0) given.topology.scaled_pairs.push_back({{a, b}, 0.5, 0.8});
    if (a % 50 == 0) terms.restraints.push_back({a, at + 0.1 * way, {200, 100, a % 100 == 0 ? 0.0 : 50.0}});

    for (int axis = 0; a % 3 == 0 && axis <= a / 3 % 3; ++axis) {
      const int hydrogen = static_cast<int>(given.positions.size());
      point place = at;
      place[axis] += 0.1;
      given.positions.push_back(place);
      given.masses.push_back(4);
      given.topology.types.push_back(1);
      given.topology.charges.push_back(0.1);
      given.topology.charges[a] -= 0.1;
      given.constraints.push_back({{hydrogen, a}, 0.1});
      given.topology.exclusions.push_back({a, hydrogen});
      terms.angles.push_back({{hydrogen, a, b}, 50, 1.5});
    }
  }
  // Off the points of a mesh, where rounding would decide which of them an atom reaches.
  for (point& place : given.positions) place += point{0.0123, 0.0234, 0.0345};
  given.velocities.clear();
  given.model.sigma.push_back(0.1);
  given.model.epsilon.push_back(0.05);
  given.model.lennard_jones = {.cutoff = 0.65, .shifted = true};
  given.model.method = sp::coulomb_method::pme;
  given.model.coulomb = {.cutoff = 0.65,
                         .coulomb_constant = sp::units::kj_nm,
                         .parameters = {{.beta = 4, .grid = {24, 24, 24}, .order = 4}}};
  return given;
}

}  // namespace tests
