#pragma once

// Turns a tolerance into PME parameters. The error model proposes them; since it assumes random charges, each proposal
// is measured against a finer one on the caller's own atoms, and the model is scaled by what that shows.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <vector>

#include <sparticle/core/math.hpp>
#include <sparticle/core/vec3.hpp>
#include <sparticle/evaluation/detail/list_costs.hpp>
#include <sparticle/pme/detail/error_model.hpp>
#include <sparticle/pme/detail/force_scale.hpp>
#include <sparticle/pme/detail/mesh_task.hpp>
#include <sparticle/pme/detail/self_force.hpp>
#include <sparticle/pme/mesh_choice.hpp>
#include <sparticle/pme/pme.hpp>

namespace sparticle::detail {

template <mesh_policy Pme>
class mesh_tuner {
  using T = typename Pme::value_type;
  using model_type = error_model<typename Pme::split_type, typename Pme::window_type>;

 public:
  mesh_tuner(const Pme& policy, const mesh_task& task, const work_rates& rates, const trial_forces<T>& forces_with)
      : policy_{policy},
        task_{task},
        team_{task.team.value_or(mesh_team{})},
        rates_{rates},
        fft_point_{rates.grid_point},
        forces_with_{forces_with},
        density_{coarsened(mesh_density(policy.options(), task.cell, task.atoms, task.density), std::ceil)},
        neighbor_force_{neighbor_force(policy.coulomb_constant(), task.charges, density_)},
        per_model_error_{policy.coulomb_constant() * task.charges.square * std::sqrt(density_)} {
    rates_.grid_point = team_.domains * (rates.grid_point + team_.point_travel);
  }

  [[nodiscard]] mesh_choice choose() {
    if (task_.charges.square == 0) return {propose(1e-2 / std::sqrt(policy_.cutoff()), 1)};

    // A coarse mesh is enough to learn the size of the forces.
    const pme_parameters coarse = propose(0.01 * neighbor_force_ / per_model_error_, 2);
    if (task_.van_der_waals_force) van_der_waals_ = evaluate({coarse, true});
    reference_ = evaluate({coarse});
    for (std::size_t atom = 0; atom < van_der_waals_.size(); ++atom) van_der_waals_[atom] -= reference_[atom];
    std::optional<mesh_choice> found = search(true);
    if (!found) {
      // The precision may still allow the tolerance for the forces as they are now, if those are larger.
      const double lasting = force_;
      weigh_forces(false);
      if (force_ > 1.5 * lasting) found = search(false);
    }
    if (found) return *found;
    throw invalid_argument{text("PME's tolerance of ", policy_.options().tolerance,
                                " cannot be met in this precision; the error is at least ", least_error_ / force_,
                                " of a force of ", force_,
                                ". Use double, a longer cut-off, a looser tolerance or a larger reference_force")};
  }

  /// The Coulomb cut-off that should be fastest beside this van der Waals cut-off, up to `longest` times that. A
  /// shorter one saves the pairs that have only charges, and needs a finer grid in proportion. It evaluates nothing.
  [[nodiscard]] double cheapest_cutoff(double van_der_waals_cutoff, double longest) const {
    if (task_.charges.square == 0) return policy_.cutoff();
    const double force = policy_.options().reference_force.value_or(neighbor_force_);
    const pme_parameters usual =
        propose(std::min(policy_.options().tolerance * force, 0.05 * neighbor_force_) / per_model_error_, 2);
    const double atoms = std::max(static_cast<double>(task_.atoms), team_.domains * rates_.least_atoms);
    const auto cost_with = [&](double cutoff) {
      const list_costs list{rates_, atoms, density_, van_der_waals_cutoff, cutoff, task_.van_der_waals_share};
      const double points = point_count(usual.grid) * cube(policy_.cutoff() / cutoff);
      const double divided = list.pairs(0.05 * van_der_waals_cutoff) + (rates_.grid_beside_pairs - fft_point_) * points;
      const double serial = rates_.grid_point * points;
      if (!team_.dedicated && (!team_.in_a_row || team_.domains == 1)) return divided + serial;
      // The FFTs run beside the pairs, and beside the loading, pruning and halo that add three tenths to those.
      return std::max(1.3 * divided + (team_.dedicated ? 0 : fft_point_ * points), serial);
    };
    double best = policy_.cutoff();
    for (int tenths = 6; tenths <= 10 * longest; ++tenths) {
      if (const double trial = tenths * van_der_waals_cutoff / 10;
          cost_with(trial) < (1 - rates_.least_gain) * cost_with(best))
        best = trial;
    }
    return best;
  }

