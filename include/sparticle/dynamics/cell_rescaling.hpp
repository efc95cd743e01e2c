#pragma once

#include <cstdint>
#include <vector>

#include <sparticle/dynamics/barostat_options.hpp>
#include <sparticle/dynamics/bodies.hpp>
#include <sparticle/dynamics/detail/cell_scaling.hpp>

namespace sparticle {

/// The stochastic cell-rescaling barostat. Beside a thermostat, it samples the ensemble of constant pressure and
/// temperature. It keeps the box in the executor's memory. `apply` neither waits nor allocates, and can be captured:
/// each replay draws new numbers.
template <real T, executor Executor, class Reducer = no_reduction>
class cell_rescaling {
 public:
  using space = typename Executor::space;

  /// `moving` must outlive the barostat. `thermal_energy` is the thermostat's k T. Waits, and with a reducer is
  /// collective.
  cell_rescaling(bodies<T, Executor, Reducer>& moving, const box& cell, const barostat_options& options,
                 double thermal_energy, std::uint64_t seed = 0)
      : bodies_{&moving},
        first_{cell},
        options_{options},
        thermal_energy_{thermal_energy},
        seed_{moving.common_seed(seed)},
        state_{to_buffer(moving.executor(),
                         std::vector{detail::scaling_state{detail::box_state{cell}, {1, 1, 1}, {}, 0, 0, 0}})} {
    detail::require(cell.periodic() == vec3<bool>{true, true, true},
                    "a barostat needs a box that is periodic along all three axes");
    detail::require(detail::is_finite(options.pressure), "the barostat's pressure is ", options.pressure,
                    "; it must be finite");
    detail::require(detail::is_positive(options.compressibility) && detail::is_positive(options.relaxation_time) &&
                        detail::is_positive(thermal_energy),
                    "the barostat's compressibility is ", options.compressibility, ", its relaxation time ",
                    options.relaxation_time, " and its thermal energy ", thermal_energy,
                    "; all must be positive and finite");
  }

  /// Changes the box, the positions and the velocities for the time `elapsed`, after `verlet::end_step` with this
  /// `time_step` and these arrays. `energies` is the calculator's `energies_view()`, from the evaluation of these
  /// forces. Give the calculator `box_view()` afterwards.
  void apply(xyz_view<T, space> positions, xyz_view<T, space> velocities, xyz_view<const T, space> forces,
             view<const energy_terms, space> energies, double time_step, double elapsed) {
    detail::require(energies.size() == 1, "a barostat takes a view of one energy_terms, not of ", energies.size());
    act(positions, velocities, forces, {energies.data(), nullptr}, time_step, elapsed);
  }

  /// The box, as one element in the executor's memory, for `calculator::set_box`. The address never changes.
  [[nodiscard]] view<const box, space> box_view() const& noexcept { return {&state_.data()->cell.given, 1}; }
  void box_view() const&& = delete;  ///< The view would outlive a temporary.

  /// The same for `verlet` and `bodies`, whose kernels then read the box as it is when they run.
  [[nodiscard]] box_input<space> cell() const { return {first_, &state_.data()->cell}; }

  // The rest is for the library's step loop.

  void act(xyz_view<T, space> positions, xyz_view<T, space> velocities, xyz_view<const T, space> forces,
           detail::system_energies energies, double time_step, double elapsed) {
    detail::require(elapsed >= 0 && elapsed <= 0.2000001 * options_.relaxation_time, "the barostat acts for a time of ",
                    elapsed, "; that must be at most a fifth of its relaxation time, ", options_.relaxation_time);
    const detail::motion_sums motion = bodies_->sum_motion(positions, velocities, forces, cell(), time_step);
    const double* const held = bodies_->sum_constraint_virial(positions, velocities, forces, cell());
    for_each(
        bodies_->executor(), 1,
        detail::draw_scaling{state_.data(), motion.motion, held, energies, options_, thermal_energy_, elapsed, seed_});
    const detail::bodies_view<T> groups = bodies_->groups(cell());
    const auto* const work =
        bodies_->sum(groups.count, detail::scale_group<T, space>{{}, groups, state_.data(), positions, velocities});
    for_each(bodies_->executor(), 1, detail::scale_cell{state_.data(), work->elements});
  }

  /// Counts the change of the potential energy as work, after an evaluation in the new box.
  void count_work(detail::system_energies energies) {
    for_each(bodies_->executor(), 1, detail::add_scaling_work{state_.data(), energies});
  }

  /// Waits for the executor.
  [[nodiscard]] detail::scaling_state read() const { return detail::fetch(bodies_->executor(), state_.data()); }

 private:
  bodies<T, Executor, Reducer>* bodies_;
  box first_;
  barostat_options options_;
  double thermal_energy_;
  std::uint64_t seed_;
  executor_buffer<detail::scaling_state, Executor> state_;
};

}  // namespace sparticle
