#pragma once

// The masses and constraints of a system, as plain data on the host.

#include <algorithm>
#include <cstddef>
#include <vector>

#include <sparticle/core/math.hpp>
#include <sparticle/evaluation/detail/water_links.hpp>
#include <sparticle/particles/topology.hpp>
#include <sparticle/particles/water_geometry.hpp>

namespace sparticle {

/// Two atoms that keep their distance.
struct bond_constraint {
  atom_pair atoms{};
  double length = 0;
};

/// The masses and the constraints of a system. Force over mass must be an acceleration in the caller's units, as it is
/// with nm, ps, u and kJ/mol.
struct body_description {
  std::vector<double> masses{};          ///< By atom.
  std::vector<water_molecule> waters{};  ///< These are rigid, and all alike.
  water_geometry geometry{};
  /// They must form stars, as bonds to hydrogen do: one atom is held to at most four others, which are held to nothing
  /// else.
  std::vector<bond_constraint> constraints{};
};

namespace detail {

inline constexpr int most_star_ends = 4;

/// An atom, and those that are held at fixed distances from it.
struct star {
  struct end {
    int atom;
    double length;
  };

  int center;
  std::vector<end> ends;
};

/// Sorts the constraints into stars, or throws. Of two atoms that are held only to each other, the heavier is the
/// centre.
inline std::vector<star> stars_of(const body_description& given) {
  if (given.constraints.empty()) return {};
  const auto atoms = std::ssize(given.masses);
  std::vector<int> counts(given.masses.size());
  for (std::size_t index = 0; index < given.constraints.size(); ++index) {
    const auto& [pair, length] = given.constraints[index];
    require(std::min(pair[0], pair[1]) >= 0 && std::max(pair[0], pair[1]) < atoms && pair[0] != pair[1], "constraints[",
            index, "] joins atoms ", pair[0], " and ", pair[1], "; it needs two different ones from 0 to ", atoms - 1);
    require(is_positive(length), "constraints[", index, "] has a length of ", length,
            "; it must be positive and finite");
    for (const int atom : pair) ++counts[atom];
  }
  std::vector<star> stars;
  std::vector<int> star_of(given.masses.size(), -1);
  for (std::size_t index = 0; index < given.constraints.size(); ++index) {
    const auto& [pair, length] = given.constraints[index];
    const auto [first, second] = pair;
    require(counts[first] == 1 || counts[second] == 1, "constraints[", index, "] joins atoms ", first, " and ", second,
            ", and both have further constraints; chains, rings and repeats are not supported, only stars such as the ",
            "bonds to hydrogen, and rigid waters");
    const bool from_first =
        counts[first] != counts[second] ? counts[first] > 1 : given.masses[first] >= given.masses[second];
    const int center = from_first ? first : second;
    require(counts[center] <= most_star_ends, "atom ", center, " has ", counts[center], " constraints; the limit is ",
            most_star_ends);
    if (star_of[center] < 0) {
      star_of[center] = static_cast<int>(stars.size());
      stars.push_back({center, {}});
    }
    stars[star_of[center]].ends.push_back({from_first ? second : first, length});
  }
  return stars;
}

/// How many atoms, waters and constraints a system has.
struct body_counts {
  double atoms = 0;
  double waters = 0;
  double constraints = 0;

  /// `copies` says how many atoms each one of the description stands for. If it is empty, each stands for itself.
  body_counts(const body_description& given, const std::vector<int>& copies) {
    const auto times = [&](std::size_t atom) { return copies.empty() ? 1 : copies[atom]; };
    for (std::size_t atom = 0; atom < given.masses.size(); ++atom) atoms += times(atom);
    for (const water_molecule& water : given.waters) waters += times(water.oxygen);
    for (const bond_constraint& each : given.constraints) constraints += times(each.atoms[0]);
  }

  /// Less the three of the centre of mass.
  [[nodiscard]] double degrees_of_freedom() const { return std::max(3 * (atoms - waters) - constraints - 3, 0.0); }
};

/// The atoms that move together.
struct body_groups {
  std::vector<star> stars;
  std::vector<int> free_atoms;
};

/// Throws unless a `bodies` in the precision `T` can be made from the description.
template <real T>
body_groups check_bodies(const body_description& given) {
  const std::vector<double>& masses = given.masses;
  for (std::size_t atom = 0; atom < masses.size(); ++atom) {
    if (!is_positive(static_cast<T>(masses[atom]))) {
      throw atom_error{atom, text("its mass is ", masses[atom], "; it must be positive and finite")};
    }
  }
  const host_buffer<water_links> links = link_waters(given.waters, masses.size());
  if (!given.waters.empty()) check(given.geometry);
  for (std::size_t index = 0; index < given.waters.size(); ++index) {
    const double oxygen = masses[given.waters[0].oxygen];
    const double hydrogen = masses[given.waters[0].hydrogens[0]];
    const auto& [center, ends] = given.waters[index];
    require(masses[center] == oxygen && masses[ends[0]] == hydrogen && masses[ends[1]] == hydrogen, "water ", index,
            " does not have the masses ", oxygen, ", ", hydrogen, " and ", hydrogen);
  }
  body_groups groups{stars_of(given), {}};
  std::vector<bool> held(masses.size());
  for (const bond_constraint& each : given.constraints) {
    for (const int atom : each.atoms) {
      require(links.data()[atom].first == 0, "atom ", atom, " is in a rigid water, and has a constraint too");
      held[atom] = true;
    }
  }
  for (std::size_t atom = 0; atom < masses.size(); ++atom) {
    if (links.data()[atom].first == 0 && !held[atom]) groups.free_atoms.push_back(static_cast<int>(atom));
  }
  return groups;
}

}  // namespace detail

}  // namespace sparticle
