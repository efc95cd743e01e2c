#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sparticle/dynamics/bodies.hpp>
#include <sparticle/dynamics/choose_lists.hpp>
#include <sparticle/dynamics/detail/list_tuner.hpp>
#include <sparticle/dynamics/detail/replay.hpp>
#include <sparticle/dynamics/detail/run_steps.hpp>
#include <sparticle/dynamics/simulation_options.hpp>
#include <sparticle/dynamics/verlet.hpp>
#include <sparticle/particles/detail/status.hpp>

namespace sparticle {

namespace detail {

struct add_steps {
  std::int64_t* count;
  int steps;

  SPARTICLE_HD void operator()(std::size_t /*index*/) const { *count += steps; }
};

}  // namespace detail

/// What the caller's own forces add to a measurement.
struct extra_terms {
  double energy = 0;
  symmetric_tensor virial{};
};

/// Whole time steps at constant volume. On the GPU they replay as graphs, and the host waits only to rebuild a list or
/// to report. Include it through <sparticle/dynamics/host.hpp> or <sparticle/dynamics/cuda.cuh>. `Calculator` must be a
/// `force_calculator`; which of its members are called may change.
template <real T, executor Executor, class Calculator>
class simulation {
 public:
  using space = typename Executor::space;

  /// Queues work on the executor that adds to `forces`. It is captured in graphs, so it must queue the same work each
  /// time and not wait. `terms` is null, but in a measurement it points to zeros in the executor's memory to add to.
  using extra_forces =
      std::function<void(xyz_view<const T, space> positions, xyz_view<T, space> forces, extra_terms* terms)>;

  /// `calculator` must run on the same executor, have these `atoms`, and outlive the simulation, which takes over its
  /// lists. Waters are given their exact shape. Waits.
  simulation(const Executor& executor, Calculator& calculator, const topology& atoms, const body_description& moving,
             const initial_state& start, const simulation_options& options, extra_forces extra = {})
      : calculator_{calculator},
        options_{detail::checked(options)},
        box_{start.box},
        extra_{std::move(extra)},
        bodies_{executor, moving},
        control_{bodies_, options},
        forces_{executor.template allocate<vec3<T>>(bodies_.size())},
        extra_terms_{executor.template allocate<extra_terms>(1)},
        step_{options.first_step},
        device_step_{to_buffer(executor, std::vector{step_})} {
    detail::first_motion<Executor, T> first{bodies_, start, options};
    positions_ = std::move(first.positions);
    velocities_ = std::move(first.velocities);
    calculator_.rebuild(xyz(positions_), box_);
    const pair_description pairs = calculator_.describe_pairs();
    integrator_ = std::make_unique<verlet<T, Executor>>(
        bodies_, verlet_options{options.time_step, std::max(pairs.van_der_waals_cutoff, pairs.coulomb_cutoff) / 2});
    if (!options.lists) {
      tuner_ = std::make_unique<detail::list_tuner<Executor, T>>(
          executor,
          detail::list_planner{pairs, atoms, moving, options.time_step, detail::thermal_energy(options), options.drift},
          moving);
    }
    use(options.lists ? *options.lists : tuner_->first_choice());
    evaluate_afresh();
  }

  simulation(const simulation&) = delete;
  simulation& operator=(const simulation&) = delete;
  simulation(simulation&&) = delete;
  simulation& operator=(simulation&&) = delete;
  ~simulation() = default;

  /// Takes so many steps. It waits at each rebuild, but not at the end. Throws `unstable_error` if the run has blown
  /// up.
  void run(std::int64_t steps) {
    detail::require(steps >= 0, "the number of steps is ", steps, "; it must be 0 or more");
    require_whole_step();
    for (const std::int64_t last = step_ + steps; step_ < last;) {
      mid_step_ = true;
      const std::int64_t stop = std::min(last, control_.next_stop(step_));
      for (bool first = true; step_ < stop; first = false) advance(first, stop - step_);
      integrator_->end_step(xyz(positions_), xyz(velocities_), xyz(forces_), box_);
      mid_step_ = false;
      control_.apply(step_, xyz(velocities_));
    }
  }

  /// Energies, temperature and pressure now, from a new list and one more evaluation. Waits.
  [[nodiscard]] observables measure() {
    require_whole_step();
    if (!measured_) evaluate_afresh();
    observables now{step_, calculator_.energies()};
    const extra_terms extra = detail::fetch(bodies_.executor(), extra_terms_.data());
    now.potential = now.nonbonded.total() + extra.energy;
    for (const auto part : detail::tensor_parts) now.pressure.*part = now.nonbonded.virial.*part + extra.virial.*part;
    control_.complete(now, xyz(positions_), xyz(velocities_), xyz(forces_), box_);
    return now;
  }

  /// Waits, and throws what the steps so far have found.
  void check() {
    check_steps();
    detail::naming_the_step(step_, [&] { calculator_.check(); });
  }

  /// The box, unwrapped positions and velocities on the host, from which another simulation can go on. Waits.
  [[nodiscard]] initial_state state() const {
    const auto widened = [&](const executor_buffer<vec3<T>, Executor>& narrow) {
      std::vector<vec3<double>> values;
      for (const vec3<T>& each : to_vector(bodies_.executor(), narrow)) values.push_back(each.template as<double>());
      return values;
    };
    return {box_, widened(positions_), widened(velocities_)};
  }

