#pragma once

#include <cstddef>
#include <functional>
#include <utility>

#include <sparticle/evaluation/evaluator.hpp>
#include <sparticle/pme/detail/corrections.hpp>
#include <sparticle/pme/detail/mesh_pipeline.hpp>
#include <sparticle/pme/detail/tuning.hpp>
#include <sparticle/pme/mesh_watch.hpp>
#include <sparticle/pme/pme.hpp>

namespace sparticle {

/// The term of all of PME but the pairs. It works from the caller's arrays, and keeps no order of its own between
/// evaluations. Its `watch` gives it its parameters.
template <executor Executor, mesh_policy Pme, summation Summation>
class mesh_term : detail::pinned {
  using T = typename Pme::value_type;
  using space = typename Executor::space;
  using split_type = typename Pme::split_type;

 public:
  /// `terms` is the evaluator that the term will be added to. The pairs need the same split as the mesh, so each new
  /// set of parameters is also given to `tell_pairs`, unless that is empty. With a `link`, the term has only one rank's
  /// atoms.
  mesh_term(evaluator<T, Executor>& terms, const Pme& policy,
            std::function<void(const pme_parameters&)> tell_pairs = {}, detail::mesh_link* link = nullptr)
      : system_{terms.system()},
        policy_{policy},
        tell_pairs_{std::move(tell_pairs)},
        parameters_{policy.options().parameters.value_or(pme_parameters{})},
        pipeline_{system_, detail::farthest_position * policy.cutoff(), link},
        moments_{executor().template allocate<detail::slab_moments>(1)},
        watch_{terms, policy.options(),
               [this](const detail::mesh_trial& trial) { configure(trial.parameters, trial.grid_shift); },
               [this](const detail::mesh_task& task, const detail::trial_forces<T>& forces_with) {
                 return detail::choose_mesh(policy_, task, detail::rates_of<Executor>, forces_with);
               }} {}

  [[nodiscard]] term_traits traits() const {
    return {.recordable = pipeline_.recordable() && !watch_.owes_review(),
            .stage = nullptr,
            .at_charge_sites = true,
            .stream = pipeline_.link() != nullptr ? term_stream::main : term_stream::urgent};
  }

  void check(const topology_view<space>& atoms) const {
    if (pipeline_.link() != nullptr) return;
    detail::require_whole(atoms, "PME", "; use ewald for the pairs and a mesh_calculator for the rest");
  }

  void check(const box& cell) const {
    const pme_options& options = policy_.options();
    const int open = 3 - int{cell.periodic().x} - int{cell.periodic().y} - int{cell.periodic().z};
    detail::require(open == (options.slab_factor ? 1 : 0), "the box has ", open,
                    open == 1 ? " open axis" : " open axes", "; PME needs none, or one and a slab_factor");
    if (open == 0 || !options.parameters) return;  // A tolerance widens the gap by itself.
    const double least = detail::least_slab_factor(cell, policy_.cutoff());
    detail::require(slab_factor() >= least, "slab_factor leaves a gap of ",
                    (slab_factor() - 1) * cell.height(detail::open_axis(cell)),
                    ", less than the slab's width or the cut-off; it must be at least ", least);
  }

  void set_topology(const Executor& /*executor*/, const topology_view<space>& /*atoms*/) { watch_.note_topology(); }

  void follow_box() {
    const auto& choice = watch_.choice();
    for_each(executor(), 1,
             detail::follow_mesh_box<T>{system_.status.gate(), system_.cell.data(), pipeline_.geometry(), slab_factor(),
                                        policy_.cutoff(), system_.box_is_unseen, choice.has_value(),
                                        choice.value_or(detail::mesh_choice{})});
    pipeline_.tabulate(green());
  }

  void evaluate(const term_input<T, Executor>& input, const term_output<T, Executor>& output) {
    const auto corrections = corrections_at(input.atoms.positions);
    energy_terms* const energies = output.energies;
    const bool sums = energies != nullptr || corrections.slab;
    if (sums) run_pass(input.executor, system_.size(), detail::find_moments<T, space>{{}, corrections}, input.scratch);
    pipeline_.run(input, system_.charges.view(), green(), energies != nullptr ? &energies->coulomb_mesh : nullptr,
                  energies != nullptr ? &energies->virial : nullptr, sums ? &moments_.data()->below : nullptr);
    if (energies != nullptr && (pipeline_.link() == nullptr || pipeline_.link()->transforms()))
      for_each(input.executor, 1, detail::report_corrections<T, space>{corrections, energies});
    if (input.level >= output_level::per_atom || corrections.slab) {
      for_each(input.executor, system_.size(),
               detail::correct_atom<T, space>{corrections, pipeline_.results(), input.virials});
    }
  }

  [[nodiscard]] detail::term_results<T> results() { return {.rounded = {.forces = pipeline_.results()}}; }

  /// A functor for kernels that gives each atom's potential after an evaluation of the forces alone, or NaN after a
  /// fault. `net_charge` is in the executor's memory.
  [[nodiscard]] detail::mesh_potentials<T, space> potentials(const double* net_charge) {
    return {corrections_at({}), pipeline_.results(), net_charge};
  }

  [[nodiscard]] mesh_watch<T, Executor>& watch() noexcept { return watch_; }
  [[nodiscard]] const Pme& policy() const noexcept { return policy_; }
  [[nodiscard]] const split_type& split() const noexcept { return split_; }

 private:
  [[nodiscard]] const Executor& executor() const noexcept { return system_.executor(); }
  [[nodiscard]] double slab_factor() const { return detail::slab_factor(policy_.options(), parameters_); }

  /// Sets the mesh up for the system's atoms, with its grid moved by `grid_shift` spacings along each axis. Waits.
  void configure(const pme_parameters& parameters, double grid_shift) {
    system_.status.advance();
    if (tell_pairs_) tell_pairs_(parameters);
    parameters_ = parameters;
    split_ = {parameters.beta, parameters.cutoff > 0 ? parameters.cutoff : policy_.cutoff()};
    pipeline_.configure(parameters.grid, parameters.order, grid_shift, slab_factor());
    if (system_.known_box) follow_box();
  }

  [[nodiscard]] detail::ewald_corrections<T, space> corrections_at(input_vectors<space> positions) {
    return {system_.status.gate(),
            positions,
            system_.charges.view().values,
            pipeline_.geometry(),
            moments_.data(),
            policy_.coulomb_constant(),
            -split_.smooth(0.0).energy,
            -4 * detail::pi * split_.fourier(0.0).slope,
            policy_.options().slab_factor.has_value(),
            pipeline_.link() != nullptr,
            pipeline_.link() != nullptr ? pipeline_.link()->middle() : vec3<double>{}};
  }

  [[nodiscard]] detail::coulomb_green<T, split_type> green() const {
    return {split_, static_cast<T>(policy_.coulomb_constant())};
  }

  system_state<T, Executor>& system_;
  Pme policy_;
  std::function<void(const pme_parameters&)> tell_pairs_;
  pme_parameters parameters_;
  split_type split_{1, 1};
  detail::mesh_pipeline<Executor, T, typename Pme::window_type, typename Pme::fft_type, Summation> pipeline_;
  executor_buffer<detail::slab_moments, Executor> moments_;
  mesh_watch<T, Executor> watch_;
};

}  // namespace sparticle
