#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <sparticle/core/detail/graph_cache.hpp>
#include <sparticle/dynamics/cell_rescaling.hpp>
#include <sparticle/dynamics/detail/list_plan.hpp>
#include <sparticle/dynamics/detail/run_atoms.hpp>
#include <sparticle/dynamics/verlet.hpp>
#include <sparticle/forces/calculator.hpp>
#if defined(__CUDACC__)
#include <sparticle/core/detail/graph_cache.cuh>
#endif

namespace sparticle {

namespace detail {

inline simulation_options checked(const simulation_options& options) {
  require(is_positive(options.boltzmann_constant), "boltzmann_constant is ", options.boltzmann_constant,
          "; it must be positive, such as units::boltzmann_kj");
  check_time_step(options.time_step);
  require(options.thermostat_interval >= 0 && options.center_of_mass_interval >= 0 && options.first_step >= 0,
          "thermostat_interval is ", options.thermostat_interval, ", center_of_mass_interval ",
          options.center_of_mass_interval, " and first_step ", options.first_step, "; none may be negative");
  if (options.relaxation_time) check_thermostat(thermal_energy(options), *options.relaxation_time);
  require(options.relaxation_time || (!has_bath(options) && !options.barostat),
          options.barostat ? "a barostat needs a thermostat" : "a Langevin thermostat needs a friction",
          "; give a relaxation_time");
  if (!options.lists) check_drift(options.time_step, thermal_energy(options), options.drift);
  return options;
}

/// The steps between a barostat's actions, or 0 if there is none.
inline int barostat_interval(const simulation_options& options) {
  if (!options.barostat) return 0;
  const double steps = options.barostat->relaxation_time / options.time_step;
  const int given = options.barostat->interval;
  require(given >= 0 && 5.0 * std::max(given, 1) <= (1 + 1e-9) * steps, "the barostat's interval is ", given,
          " steps and its relaxation time ", steps, "; the second must be at least 5, and five times the first");
  return given > 0 ? given : static_cast<int>(std::clamp(steps / 25 + 1e-6, 1.0, 100.0));
}

inline verlet_options integrator_for(const simulation_options& options, double cutoff) {
  verlet_options chosen{options.time_step};
  if (cutoff > 0) chosen.longest_move = cutoff / 2;
  if (has_bath(options))
    chosen.langevin = {thermal_energy(options), 1 / options.relaxation_time.value_or(1), options.seed};
  return chosen;
}

/// Runs `work`, and names the step in an error about an atom.
template <class Work>
void naming_the_step(std::int64_t step, const Work& work) {
  try {
    work();
  } catch (const atom_error& fault) {
    throw unstable_error{step, fault.atom(), fault.cause()};
  }
}

}  // namespace detail

/// The step loop behind `simulation` and `distributed_simulation`, whose calls mean the same as these.
///
/// A step moves the atoms, updates the lists and evaluates the forces. The half kicks of two steps are one, except at
/// a stop, where the thermostat or the barostat acts or the caller looks. The `Domain` holds the calculator and knows
/// where the atoms are: `whole_domain` describes its calls.
template <real T, executor Executor, class Domain>
class stepper : detail::pinned {
  using space = typename Executor::space;
  using reducer_type = typename Domain::reducer_type;
  using barostat_type = cell_rescaling<T, Executor, reducer_type>;

