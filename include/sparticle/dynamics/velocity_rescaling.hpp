#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include <sparticle/dynamics/bodies.hpp>
#include <sparticle/dynamics/detail/rescaler.hpp>

namespace sparticle {

struct velocity_rescaling_options {
  double thermal_energy = 0;  ///< k T
  double relaxation_time = 0;
  std::uint64_t seed = 0;

  /// Whether tethers, walls or fields change the momentum. The centre of mass is then brought to the temperature too.
  /// Otherwise it keeps its velocity.
  bool external_forces = false;
};

/// The stochastic velocity-rescaling thermostat, which samples the canonical ensemble. It holds the temperature of the
/// motion about the centre of mass. `apply` neither waits nor allocates, and can be captured: each replay draws new
/// numbers.
template <real T, executor Executor, class Reducer = no_reduction>
class velocity_rescaling {
 public:
  using space = typename Executor::space;

  /// `moving` must outlive the thermostat. With a reducer the call is collective, and waits.
  velocity_rescaling(bodies<T, Executor, Reducer>& moving, velocity_rescaling_options options)
      : options_{options}, rescaler_{moving, options.seed} {
    detail::check_thermostat(options.thermal_energy, options.relaxation_time);
    if (options.external_forces) pushed_ = to_buffer(moving.executor(), std::vector{detail::directions::all()});
  }

  /// Acts for the time `elapsed`, after `verlet::end_step` with this `time_step` and these arrays.
  void apply(xyz_view<const T, space> positions, xyz_view<T, space> velocities, xyz_view<const T, space> forces,
             const box_input<space>& cell, double time_step, double elapsed) {
    rescaler_.apply(rule(elapsed), positions, velocities, forces, cell, time_step);
  }

  /// Acts for the time `elapsed`, on velocities that are a fair measure of the temperature as they are, such as
  /// leapfrog's at half steps.
  void apply(xyz_view<T, space> velocities, double elapsed) { rescaler_.apply(rule(elapsed), velocities); }

  /// Returns the energy that the thermostat has added so far. The total energy less this heat is conserved. Waits for
  /// the executor.
  [[nodiscard]] double heat() const { return rescaler_.heat(); }

 private:
  [[nodiscard]] detail::velocity_rule rule(double elapsed) const {
    detail::require(!detail::is_nan(elapsed) && elapsed >= 0, "the elapsed time is ", elapsed,
                    "; it must be 0 or more");
    return {options_.thermal_energy, std::exp(-elapsed / options_.relaxation_time), pushed_.data()};
  }

  velocity_rescaling_options options_;
  detail::rescaler<T, Executor, Reducer> rescaler_;
  executor_buffer<detail::directions, Executor> pushed_;
};

}  // namespace sparticle
