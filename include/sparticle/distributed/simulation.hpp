#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sparticle/distributed/calculator.hpp>
#include <sparticle/dynamics/detail/list_planner.hpp>
#include <sparticle/dynamics/detail/placement.hpp>
#include <sparticle/dynamics/detail/run_steps.hpp>

namespace sparticle {

/// A `simulation` that is spread over MPI ranks, with the same steps from the same start. The constructor and every
/// member that is not const are collective. Include it through <sparticle/distributed/host.hpp> or
/// <sparticle/distributed/cuda.cuh>.
template <real T, executor Executor>
class distributed_simulation {
 public:
  using space = typename Executor::space;

  /// `moving` and `start` are the whole system's, and the same on every rank. Rigid waters must be the topology's.
  /// `calculator` must outlive the simulation, which takes over its lists. Waits.
  distributed_simulation(distributed_calculator<T, Executor>& calculator, body_description moving,
                         const initial_state& start, const simulation_options& options)
      : engine_{detail::calculator_access::engine(calculator)},
        moving_{std::move(moving)},
        options_{options},
        box_{start.box},
        shifts_{detail::change_basis(box_, detail::reduce_basis(box_)), detail::open_directions(box_),
                engine_.cutoff()},
        step_{options.first_step} {
    engine_.ranks().guard([&] {
      detail::checked(options);
      take_share(start);
      // Planning needs the pair terms and the density, which a first partition with no buffers gives.
      use(options.lists.value_or(list_options{list_lifetime::scheduled, 0.0, 0.0, 1, 1}));
      repartition();
      control_ = std::make_unique<control_type>(*bodies_, options, box_);
      control_->start(array<velocity>());
      integrator_ =
          std::make_unique<integrator_type>(*bodies_, verlet_options{options.time_step, engine_.cutoff() / 2});
      evaluate_afresh(false);
    });
  }

  distributed_simulation(const distributed_simulation&) = delete;
  distributed_simulation& operator=(const distributed_simulation&) = delete;
  distributed_simulation(distributed_simulation&&) = delete;
  distributed_simulation& operator=(distributed_simulation&&) = delete;
  ~distributed_simulation() = default;

  /// Takes so many steps. It waits at each repartition and for the thermostat, but not at the end.
  void run(std::int64_t steps) {
    engine_.ranks().guard([&] {
      detail::require(steps >= 0, "the number of steps is ", steps, "; it must be 0 or more");
      if (engine_.take_use()) evaluate_afresh(false);
      for (const std::int64_t last = step_ + steps; step_ < last;) {
        const std::int64_t stop = std::min(last, control_->next_stop(step_));
        for (bool first = true; step_ < stop; first = false) advance(first);
        integrator_->end_step(array<position>(), array<velocity>(), xyz(forces_), box_);
        control_->apply(step_, array<position>(), array<velocity>(), xyz(forces_));
      }
      show_positions();
    });
  }

  /// The whole system's energies, temperature and pressure, on every rank. Waits.
  [[nodiscard]] observables measure() {
    return engine_.ranks().guard([&] {
      evaluate_afresh(true);
      observables now{step_, engine_.energies()};
      now.potential = now.nonbonded.total();
      now.pressure = now.nonbonded.virial;
      control_->complete(now, array<position>(), array<velocity>(), xyz(forces_));
      return now;
    });
  }

  /// Waits, and throws on all ranks what the steps so far have found.
  void check() {
    engine_.ranks().guard([&] { check_steps(); });
  }

  /// All atoms in the order of their ids, on rank 0; the other ranks get none. Positions are unwrapped. Waits.
  [[nodiscard]] initial_state gather() {
    return engine_.ranks().guard([&] {
      const auto positions = to_vector(executor(), atoms_.template get<position>());
      const auto velocities = to_vector(executor(), atoms_.template get<velocity>());
      const auto images = to_vector(executor(), atoms_.template get<field::image>());
      std::vector<record> own(atoms_.size());
      for (std::size_t atom = 0; atom < own.size(); ++atom) {
        own[atom] = {engine_.atoms().owned_ids()[atom], positions[atom], velocities[atom], images[atom]};
      }
      initial_state whole{box_};
      for (const std::vector<record>& some : engine_.ranks().gather(std::move(own), 0)) {
        whole.positions.resize(moving_.masses.size());
        whole.velocities.resize(moving_.masses.size());
        for (const auto& [id, at, speed, image] : some) {
          whole.positions[id] = at.template as<double>() + (shift_ + box_.to_cartesian(image.template as<double>()));
          whole.velocities[id] = speed.template as<double>();
        }
      }
      return whole;
    });
  }

  /// This rank's atoms, for reading. Valid until the next call that is not const.
  [[nodiscard]] view<const std::int64_t, space> ids() const& { return atoms_.template get<field::id>(); }
  [[nodiscard]] view<const vec3<T>, space> positions() const& {
    return shifted() ? shown_.view().slice(0, atoms_.size()) : atoms_.template get<position>();
  }
  [[nodiscard]] view<const vec3<T>, space> velocities() const& { return atoms_.template get<velocity>(); }
  [[nodiscard]] view<const vec3<T>, space> forces() const& noexcept { return forces_.view(); }