  // In the executor's memory and order. Positions are never wrapped.
  [[nodiscard]] view<const vec3<T>, space> positions() const noexcept { return positions_.view(); }
  [[nodiscard]] view<const vec3<T>, space> velocities() const noexcept { return velocities_.view(); }
  [[nodiscard]] view<const vec3<T>, space> forces() const noexcept { return forces_.view(); }

  [[nodiscard]] std::int64_t step() const noexcept { return step_; }

  /// The lists in use. Unless they were given, they follow how far atoms really go.
  [[nodiscard]] const list_options& lists() const noexcept { return lists_; }

 private:
  void require_whole_step() const {
    if (mid_step_)
      throw state_error{detail::text("an error cut step ", step_, " short, so this simulation cannot go on")};
  }

  void evaluate(bool measuring) {
    calculator_.compute(xyz(positions_), box_, {.forces = xyz(forces_), .energies = measuring});
    if (measuring) bodies_.executor().zero_bytes(extra_terms_.data(), sizeof(extra_terms));
    if (extra_) extra_(xyz(positions_), xyz(forces_), measuring ? extra_terms_.data() : nullptr);
  }

  void use(const list_options& lists) {
    calculator_.set_list_options(lists);
    lists_ = lists;
    if (lists_.prune_interval <= 0) lists_.prune_interval = lists_.rebuild_interval;
  }

  void rebuild() {
    check_steps();
    if (tuner_) {
      const auto better = age_ == lists_.rebuild_interval ? tuner_->review(positions_, age_) : std::nullopt;
      if (better) use(*better);
      tuner_->start(positions_);
    }
    age_ = 0;
    detail::naming_the_step(step_, [&] { calculator_.rebuild(xyz(positions_), box_); });
  }

  void evaluate_afresh() {
    rebuild();
    evaluate(true);
    detail::naming_the_step(step_, [&] { calculator_.check(); });
    measured_ = true;
  }

  /// Takes the steps up to the next prune or rebuild, and at most `most`. The first after a whole step has half a kick.
  void advance(bool from_whole_step, std::int64_t most) {
    const auto move = [&](int offset) {
      const double kick = options_.time_step * (from_whole_step && offset == 1 ? 0.5 : 1);
      integrator_->move(xyz(positions_), xyz(velocities_), xyz(forces_), box_, kick, device_step_.data(), offset);
    };
    const auto count = [&](int steps) {
      for_each(bodies_.executor(), 1, detail::add_steps{device_step_.data(), steps});
    };
    const bool scheduled = lists_.lifetime == list_lifetime::scheduled;
    measured_ = false;
    if (!scheduled || age_ + 1 == lists_.rebuild_interval) {
      move(1);
      count(1);
      ++step_;
      if (scheduled) {
        ++age_;
        rebuild();
      } else {
        check_steps();
      }
      detail::naming_the_step(step_, [&] { evaluate(false); });
      return;
    }
    const int since_prune = (age_ + 1) % lists_.prune_interval;
    const int steps = static_cast<int>(
        std::min<std::int64_t>({most, lists_.prune_interval - since_prune, lists_.rebuild_interval - age_ - 1, 25}));
    const int key = 4 * steps + (since_prune == 0 ? 2 : 0) + (from_whole_step ? 1 : 0);
    graphs_.run(bodies_.executor(), key, calculator_.generation(), [&] {
      for (int offset = 1; offset <= steps; ++offset) {
        move(offset);
        if (offset == 1 && since_prune == 0) calculator_.prune(xyz(positions_), box_);
        evaluate(false);
      }
      count(steps);
    });
    step_ += steps;
    age_ += steps;
  }

  /// A fault in the calculator makes the forces NaN, so the integrator knows its step, and the calculator its cause.
  void check_steps() {
    integrator_->check([&](std::int64_t step) { detail::naming_the_step(step, [&] { calculator_.check(); }); });
  }

  Calculator& calculator_;
  simulation_options options_;
  box box_;
  extra_forces extra_;
  bodies<T, Executor> bodies_;
  std::unique_ptr<verlet<T, Executor>> integrator_;
  detail::velocity_control<Executor, T> control_;
  executor_buffer<vec3<T>, Executor> positions_;
  executor_buffer<vec3<T>, Executor> velocities_;
  executor_buffer<vec3<T>, Executor> forces_;
  executor_buffer<extra_terms, Executor> extra_terms_;
  std::int64_t step_;
  executor_buffer<std::int64_t, Executor> device_step_;
  std::unique_ptr<detail::list_tuner<Executor, T>> tuner_;
  list_options lists_;
  int age_ = 0;  ///< Steps since the last rebuild.
  bool measured_ = false;
  bool mid_step_ = false;
  detail::replayer<Executor> graphs_;
};

template <executor Executor, class Calculator, class... Rest>
simulation(const Executor&, Calculator&, const topology&, const body_description&, const initial_state&,
           const simulation_options&, Rest...) -> simulation<typename Calculator::value_type, Executor, Calculator>;

}  // namespace sparticle
