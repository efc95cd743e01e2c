#pragma once

// The energy error of a list that is used for a while, after Páll and Hess (2013). A pair that starts beyond the list
// and ends within the cut-off is missed, and the energy jumps by its term when the list is next made.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <map>
#include <utility>
#include <vector>

#include <sparticle/core/math.hpp>
#include <sparticle/dynamics/bodies.hpp>
#include <sparticle/evaluation/results.hpp>
#include <sparticle/particles/topology.hpp>

namespace sparticle::detail {

/// How far an atom moves in free flight. It flies with its molecule's centre of mass, and turns about that centre at
/// the end of an arm.
struct mobility {
  double inverse_mass = 0;
  double inverse_turning_mass = 0;
  double arm_squared = 0;

  /// The variance along one axis. `flight` is k T times the time squared.
  [[nodiscard]] double variance(double flight) const {
    const double limit = 2 * arm_squared / 3;
    return flight * inverse_mass + (limit > 0 ? -limit * std::expm1(-flight * inverse_turning_mass / limit) : 0);
  }
};

/// The mobilities of the oxygen and of a hydrogen in a system's rigid waters, of which there must be some.
inline std::array<mobility, 2> water_mobilities(const body_description& moving) {
  const double oxygen = moving.masses[moving.waters[0].oxygen];
  const double hydrogen = moving.masses[moving.waters[0].hydrogens[0]];
  const double mass = oxygen + 2 * hydrogen;
  const double side = moving.geometry.hydrogen_distance() / 2;
  const double height = std::sqrt(square(moving.geometry.bond) - square(side));
  const double oxygen_y = 2 * hydrogen * height / mass;
  const double about_x = oxygen * square(oxygen_y) + 2 * hydrogen * square(height - oxygen_y);
  const double about_y = 2 * hydrogen * square(side);
  const auto at = [&](double x2, double y2) {
    return mobility{1 / mass, (y2 / about_x + x2 / about_y + (x2 + y2) / (about_x + about_y)) / 3, x2 + y2};
  };
  return {at(0, square(oxygen_y)), at(square(side), square(height - oxygen_y))};
}

/// A mobility that no end of a system's stars exceeds. An end flies with its centre, and swings about that.
inline mobility end_mobility(const body_description& moving) {
  mobility most;
  for (const auto& [center, ends] : stars_of(moving)) {
    for (const auto& [atom, length] : ends) {
      most = {std::max(most.inverse_mass, 1 / (moving.masses[center] + moving.masses[atom])),
              std::max(most.inverse_turning_mass, 2 / (3 * moving.masses[atom])),
              std::max(most.arm_squared, square(length))};
    }
  }
  return most;
}

class drift_model {
 public:
  /// `copies` is as for `body_counts`.
  drift_model(const pair_description& pairs, const topology& atoms, const body_description& moving,
              const std::vector<int>& copies) {
    require(atoms.size() == moving.masses.size(), "there are ", atoms.size(), " atoms but ", moving.masses.size(),
            " masses");
    link_waters(moving.waters, atoms.size());
    const std::vector<group> groups = sort_into_groups(atoms, moving, copies);
    for (const group& each : groups) inverse_lightest_ = std::max(inverse_lightest_, each.motion.inverse_mass);
    for (const group& each : groups) {
      longest_arm_ = std::max(longest_arm_, std::sqrt(each.motion.arm_squared));
      for (const auto& [type, share] : each.types) {
        if (pairs.van_der_waals_cutoff > 0 && pairs.van_der_waals(0.8 * pairs.van_der_waals_cutoff, type, type) != 0)
          van_der_waals_share_ += share;
      }
    }
    // An entry is listed if it is near any of a cluster's 8 atoms, so only a fifth of the pairs just beyond the radius
    // are left out. Beyond the Coulomb cut-off, only the cluster's atoms with van der Waals count.
    const auto unlisted = [](double atoms_that_count) {
      return std::pow(0.2, std::log2(std::max(atoms_that_count, 1.0)) / 3);
    };
    const double with_van_der_waals = pairs.van_der_waals_cutoff > pairs.coulomb_cutoff ? 8 * van_der_waals_share_ : 8;
    for (std::size_t a = 0; a < groups.size(); ++a) {
      for (std::size_t b = 0; b <= a; ++b) {
        const double pairs_per_volume = (a == b ? 0.5 : 1) * pairs.density;
        if (pairs.coulomb_cutoff > 0) {
          const double product = groups[a].charge * groups[b].charge;
          add(groups[a], groups[b], pairs.coulomb_cutoff,
              [&](double r) { return unlisted(8) * pairs_per_volume * product * pairs.coulomb(r); });
        }
        if (pairs.van_der_waals_cutoff == 0) continue;
        add(groups[a], groups[b], pairs.van_der_waals_cutoff, [&](double r) {
          double sum = 0;
          for (const auto& [first, first_share] : groups[a].types) {
            for (const auto& [second, second_share] : groups[b].types)
              sum += first_share * second_share * pairs.van_der_waals(r, first, second);
          }
          return unlisted(with_van_der_waals) * pairs_per_volume * sum;
        });
      }
    }
  }

