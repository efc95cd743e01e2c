#pragma once

// Chooses PME's parameters over ranks, and keeps the tolerance as a `mesh_watch` does on one. Each trial is an
// evaluation on all ranks. The PME rank decides, and gets the trials' forces for that.

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include <sparticle/distributed/detail/domain_forces.hpp>

namespace sparticle::detail {

/// The calls that take positions are collective, and wait.
template <executor Executor, real T>
class mesh_review {
  using positions_type = input_vectors<typename Executor::space>;

 public:
  /// All that is given by reference must outlive the review, but for `choice`.
  mesh_review(const domain_grid& grid, const carriers<Executor>& choice, const partition<Executor, T>& atoms,
              domain_forces<Executor, T>& forces, const force_model<T, Executor>& model)
      : grid_{grid},
        atoms_{atoms},
        forces_{forces},
        model_{model},
        team_{grid.domains(), grid.options().dedicated_pme_rank,
              std::max({grid.shape().x, grid.shape().y, grid.shape().z}) == grid.domains() && grid.options().balanced} {
    constexpr double overlap = 1.5;  // The bricks together have about so many times the grid's points.
    for (int rank = 0; rank < grid.pme_rank(); ++rank)
      team_.point_travel = larger(team_.point_travel, 2 * overlap * sizeof(T) / choice.bandwidth(rank));
  }

  [[nodiscard]] std::optional<pme_parameters> parameters() const {
    return choice_ ? choice_->parameters : model_.mesh ? model_.mesh->parameters : std::nullopt;
  }

  /// Whether the library chooses the parameters.
  [[nodiscard]] bool chooses() const noexcept { return model_.mesh && !model_.mesh->parameters; }
  [[nodiscard]] bool fits(const box& cell) const { return !choice_ || choice_->fits(cell); }

  /// Whether the box has grown so much that a repartition must review the mesh.
  [[nodiscard]] bool due(const box& cell) const {
    return !fits(cell) || (choice_ && choice_->growth_in(cell) > unreviewed_growth * reviewed_growth_);
  }

  /// The next choice is made as if it were the first.
  void forget() {
    choice_.reset();
    choices_ = 0;
    cutoff_ = 0;
  }

  /// Drops a choice that the box has outgrown, and else returns the RMS of the last evaluation's forces if the atoms
  /// have since moved little. That saves an evaluation.
  [[nodiscard]] std::optional<double> last_force(positions_type positions, const box& cell) {
    if (!fits(cell)) choice_.reset();
    const double distance = choice_ ? 1 / std::cbrt(larger(choice_->density, 1 / cube(choice_->cutoff))) : 0;
    return force_within(positions, 0.05 * distance);
  }

  /// Chooses the parameters unless there are some that meet the tolerance, given the `last_force`. The lists must be
  /// valid. Returns whether that has taken any evaluation.
  bool renew(positions_type positions, const box& cell, std::optional<double> force) {
    if (!chooses()) return false;
    const mesh_task task = describe(cell);
    const bool evaluates = !serves(task, force);
    if (evaluates && choice_) forces_.sample(positions, cell, false);
    if (evaluates && !serves(task, force_within(positions, std::nullopt))) choose(task, positions);
    reviewed_growth_ = choice_ ? choice_->growth_in(cell) : 1;
    return evaluates;
  }

  /// Estimates the FFTs' time over that of the work which a mean domain can do meanwhile. It is 0 if they have a rank
  /// to themselves. The lists must be valid. The call is collective.
  [[nodiscard]] double burden() const {
    const std::optional<pme_parameters> mesh = parameters();
    if (!mesh || team_.dedicated || team_.domains == 1) return 0;
    const work_rates& rates = rates_of<Executor>;
    const double atoms = larger(static_cast<double>(atoms_.owned()), rates.least_atoms);
    double work = rates.stencil_point * atoms * cube(mesh->order);
    forces_.local()->terms().each_list([&](auto& list, auto) {
      list_costs costs = list.costs();
      costs.atoms = atoms;
      work += costs.pairs(0.05 * costs.cutoff());
    });
    // The PME rank also fetches the bricks. The others fetch theirs back.
    const double ffts = ranks().rank() == grid_.pme_rank() ? (rates.grid_point + team_.point_travel / 2) *
                                                                 mesh->grid[0] * mesh->grid[1] * mesh->grid[2]
                                                           : 0;
    const auto sums = ranks().template reduce<double>({ffts, work}, MPI_SUM);
    return sums[1] > 0 ? team_.domains * sums[0] / sums[1] : 0;
  }