 public:
  /// `start` has the atoms that this domain starts with. Among several domains, `ids` says which those are.
  stepper(Domain domain, body_description moving, const initial_state& start, const simulation_options& options,
          extra_forces<T, space> extra, const std::vector<std::int64_t>& ids = {})
      : domain_{std::move(domain)},
        moving_{std::move(moving)},
        options_{detail::checked(options)},
        extra_{std::move(extra)},
        step_{options.first_step},
        atoms_{domain_, moving_, start, ids},
        pushes_{executor(), start.box},
        extra_terms_{executor().template allocate<extra_terms>(1)},
        device_step_{to_buffer(executor(), std::vector{step_})} {
    // A plan needs the pair terms and the density, which a first list with no buffers gives.
    const int lifetime = domain_.has_lists() ? 1 : 100;
    use(options.lists.value_or(list_options{list_lifetime::scheduled, 0.0, 0.0, lifetime, lifetime}));
    atoms_.rebuild(moving_);
    atoms_.moving().constrain_positions(positions(), positions(), domain_.cell());
    integrator_ = std::make_unique<verlet<T, Executor, reducer_type>>(
        atoms_.moving(), detail::integrator_for(options, domain_.cutoff()));
    start_barostat();
    control_ = std::make_unique<detail::velocity_control<Executor, T, reducer_type>>(atoms_.moving(), options_,
                                                                                     pushes_.found());
    probe_pushes();
    if (!domain_.any(!start.velocities.empty())) {
      control_->draw(positions(), velocities(), domain_.cell(), atoms_.frame().ids);
    } else {
      atoms_.moving().constrain_velocities(positions(), velocities(), domain_.cell());
    }
    control_->start(velocities());
    if (!options.lists && domain_.has_lists()) {
      auto& plan = plan_.emplace(moving_, domain_.copies(), options_);
      plan.note_thermal_energy(atoms_.moving().kinetic_tensor(velocities()).trace() /
                               std::max(atoms_.moving().degrees_of_freedom(), 1.0));
      use(plan.renew(domain_, step_).value_or(lists_));
    } else {
      moving_ = {};
    }
    evaluate_afresh(false);
    finish_evaluation();
  }

  void run(std::int64_t steps) {
    const detail::trace_range range{executor(), "run"};
    detail::require(steps >= 0, "the number of steps is ", steps, "; it must be 0 or more");
    require_whole_step();
    if (steps == 0) return;
    if (left_ != domain_.revision()) {
      evaluate_afresh(false);
      finish_evaluation();
    }
    for (const std::int64_t last = step_ + steps; step_ < last;) {
      mid_step_ = true;
      const std::int64_t scaling =
          scaling_interval_ > 0 ? (step_ / scaling_interval_ + 1) * scaling_interval_ : INT64_MAX;
      const std::int64_t stop = std::min({last, control_->next_stop(step_), scaling});
      for (bool first = true; step_ < stop; first = false) advance(first, stop - step_, stop == scaling);
      integrator_->end_step(positions(), velocities(), forces(), domain_.cell());
      mid_step_ = false;
      review_pushes();
      control_->apply(step_, positions(), velocities(), forces(), domain_.cell());
      if (barostat_ && stop == scaling) rescale_cell(*barostat_);
    }
    leave();
  }

  [[nodiscard]] observables measure() {
    const detail::trace_range range{executor(), "measure"};
    require_whole_step();
    left_ == domain_.revision() ? evaluate_again() : evaluate_afresh(true);
    sum_extra_terms();
    // Queued before the first wait, so that the GPU does not stand idle between the evaluation and these sums.
    control_->queue_reading(positions(), velocities(), forces(), domain_.cell());
    finish_evaluation();
    observables now{step_, domain_.energies()};
    const extra_terms extra = extra_.add ? detail::fetch(executor(), extra_terms_.data()) : extra_terms{};
    now.potential = now.nonbonded.total() + extra.energy;
    for (const auto part : detail::tensor_parts) now.pressure.*part = now.nonbonded.virial.*part + extra.virial.*part;
    now.heat = integrator_->heat() + (barostat_ ? barostat_->read().work : 0);
    control_->complete(now, domain_.cell());
    if (plan_) plan_->note_thermal_energy(now.temperature * options_.boltzmann_constant);
    return now;
  }

