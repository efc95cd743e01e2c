#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <vector>

#include <sparticle/dynamics/detail/drift_model.hpp>
#include <sparticle/evaluation/detail/list_costs.hpp>
#include <sparticle/evaluation/list_options.hpp>

namespace sparticle::detail {

/// How far the atoms went in so many steps: the variance of their moves, as a share of that in free flight. With 0
/// steps, nothing has been measured.
struct measured_travel {
  int steps = 0;
  double share = 1;
  std::optional<double> longest{};  ///< The distance of the fastest, if it was under the present forces.

  /// A bound on the share after another number of steps. In fewer steps the atoms get no farther than was measured, and
  /// in more steps the share does not rise.
  [[nodiscard]] double share_after(int other) const {
    return other >= steps ? share : std::min(std::max(share, 1.0), share * square(1.0 * steps / other));
  }
};

/// What a division into domains adds to the choice.
struct list_limits {
  double widest_buffer = std::numeric_limits<double>::max();
  double rebuild_cost_per_atom = 0;  ///< In microseconds, beyond that of the search.
};

inline void check_drift(double time_step, double thermal_energy, double drift) {
  require(is_positive(time_step) && is_positive(thermal_energy) && is_positive(drift), "the time step is ", time_step,
          ", the thermal energy ", thermal_energy, " and the drift ", drift,
          "; to choose a list, all must be positive and finite");
}

/// Finds the scheduled list that should be fastest among those that keep to a drift.
class list_planner {
 public:
  /// `copies` is as for `body_counts`.
  list_planner(const pair_description& pairs, const topology& atoms, const body_description& moving, double time_step,
               double thermal_energy, double drift, const std::vector<int>& copies = {})
      : model_{pairs, atoms, moving, copies},
        time_step_{time_step},
        thermal_energy_{thermal_energy},
        drift_{drift},
        costs_{pairs.rates,          body_counts{moving, copies}.atoms, pairs.density, pairs.van_der_waals_cutoff,
               pairs.coulomb_cutoff, model_.van_der_waals_share()} {
    check_drift(time_step, thermal_energy, drift);
  }

  [[nodiscard]] list_options choose(measured_travel travel = {}, list_limits limits = {}) const {
    const double each_rebuild = limits.rebuild_cost_per_atom * costs_.atoms;
    const auto buffer_for = [&](int steps, double share) {
      const double allowed = share * drift_ * steps * time_step_;
      const auto too_small = [&](double trial) {
        return model_.error(trial, flight(steps - 0.5), travel.share_after(steps)) > allowed;
      };
      return 1.001 * bisect(1e-3 * costs_.cutoff(), costs_.cutoff(), too_small);
    };
    constexpr int most_between_prunes = 25;
    std::vector<double> inner{0};
    for (int steps = 1; steps <= most_between_prunes; ++steps) inner.push_back(buffer_for(steps, 0.8));

    list_options best{list_lifetime::scheduled, 0.0, 0.0, 1, 1};
    double least = costs_.pairs(0) + costs_.rebuild(0) + each_rebuild;
    const auto consider = [&](double cost, double outer_buffer, double inner_buffer, int rebuild, int prune) {
      cost += each_rebuild / rebuild;
      if (cost >= least || outer_buffer > std::min(0.6 * costs_.cutoff(), limits.widest_buffer)) return;
      least = cost;
      best = {list_lifetime::scheduled, outer_buffer, inner_buffer, rebuild, prune};
    };
    // Round numbers, so that rebuilds tend to fall on the steps at which a caller reports anyway.
    for (const int rebuild : {2, 4, 5, 8, 10, 20, 25, 40, 50, 100, 125, 200, 250, 500}) {
      if (model_.farthest(flight(rebuild)) > 1.8 * costs_.cutoff())
        break;  // A calculator takes two cut-offs for a runaway.
      // Over long times, rare jumps go much farther than the model's Gaussian. They cost little drift, but a pair of
      // charges that is missed well within a short cut-off is a large error of the force.
      if (costs_.coulomb_cutoff > 0 && model_.farthest(flight(rebuild)) > 1.5 * costs_.coulomb_cutoff) break;
      const double single = buffer_for(rebuild, 1);
      consider(costs_.pairs(single) + costs_.rebuild(single) / rebuild, single, single, rebuild, rebuild);
      const double outer = buffer_for(rebuild, 0.2);
      for (int prune = 1; prune <= std::min(most_between_prunes, rebuild / 2); ++prune) {
        const double upkeep = costs_.rebuild(outer) + std::ceil(1.0 * rebuild / prune) * costs_.prune(outer);
        if (inner[prune] < outer)
          consider(costs_.pairs(inner[prune]) + upkeep / rebuild, outer, inner[prune], rebuild, prune);
      }
    }
    // A start that has not been measured yet may be violent.
    if (travel.longest) {
      const double spread = std::max(travel.share_after(best.rebuild_interval), 1.0);
      const double seen = *travel.longest * std::max(1.0 * best.rebuild_interval / travel.steps, 1.0);
      best.farthest_move = std::min(std::max(model_.farthest_atom(spread * flight(best.rebuild_interval)), 1.5 * seen),
                                    2 * costs_.cutoff());
    }
    return best;
  }

 private:
  [[nodiscard]] double flight(double steps) const { return thermal_energy_ * square(steps * time_step_); }

  drift_model model_;
  double time_step_;
  double thermal_energy_;
  double drift_;
  list_costs costs_;
};

}  // namespace sparticle::detail
