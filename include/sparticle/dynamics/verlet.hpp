#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>

#include <sparticle/core/detail/atomics.hpp>
#include <sparticle/dynamics/bodies.hpp>

namespace sparticle {

/// An atom's motion has blown up.
class unstable_error : public atom_error {
 public:
  unstable_error(std::int64_t step, std::size_t atom, const std::string& cause)
      : atom_error{atom, detail::text(cause, " (step ", step, ')')}, step_{step} {}

  /// The step that could not be completed, counted from 1.
  [[nodiscard]] std::int64_t step() const noexcept { return step_; }

 private:
  std::int64_t step_;
};

namespace detail {

/// Notes in one word the first step that blew up, its lowest atom, and whether that atom's force was finite.
struct step_stamp {
  static constexpr int atom_bits = 28;

  word64* failure;
  const std::int64_t* base;  ///< Null, or what to add to `step`: that is how a graph's replays count.
  std::int64_t step;

  SPARTICLE_HD void fail(int atom, bool finite_force) const {
    const auto now = static_cast<word64>(step) + static_cast<word64>(base != nullptr ? *base : 0);
    atomic_max(failure, ~((now << atom_bits | static_cast<word64>(atom)) << 1 | (finite_force ? 1 : 0)));
  }
};

/// A kick, then a move with SETTLE. One thread takes a water or a free atom.
template <real T, class Space>
struct kick_and_move {
  bodies_view<T> bodies;
  xyz_view<T, Space> positions;
  xyz_view<T, Space> velocities;
  xyz_view<const T, Space> forces;
  T kick;
  T time_step;
  T longest_squared;
  step_stamp stamp;

  SPARTICLE_HD void operator()(std::size_t index) const {
    if (index < bodies.water_count) {
      const vec3<int> atoms = bodies.waters[index];
      const water_vectors<T> from = bodies.load(positions, atoms);
      const water_vectors<T> free =
          bodies.load(velocities, atoms) + kick * bodies.water.accelerations(bodies.load(forces, atoms));
      const water_vectors<T> velocity =
          free + (1 / time_step) * bodies.water.settle(bodies.bonds(from), time_step * free);
      if (!is_sane(atoms.x, velocity.oxygen)) return;
      bodies.store(velocities, atoms, velocity);
      bodies.store(positions, atoms, from + time_step * velocity);
    } else {
      const int atom = bodies.free_atoms[index - bodies.water_count];
      const vec3<T> velocity = velocities.load(atom) + kick / bodies.masses[atom] * forces.load(atom);
      if (!is_sane(atom, velocity)) return;
      velocities.store(atom, velocity);
      positions.store(atom, positions.load(atom) + time_step * velocity);
    }
  }

  /// What blows up stays where it is, so that it does not bury its cause under further faults.
  [[nodiscard]] SPARTICLE_DETAIL_INLINE bool is_sane(int atom, vec3<T> velocity) const {
    const T move_squared = square(time_step) * dot(velocity, velocity);
    if (is_finite(move_squared) && move_squared < longest_squared) return true;
    const vec3<T> force = forces.load(atom);
    stamp.fail(atom, is_finite(force.x) && is_finite(force.y) && is_finite(force.z));
    return false;
  }
};

template <real T, class Space>
struct kick_and_project {
  bodies_view<T> bodies;
  xyz_view<const T, Space> positions;
  xyz_view<T, Space> velocities;
  xyz_view<const T, Space> forces;
  T kick;

  SPARTICLE_HD void operator()(std::size_t index) const {
    if (index < bodies.water_count) {
      const vec3<int> atoms = bodies.waters[index];
      const water_vectors<T> free =
          bodies.load(velocities, atoms) + kick * bodies.water.accelerations(bodies.load(forces, atoms));
      bodies.store(velocities, atoms, bodies.water.project(bodies.bonds(bodies.load(positions, atoms)), free));
    } else {
      const int atom = bodies.free_atoms[index - bodies.water_count];
      velocities.store(atom, velocities.load(atom) + kick / bodies.masses[atom] * forces.load(atom));
    }
  }
};

}  // namespace detail

struct verlet_options {
  double time_step = 0;
  /// An atom that would move this far in one step has blown up.
  double longest_move = std::numeric_limits<double>::max();
};

/// Velocity Verlet with SETTLE. A step is `begin_step`, new forces, `end_step`. No call but `check` waits or allocates,
/// and all can be captured in a graph, which then keeps the box and the step's number.
template <real T, executor Executor, class Reducer = no_reduction>
class verlet {
 public:
  using space = typename Executor::space;
  using vectors = xyz_view<T, space>;
  using const_vectors = xyz_view<const T, space>;