 private:
  static constexpr double copies_share = 0.1;  ///< Of the bound, for what a slab's copies see of each other.
  static constexpr double most_growth = 2.9;   ///< No grid that is tried has more times the chosen one's points.
  static constexpr double small_grid = 4096;   ///< A grid of so few points does not count.

  /// Whether the charges are too few, or too far apart, for their errors to average out.
  [[nodiscard]] bool sparse() const {
    return static_cast<double>(task_.atoms) * square(task_.charges.square) < 100 * task_.charges.fourth ||
           density_ * cube(policy_.cutoff()) < 10;
  }

  /// The excess is the true error over the model's. Symmetry can hide errors that will show once atoms move, so the
  /// model is never taken to be over 2.5 times too high, and sparse charges are taken to be at their worst places.
  [[nodiscard]] double least_excess(const pme_parameters& trial) const {
    if (!sparse()) return task_.rearranging ? 1 : 0.4;
    const double own =
        worst_self_force<typename Pme::window_type>(typename Pme::split_type{trial.beta, policy_.cutoff()}, trial.order,
                                                    widest_spacing(model(trial).cell, trial.grid));
    return std::hypot(1.0, policy_.coulomb_constant() * std::sqrt(task_.charges.fourth) * own / predicted(trial));
  }

  /// The least that rounding leaves of a charge's force on itself. In float, a lone ion shows twice this and more.
  [[nodiscard]] double rounding_error() const {
    return 20 * epsilon<T> * policy_.coulomb_constant() * std::sqrt(task_.charges.fourth) / square(policy_.cutoff());
  }

  [[nodiscard]] double cost(const pme_parameters& trial) const { return model(trial).cost(trial); }

  [[nodiscard]] double predicted(const pme_parameters& trial) const {
    return per_model_error_ * model(trial).error(trial);
  }

  [[nodiscard]] double bound() const { return policy_.options().tolerance * force_; }

  [[nodiscard]] model_type model(const pme_parameters& parameters) const {
    return {mesh_box(task_.cell, slab_factor(policy_.options(), parameters)), policy_.cutoff(),
            static_cast<double>(task_.atoms), rates_};
  }

  [[nodiscard]] std::vector<vec3<T>> evaluate(const mesh_trial& trial) {
    const double points = point_count(trial.parameters.grid);
    if (points > small_grid) most_points_ = std::max(most_points_, points);
    return forces_with_(trial);
  }

  void weigh_forces(bool lasting) {
    scale_ = force_scale{van_der_waals_, reference_, neighbor_force_, task_.van_der_waals_force.value_or(0), lasting};
    force_ = policy_.options().reference_force.value_or(scale_.force);
  }

  /// The gap between a slab's copies, over its width, at which they see no more than their share of the bound.
  ///
  /// A wave of charge along the slab has a field that falls as exp(−2π gap / width). At worst all atoms are at the two
  /// faces, where each charge feels six longest waves of every other. If many charges are in step, their wave is felt
  /// within the slab too, and it is enough that it falls to a share of the tolerance.
  [[nodiscard]] double gap_needed() const {
    if (!policy_.options().slab_factor) return 0;
    const double area = task_.cell.volume() / slab_shape{task_.cell}.height;
    const double at_contact = 6 * std::sqrt(2 * static_cast<double>(task_.atoms)) * 2 * pi *
                              policy_.coulomb_constant() * task_.charges.square / area;
    return std::log(std::max(at_contact / bound(), 2 / policy_.options().tolerance) / copies_share) / (2 * pi);
  }

