#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <functional>
#include <optional>
#include <utility>

#include <sparticle/evaluation/evaluator.hpp>
#include <sparticle/pme/detail/mesh_survey.hpp>
#include <sparticle/pme/detail/mesh_task.hpp>

namespace sparticle {

/// Owns the choice of a mesh's parameters, and keeps PME's tolerance as the charges, the box and the forces change.
///
/// Its owner tells it what has happened through the `note_` calls. After a change it owes a review: it sums up the
/// present charges and forces, and chooses again if the error that it expects for them is too large. To choose, it runs
/// all terms of the evaluator on that one's present positions. Parameters that were given are never reviewed.
template <real T, executor Executor>
class mesh_watch {
  using tuner_type = std::function<detail::mesh_choice(const detail::mesh_task&, const detail::trial_forces<T>&)>;

 public:
  /// `use` sets the mesh up with some parameters, and `tune` finds those that meet the tolerance.
  mesh_watch(evaluator<T, Executor>& terms, const pme_options& options,
             std::function<void(const detail::mesh_trial&)> use, tuner_type tune)
      : terms_{terms},
        system_{terms.system()},
        options_{options},
        use_{std::move(use)},
        tune_{std::move(tune)},
        survey_{detail::allocate_zeros<detail::mesh_survey>(executor(), 1)} {}

  /// Empty if the parameters were given, or are still to be chosen.
  [[nodiscard]] const std::optional<detail::mesh_choice>& choice() const noexcept { return choice_; }
  [[nodiscard]] std::optional<pme_parameters> parameters() const {
    return choice_ ? choice_->parameters : options_.parameters;
  }

  /// Whether the mesh has been set up for the present atoms.
  [[nodiscard]] bool ready() const noexcept { return ready_; }
  [[nodiscard]] bool owes_review() const noexcept { return choice_ && changed_; }

  /// Whether a direct evaluation needs neither `prepare` nor `review`. A replay may have brought other charges.
  [[nodiscard]] bool settled() const noexcept { return ready_ && !(choice_ && (changed_ || charges_in_graph_)); }
  [[nodiscard]] bool fits(const box& cell) const { return !choice_ || choice_->fits(cell); }

  /// Drops the choice. The next is made as if it were the first.
  void forget() {
    withdraw_verdict();
    choice_.reset();
    choices_ = rearrangements_ = 0;
    ready_ = false;
  }

  /// Moves the grid of given parameters by so many spacings along each axis, for another owner's trial.
  void shift_grid(double spacings) noexcept { grid_shift_ = spacings; }

  void note_topology() noexcept {
    ready_ = has_forces_ = false;
    changed_ = true;
  }

  /// A box that grows raises the error and lowers the forces, so it is reviewed well before the mesh stops fitting.
  void note_box(const box& cell) {
    if (!fits(cell)) {
      system_.status.refuse_capture("a box that has outgrown PME's mesh");
      system_.status.advance();
      changed_ = true;
    }
    if (choice_ && choice_->growth_in(cell) > detail::unreviewed_growth * reviewed_growth_) changed_ = true;
  }

  /// Since evaluations may replay from a graph, this also has a kernel note in the status block whether the mesh will
  /// serve the new charges. Does not wait, and can be captured.
  void note_charges() {
    (executor().capturing() ? charges_in_graph_ : changed_) = true;
    if (!choice_) return;
    start_survey({}, true);
    judged_ = true;
  }

  /// The lists have been loaded outside an evaluation, which has cleared the last one's forces.
  void note_load() noexcept { has_forces_ = false; }
  void note_forces() noexcept { has_forces_ = true; }
  void note_rebuild() noexcept { changed_ = true; }

  /// Counts an evaluation with checked lists, which may always wait. On the GPU a review costs a wait, so while the
  /// lists last, and atoms thus stay near their places, only the first calls and then every 32nd have one.
  void note_checked_call() noexcept {
    constexpr unsigned interval = std::same_as<typename Executor::space, host_space> ? 1 : 32;
    ++calls_;
    if (calls_ < interval || calls_ % interval == 0) changed_ = true;
  }

  /// Sets the mesh up if it is not `ready`, and first chooses its parameters if there are none. The lists must be
  /// valid. Returns whether it did anything. If so it has waited, and has left the lists' sums in use.
  bool prepare() {
    if (ready_) return false;
    if (const std::optional<pme_parameters> known = parameters()) {
      use({.parameters = *known, .grid_shift = grid_shift_});
      ready_ = true;
    } else {
      choose();
    }
    return true;
  }

  /// Follows an evaluation outside a graph. If a review is owed it waits. Returns whether it has chosen again, so that
  /// the evaluation must be repeated.
  bool review() {
    if (!choice_) return false;
    const bool chooses = !settled() && !serves();
    if (chooses) choose();
    has_forces_ = true;
    return chooses;
  }

  /// Calls `rebuild_lists`, and then prepares and reviews the mesh. Waits.
  template <class Rebuild>
  void around_rebuild(const Rebuild& rebuild_lists) {
    // In a run, the last step's forces are near enough to the new ones, and save an evaluation.
    const bool reuses = choice_ && has_forces_ && !changed_;
    if (reuses) {
      start_survey(terms_.results());
      bool first = true;
      terms_.each_list([&](auto& list, auto positions) {
        if (std::exchange(first, false)) list.measure_movement(positions, &survey_.data()->moved_squared);
      });
    }
    has_forces_ = false;
    rebuild_lists();
    const bool reviews = choice_.has_value();
    prepare();
    if (!reviews || (reuses && accept(finish_survey()))) return;
    terms_.run({.with_shared = false});
    if (!serves()) choose();
  }