  /// A fault in a calculator makes the forces NaN, on other ranks too. The integrator then knows the step, and the
  /// calculator the cause. So all calculators speak before any integrator does.
  void check(bool all = true) {
    const std::optional<blow_up> found = integrator_->first_blow_up();
    if (Domain::spread || (found ? !found->finite_force : all)) {
      detail::naming_the_step(found ? found->step : step_, [&] { domain_.check(); });
    }
    if (found) throw unstable_error{found->step, domain_.id_of(found->atom), found->cause()};
    domain_.agree();
  }

  [[nodiscard]] const detail::run_atoms<T, Executor, Domain>& atoms() const noexcept { return atoms_; }
  [[nodiscard]] box cell() const { return domain_.cell(); }
  [[nodiscard]] std::int64_t step() const noexcept { return step_; }
  [[nodiscard]] const list_options& lists() const noexcept { return lists_; }

 private:
  [[nodiscard]] const Executor& executor() const noexcept { return domain_.executor(); }
  [[nodiscard]] xyz_view<T, space> positions() { return xyz(atoms_.positions()); }
  [[nodiscard]] xyz_view<T, space> velocities() { return xyz(atoms_.velocities()); }
  [[nodiscard]] xyz_view<T, space> forces() { return xyz(atoms_.forces()); }

  void require_whole_step() const {
    if (mid_step_)
      throw state_error{detail::text("an error cut step ", step_, " short, so this simulation cannot go on")};
  }

  /// Whether a step's forces go from the terms straight to the next move, unless that step is a stop.
  [[nodiscard]] bool skips_delivery() const { return !extra_.add && domain_.undelivered().readable(); }

  /// A kick and the move that begin the step which is `ahead` of the present one. After a stop it is half a kick.
  void move(int ahead, bool from_stop) {
    const auto with = [&](const auto& pushing) {
      integrator_->move(positions(), velocities(), pushing, domain_.cell(), options_.time_step * (from_stop ? 0.5 : 1),
                        device_step_.data(), ahead, atoms_.frame().ids);
    };
    if (skips_delivery() && !from_stop) return with(domain_.undelivered());
    with(xyz(std::as_const(atoms_).forces()));
  }

  /// Takes the steps up to the next prune or rebuild, and at most those that are left to the next stop. If that
  /// stop is the barostat's, its evaluation has the virial.
  void advance(bool from_stop, std::int64_t left, bool to_scaling) {
    const auto count = [&](int steps) { for_each(executor(), 1, detail::add_steps{device_step_.data(), steps}); };
    const bool checked = lists_.lifetime == list_lifetime::checked;
    if (checked || age_ + 1 == lists_.rebuild_interval) {
      move(1, from_stop);
      count(1);
      ++step_;
      ++age_;
      if (checked && step_ % 100 == 0) bring_near();
      if (!checked || domain_.needs_rebuild(positions())) {
        rebuild();
      } else if (!Domain::spread && (step_ % 100 == 0 || left == 1)) {
        check(false);
      }
      return evaluate(step_, to_scaling && left == 1, {.delivers = left == 1 || !skips_delivery()});
    }
    const int since_prune = (age_ + 1) % lists_.prune_interval;
    const int steps = static_cast<int>(
        std::min<std::int64_t>({left, lists_.prune_interval - since_prune, lists_.rebuild_interval - age_ - 1, 25}));
    const auto work = [&] {
      for (int ahead = 1; ahead <= steps; ++ahead) {
        move(ahead, from_stop && ahead == 1);
        evaluate(step_ + ahead, to_scaling && ahead == left,
                 {.use = ahead == 1 && since_prune == 0 ? list_use::pruned : list_use::counted,
                  .delivers = ahead == left || !skips_delivery()});
      }
      count(steps);
    };
    const detail::graph_key key{static_cast<std::uint64_t>(steps), since_prune == 0, from_stop, steps == left,
                                to_scaling && steps == left};
    const bool replays = !extra_.add && domain_.recordable();
    replays ? graphs_.run(executor(), key, domain_.generation(), work) : work();
    step_ += steps;
    age_ += steps;
  }

