#pragma once

// The one change that a thermostat and the control of the centre of mass make to the velocities.

#include <cmath>
#include <cstddef>
#include <cstdint>

#include <sparticle/dynamics/bodies.hpp>
#include <sparticle/dynamics/detail/random.hpp>

namespace sparticle::detail {

inline void check_thermostat(double thermal_energy, double relaxation_time) {
  require(is_positive(thermal_energy) && is_positive(relaxation_time), "the thermostat's thermal energy is ",
          thermal_energy, " and its relaxation time ", relaxation_time, "; both must be positive and finite");
}

struct velocity_rule {
  double thermal_energy = 0;
  double memory = 1;  ///< The share of the kinetic energy that outlasts the interval: 1 without a thermostat.

  /// Null, or in the executor's memory the directions along which forces change the momentum. There the centre of mass
  /// belongs to the thermostat.
  const directions* pushed = nullptr;

  /// Whether, along the other directions, the centre gets `center_velocity` or keeps its own.
  bool sets_center = false;
  vec3<double> center_velocity{};
};

struct rescaling_state {
  double scale;  ///< A velocity becomes scale v + shift + spin × x.
  vec3<double> shift;
  vec3<double> spin;
  double heat;
  std::uint64_t draws;
};

/// Scales the internal motion by equation A7 of Bussi, Donadio and Parrinello (2007). One factor for all motion would
/// replace lost heat by speeding up the whole, and could never start a centre of mass that is at rest. So the few ways
/// in which the whole moves get friction and noise of their own, with the same temperature and relaxation time.
struct draw_rescaling {
  rescaling_state* state;
  motion_sums sums;
  double freedom;  ///< About the centre of mass.
  velocity_rule rule;
  std::uint64_t seed;

  SPARTICLE_HD void operator()(std::size_t /*index*/) const {
    state->scale = 1;
    state->shift = state->spin = {};
    // An atom that has blown up must not spoil the others, or the error could not name it.
    if (!is_finite(sums.motion[motion_total::kinetic] + sums.motion[motion_total::shortfall])) return;
    const whole_motion now{sums};
    const directions pushed = rule.pushed != nullptr ? *rule.pushed : directions{};
    const vec3<double> wanted = rule.sets_center ? rule.center_velocity : now.velocity;
    vec3<double> flying = times(pushed.vectors, now.velocity);
    vec3<double> turning = now.turning;
    double internal = now.internal();

    if (rule.memory < 1 && now.mass > 0) {
      random_stream random{~seed, state->draws++};
      // Aiming this much lower gives the kinetic energy with its shortfall the right mean.
      const double aim = rule.thermal_energy - 2 * now.shortfall / larger(freedom + pushed.count, 1.0);
      const double fresh = (1 - rule.memory) * larger(aim, 0.0);
      const auto relaxed = [&](double amplitude, double variance) {
        return std::sqrt(rule.memory) * amplitude + std::sqrt(variance) * random.normal();
      };
      // Internal motion that is mere rounding of the whole's gives no direction to scale along.
      if (freedom > now.spins.count && internal > 1e-10 * now.kinetic) {
        const double along = relaxed(std::sqrt(internal), fresh / 2);
        internal = square(along) + fresh / 2 * random.chi_squared(freedom - now.spins.count - 1);
        state->scale = std::sqrt(internal / now.internal());
      }
      for (int k = 0; k < pushed.count; ++k) flying[k] = relaxed(flying[k], fresh / now.mass);
      for (int k = 0; k < now.spins.count; ++k) turning[k] = relaxed(turning[k], fresh);
    }

    const vec3<double> velocity = wanted - pushed.part_of(wanted) + pushed.combined(flying);
    state->spin = now.spins.combined(turning - state->scale * now.turning);
    state->shift = velocity - state->scale * now.velocity - cross(state->spin, now.center);
    state->heat += internal - now.internal() + now.mass * dot(velocity - now.velocity, velocity + now.velocity) / 2 +
                   dot(turning - now.turning, turning + now.turning) / 2;
  }
};

template <real T, class Space>
struct rescale_velocity {
  const rescaling_state* state;
  bool turns;
  xyz_view<const T, Space> positions;  ///< Read only if the whole turns.
  xyz_view<T, Space> velocities;

  SPARTICLE_HD void operator()(std::size_t atom) const {
    vec3<double> velocity = state->scale * velocities.load(atom).template as<double>() + state->shift;
    if (turns) velocity += cross(state->spin, positions.load(atom).template as<double>());
    velocities.store(atom, velocity.as<T>());
  }
};

/// Changes velocities by a `velocity_rule`, and adds up the energy that this gives to the atoms. Only `heat` waits.
template <real T, executor Executor, class Reducer>
class rescaler {
  using space = typename Executor::space;

 public:
  rescaler(bodies<T, Executor, Reducer>& moving, std::uint64_t seed)
      : bodies_{&moving},
        seed_{moving.common_seed(seed)},
        state_{allocate_zeros<rescaling_state>(moving.executor(), 1)} {}

  /// Applies a rule to the velocities as they are. A rotation of the whole system counts as internal motion here.
  void apply(const velocity_rule& rule, xyz_view<T, space> velocities) {
    apply(rule, bodies_->sum_motion(velocities), {}, velocities);
  }

  /// Applies a rule at a whole step of velocity Verlet.
  void apply(const velocity_rule& rule, xyz_view<const T, space> positions, xyz_view<T, space> velocities,
             xyz_view<const T, space> forces, const box_input<space>& cell, double time_step) {
    apply(rule, bodies_->sum_motion(positions, velocities, forces, cell, time_step), positions, velocities);
  }

  [[nodiscard]] double heat() const { return fetch(bodies_->executor(), state_.data()).heat; }

  /// In the executor's memory.
  [[nodiscard]] const rescaling_state* state() const noexcept { return state_.data(); }

 private:
  void apply(const velocity_rule& rule, const motion_sums& sums, xyz_view<const T, space> positions,
             xyz_view<T, space> velocities) {
    for_each(bodies_->executor(), 1, draw_rescaling{state_.data(), sums, bodies_->degrees_of_freedom(), rule, seed_});
    for_each(bodies_->executor(), velocities.size(),
             rescale_velocity<T, space>{state_.data(), sums.turning != nullptr, positions, velocities});
  }

  bodies<T, Executor, Reducer>* bodies_;
  std::uint64_t seed_;
  executor_buffer<rescaling_state, Executor> state_;
};

}  // namespace sparticle::detail
