#pragma once

#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include <sparticle/distributed/calculator.hpp>
#include <sparticle/distributed/detail/rank_domain.hpp>
#include <sparticle/dynamics/stepper.hpp>
#include <sparticle/dynamics/velocity_rescaling.hpp>

namespace sparticle {

/// A `simulation` that is spread over MPI ranks, with the same steps from the same start. The constructor and every
/// member that is not const are collective.
template <real T, executor Executor>
class distributed_simulation : detail::pinned {
  using domain_type = detail::rank_domain<T, Executor>;
  using steps_type = stepper<T, Executor, domain_type>;

 public:
  using space = typename Executor::space;

  /// Sets up a run. `moving` describes the atoms that the calculator's topology lists, and `start` has the whole
  /// system. Both must be the same on every rank, and so must the options but for the seed. `calculator` must
  /// outlive the simulation, which takes over its lists. Every rank calls `extra` with its own atoms, even if it has
  /// none. Waits for the executor and the other ranks.
  distributed_simulation(distributed_calculator<T, Executor>& calculator, body_description moving,
                         const initial_state& start, const simulation_options& options,
                         std::type_identity_t<extra_forces<T, space>> extra = {});

  /// The same from a `start` in parts: it has only the atoms with these `ids`. Each atom may start on any one rank that
  /// has a domain, with the rest of its water or its group of constrained atoms.
  distributed_simulation(distributed_calculator<T, Executor>& calculator, body_description moving,
                         const std::vector<std::int64_t>& ids, const initial_state& start,
                         const simulation_options& options, std::type_identity_t<extra_forces<T, space>> extra = {});

  /// Takes so many steps. It waits at each repartition and for the thermostat, but not at the end.
  void run(std::int64_t steps);

  /// Measures the whole system's energies, temperature and pressure, and gives them to every rank. Waits for the
  /// executor and the other ranks.
  [[nodiscard]] observables measure();

  /// Throws on all ranks what the steps so far have found. Waits.
  void check() {
    ranks_.guard([&] { steps_->check(); });
  }

  /// Collects all atoms on rank 0, in the order of their ids and with unwrapped positions. The other ranks get none.
  /// Waits for the executor and the other ranks.
  [[nodiscard]] initial_state gather() {
    return ranks_.guard([&] { return steps_->atoms().state(); });
  }

  /// This rank's atoms, for reading. Valid until the next call that is not const.
  [[nodiscard]] view<const std::int64_t, space> ids() const& {
    return {steps_->atoms().frame().ids, positions().size()};
  }
  [[nodiscard]] view<const vec3<T>, space> positions() const& { return steps_->atoms().shown(); }
  [[nodiscard]] view<const vec3<T>, space> velocities() const& { return steps_->atoms().velocities(); }
  [[nodiscard]] view<const vec3<T>, space> forces() const& { return steps_->atoms().forces(); }

  // The views would outlive a temporary.
  void ids() const&& = delete;
  void positions() const&& = delete;
  void velocities() const&& = delete;
  void forces() const&& = delete;

  /// The present box, which a barostat changes.
  [[nodiscard]] box cell() const { return steps_->cell(); }
  [[nodiscard]] std::int64_t step() const noexcept { return steps_->step(); }
  [[nodiscard]] const list_options& lists() const noexcept { return steps_->lists(); }

 private:
  detail::network& ranks_;
  std::unique_ptr<steps_type> steps_;
};

// The members that launch most kernels are defined apart from the class, so that `extern template` spares a source
// file those.

template <real T, executor Executor>
distributed_simulation<T, Executor>::distributed_simulation(distributed_calculator<T, Executor>& calculator,
                                                            body_description moving, const initial_state& start,
                                                            const simulation_options& options,
                                                            std::type_identity_t<extra_forces<T, space>> extra)
    : ranks_{calculator.engine_->ranks()} {
  ranks_.guard([&] {
    const std::size_t size = calculator.engine_->atoms().whole_size();
    detail::require(start.positions.size() == size, "there are ", size, " atoms but ", start.positions.size(),
                    " positions");
    detail::require(start.velocities.empty() || start.velocities.size() == size, "there are ", size, " atoms but ",
                    start.velocities.size(), " velocities");
    detail::require_same_dynamics(ranks_, moving, options, extra.add != nullptr);
    detail::require_agreement(ranks_, detail::fingerprint(start.positions, start.velocities),
                              "the start, in its positions or velocities,");
    domain_type domain{*calculator.engine_, start.box, options.barostat.has_value()};
    const std::vector<std::int64_t> ids = domain.first_share(moving);
    initial_state part{start.box};
    for (const std::int64_t id : ids) {
      part.positions.push_back(start.positions[id]);
      if (!start.velocities.empty()) part.velocities.push_back(start.velocities[id]);
    }
    steps_ = std::make_unique<steps_type>(std::move(domain), std::move(moving), part, options, std::move(extra), ids);
  });
}

template <real T, executor Executor>
distributed_simulation<T, Executor>::distributed_simulation(
    distributed_calculator<T, Executor>& calculator, body_description moving, const std::vector<std::int64_t>& ids,
    const initial_state& start, const simulation_options& options, std::type_identity_t<extra_forces<T, space>> extra)
    : ranks_{calculator.engine_->ranks()}, steps_{ranks_.guard([&] {
        detail::require_same_dynamics(ranks_, moving, options, extra.add != nullptr);
        return std::make_unique<steps_type>(domain_type{*calculator.engine_, start.box, options.barostat.has_value()},
                                            std::move(moving), start, options, std::move(extra), ids);
      })} {}

template <real T, executor Executor>
void distributed_simulation<T, Executor>::run(std::int64_t steps) {
  ranks_.guard([&] { steps_->run(steps); });
}

template <real T, executor Executor>
observables distributed_simulation<T, Executor>::measure() {
  return ranks_.guard([&] { return steps_->measure(); });
}

}  // namespace sparticle
