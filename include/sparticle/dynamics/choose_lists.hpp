#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include <sparticle/dynamics/detail/drift_model.hpp>
#include <sparticle/ewald/detail/error_model.hpp>
#include <sparticle/neighbors/list_options.hpp>

namespace sparticle {

struct list_goal {
  double time_step = 0;
  double thermal_energy = 0;  ///< k T, at its highest.
  double drift = 0;           ///< What missed pairs may add to the energy, for each atom and unit of time.
};

namespace detail {

/// Microseconds a step on an H100, from the stages of bench_forces.
struct list_costs {
  double atoms;
  double density;
  double cutoff;
  bool charged;

  /// Half of the atoms within reach of a cluster, which is about a cube.
  [[nodiscard]] double entries(double buffer) const {
    const double edge = 0.7 * std::cbrt(8 / density);
    const double r = cutoff + buffer;
    return atoms / 8 * density * (cube(edge) + 6 * edge * edge * r + 3 * pi * edge * r * r + 4 * pi * cube(r) / 3) / 2;
  }

  [[nodiscard]] double pairs(double buffer) const { return (charged ? 12e-6 : 9e-6) * entries(buffer); }
  [[nodiscard]] double prune(double buffer) const { return 8 + 5e-5 * atoms + 3.5e-6 * entries(buffer); }
  [[nodiscard]] double rebuild(double buffer) const { return 200 + 6e-4 * atoms + 17e-6 * entries(buffer); }
};

}  // namespace detail

/// The scheduled list that should be fastest among those that keep to a drift. `pairs` is a calculator's
/// `pair_terms()`. The estimate takes atoms to fly freely, which overstates how far they get in a liquid.
inline list_options choose_lists(const pair_profile& pairs, const topology& atoms, const body_description& moving,
                                 const list_goal& goal) {
  detail::require(detail::is_positive(goal.time_step) && detail::is_positive(goal.thermal_energy) &&
                      detail::is_positive(goal.drift),
                  "the time step is ", goal.time_step, ", the thermal energy ", goal.thermal_energy, " and the drift ",
                  goal.drift, "; to choose a list, all must be positive and finite");
  detail::require(atoms.size() == moving.masses.size(), "there are ", atoms.size(), " atoms but ", moving.masses.size(),
                  " masses");
  detail::link_waters({.types = std::vector<int>(atoms.size()), .waters = moving.waters});
  const double cutoff = std::max(pairs.van_der_waals_cutoff, pairs.coulomb_cutoff);
  const detail::drift_model model{pairs, atoms, moving};
  const detail::list_costs costs{static_cast<double>(atoms.size()),
                                 std::max(pairs.density, 1e-3 / detail::cube(cutoff)), cutoff,
                                 pairs.coulomb_cutoff > 0};
  const double widest = 0.6 * cutoff;
  const auto buffer_for = [&](int steps, double share) {
    const double flight = goal.thermal_energy * detail::square((steps - 0.5) * goal.time_step);
    const double allowed = share * goal.drift * steps * goal.time_step;
    return 1.001 *
           detail::bisect(1e-3 * cutoff, cutoff, [&](double trial) { return model.error(trial, flight) > allowed; });
  };

  constexpr int most_between_prunes = 25;
  std::vector<double> inner{0};
  for (int steps = 1; steps <= most_between_prunes; ++steps) inner.push_back(buffer_for(steps, 0.8));
  list_options best{list_lifetime::scheduled, 0.0, 0.0, 1, 1};
  double least = costs.pairs(0) + costs.rebuild(0);
  const auto consider = [&](double cost, double outer_buffer, double inner_buffer, int rebuild, int prune) {
    if (cost >= least || outer_buffer > widest) return;
    least = cost;
    best = {list_lifetime::scheduled, outer_buffer, inner_buffer, rebuild, prune};
  };
  // Round numbers, so that rebuilds tend to fall on the steps at which a caller reports anyway.
  for (const int rebuild : {2, 4, 5, 8, 10, 20, 25, 40, 50, 100, 125, 200, 250}) {
    const double single = buffer_for(rebuild, 1);
    consider(costs.pairs(single) + costs.rebuild(single) / rebuild, single, single, rebuild, rebuild);
    const double outer = buffer_for(rebuild, 0.2);
    for (int prune = 1; prune <= std::min(most_between_prunes, rebuild / 2); ++prune) {
      const double upkeep = costs.rebuild(outer) + std::ceil(1.0 * rebuild / prune) * costs.prune(outer);
      if (inner[prune] < outer)
        consider(costs.pairs(inner[prune]) + upkeep / rebuild, outer, inner[prune], rebuild, prune);
    }
  }
  return best;
}

}  // namespace sparticle
