#pragma once

// What a simulation is given, and what it reports.

#include <cstdint>
#include <optional>
#include <vector>

#include <sparticle/core/box.hpp>
#include <sparticle/core/vec3.hpp>
#include <sparticle/neighbors/list_options.hpp>
#include <sparticle/particles/results.hpp>

namespace sparticle {

struct simulation_options {
  double time_step = 0;
  double temperature = 0;  ///< For the thermostat, for new velocities, and for the choice of lists.
  double boltzmann_constant = 0;
  std::optional<double> relaxation_time{};  ///< The thermostat's. Without one, the energy is constant.
  int thermostat_interval = 100;
  int center_of_mass_interval = 0;      ///< Steps between removals of its motion. 0: never.
  double drift = 0;                     ///< As in `list_goal`. Required, unless `lists` is given.
  std::optional<list_options> lists{};  ///< To use as they are, checked or scheduled.
  std::uint64_t seed = 0;
  std::int64_t first_step = 0;  ///< The steps done before, for a run that continues another.
};

/// Where a run starts, on the host.
struct initial_state {
  sparticle::box box{};
  std::vector<vec3<double>> positions{};
  std::vector<vec3<double>> velocities{};  ///< Empty: drawn at the options' temperature.
};

struct observables {
  std::int64_t step = 0;
  energy_terms nonbonded{};
  double potential = 0;  ///< With the caller's own.
  double kinetic = 0;
  double conserved = 0;  ///< Their sum, less the thermostat's heat.
  double temperature = 0;
  symmetric_tensor pressure{};  ///< With the constraints' virial.
};

}  // namespace sparticle