  /// `moving` must outlive the integrator.
  verlet(bodies<T, Executor, Reducer>& moving, verlet_options options)
      : bodies_{&moving}, options_{options}, failure_{detail::allocate_zeros<detail::word64>(moving.executor(), 1)} {
    detail::check_time_step(options.time_step);
    const double squared = detail::square(options.time_step);
    detail::require(squared >= std::numeric_limits<T>::min() && squared <= std::numeric_limits<T>::max(),
                    "the time step is ", options.time_step, "; its square is out of range for this precision");
    detail::require(!detail::is_nan(options.longest_move) && options.longest_move > 0, "longest_move is ",
                    options.longest_move, "; it must be positive");
    const double limit = std::sqrt(double{std::numeric_limits<T>::max()}) / 2;  // So that its square is finite.
    options_.longest_move = detail::is_finite(options.longest_move) ? std::min(options.longest_move, limit) : limit;
  }

  /// Half a kick, and the move.
  void begin_step(vectors positions, vectors velocities, const_vectors forces, const box& cell) {
    move(positions, velocities, forces, cell, options_.time_step / 2, nullptr, ++steps_);
  }

  /// The other half kick, after which the velocities belong to the time of the positions.
  void end_step(const_vectors positions, vectors velocities, const_vectors forces, const box& cell) {
    bodies_->require_sizes(positions, velocities, forces);
    for_each(bodies_->executor(), bodies_->count(),
             detail::kick_and_project<T, space>{bodies_->kernel_view(cell), positions, velocities, forces,
                                                static_cast<T>(options_.time_step / 2)});
  }

  /// `end_step` and the next `begin_step` in one pass, for when nothing needs the velocities between them.
  void next_step(vectors positions, vectors velocities, const_vectors forces, const box& cell) {
    move(positions, velocities, forces, cell, options_.time_step, nullptr, ++steps_);
  }

  /// Waits, and throws `unstable_error` for the first step that blew up. The atoms' state is lost from then on.
  void check() const {
    check([](std::int64_t /*step*/) {});
  }

 private:
  template <real, executor, class>
  friend class simulation;

  /// If a force was not finite, `blame_forces(step)` gets the chance to throw with a better cause.
  template <class Blame>
  void check(const Blame& blame_forces) const {
    const detail::word64 word = ~detail::fetch(bodies_->executor(), failure_.data());
    if (~word == 0) return;
    constexpr int bits = detail::step_stamp::atom_bits;
    const auto step = static_cast<std::int64_t>(word >> (bits + 1));
    const bool finite_force = word % 2 != 0;
    if (!finite_force) blame_forces(step);
    throw unstable_error{step, (word >> 1) % (detail::word64{1} << bits),
                         finite_force ? "it moves too far in one step; the time step may be too long, or atoms too near"
                                      : "its force is not finite"};
  }

  void move(vectors positions, vectors velocities, const_vectors forces, const box& cell, double kick,
            const std::int64_t* base, std::int64_t step) {
    bodies_->require_sizes(positions, velocities, forces);
    for_each(bodies_->executor(), bodies_->count(),
             detail::kick_and_move<T, space>{bodies_->kernel_view(cell),
                                             positions,
                                             velocities,
                                             forces,
                                             static_cast<T>(kick),
                                             static_cast<T>(options_.time_step),
                                             static_cast<T>(detail::square(options_.longest_move)),
                                             {failure_.data(), base, step}});
  }

  bodies<T, Executor, Reducer>* bodies_;
  verlet_options options_;
  executor_buffer<detail::word64, Executor> failure_;
  std::int64_t steps_ = 0;
};

}  // namespace sparticle