  // The views would outlive a temporary.
  void ids() const&& = delete;
  void positions() const&& = delete;
  void velocities() const&& = delete;
  void forces() const&& = delete;

  [[nodiscard]] std::int64_t step() const noexcept { return step_; }
  [[nodiscard]] const list_options& lists() const noexcept { return lists_; }

 private:
  using position = field::position<T>;
  using velocity = field::velocity<T>;
  using atom_set = particle_set<Executor, position, velocity, field::id, field::image>;

  using bodies_type = bodies<T, Executor, sum_over_ranks>;
  using control_type = detail::velocity_control<Executor, T, sum_over_ranks>;
  using integrator_type = verlet<T, Executor, sum_over_ranks>;

  struct record {
    std::int64_t id;
    vec3<T> position;
    vec3<T> velocity;
    vec3<int> image;
  };

  [[nodiscard]] const Executor& executor() const noexcept { return engine_.executor(); }

  template <class Field>
  [[nodiscard]] xyz_view<T, space> array() {
    return xyz(atoms_.template get<Field>());
  }

  [[nodiscard]] bool shifted() const noexcept { return shift_ != vec3<double>{}; }

  void show_positions() {
    if (!shifted()) return;
    detail::reserve(executor(), shown_, atoms_.size(), atoms_.size() / 8);
    for_each(executor(), atoms_.size(),
             detail::shift_position<T>{atoms_.template get<position>().data(), nullptr, shift_, shown_.data()});
  }

  /// Once in a while, brings atoms that have drifted off along open axes back to the origin. Rank 0 decides for all.
  void renew_shift() {
    if (shifts_.allowed.count == 0 || step_ < next_look_) return;
    next_look_ = step_ + shifts_.interval;
    vec3<T>* const own = atoms_.template get<position>().data();
    std::vector<vec3<double>> sample;
    for (const auto& some : engine_.ranks().gather(
             detail::sample_of(executor(), own, atoms_.size(), shifts_.stride(moving_.masses.size()), sample_), 0)) {
      sample.insert(sample.end(), some.begin(), some.end());
    }
    const vec3<double> more = engine_.ranks().broadcast(shifts_.shift_for(sample), 0);
    for_each(executor(), atoms_.size(), detail::shift_position<T>{own, nullptr, -more, own});
    shift_ += more;
  }

  /// Any division will do, since the first repartition sorts it out.
  void take_share(const initial_state& start) {
    const topology& whole = engine_.atoms().whole();
    const std::vector<int> leaders = detail::leaders_of(whole);
    detail::require(moving_.masses.size() == whole.size(), "there are ", whole.size(), " atoms but ",
                    moving_.masses.size(), " masses");
    detail::require(
        moving_.waters.empty() || detail::leaders_of({.types = whole.types, .waters = moving_.waters}) == leaders,
        "the rigid waters must be those of the topology, which decide what migrates together");
    bodies<T, Executor> all{executor(), moving_};
    const detail::first_places<T> first{start, moving_, shifts_};
    shift_ = first.shift;
    auto positions = to_buffer(executor(), first.stepped);
    all.constrain_positions(xyz(positions), xyz(positions), box_);
    detail::velocity_control<Executor, T> control{all, options_, box_};
    const auto velocities = detail::first_velocities(all, control, positions.view(), start);
    const auto domains = static_cast<std::size_t>(engine_.grid().domains());
    std::vector<std::int64_t> ids;
    for (std::size_t id = 0; id < leaders.size(); ++id) {
      if (static_cast<int>(leaders[id] * domains / leaders.size()) == engine_.ranks().rank())
        ids.push_back(static_cast<std::int64_t>(id));
    }
    atoms_.resize(ids.size());
    const auto fill = [&]<class Value>(const std::vector<Value>& values, view<Value, space> to) {
      std::vector<Value> own(ids.size());
      std::transform(ids.begin(), ids.end(), own.begin(), [&](std::int64_t id) { return values[id]; });
      sparticle::copy(executor(), own, to);
      executor().synchronize();
    };
    std::vector<vec3<int>> images(leaders.size());
    std::transform(first.offsets.begin(), first.offsets.end(), images.begin(), [&](vec3<double> offset) {
      return box_.whole_cells(box_.to_fractional(offset - shift_)).template as<int>();
    });
    sparticle::copy(executor(), ids, atoms_.template get<field::id>());
    fill(images, atoms_.template get<field::image>());
    fill(to_vector(executor(), positions), atoms_.template get<position>());
    fill(to_vector(executor(), velocities), atoms_.template get<velocity>());
  }

