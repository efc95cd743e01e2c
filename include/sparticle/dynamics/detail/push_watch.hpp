#pragma once

// Finds out what the caller's own forces and terms conserve. Bonds add up to no force and no torque. Tethers, walls and
// fields do not, though a wall shows that only in the few steps in which an atom touches it.

#include <cstddef>

#include <sparticle/core/copy.hpp>
#include <sparticle/dynamics/detail/whole_motion.hpp>
#include <sparticle/evaluation/term_kernels.hpp>

namespace sparticle::detail {

/// What has been found out about the caller's forces so far. A finding is never taken back.
struct pushes {
  directions along;  ///< The directions in which they change the momentum.
  bool turn;         ///< Whether they change an angular momentum that the box would conserve.
  matrix3 evidence;  ///< Σ F ⊗ F / doubt, over the net forces F that rounding could not explain.
  double findings;   ///< How many such net forces there were.
};

/// The places of the totals over atoms and evaluations. A doubt is the square of what rounding could explain.
struct push_total {
  static constexpr int force = 0;
  static constexpr int torque = 3;
  static constexpr int force_doubt = 6;
  static constexpr int torque_doubt = 7;
  static constexpr int count = 8;
};

/// Adds one evaluation to the `running` totals.
template <real T>
struct add_push : pass<push_total::count> {
  term_results<T> of_terms;
  double error;           ///< The relative one of those, beyond rounding.
  const vec3<T>* before;  ///< The forces before the caller's function was called. Null if there is none.
  const vec3<T>* after;
  const vec3<T>* positions;
  atom_frame frame;
  box cell;
  const box_state* resident;  ///< If not null, it stands for `cell`.
  double* running;            ///< One more number counts the evaluations.

  SPARTICLE_HD void finish(const totals& sums) const {
    for (int k = 0; k < count; ++k) running[k] += sums[k];
    running[count] += 1;
  }

  SPARTICLE_HD void operator()(std::size_t atom, totals& sums) const {
    const vec3<double> total = before != nullptr ? after[atom].template as<double>() : vec3<double>{};
    vec3<double> added = of_terms.read(atom, false).force.template as<double>();
    if (before != nullptr) added += total - before[atom].template as<double>();
    if (added == vec3<double>{}) return;
    const vec3<double> position =
        frame.unwrapped(atom, positions[atom].template as<double>(), resident != nullptr ? resident->given : cell);
    const vec3<double> torque = cross(position, added);
    for (int axis = 0; axis < 3; ++axis) {
      sums[push_total::force + axis] += added[axis];
      sums[push_total::torque + axis] += torque[axis];
    }
    // The caller may compute in float whatever T is, and the sum with the other forces is rounded to T.
    const double doubt =
        square(larger(error, 2e-5)) * dot(added, added) + square(32.0 * epsilon<T>) * dot(total, total);
    sums[push_total::force_doubt] += doubt;
    sums[push_total::torque_doubt] += doubt * dot(position, position);
  }
};

/// Compares the running totals with what rounding could explain, and adds to the findings.
struct review_pushes {
  pushes* found;
  const double* sums;
  directions axes;

  SPARTICLE_HD void operator()(std::size_t /*index*/) const {
    const double evaluations = sums[push_total::count];  // Their errors may all have one sign.
    if (!is_finite(sums[push_total::force_doubt] + sums[push_total::torque_doubt])) return;
    const vec3<double> torque = axes.part_of(three_at(sums + push_total::torque));
    if (dot(torque, torque) > evaluations * sums[push_total::torque_doubt]) found->turn = true;

    const vec3<double> force = three_at(sums + push_total::force);
    const double doubt = evaluations * sums[push_total::force_doubt];
    if (dot(force, force) <= doubt) return;
    for (int row = 0; row < 3; ++row) found->evidence[row] += force[row] / doubt * force;
    // The directions are the range of the evidence, less the little that each finding's rounding has added to it.
    matrix3 range = orthonormal(unit_matrix(), found->evidence, 0.3 + 1e-3 * found->findings++).vectors;
    for (int row = 0; row < 3; ++row) range[row] = times(found->evidence, range[row]);
    const directions along = orthonormal(range, unit_matrix(), 0);
    // A thermostat draws its noise along the vectors, so those of the whole space must not depend on the evidence.
    if (along.count >= found->along.count) found->along = along.count == 3 ? directions::all() : along;
  }
};

/// Adds up the net force and torque of the caller's forces, and keeps what they show in the executor's memory. No call
/// waits, unless the reducer does.
template <executor Executor, real T>
class push_watch {
  using space = typename Executor::space;

 public:
  push_watch(const Executor& executor, const box& cell)
      : executor_{executor},
        axes_{turning_axes(cell)},
        memory_{executor, any_size, push_total::count},
        running_{allocate_zeros<double>(executor, push_total::count + 1)},
        found_{allocate_zeros<pushes>(executor, 1)} {}

  /// Keeps a copy of the forces before the caller's function adds to them.
  void remember(view<const vec3<T>, space> forces) {
    reserve(executor_, before_, forces.size(), before_.empty() ? 0 : forces.size() / 8);
    sparticle::copy(executor_, forces, before_.view().slice(0, forces.size()));
  }

  /// Notes what the caller's terms have added, and what has been added to `forces` since `remember`, if that is ever
  /// called.
  void observe(const term_results<T>& of_terms, double error, const vec3<T>* forces,
               view<const vec3<T>, space> positions, const atom_frame& frame, const box_input<space>& cell) {
    run_pass(
        executor_, positions.size(),
        add_push<T>{
            {}, of_terms, error, before_.data(), forces, positions.data(), frame, cell, cell.resident, running_.data()},
        memory_.scratch());
  }

  /// Brings `found` up to date.
  template <class Reducer>
  void review(const Reducer& reducer) {
    reducer(executor_, running_.view().slice(0, push_total::count));
    for_each(executor_, 1, review_pushes{found_.data(), running_.data(), axes_});
    executor_.zero_bytes(running_.data(), running_.size() * sizeof(double));
  }

  /// The findings so far, in the executor's memory.
  [[nodiscard]] const pushes* found() const noexcept { return found_.data(); }

 private:
  Executor executor_;
  directions axes_;
  pass_memory<Executor> memory_;
  executor_buffer<double, Executor> running_;
  executor_buffer<vec3<T>, Executor> before_;
  executor_buffer<pushes, Executor> found_;
};

}  // namespace sparticle::detail