 private:
  [[nodiscard]] network& ranks() const { return network_of(grid_.ranks()); }
  [[nodiscard]] double size() const { return larger(static_cast<double>(atoms_.whole_size()), 1.0); }

  /// The RMS of the last forces, unless they are gone or the atoms are an RMS `distance` from where they felt them.
  [[nodiscard]] std::optional<double> force_within(positions_type positions, std::optional<double> distance) {
    if (!choice_) return std::nullopt;
    const auto own = forces_.last_forces(positions, choice_->force_limit);
    const auto [force, moved] = own.value_or(std::array<double, 2>{});
    const auto sums = ranks().template reduce<double>({force / size(), moved / size(), own ? 0.0 : 1.0}, MPI_SUM);
    if (sums[2] > 0 || (distance && (!is_finite(sums[1]) || sums[1] >= square(*distance)))) return std::nullopt;
    return std::sqrt(sums[0]);
  }

  [[nodiscard]] mesh_task describe(const box& cell) const {
    std::vector<double> means(4);
    if (auto* const local = forces_.local()) {
      const system_state<T, Executor>& own = local->terms().system();
      const double share = static_cast<double>(own.size()) / size();
      means = {share * own.density, share * square(own.van_der_waals_force.value_or(0)),
               own.van_der_waals_force ? 1.0 : 0.0, share * own.van_der_waals_share};
    }
    means = ranks().reduce(std::move(means), MPI_SUM);
    return {.cell = cell,
            .atoms = atoms_.whole_size(),
            .charges = atoms_.moments(),
            .density = means[0],
            .van_der_waals_force = means[2] > 0 ? std::optional{std::sqrt(means[1])} : std::nullopt,
            .drifting = choices_ > 1,
            .rearranging = atoms_.has_own_charges(),
            .cutoff = cutoff_,
            .van_der_waals_share = means[3],
            .team = team_};
  }

  [[nodiscard]] bool serves(const mesh_task& task, std::optional<double> force) const {
    if (!choice_ || !force || !model_.mesh) return false;
    const double density = mesh_density(*model_.mesh, task.cell, task.atoms, task.density);
    return !ranks().any(!choice_->serves(task.charges, *force, density, choice_->growth_in(task.cell)));
  }

  void choose(const mesh_task& task, positions_type positions) {
    const trace_range range{forces_.executor(), "choose PME's parameters"};
    const int leader = grid_.pme_rank();
    using order = std::optional<mesh_trial>;
    mesh_choice chosen{};
    if (ranks().rank() == leader) {
      chosen = model_.choose_mesh(task, [&](const mesh_trial& trial) {
        static_cast<void>(ranks().broadcast(order{trial}, leader));
        return forces_with(trial, positions, task.cell);
      });
      static_cast<void>(ranks().broadcast(order{}, leader));
    } else {
      while (const order trial = ranks().broadcast(order{}, leader))
        static_cast<void>(forces_with(*trial, positions, task.cell));
    }
    chosen = ranks().broadcast(chosen, leader);
    choice_ = chosen;
    ++choices_;
    cutoff_ = chosen.parameters.cutoff;
    forces_.select(chosen.parameters);
    forces_.complete(positions, task.cell);
  }

  /// Gives the PME rank the forces on all atoms, in an order that is the same for each trial.
  [[nodiscard]] std::vector<vec3<T>> forces_with(const mesh_trial& trial, positions_type positions, const box& cell) {
    forces_.select(trial.parameters, trial.grid_shift);
    forces_.complete(positions, cell);
    forces_.sample(positions, cell, !trial.with_van_der_waals);
    auto own = forces_.executor().template allocate<vec3<T>>(atoms_.owned());
    forces_.deliver({.forces = xyz(own)}, false);
    forces_.synchronize();
    forces_.each_calculator([](auto& each) { each.check(); });
    return ranks().gather(to_vector(forces_.executor(), own), grid_.pme_rank());
  }

  const domain_grid& grid_;
  const partition<Executor, T>& atoms_;
  domain_forces<Executor, T>& forces_;
  const force_model<T, Executor>& model_;
  mesh_team team_;
  std::optional<mesh_choice> choice_;  ///< Empty if the parameters were given, or are still to be chosen.
  double reviewed_growth_ = 1;
  int choices_ = 0;
  double cutoff_ = 0;  ///< As an `automatic_pme` has chosen it.
};

}  // namespace sparticle::detail