  /// Plans the lists, and again whenever the atoms are 10% hotter than was planned for. Rank 0 decides for all, and
  /// takes no buffer that is wider than the domains allow. Returns whether it did plan.
  bool review_lists() {
    if (options_.lists) return false;
    const double kinetic =
        bodies_->kinetic_tensor(array<velocity>()).trace() / std::max(bodies_->degrees_of_freedom(), 1.0);
    if (planned_energy_ > 0 && kinetic <= 1.1 * planned_energy_) return false;
    planned_energy_ = std::max(kinetic, detail::thermal_energy(options_));
    pair_description pairs = engine_.grid().has_domain() ? engine_.describe_pairs() : pair_description{};
    pairs.density = engine_.ranks().template reduce<double>({pairs.density}, MPI_MAX)[0];
    list_options chosen;
    if (engine_.ranks().rank() == 0) {
      constexpr double host_microseconds = 0.2;       // An atom's share of making a domain's topology.
      const double margin = 0.01 * engine_.cutoff();  // The molecules' radius varies by rounding.
      chosen = detail::list_planner{pairs,           engine_.atoms().whole(), moving_, options_.time_step,
                                    planned_energy_, options_.drift}
                   .choose({}, {engine_.atoms().widest_buffer(box_) - margin,
                                engine_.grid().domains() > 1 ? host_microseconds : 0});
    }
    use(engine_.ranks().broadcast(chosen, 0));
    return true;
  }

  void use(const list_options& lists) {
    engine_.set_list_options(lists);
    lists_ = lists;
    if (lists_.prune_interval <= 0) lists_.prune_interval = lists_.rebuild_interval;
  }

  void repartition() {
    renew_shift();
    detail::naming_the_step(step_, [&] { engine_.repartition(atoms_, box_); });
    age_ = 0;
    if (bodies_ && generation_ == engine_.generation()) return;
    generation_ = engine_.generation();
    body_description own{{}, moving_.waters.empty() ? moving_.waters : engine_.waters(), moving_.geometry};
    for (const std::int64_t id : engine_.atoms().owned_ids()) own.masses.push_back(moving_.masses[id]);
    bodies_type made{executor(), own, {engine_.grid().ranks()}};
    if (bodies_) {
      *bodies_ = std::move(made);  // In place, since the integrator and the thermostat point to it.
    } else {
      bodies_ = std::make_unique<bodies_type>(std::move(made));
    }
    forces_ = executor().template allocate<vec3<T>>(atoms_.size());
  }

  void evaluate(bool measuring) {
    detail::naming_the_step(
        step_, [&] { engine_.compute(array<position>(), box_, {.forces = xyz(forces_), .energies = measuring}); });
  }

  /// Assumes nothing about what the caller has done with the calculator meanwhile.
  void evaluate_afresh(bool measuring) {
    engine_.take_use();
    check_steps();
    use(lists_);
    repartition();
    if (review_lists()) repartition();
    evaluate(measuring);
    show_positions();
    check_steps();
  }

  void advance(bool from_whole_step) {
    if (from_whole_step) {
      integrator_->begin_step(array<position>(), array<velocity>(), xyz(forces_), box_);
    } else {
      integrator_->next_step(array<position>(), array<velocity>(), xyz(forces_), box_);
    }
    ++step_;
    ++age_;
    const bool checked = lists_.lifetime == list_lifetime::checked;
    if (checked ? engine_.needs_repartition(array<position>(), box_) : age_ == lists_.rebuild_interval) {
      check_steps();
      review_lists();
      repartition();
    } else if (!checked && age_ % lists_.prune_interval == 0) {
      engine_.prune(array<position>(), box_);
    }
    evaluate(false);
  }

  /// A fault in a calculator spoils forces on other ranks too, so all calculators speak before any integrator does.
  void check_steps() {
    std::optional<unstable_error> blow_up;
    try {
      integrator_->check();
    } catch (const unstable_error& found) {
      const std::string cause = found.cause();
      blow_up.emplace(options_.first_step + found.step(), engine_.atoms().owned_ids()[found.atom()],
                      cause.substr(0, cause.rfind(" (step")));
    }
    detail::naming_the_step(blow_up ? blow_up->step() : step_, [&] { engine_.check(); });
    if (blow_up) throw unstable_error{*blow_up};
    engine_.ranks().barrier();
  }

  detail::domain_engine<Executor, T>& engine_;
  body_description moving_;
  simulation_options options_;
  box box_;
  detail::shift_policy<T> shifts_;
  vec3<double> shift_{};  ///< What has been taken from all positions, along open axes.
  std::int64_t next_look_ = 0;
  std::int64_t step_;
  atom_set atoms_{engine_.executor()};
  executor_buffer<vec3<T>, Executor> forces_;
  executor_buffer<vec3<T>, Executor> shown_;  ///< The positions with the shift added again, if there is one.
  executor_buffer<vec3<double>, Executor> sample_;
  std::unique_ptr<bodies_type> bodies_;
  std::unique_ptr<control_type> control_;
  std::unique_ptr<integrator_type> integrator_;
  double planned_energy_ = 0;  ///< The k T that the lists were chosen for.
  list_options lists_;
  unsigned generation_ = 0;
  int age_ = 0;  ///< Steps since the last repartition.
};

}  // namespace sparticle
