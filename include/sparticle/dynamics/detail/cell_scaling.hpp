#pragma once

// The kernels of stochastic cell rescaling (Bernetti and Bussi 2020).

#include <cmath>
#include <cstddef>
#include <cstdint>

#include <sparticle/dynamics/barostat_options.hpp>
#include <sparticle/dynamics/detail/random.hpp>
#include <sparticle/dynamics/detail/whole_motion.hpp>
#include <sparticle/dynamics/simulation_options.hpp>

namespace sparticle::detail {

struct scaling_state {
  box_state cell;
  vec3<double> factors;  ///< Of the last action.
  vec3<double> flight;   ///< The velocity of the centre of mass.
  double potential;      ///< The energy before the last action.
  double work;           ///< The energy that all actions have added.
  std::uint64_t draws;
};

/// A calculator's results, with those of a simulation's own forces.
struct system_energies {
  const energy_terms* terms;
  const extra_terms* extra;  ///< May be null.

  [[nodiscard]] SPARTICLE_HD double potential() const {
    return terms->total() + (extra != nullptr ? extra->energy : 0);
  }

  [[nodiscard]] SPARTICLE_HD vec3<double> virial() const {
    const symmetric_tensor more = extra != nullptr ? extra->virial : symmetric_tensor{};
    return {terms->virial.xx + more.xx, terms->virial.yy + more.yy, terms->virial.zz + more.zz};
  }
};

/// Draws the change of the logarithm of the volume: m (P − P₀) + noise of variance 2 m k T / V, where m is the
/// compressibility times the elapsed share of the relaxation time. The area takes two thirds of m, and the height one.
struct draw_scaling {
  /// A pressure far from the wanted one, as after a clash, changes the volume by at most this share in one action.
  /// Only a system of a few atoms, whose noise is larger still, has a higher limit.
  static constexpr double largest_drift = 0.03;

  scaling_state* state;
  const double* motion;
  const double* constraint_virial;
  system_energies energies;
  barostat_options options;
  double thermal_energy;
  double elapsed;
  std::uint64_t seed;

  SPARTICLE_HD void operator()(std::size_t /*index*/) const {
    const double volume = state->cell.given.volume();
    const vec3<double> momentum = three_at(motion + motion_total::momentum);
    vec3<double> pressures = three_at(motion) + three_at(constraint_virial) + energies.virial();
    state->flight = momentum / motion[motion_total::mass];
    state->potential = energies.potential();
    // The centre of mass counts with the k T that it would have if it were free, whatever holds or drives it.
    for (int axis = 0; axis < 3; ++axis)
      pressures[axis] = (pressures[axis] - momentum[axis] * state->flight[axis] + thermal_energy) / volume;
    state->factors = {1, 1, 1};
    if (!is_finite(pressures.x + pressures.y + pressures.z)) return;  // The integrator will name the atom.

    random_stream random{scrambled(~seed), state->draws++};
    const auto factor = [&](double pressure, int axes) {
      const double mobility = axes * options.compressibility * elapsed / (3 * options.relaxation_time);
      const double thermal = 2 * mobility * thermal_energy / volume;
      const double limit = larger(axes * largest_drift / 3, 3 * std::sqrt(thermal));
      const double drift = clamped(mobility * (pressure - options.pressure), -limit, limit);
      // The pressure scatters, so over a finite interval the drift is a noise too. Taking its square from the variance
      // keeps the mean square of the change, and so the variance of the volume, right at any interval.
      const double variance = larger(thermal - square(drift), 0.0);
      return std::exp((drift + std::sqrt(variance) * random.normal()) / axes);
    };
    if (options.coupling == pressure_coupling::isotropic) {
      const double all = factor((pressures.x + pressures.y + pressures.z) / 3, 3);
      state->factors = {all, all, all};
    } else {
      const double across = factor((pressures.x + pressures.y) / 2, 2);
      state->factors = {across, across, factor(pressures.z, 1)};
    }
  }
};

/// Moves each group's centre of mass with the box, and divides its velocity by the same factors. The group keeps its
/// shape and its rotation.
template <real T, class Space>
struct scale_group : pass<1> {
  bodies_view<T> bodies;
  scaling_state* state;
  xyz_view<T, Space> positions;
  xyz_view<T, Space> velocities;

  SPARTICLE_HD void operator()(std::size_t index, totals& work) const {
    const vec3<double> factors = state->factors;
    if (factors == vec3<double>{1, 1, 1}) return;
    bodies.visit(index, [&](const auto& group) {
      const auto offsets = group.offsets(group.load(positions));
      double mass = 0;
      vec3<double> center{};
      vec3<double> velocity{};
      group.each(offsets, [&](int atom, vec3<T> offset) {
        const double own = bodies.masses[atom];
        mass += own;
        center += own * offset.template as<double>();
        velocity += own * velocities.load(atom).template as<double>();
      });
      center = center / mass;
      velocity = velocity / mass;
      vec3<double> kick = velocity - state->flight;
      for (int axis = 0; axis < 3; ++axis) kick[axis] *= 1 / factors[axis] - 1;
      work[0] += mass * dot(kick, velocity + 0.5 * kick);
      // Each atom follows the image of the centre that is nearest to it, so a group may be split by the boundary.
      group.each(offsets, [&](int atom, vec3<T> offset) {
        vec3<double> position = positions.load(atom).template as<double>();
        for (int axis = 0; axis < 3; ++axis)
          position[axis] += (factors[axis] - 1) * (position[axis] - offset[axis] + center[axis]);
        positions.store(atom, position.as<T>());
        velocities.store(atom, (velocities.load(atom).template as<double>() + kick).template as<T>());
      });
    });
  }
};

/// The box changes last.
struct scale_cell {
  scaling_state* state;
  const double* work;

  SPARTICLE_HD void operator()(std::size_t /*index*/) const {
    state->work += *work;
    state->cell = box_state{state->cell.given.scaled(state->factors)};
  }
};

struct add_scaling_work {
  scaling_state* state;
  system_energies energies;

  SPARTICLE_HD void operator()(std::size_t /*index*/) const { state->work += energies.potential() - state->potential; }
};

}  // namespace sparticle::detail