  /// For an error in the model's units, and a slab's gap over its width.
  [[nodiscard]] pme_parameters propose(double model_error, double gap) const {
    pme_parameters shape;
    if (const auto& least = policy_.options().slab_factor) {
      // The box may change by a few percent before the gap is too narrow.
      const slab_shape slab{task_.cell};
      const double wanted = 1.04 * std::max(gap * slab.width, policy_.cutoff());
      shape.slab_factor = std::max(*least, coarsened(1 + wanted / slab.height, std::ceil));
    }
    pme_parameters chosen = model(shape).choose(model_error, most_points_ / most_growth);
    chosen.slab_factor = shape.slab_factor;
    return chosen;
  }

  /// What is expected to meet the bound less a margin, if the error is `excess` times the model's.
  [[nodiscard]] pme_parameters aim_at(double share, double excess) const {
    // The model is of no use for errors that are as large as the forces.
    return propose(std::min(0.97 * share * bound() / excess, 0.05 * neighbor_force_) / per_model_error_, gap_needed());
  }

  /// Makes the reference 25 times better than the trial, or as good as memory allows. If it can, its grid leaves the
  /// choice free to end at `coarsest`.
  void refine_reference(const pme_parameters& trial, const pme_parameters& coarsest, bool lasting) {
    const model_type errors = model(trial);
    if (reference_error_ && *reference_error_ <= errors.error(trial) / 12) return;
    const auto within = [&](double points) {
      return errors.refine(trial, errors.error(trial) / 25, std::max(points, small_grid));
    };
    const double room = 2.6 * point_count(trial.grid);
    pme_parameters finer = within(std::min(room, most_growth * point_count(coarsest.grid)));
    if (errors.error(finer) > errors.error(trial) / 3) finer = within(room);
    if (reference_error_ && *reference_error_ <= errors.error(finer)) return;
    reference_ = evaluate({finer});
    reference_error_ = errors.error(finer);
    weigh_forces(lasting);
  }

  [[nodiscard]] double difference_from_reference(const mesh_trial& trial) {
    const std::vector<vec3<T>> found = evaluate(trial);
    double sum = 0;
    for (std::size_t atom = 0; atom < found.size(); ++atom) {
      // The rounding of a clash's huge force is no error of the mesh.
      const vec3<double> exact = reference_[atom].template as<double>();
      const vec3<double> difference = found[atom].template as<double>() - exact;
      sum += std::max(dot(difference, difference) - square(8.0 * epsilon<T>) * dot(exact, exact), 0.0);
    }
    return std::sqrt(sum / static_cast<double>(found.size()));
  }

  [[nodiscard]] double measure(const pme_parameters& trial) {
    double seen = difference_from_reference({trial});
    if (!sparse()) {
      // A crystal in step with the grid has an error that changes as it moves along the grid.
      const double shifted = difference_from_reference({.parameters = trial, .grid_shift = 0.25});
      if (std::abs(shifted - seen) > 0.1 * seen) seen = std::hypot(seen, shifted);
    }
    // A reference that is not far better hides part of the error, since it errs in the same direction.
    const double hidden = reference_error_.value_or(0) / model(trial).error(trial);
    const double error = seen / (1 - std::clamp(hidden - 1.0 / 12, 0.0, 0.5));
    return hidden > 0.5 ? std::max(error, predicted(trial)) : error;
  }

