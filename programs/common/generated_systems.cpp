#include "programs/common/generated_systems.hpp"

#include <cmath>
#include <filesystem>
#include <map>
#include <tuple>
#include <utility>

#include <sparticle/io/gro.hpp>

namespace programs {

std::string data_file(const std::string& name) {
  const std::string nearby = "data/" + name;
  return std::filesystem::exists(nearby) ? nearby : SPARTICLE_SOURCE_DIR "/" + nearby;
}

system water_system(const sp::box& cell, vectors positions, const sp::water_model& water) {
  system result{cell, std::move(positions)};
  sp::topology& atoms = result.topology;
  for (int oxygen = 0; oxygen + 2 < std::ssize(result.positions); oxygen += 3) {
    atoms.types.insert(atoms.types.end(), {0, 1, 1});
    atoms.charges.insert(atoms.charges.end(),
                         {-2 * water.hydrogen_charge, water.hydrogen_charge, water.hydrogen_charge});
    atoms.exclusions.insert(atoms.exclusions.end(),
                            {{oxygen, oxygen + 1}, {oxygen, oxygen + 2}, {oxygen + 1, oxygen + 2}});
    atoms.waters.push_back({oxygen, {oxygen + 1, oxygen + 2}});
    result.masses.insert(result.masses.end(), {15.9994, 1.008, 1.008});
  }
  result.model = {.sigma = {water.sigma, 0},
                  .epsilon = {water.epsilon, 0},
                  .lennard_jones = {.cutoff = 1.0},
                  .method = sp::coulomb_method::pme,
                  .coulomb = {.cutoff = 1.0, .coulomb_constant = sp::units::kj_nm}};
  result.water = water.geometry;
  if (water.geometry.site_offset != 0) result.model.tip4p = water.geometry;
  return result;
}

namespace {

/// Adds a copy of the terms, but for restraints, whose atoms count from `first`.
void append_bonded(sp::bonded_topology& to, const sp::bonded_topology& from, int first) {
  const auto append = [&](auto list) {
    for (auto entry : from.*list) {
      for (int& atom : entry.atoms) atom += first;
      (to.*list).push_back(entry);
    }
  };
  using terms = sp::bonded_topology;
  std::apply([&](auto... lists) { (append(lists), ...); },
             std::tuple{&terms::bonds, &terms::angles, &terms::urey_bradley, &terms::torsions,
                        &terms::ryckaert_bellemans, &terms::impropers, &terms::cmap, &terms::pairs});
  to.cmap_grids = from.cmap_grids;
  to.coulomb_constant = from.coulomb_constant;
}

}  // namespace

system replicated(const system& tile, sp::vec3<int> copies) {
  const sp::vec3<double> times = copies.as<double>();
  system result{
      .box = {times.x * tile.box.edge(0), times.y * tile.box.edge(1), times.z * tile.box.edge(2), tile.box.periodic()},
      .model = tile.model,
      .water = tile.water};
  const auto append = [](auto& to, const auto& from) { to.insert(to.end(), from.begin(), from.end()); };
  sp::topology& atoms = result.topology;
  for (int copy = 0; copy < copies.x * copies.y * copies.z; ++copy) {
    const auto shift = tile.box.to_cartesian(
        sp::vec3<int>{copy / copies.z / copies.y, copy / copies.z % copies.y, copy % copies.z}.as<double>());
    const auto first = static_cast<int>(result.positions.size());
    for (const auto& position : tile.positions) result.positions.push_back(position + shift);
    append(atoms.types, tile.topology.types);
    append(atoms.charges, tile.topology.charges);
    append(result.masses, tile.masses);
    append(result.velocities, tile.velocities);
    append_bonded(result.bonded, tile.bonded, first);
    for (const auto& [i, j] : tile.topology.exclusions) atoms.exclusions.push_back({first + i, first + j});
    for (const auto& [pair, van_der_waals, coulomb] : tile.topology.scaled_pairs) {
      atoms.scaled_pairs.push_back({{first + pair[0], first + pair[1]}, van_der_waals, coulomb});
    }
    for (const auto& [oxygen, hydrogens] : tile.topology.waters) {
      atoms.waters.push_back({first + oxygen, {first + hydrogens[0], first + hydrogens[1]}});
    }
  }
  return result;
}

system water_box(int copies, bool tip4p) {
  sp::system_file file = sp::read_gro(data_file(tip4p ? "tip4p-1000.gro" : "spce-1000.gro"));
  return replicated(
      water_system(file.box, std::move(file.positions), sp::find_water_model(tip4p ? "tip4p/2005" : "spce")), copies);
}

system argon_crystal(int cells) {
  constexpr double sigma = 0.3405;
  const double half = std::cbrt(4 / 0.8442) * sigma / 2;
  return replicated({.box = sp::box::cubic(2 * half),
                     .positions = {{0, 0, 0}, {half, half, 0}, {half, 0, half}, {0, half, half}},
                     .topology = {.types = {0, 0, 0, 0}},
                     .model = {.sigma = {sigma}, .epsilon = {0.996}, .lennard_jones = {.cutoff = 2.5 * sigma}},
                     .masses = std::vector(4, 39.948)},
                    cells);
}

system generated_system(const std::string& name) {
  const std::map<std::string, int> copies{{"water-3k", 1},   {"water-24k", 2}, {"water-192k", 4}, {"water-375k", 5},
                                          {"water-1m", 7},   {"water-3m", 10}, {"tip4p-3k", 1},   {"tip4p-24k", 2},
                                          {"tip4p-192k", 4}, {"lj-4k", 10},    {"lj-32k", 20},    {"lj-1m", 64}};
  if (const auto found = copies.find(name); found != copies.end()) {
    return name.starts_with("lj") ? argon_crystal(found->second) : water_box(found->second, name.starts_with("tip4p"));
  }
  std::string known;
  for (const auto& entry : copies) known += (known.empty() ? "" : ", ") + entry.first;
  throw sp::invalid_argument{"there is no workload \"" + name + "\"; there are " + known};
}

}  // namespace programs