  void start_barostat() {
    if (!options_.barostat) return;
    // A continued run must not draw its first part's numbers again.
    barostat_.emplace(atoms_.moving(), domain_.cell(), *options_.barostat, detail::thermal_energy(options_),
                      options_.seed + (static_cast<std::uint64_t>(options_.first_step) << 24));
    scaling_interval_ = detail::barostat_interval(options_);
  }

  /// The barostat's action at a stop. The host waits for the new box, by which it decides about the lists and the mesh.
  void rescale_cell(barostat_type& barostat) {
    mid_step_ = true;
    barostat.act(positions(), velocities(), forces(), whole_energies(), options_.time_step,
                 scaling_interval_ * options_.time_step);
    const detail::scaling_state now = domain_.from_leader(barostat.read());  // Unlike processors may round differently.
    const box& cell = now.cell.given;
    if (atoms_.follow(cell, now.factors)) graphs_ = {};
    bool rebuilds = domain_.take_cell(cell, positions());
    // The buffers depend on the density. A mesh follows a growing box by itself, but in a smaller one is too fine.
    if (const double growth = cell.volume() / planned_volume_; std::abs(std::log(growth)) > 0.1) {
      planned_volume_ = cell.volume();
      if (plan_) plan_->note_new_forces();
      if (growth < 1) domain_.retune();
      rebuilds = true;
    }
    if (rebuilds) rebuild();
    evaluate(step_, true, {.use = list_use::uncounted});
    barostat.count_work(whole_energies());
    mid_step_ = false;
  }

  /// Sums the last evaluation's energies over the domains. Call it once for an evaluation.
  [[nodiscard]] detail::system_energies whole_energies() {
    if (Domain::spread) check();
    sum_extra_terms();
    return {domain_.energies_view().data(), extra_.add ? extra_terms_.data() : nullptr};
  }

  void sum_extra_terms() {
    if (!extra_.add) return;
    domain_.reducer()(executor(),
                      view<double, space>{&extra_terms_.data()->energy, sizeof(extra_terms) / sizeof(double)});
  }

  void use(list_options lists) {
    if (!options_.lists && pushed()) lists.farthest_move.reset();  // The caller's forces may speed any atom up.
    domain_.set_list_options(lists);
    lists_ = lists;
    if (lists_.prune_interval <= 0) lists_.prune_interval = lists_.rebuild_interval;
  }

  /// A graph holds the shift that was taken from all atoms.
  void bring_near() {
    if (atoms_.bring_near(step_)) graphs_ = {};
  }

  void rebuild() {
    check(false);
    if (plan_ && age_ == lists_.rebuild_interval) {
      if (const auto better = plan_->review(domain_, atoms_.moving(), atoms_.positions(), age_)) use(*better);
    }
    bring_near();
    age_ = 0;
    const auto search = [&] { detail::naming_the_step(step_, [&] { atoms_.rebuild(moving_); }); };
    search();
    if (const auto better = plan_ ? plan_->renew(domain_, step_) : std::nullopt) {
      use(*better);
      search();
    }
    if (plan_) plan_->meter().start(executor(), atoms_.positions());
  }

  /// Evaluates the calculator's forces and adds the caller's, with all atoms moved by `probe` for the second.
  void evaluate(std::int64_t step, bool measuring, compute_options options = {},
                std::optional<vec3<double>> probe = {}) {
    atom_frame& frame = options.frame = atoms_.frame();
    frame.shift += probe.value_or(vec3<double>{});
    frame.step = device_step_.data();
    frame.steps_ahead = static_cast<int>(step - step_);
    detail::naming_the_step(
        step, [&] { domain_.compute(positions(), {.forces = forces(), .energies = measuring}, options); });
    if (extra_.add) {
      if (probe) executor().zero_bytes(atoms_.forces().data(), atoms_.forces().size() * sizeof(vec3<T>));
      if (measuring) executor().zero_bytes(extra_terms_.data(), sizeof(extra_terms));
      pushes_.remember(atoms_.forces());
      extra_.add(xyz(atoms_.show(frame)), forces(), measuring ? extra_terms_.data() : nullptr,
                 {domain_.cell(), step, {frame.ids, frame.ids != nullptr ? positions().size() : 0}});
    }
    if (pushed())
      pushes_.observe(domain_.added_forces(), domain_.added_force_error(), atoms_.forces().data(), atoms_.positions(),
                      frame, domain_.cell());
  }

