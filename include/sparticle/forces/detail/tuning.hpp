#pragma once

// Turns a tolerance into PME parameters. The error model proposes them; since it assumes random charges, each proposal
// is measured against a far finer one on the caller's own atoms, and the model is scaled by what that shows.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <vector>

#include <sparticle/core/math.hpp>
#include <sparticle/core/vec3.hpp>
#include <sparticle/ewald/detail/error_model.hpp>
#include <sparticle/pme/pme.hpp>

namespace sparticle::detail {

struct tuned_mesh {
  pme_parameters parameters;
  double allowed_spacing;  ///< Beyond this, the tolerance may no longer hold.

  void require_spacing(const box& covered) const {
    const double spacing = widest_spacing(covered, parameters.grid);
    if (spacing <= allowed_spacing) return;
    throw state_error{text("the box has outgrown PME's grid: the spacing is ", spacing,
                           ", and the tolerance holds up to ", allowed_spacing, "; call retune()")};
  }
};

/// Rounds to a grid of 4% steps, so that noise in the last bits does not change the parameters.
inline double coarsened(double value, double (*round)(double)) {
  return value > 0 ? std::exp2(round(16 * std::log2(value)) / 16) : 0;
}

template <real T>
double rms_difference(const std::vector<vec3<T>>& a, const std::vector<vec3<T>>& b) {
  double sum = 0;
  for (std::size_t atom = 0; atom < a.size(); ++atom) {
    const vec3<double> difference = (b.empty() ? a[atom] : a[atom] - b[atom]).template as<double>();
    sum += dot(difference, difference);
  }
  return std::sqrt(sum / static_cast<double>(a.size()));
}

/// `forces_with(parameters)` gives all forces as a host vector. `density` is that where the atoms are.
template <mesh_policy Pme, class Evaluate>
tuned_mesh tune(const Pme& policy, const box& cell, std::size_t atoms, double mean_square_charge, double density,
                const Evaluate& forces_with) {
  const pme_options& options = policy.options();
  const error_model<typename Pme::split_type, typename Pme::window_type> model{cell, policy.cutoff(),
                                                                               static_cast<double>(atoms)};
  if (mean_square_charge == 0) return {model.choose(1e-2 / std::sqrt(policy.cutoff())), INFINITY};

  density = coarsened(std::max(density, static_cast<double>(atoms) / cell.volume()), std::ceil);
  const double strength = policy.coulomb_constant() * mean_square_charge;
  const double per_model_error = strength * std::sqrt(density);
  const double neighbor_force = strength * std::cbrt(density * density);

  // The reference must be 20 times better than the bound, which in turn rests on the reference's RMS force.
  double force = options.reference_force.value_or(0.3 * neighbor_force);
  double reference_error = INFINITY;
  decltype(forces_with(pme_parameters{})) reference;
  const auto bound = [&] { return options.tolerance * force; };
  // Atoms that clash make the bound huge, but the model is of no use that far out.
  const auto propose = [&](double error) {
    return model.choose(std::min(error, 0.05 * neighbor_force) / per_model_error);
  };
  const auto refine = [&](double excess) {
    while (reference_error * excess > bound() / 12) {
      reference_error = bound() / (25 * excess);
      reference = forces_with(propose(reference_error));
      // On a lattice the forces cancel, and would ask for no error at all.
      force = options.reference_force.value_or(
          std::max(coarsened(rms_difference(reference, {}), std::floor), 0.02 * neighbor_force));
    }
  };

  // Symmetry can hide errors that will show once atoms move, so the model is never taken to be over 2.5 times too high.
  constexpr double least_excess = 0.4;
  constexpr double margin = 0.88;
  double excess = 1;
  double smallest = INFINITY;
  std::optional<tuned_mesh> best;
  for (int attempt = 0; attempt < (best ? 3 : 8); ++attempt) {
    refine(std::clamp(excess, 1.0, 16.0));
    const double retreat = best ? 1 : std::pow(0.9, attempt);
    const pme_parameters trial = propose(0.97 * retreat * margin * bound() / excess);
    if (best && model.cost(trial) >= model.cost(best->parameters)) break;
    const double predicted = per_model_error * model.error(trial);
    const double error =
        std::max(coarsened(rms_difference(forces_with(trial), reference), std::ceil), least_excess * predicted);
    excess = std::min(error / predicted, 1e3);
    smallest = std::min(smallest, error);
    if (error <= margin * bound()) {
      best = {trial, model.spacing_for(trial, bound() * predicted / (error * per_model_error))};
    }
  }
  if (best) return *best;
  throw invalid_argument{text("PME's tolerance of ", options.tolerance,
                              " cannot be met in this precision; the best was ", smallest / force)};
}

}  // namespace sparticle::detail