  [[nodiscard]] std::optional<mesh_choice> search(bool lasting) {
    weigh_forces(lasting);
    // For a dilute system, it would take huge meshes to find this out by trial.
    least_error_ = rounding_error();
    if (density_ * cube(policy_.cutoff()) < 1 && bound() < least_error_) return {};
    const double margin = task_.drifting ? 0.7 : 0.88;
    double excess = 1;
    for (int round = 0; round < 3 && sparse(); ++round) excess = least_excess(aim_at(margin, excess));
    double last_error = 0;
    double last_predicted = 0;
    bool failed = false;
    std::optional<mesh_choice> best;
    for (int attempt = 0; attempt < (best ? 4 : 8); ++attempt) {
      const double gap = gap_needed();
      const pme_parameters trial = aim_at(best ? margin : margin * std::pow(0.9, attempt), excess);
      if (best && cost(trial) >= cost(best->parameters)) break;
      const double least = least_excess(trial);
      if (!best) refine_reference(trial, attempt == 0 ? aim_at(margin, std::min(least, excess)) : trial, lasting);
      const double error = std::max(coarsened(measure(trial), std::ceil), least * predicted(trial));
      // Rounding gives an error that no finer mesh lowers. So a failure tightens the aim only by a few times, and the
      // search ends once that has brought little gain.
      excess = std::min(error / predicted(trial), 4 * std::max({excess, least, 1.0}));
      // Far above the rounding there are further attempts if the error may fall unevenly. That of a few charges does.
      // So does that of strong long waves of charge, for which a prolate window has a floor at each order.
      const bool uneven =
          (sparse() || trial.order < pme_parameters::highest_order) && attempt < 5 && error > 30 * rounding_error();
      if (!best && !uneven && error > bound() && error > 0.7 * last_error && predicted(trial) < last_predicted / 2)
        break;
      least_error_ = attempt == 0 ? error : std::min(least_error_, error);
      last_error = error;
      last_predicted = predicted(trial);
      const bool passes = error <= margin * bound() && gap >= 0.99 * gap_needed();
      if (passes) best = describe(trial, error, gap);
      // The reference's own error can raise the excess a little, so the least is worth a trial.
      if (passes && !failed && excess < 1.2 * least && cost(aim_at(margin, least)) < cost(aim_at(margin, excess))) {
        excess = least;
      }
      failed = failed || !passes;
    }
    return best;
  }

  [[nodiscard]] mesh_choice describe(const pme_parameters& chosen, double error, double gap) const {
    const double copies = gap > 0 ? copies_share * bound() : 0;
    return {
        .parameters = chosen,
        .tolerance = policy_.options().tolerance,
        .reference_force = policy_.options().reference_force.value_or(0),
        .coulomb_constant = policy_.coulomb_constant(),
        .cutoff = policy_.cutoff(),
        .charges = task_.charges,
        .density = density_,
        .spacing = widest_spacing(model(chosen).cell, chosen.grid),
        .forces = scale_.parts,
        .force_limit = scale_.limit,
        .error = std::hypot(error, copies),
        .unrelated_error = std::hypot(std::max(error, predicted(chosen)), copies),
        .widest_spacing = model(chosen).spacing_for(chosen, bound() * predicted(chosen) / (error * per_model_error_)),
        .headroom = bound() / error,
        .least_gap = gap};
  }

  const Pme& policy_;
  mesh_task task_;
  mesh_team team_;
  work_rates rates_;  ///< While one rank works on the grid all wait, so that counts once for each domain.
  double fft_point_;  ///< What it costs on one rank.
  const trial_forces<T>& forces_with_;
  double density_;
  double neighbor_force_;
  double per_model_error_;
  double most_points_ = 0;
  double least_error_ = 0;  ///< Of the trials so far.
  std::vector<vec3<T>> van_der_waals_;
  std::vector<vec3<T>> reference_;         ///< The best Coulomb forces so far,
  std::optional<double> reference_error_;  ///< and their error in the model's units.
  force_scale scale_;
  double force_ = 0;  ///< What the tolerance refers to.
};

/// Chooses a policy's parameters, and first its cut-off if that is free.
template <mesh_policy Pme>
mesh_choice choose_mesh(const Pme& policy, const mesh_task& task, const work_rates& rates,
                        const trial_forces<typename Pme::value_type>& forces_with) {
  const cutoff_freedom& freedom = policy.freedom();
  pme_options options = policy.options();
  if (freedom.van_der_waals_cutoff > 0) {
    options.cutoff = task.cutoff > 0 ? task.cutoff
                                     : mesh_tuner<Pme>{policy, task, rates, forces_with}.cheapest_cutoff(
                                           freedom.van_der_waals_cutoff, task.team ? 1 : 2);
  }
  const auto named = [&](pme_parameters parameters) {
    parameters.cutoff = freedom.automatic ? options.cutoff : 0;
    return parameters;
  };
  const trial_forces<typename Pme::value_type> at_cutoff = [&](mesh_trial trial) {
    trial.parameters = named(trial.parameters);
    return forces_with(trial);
  };
  mesh_choice chosen = mesh_tuner<Pme>{Pme{options}, task, rates, at_cutoff}.choose();
  chosen.parameters = named(chosen.parameters);
  return chosen;
}

}  // namespace sparticle::detail
