#pragma once

#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

#include <sparticle/distributed/calculator.hpp>
#include <sparticle/distributed/detail/rank_domain.hpp>
#include <sparticle/dynamics/stepper.hpp>
#include <sparticle/dynamics/velocity_rescaling.hpp>

namespace sparticle {

/// A `simulation` that is spread over MPI ranks, with the same steps from the same start. The constructor and every
/// member that is not const are collective.
template <real T, executor Executor>
class distributed_simulation : detail::pinned {
  using steps_type = stepper<T, Executor, detail::rank_domain<T, Executor>>;

 public:
  using space = typename Executor::space;

  /// Sets up a run. `moving` and `start` describe the whole system, and must be the same on every rank. The rigid
  /// waters must be those of the topology. `calculator` must outlive the simulation, which takes over its lists. Every
  /// rank calls `extra` with its own atoms, even if it has none. Waits for the executor and the other ranks.
  distributed_simulation(distributed_calculator<T, Executor>& calculator, body_description moving,
                         const initial_state& start, const simulation_options& options,
                         std::type_identity_t<extra_forces<T, space>> extra = {})
      : ranks_{calculator.engine_->ranks()}, steps_{ranks_.guard([&] {
          return std::make_unique<steps_type>(
              detail::rank_domain<T, Executor>{*calculator.engine_, start.box, options.barostat.has_value()},
              std::move(moving), start, options, std::move(extra));
        })} {}

  /// Takes so many steps. It waits at each repartition and for the thermostat, but not at the end.
  void run(std::int64_t steps) {
    ranks_.guard([&] { steps_->run(steps); });
  }

  /// Measures the whole system's energies, temperature and pressure, and gives them to every rank. Waits for the
  /// executor and the other ranks.
  [[nodiscard]] observables measure() {
    return ranks_.guard([&] { return steps_->measure(); });
  }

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

}  // namespace sparticle