  /// Whether there are forces that may not conserve the momentum.
  [[nodiscard]] bool pushed() { return extra_.add || domain_.has_added_forces(); }

  void review_pushes() {
    if (pushed()) pushes_.review(domain_.reducer());
  }

  /// Tethers exert no force at their anchors, and equal ones no net force while the centre of mass stays where it is.
  /// They show when all atoms are shifted together.
  void probe_pushes() {
    probed_ = pushed();
    const double shift = domain_.cutoff() > 0 ? domain_.cutoff() / 100 : domain_.cell().height(0) / 1000;
    for (int axis = 0; axis < 3 && probed_; ++axis) {
      evaluate(step_, false, {.use = list_use::uncounted}, shift * detail::unit_matrix()[axis]);
      review_pushes();
    }
  }

  /// Assumes nothing about what the caller has done with the calculator meanwhile.
  void evaluate_afresh(bool measuring) {
    if (plan_ && left_ && left_ != domain_.revision()) {
      plan_->note_new_forces();
      lists_.farthest_move.reset();
    }
    if (left_ && generation_ != domain_.generation()) probed_ = false;  // There may be new terms.
    // New list options change the generation, and cost the graphs. So they are set only if they may have been replaced.
    if (!std::exchange(left_, std::nullopt) || generation_ != domain_.generation()) use(lists_);
    rebuild();
    if (!probed_) probe_pushes();
    evaluate(step_, measuring);
    review_pushes();
  }

  /// Repeats the last step's evaluation with energies, on the lists that it had. The energy is then that of the very
  /// forces that move the atoms, and the schedule of the lists does not depend on when the caller measures.
  void evaluate_again() {
    left_.reset();
    evaluate(step_, true, {.use = list_use::uncounted});
    review_pushes();
  }

  /// Follows either of the two. Waits.
  void finish_evaluation() {
    check();
    leave();
  }

  /// Ends a call of the caller's.
  void leave() {
    atoms_.show();
    left_ = domain_.revision();
    generation_ = domain_.generation();
  }

  Domain domain_;
  body_description moving_;  ///< Kept only to choose lists.
  simulation_options options_;
  extra_forces<T, space> extra_;
  std::int64_t step_;
  detail::run_atoms<T, Executor, Domain> atoms_;
  detail::push_watch<Executor, T> pushes_;
  std::unique_ptr<verlet<T, Executor, reducer_type>> integrator_;
  std::unique_ptr<detail::velocity_control<Executor, T, reducer_type>> control_;
  std::optional<detail::list_plan<Executor, T>> plan_;  ///< Empty if the lists were given.
  std::optional<barostat_type> barostat_;
  int scaling_interval_ = 0;
  double planned_volume_ = domain_.cell().volume();  ///< The one for which the lists and the mesh were chosen.
  executor_buffer<extra_terms, Executor> extra_terms_;
  executor_buffer<std::int64_t, Executor> device_step_;
  list_options lists_;
  int age_ = 0;                        ///< Steps since the last rebuild.
  std::optional<std::uint64_t> left_;  ///< The calculator's revision as this run left it, with valid forces.
  unsigned generation_ = 0;            ///< Its generation then.
  bool probed_ = false;
  bool mid_step_ = false;
  detail::graph_cache<Executor> graphs_;
};

}  // namespace sparticle
