#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include <sparticle/dynamics/bodies.hpp>
#include <sparticle/dynamics/detail/random.hpp>

namespace sparticle {

namespace detail {

struct thermostat_state {
  double scale;
  double heat;
  std::uint64_t draws;
};

/// Equation A7 of Bussi, Donadio and Parrinello (2007).
struct draw_scale {
  thermostat_state* state;
  const double* motion;
  double freedom;
  double thermal_energy;
  double memory;  ///< The share of the kinetic energy that outlasts the interval.
  std::uint64_t seed;

  SPARTICLE_HD void operator()(std::size_t /*index*/) const {
    random_stream random{~seed, state->draws++};
    const double kinetic = (motion[0] + motion[1] + motion[2]) / 2;
    const double fresh = (1 - memory) * thermal_energy / 2;
    const double along = std::sqrt(memory * kinetic) + std::sqrt(fresh) * random.normal();
    const double next = square(along) + fresh * random.chi_squared(freedom - 1);
    const bool acts = kinetic > 0 && freedom > 0;
    state->scale = acts ? std::sqrt(next / kinetic) : 1;
    if (acts) state->heat += next - kinetic;
  }
};

template <real T, class Space>
struct scale_velocity {
  const thermostat_state* state;
  xyz_view<T, Space> velocities;

  SPARTICLE_HD void operator()(std::size_t atom) const {
    velocities.store(atom, (state->scale * velocities.load(atom).template as<double>()).template as<T>());
  }
};

}  // namespace detail

struct velocity_rescaling_options {
  double thermal_energy = 0;  ///< k T
  double relaxation_time = 0;
  std::uint64_t seed = 0;
};

/// The stochastic velocity-rescaling thermostat, which samples the canonical ensemble.
template <real T, executor Executor, class Reducer = no_reduction>
class velocity_rescaling {
 public:
  using space = typename Executor::space;

  /// `moving` must outlive the thermostat.
  velocity_rescaling(bodies<T, Executor, Reducer>& moving, velocity_rescaling_options options)
      : bodies_{&moving},
        options_{options},
        state_{detail::allocate_zeros<detail::thermostat_state>(moving.executor(), 1)} {
    detail::require(detail::is_positive(options.thermal_energy) && detail::is_positive(options.relaxation_time),
                    "the thermostat's thermal energy is ", options.thermal_energy, " and its relaxation time ",
                    options.relaxation_time, "; both must be positive and finite");
  }

  /// Acts for the time `elapsed`, on velocities at a whole step. Neither waits nor allocates, and can be captured: each
  /// replay draws new numbers.
  void apply(xyz_view<T, space> velocities, double elapsed) {
    detail::require(elapsed >= 0, "the elapsed time is ", elapsed, "; it must be 0 or more");
    for_each(bodies_->executor(), 1,
             detail::draw_scale{state_.data(), bodies_->sum_motion(velocities), bodies_->degrees_of_freedom(),
                                options_.thermal_energy, std::exp(-elapsed / options_.relaxation_time), options_.seed});
    for_each(bodies_->executor(), velocities.size(), detail::scale_velocity<T, space>{state_.data(), velocities});
  }

  /// The energy added so far. The total energy less this is conserved. Waits.
  [[nodiscard]] double heat() const { return detail::fetch(bodies_->executor(), state_.data()).heat; }

 private:
  bodies<T, Executor, Reducer>* bodies_;
  velocity_rescaling_options options_;
  executor_buffer<detail::thermostat_state, Executor> state_;
};

}  // namespace sparticle