  /// Estimates the energy error for each atom over one lifetime of a list. Missed pairs both add and remove energy, and
  /// the result is the larger of those two parts, as if they did not cancel. `travel` is the variance of the atoms'
  /// moves as a share of that in free flight.
  [[nodiscard]] double error(double buffer, double flight, double travel) const {
    double gains = 0;
    double losses = 0;
    for (const term& each : terms_) {
      const double width = std::sqrt(2 * travel * (each.first.variance(flight) + each.second.variance(flight)));
      double sum = 0;
      for (int node = 0; node < nodes; ++node)
        sum += each.jumps[node] * std::erfc((buffer + each.depths[node]) / width) / 2;
      (sum > 0 ? gains : losses) += std::abs(sum);
    }
    return std::max(gains, losses);
  }

  /// A distance that hardly any molecule exceeds in this flight.
  [[nodiscard]] double farthest(double flight) const { return 8 * std::sqrt(flight * inverse_lightest_); }

  /// The same for an atom, which also turns about its molecule.
  [[nodiscard]] double farthest_atom(double flight) const { return std::hypot(farthest(flight), 2 * longest_arm_); }

  /// Of the atoms, those that have that term.
  [[nodiscard]] double van_der_waals_share() const noexcept { return van_der_waals_share_; }

 private:
  static constexpr int nodes = 40;

  /// Atoms that move alike and have one sign of charge.
  struct group {
    mobility motion;
    double charge = 0;  ///< This and the types' shares are sums over the group, divided by the count of all atoms.
    std::map<int, double> types;
  };

  /// The energy of the unlisted pairs of two groups that end at each depth within a cut-off.
  struct term {
    mobility first;
    mobility second;
    std::array<double, nodes> depths;
    std::array<double, nodes> jumps;
  };

  static std::vector<group> sort_into_groups(const topology& atoms, const body_description& moving,
                                             const std::vector<int>& copies) {
    // Masses within a factor of two share the mobility of the lightest.
    constexpr int oxygen = 1 << 20;
    std::vector<int> kinds;
    kinds.reserve(moving.masses.size());
    for (const double mass : moving.masses) kinds.push_back(std::ilogb(mass));
    for (const water_molecule& water : moving.waters) {
      kinds[water.oxygen] = oxygen;
      for (const int hydrogen : water.hydrogens) kinds[hydrogen] = oxygen + 1;
    }
    constexpr int held = oxygen - 1;
    for (const star& each : stars_of(moving)) {
      for (const star::end& end : each.ends) kinds[end.atom] = held;
    }
    std::map<std::pair<int, bool>, group> found;
    const double all = body_counts{moving, copies}.atoms;
    for (std::size_t atom = 0; atom < kinds.size(); ++atom) {
      const double share = (copies.empty() ? 1 : copies[atom]) / all;
      if (share == 0) continue;
      const double charge = atoms.charges.empty() ? 0 : atoms.charges[atom];
      group& own = found[{kinds[atom], charge < 0}];
      own.motion.inverse_mass = std::max(own.motion.inverse_mass, 1 / moving.masses[atom]);
      own.charge += share * charge;
      own.types[atoms.types.empty() ? 0 : atoms.types[atom]] += share;
    }
    std::vector<group> groups;
    for (auto& [key, each] : found) {
      if (key.first >= oxygen) each.motion = water_mobilities(moving)[key.first - oxygen];
      if (key.first == held) each.motion = end_mobility(moving);
      groups.push_back(std::move(each));
    }
    return groups;
  }

  template <class Energy>
  void add(const group& first, const group& second, double cutoff, const Energy& energy) {
    // Depths from a ten-thousandth to a third of the cut-off, evenly in the logarithm.
    constexpr double ratio = 1.23;
    term result{first.motion, second.motion, {}, {}};
    const double at_cutoff = energy(cutoff);
    for (int node = 0; node < nodes; ++node) {
      const double depth = result.depths[node] = 1e-4 * cutoff * std::pow(ratio, node);
      result.jumps[node] = (energy(cutoff - depth) - at_cutoff) * 4 * pi * square(cutoff) * depth * std::log(ratio);
    }
    terms_.push_back(result);
  }

  std::vector<term> terms_;
  double inverse_lightest_ = 0;
  double longest_arm_ = 0;
  double van_der_waals_share_ = 0;
};

}  // namespace sparticle::detail
