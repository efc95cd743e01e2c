#pragma once

// The parts of a run that are the same for a whole system and for one that is spread over ranks.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include <sparticle/dynamics/bodies.hpp>
#include <sparticle/dynamics/simulation_options.hpp>
#include <sparticle/dynamics/velocity_rescaling.hpp>
#include <sparticle/dynamics/verlet.hpp>

namespace sparticle::detail {

inline simulation_options checked(const simulation_options& options) {
  require(is_positive(options.boltzmann_constant), "boltzmann_constant is ", options.boltzmann_constant,
          "; it must be positive, such as units::boltzmann_kj");
  require(options.thermostat_interval > 0 && options.center_of_mass_interval >= 0 && options.first_step >= 0,
          "thermostat_interval is ", options.thermostat_interval, ", center_of_mass_interval ",
          options.center_of_mass_interval, " and first_step ", options.first_step,
          "; the first must be positive, and the others not negative");
  return options;
}

inline double thermal_energy(const simulation_options& options) {
  return options.temperature * options.boltzmann_constant;
}

/// A run's first positions and velocities, with the waters in their exact shape.
template <executor Executor, real T>
struct first_motion {
  executor_buffer<vec3<T>, Executor> positions;
  executor_buffer<vec3<T>, Executor> velocities;

  first_motion(bodies<T, Executor>& moving, const initial_state& start, const simulation_options& options) {
    const auto narrowed = [&](const std::vector<vec3<double>>& wide) {
      std::vector<vec3<T>> values(wide.size());
      std::transform(wide.begin(), wide.end(), values.begin(), [](vec3<double> each) { return each.as<T>(); });
      return to_buffer(moving.executor(), values);
    };
    positions = narrowed(start.positions);
    moving.constrain_positions(xyz(positions), xyz(positions), start.box);
    if (start.velocities.empty()) {
      velocities = moving.executor().template allocate<vec3<T>>(moving.size());
      moving.draw_velocities(xyz(positions), xyz(velocities), start.box, thermal_energy(options), options.seed);
    } else {
      velocities = narrowed(start.velocities);
      moving.constrain_velocities(xyz(positions), xyz(velocities), start.box);
    }
  }
};

/// What acts on the velocities at whole steps, and when: the thermostat, and the removal of the centre's motion.
template <executor Executor, real T, class Reducer = no_reduction>
class velocity_control {
  using space = typename Executor::space;

 public:
  velocity_control(bodies<T, Executor, Reducer>& moving, const simulation_options& options)
      : bodies_{moving}, options_{options} {
    if (!options.relaxation_time) return;
    // A continued run must not draw its first part's numbers again.
    const std::uint64_t seed = options.seed + (static_cast<std::uint64_t>(options.first_step) << 24);
    thermostat_.emplace(moving, velocity_rescaling_options{thermal_energy(options), *options.relaxation_time, seed});
  }

  /// The next step after `step` at which there is something to do.
  [[nodiscard]] std::int64_t next_stop(std::int64_t step) const {
    const auto next_multiple = [&](std::int64_t interval) {
      return interval > 0 ? (step / interval + 1) * interval : INT64_MAX;
    };
    return std::min(next_multiple(thermostat_ ? options_.thermostat_interval : 0),
                    next_multiple(options_.center_of_mass_interval));
  }

  void apply(std::int64_t step, xyz_view<T, space> velocities) {
    const auto is_multiple = [&](std::int64_t interval) { return interval > 0 && step % interval == 0; };
    if (is_multiple(options_.center_of_mass_interval)) bodies_.remove_center_of_mass_motion(velocities);
    if (thermostat_ && is_multiple(options_.thermostat_interval)) {
      thermostat_->apply(velocities, options_.thermostat_interval * options_.time_step);
    }
  }

  /// Fills in the rest of `now`, whose `potential` and `pressure` hold the forces' energy and virial. Waits.
  void complete(observables& now, xyz_view<const T, space> positions, xyz_view<const T, space> velocities,
                xyz_view<const T, space> forces, const box& cell) {
    const symmetric_tensor motion = bodies_.kinetic_tensor(velocities);
    const symmetric_tensor held = bodies_.constraint_virial(positions, velocities, forces, cell);
    now.kinetic = motion.trace() / 2;
    now.conserved = now.potential + now.kinetic - (thermostat_ ? thermostat_->heat() : 0);
    now.temperature = motion.trace() / (std::max(bodies_.degrees_of_freedom(), 1.0) * options_.boltzmann_constant);
    for (const auto part : tensor_parts) {
      now.pressure.*part = (motion.*part + held.*part + now.pressure.*part) / cell.volume();
    }
  }

 private:
  bodies<T, Executor, Reducer>& bodies_;
  simulation_options options_;
  std::optional<velocity_rescaling<T, Executor, Reducer>> thermostat_;
};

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