  /// Whether the mesh serves the forces that were just evaluated. If so, no review is owed any more. Waits.
  [[nodiscard]] bool serves() {
    if (choice_) start_survey(terms_.results());
    return !choice_ || accept(finish_survey());
  }

  /// Chooses the parameters for the present charges, positions and box, and sets the mesh up. Waits.
  void choose() {
    const detail::trace_range range{executor(), "choose PME's parameters"};
    system_.status.check();
    const bool had_energies = system_.status.read().has_energies;
    ready_ = has_forces_ = false;
    start_survey({});
    const detail::charge_moments charges = finish_survey().charges;
    if (choice_ && choice_->likeness(charges) < 0.9) ++rearrangements_;
    const double cutoff = choice_ ? choice_->cutoff : 0;  // Lists may have been planned for it.
    choice_.reset();
    withdraw_verdict();
    // One change may be the only one, so the second choice is still what a new calculator's would be.
    const detail::mesh_choice chosen =
        tune_({terms_.current_box(), system_.size(), charges, system_.density, system_.van_der_waals_force,
               choices_ > 1, rearrangements_ > 1, cutoff, system_.van_der_waals_share},
              [&](const detail::mesh_trial& trial) { return forces_with(trial); });
    old_charges_ =
        to_buffer(executor(), view<const T, typename Executor::space>{system_.charges.view().values, system_.size()});
    choice_ = chosen;
    reviewed_growth_ = 1;
    changed_ = false;
    calls_ = 0;
    ++choices_;
    use({chosen.parameters});
    assign(executor(), &system_.status.gate().shared->has_energies, had_energies);
    ready_ = true;
  }

 private:
  [[nodiscard]] const Executor& executor() const noexcept { return system_.executor(); }

  /// Parameters with another cut-off need other lists.
  void use(const detail::mesh_trial& trial) {
    use_(trial);
    terms_.each_list([](auto& list, auto positions) {
      if (!list.built()) list.rebuild(positions, output_level::forces);
    });
  }

  [[nodiscard]] std::vector<vec3<T>> forces_with(const detail::mesh_trial& trial) {
    use(trial);
    auto forces = executor().template allocate<vec3<T>>(system_.size());
    terms_.run({.coulomb_only = !trial.with_van_der_waals, .with_shared = false});
    terms_.deliver({.forces = xyz(forces)}, {.with_shared = false});
    system_.status.check();
    return to_vector(executor(), forces);
  }

  void start_survey(const detail::all_results<T>& forces, bool judges = false) {
    run_pass(executor(), system_.size(),
             detail::survey_atoms<T>{{},
                                     system_.status.gate(),
                                     system_.charges.view().values,
                                     old_charges_.data(),
                                     choice_ ? old_charges_.size() : 0,
                                     1 / std::max(static_cast<double>(system_.size()), 1.0),
                                     forces,
                                     choice_.value_or(detail::mesh_choice{}),
                                     judges,
                                     survey_.data()},
             system_.memory.scratch());
  }

  [[nodiscard]] detail::mesh_survey finish_survey() const { return detail::fetch(executor(), survey_.data()); }

  [[nodiscard]] bool accept(const detail::mesh_survey& found) {
    if (!choice_) return true;
    // Earlier forces count only if the atoms have since moved little beside their distances.
    const double distance = 1 / std::cbrt(std::max(system_.density, 1 / detail::cube(options_.cutoff)));
    if (!detail::is_finite(found.moved_squared) || found.moved_squared >= detail::square(0.05 * distance)) return false;
    const box cell = terms_.current_box();
    const double growth = choice_->growth_in(cell);
    const double density = detail::mesh_density(options_, cell, system_.size(), system_.density);
    if (!choice_->serves(found.charges, std::sqrt(found.force_squared), density, growth)) return false;
    // A graph that sets these charges again must pass too.
    if (judged_ && charges_in_graph_ && !choice_->will_serve(found.charges)) return false;
    withdraw_verdict();
    reviewed_growth_ = growth;
    changed_ = false;
    return true;
  }

  void withdraw_verdict() {
    if (judged_) assign(executor(), &system_.status.gate().shared->mesh_too_coarse, false);
  }

  evaluator<T, Executor>& terms_;
  system_state<T, Executor>& system_;
  pme_options options_;
  std::function<void(const detail::mesh_trial&)> use_;
  tuner_type tune_;
  std::optional<detail::mesh_choice> choice_;
  double reviewed_growth_ = 1;
  double grid_shift_ = 0;
  int choices_ = 0;
  int rearrangements_ = 0;
  unsigned calls_ = 0;  ///< With checked lists, since the choice.
  bool ready_ = false;
  bool changed_ = false;
  bool has_forces_ = false;  ///< Whether the terms still hold an evaluation's forces.
  bool charges_in_graph_ = false;
  bool judged_ = false;
  executor_buffer<T, Executor> old_charges_;  ///< Those that the choice was made for.
  executor_buffer<detail::mesh_survey, Executor> survey_;
};

}  // namespace sparticle
