#pragma once

// The parts of a run that are the same for a whole system and for one that is spread over ranks.

#include <cstddef>
#include <cstdint>
#include <vector>

#include <sparticle/dynamics/bodies.hpp>
#include <sparticle/dynamics/detail/velocity_control.hpp>
#include <sparticle/dynamics/simulation_options.hpp>
#include <sparticle/dynamics/velocity_rescaling.hpp>
#include <sparticle/dynamics/verlet.hpp>

namespace sparticle::detail {

inline simulation_options checked(const simulation_options& options) {
  require(is_positive(options.boltzmann_constant), "boltzmann_constant is ", options.boltzmann_constant,
          "; it must be positive, such as units::boltzmann_kj");
  check_time_step(options.time_step);
  require(options.thermostat_interval >= 0 && options.center_of_mass_interval >= 0 && options.first_step >= 0,
          "thermostat_interval is ", options.thermostat_interval, ", center_of_mass_interval ",
          options.center_of_mass_interval, " and first_step ", options.first_step, "; none may be negative");
  return options;
}

/// A run's first velocities: those that were given, less what would deform a water, or else new ones. Waits.
template <executor Executor, real T>
executor_buffer<vec3<T>, Executor> first_velocities(bodies<T, Executor>& moving, velocity_control<Executor, T>& control,
                                                    view<vec3<T>, typename Executor::space> positions,
                                                    const initial_state& start) {
  if (start.velocities.empty()) {
    auto drawn = moving.executor().template allocate<vec3<T>>(moving.size());
    control.draw(xyz(positions), xyz(drawn));
    return drawn;
  }
  std::vector<vec3<T>> narrowed;
  narrowed.reserve(start.velocities.size());
  for (const vec3<double>& velocity : start.velocities) {
    const vec3<T> narrow = velocity.as<T>();
    if (!is_finite(dot(narrow, narrow))) throw atom_error{narrowed.size(), "its velocity is not finite"};
    narrowed.push_back(narrow);
  }
  auto given = to_buffer(moving.executor(), narrowed);
  moving.constrain_velocities(xyz(positions), xyz(given), start.box);
  return given;
}

/// Runs `work`, and names the step in an error about an atom.
template <class Work>
void naming_the_step(std::int64_t step, const Work& work) {
  try {
    work();
  } catch (const atom_error& fault) {
    throw unstable_error{step, fault.atom(), fault.cause()};
  }
}

}  // namespace sparticle::detail
