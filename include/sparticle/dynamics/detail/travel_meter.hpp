#pragma once

// In a liquid, atoms get far less far than in free flight. So a run measures how far they go in each lifetime of its
// list, and plans again when that has changed.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>

#include <sparticle/dynamics/bodies.hpp>
#include <sparticle/dynamics/detail/drift_model.hpp>

namespace sparticle::detail {

/// Sums the fourth powers of the distances, so that the fastest atoms count most: for free atoms and the centres of
/// stars, for waters' oxygens, for their hydrogens, and for the ends of stars. The first kind is weighted by mass.
/// A fifth sum, of the 16th powers, bounds the longest distance.
template <real T>
struct add_travel : pass<5> {
  bodies_view<T> bodies;
  const vec3<T>* from;
  const vec3<T>* to;

  SPARTICLE_HD void operator()(std::size_t index, totals& sums) const {
    const auto fourth = [&](int atom) {
      const vec3<double> moved = (to[atom] - from[atom]).template as<double>();
      const double power = square(dot(moved, moved));
      sums[4] += square(square(power));
      return power;
    };
    if (index < bodies.water_count) {
      sums[1] += fourth(bodies.waters[index].x);
      sums[2] += fourth(bodies.waters[index].y) + fourth(bodies.waters[index].z);
      return;
    }
    const bool is_free = index >= bodies.constrained_count;
    const int atom =
        is_free ? bodies.free_atoms[index - bodies.constrained_count] : bodies.stars[index - bodies.water_count].center;
    sums[0] += square<double>(bodies.masses[atom]) * fourth(atom);
    for (int k = 0; k < most_star_ends && !is_free; ++k) {
      const rigid_star<T>& held = bodies.stars[index - bodies.water_count];
      if (held.has(k)) sums[3] += fourth(held.ends[k]);
    }
  }
};

template <executor Executor, real T>
class travel_meter {
 public:
  using positions_type = view<const vec3<T>, typename Executor::space>;

  travel_meter(const body_description& moving, const body_counts& whole) : atoms_{whole.atoms} {
    counts_ = {atoms_ - 3 * whole.waters - whole.constraints, whole.waters, 2 * whole.waters, whole.constraints};
    mobilities_[3] = end_mobility(moving);
    if (whole.waters > 0) std::ranges::copy(water_mobilities(moving), mobilities_.begin() + 1);
  }

  /// Notes where the atoms are at a rebuild. Does not wait.
  void start(const Executor& executor, positions_type positions) {
    reserve(executor, start_, positions.size(), start_.empty() ? 0 : positions.size() / 8);
    sparticle::copy(executor, positions, start_.view().slice(0, positions.size()));
  }

  /// Measures how far the atoms have moved since `start`: the variance of their moves, as a share of that in free
  /// flight. `flight` is k T times the time squared. Waits for the executor.
  template <class Bodies>
  [[nodiscard]] double share(Bodies& moving, const box& cell, positions_type positions, double flight) {
    const bodies_view<T> groups = moving.groups(cell);
    const auto sums =
        fetch(moving.executor(), moving.sum(groups.count, add_travel<T>{{}, groups, start_.data(), positions.data()}));

    longest_ = std::pow(sums[4], 1.0 / 16);

    // A Gaussian's mean fourth power is 15 times its variance squared. Few atoms say little, so they get a wider
    // margin.
    double largest = 0.02;
    for (int kind = 0; kind < 4; ++kind) {
      if (counts_[kind] == 0) continue;
      const double variance = std::sqrt(sums[kind] / (15 * counts_[kind]));
      const double noise = 1 + 3 / std::sqrt(counts_[kind]);
      // A kind that is rare, such as a few ions, has few pairs to miss and is too noisy to steer by.
      const double weight = std::min(1.0, 20 * counts_[kind] / atoms_);
      largest = std::max(largest, std::sqrt(weight) * noise * variance / mobilities_[kind].variance(flight));
    }
    return largest;
  }

  /// No atom had moved farther at the last `share`.
  [[nodiscard]] double longest() const noexcept { return longest_; }

 private:
  double atoms_;
  double longest_ = 0;
  std::array<double, 4> counts_{};
  std::array<mobility, 4> mobilities_{mobility{.inverse_mass = 1}};
  executor_buffer<vec3<T>, Executor> start_;
};

}  // namespace sparticle::detail
