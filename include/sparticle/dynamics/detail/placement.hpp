#pragma once

// Far from the origin, a float is too coarse for one step's move. So a run steps positions that it keeps near the
// origin, and notes what it has taken from them: each atom's whole box vectors, and a shift that all atoms share.

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <sparticle/core/copy.hpp>
#include <sparticle/dynamics/bodies.hpp>
#include <sparticle/dynamics/detail/directions.hpp>
#include <sparticle/dynamics/simulation_options.hpp>
#include <sparticle/evaluation/term_kernels.hpp>

namespace sparticle::detail {

/// The numbers of the box's vectors that bring a position into the `reduced` cell around the origin.
SPARTICLE_HD inline vec3<double> image_of(vec3<double> position, const box& cell, const box& reduced) {
  return cell.whole_cells(cell.to_fractional(position - reduced.wrap(position)));
}

/// When and how far all atoms are shifted together, as those of a droplet are that has drifted off. Double needs none.
template <real T>
struct shift_policy {
  static constexpr std::int64_t interval = 1000;  ///< Steps between two looks at a sample of the atoms.

  box cell;  ///< Reduced.
  directions allowed = directions::all();
  double cutoff = 0;

  /// The distance between the indices of two atoms in a sample.
  static std::size_t stride(std::size_t atoms) { return atoms / 256 + 1; }

  /// Returns the middle of the sample if that is far from the origin, and else zero. It takes medians, so that a few
  /// atoms that have evaporated do not count.
  [[nodiscard]] vec3<double> shift_for(std::vector<vec3<double>> sample) const {
    std::erase_if(sample, [](vec3<double> position) { return !is_finite(dot(position, position)); });
    if (std::same_as<T, double> || sample.empty()) return {};
    const auto median_of = [&](const auto& measure) {
      std::vector<double> values(sample.size());
      std::transform(sample.begin(), sample.end(), values.begin(), measure);
      std::nth_element(values.begin(), values.begin() + std::ssize(values) / 2, values.end());
      return values[values.size() / 2];
    };
    vec3<double> middle{};
    for (int axis = 0; axis < 3; ++axis) middle[axis] = median_of([&](vec3<double> at) { return cell.wrap(at)[axis]; });
    const double spread = median_of([&](vec3<double> at) { return norm(cell.wrap(at - middle)); });
    const vec3<double> shift = allowed.part_of(middle);
    return norm(shift) > std::max(4 * spread, 16 * cutoff) ? shift : vec3<double>{};
  }
};

/// Copies every `stride`-th position to the host. Waits for the executor.
template <executor Executor, real T>
std::vector<vec3<double>> sample_of(const Executor& executor, view<vec3<T>, typename Executor::space> positions,
                                    std::size_t stride, executor_buffer<vec3<double>, Executor>& room) {
  auto sample = xyz(positions);
  sample.count = (positions.size() + stride - 1) / stride;
  sample.stride *= stride;
  reserve(executor, room, sample.count);
  for_each(executor, sample.count, copy_position<double, typename Executor::space>{sample, room.data()});
  return to_vector(executor, room.view().slice(0, sample.count));
}

/// Checks a run's first positions, and returns every `stride`-th. Errors name atoms by their `ids`, if those are given.
inline std::vector<vec3<double>> checked_sample(const initial_state& start, const std::vector<std::int64_t>& ids,
                                                std::size_t stride) {
  std::vector<vec3<double>> sample;
  for (std::size_t atom = 0; atom < start.positions.size(); ++atom) {
    const std::size_t id = ids.empty() ? atom : ids[atom];
    const vec3<double> position = start.positions[atom];
    if (!is_finite(dot(position, position)) || norm(start.box.whole_cells(start.box.to_fractional(position))) > 1e9)
      throw atom_error{id, "its position is not finite, or is over 1e9 boxes from the origin"};
    if (id % stride == 0) sample.push_back(position);
  }
  return sample;
}

/// A run's first positions on the host, less a shift and near the origin.
template <real T>
struct first_places {
  std::vector<vec3<T>> stepped{};
  std::vector<vec3<int>> images{};

  /// The waters and stars of `groups` become whole. `reduced` is the box.
  first_places(const initial_state& start, const body_description& groups, const box& reduced, vec3<double> shift) {
    const std::vector<vec3<double>>& given = start.positions;
    const auto image = [&](vec3<double> position) { return image_of(position, start.box, reduced).template as<int>(); };
    for (const vec3<double>& position : given) images.push_back(image(position - shift));
    for (const auto& [oxygen, hydrogens] : groups.waters) {
      for (const int hydrogen : hydrogens) images[hydrogen] = images[oxygen] + image(given[hydrogen] - given[oxygen]);
    }
    for (const auto& [center, ends] : stars_of(groups)) {
      for (const star::end& end : ends) images[end.atom] = images[center] + image(given[end.atom] - given[center]);
    }
    for (std::size_t atom = 0; atom < given.size(); ++atom) {
      stepped.push_back(
          (given[atom] - (shift + start.box.to_cartesian(images[atom].template as<double>()))).template as<T>());
    }
  }
};

/// Subtracts a further shift from a group's positions. If it `wraps`, it also subtracts whole box vectors, and counts
/// those in `images`.
template <real T, class Space>
struct bring_near {
  bodies_view<T> bodies;
  box cell;
  box reduced;
  vec3<double> shift;
  bool wraps;
  xyz_view<T, Space> positions;
  vec3<int>* images;

  SPARTICLE_HD void operator()(std::size_t index) const {
    bodies.visit(index, [&](const auto& group) {
      const vec3<double> leader = positions.load(group.leader()).template as<double>();
      const vec3<double> image = wraps ? image_of(leader - shift, cell, reduced) : vec3<double>{};
      const vec3<double> taken = shift + cell.to_cartesian(image);
      if (taken == vec3<double>{}) return;
      group.each(group.load(positions), [&](int atom, vec3<T> position) {
        positions.store(atom, (position.template as<double>() - taken).template as<T>());
        images[atom] += image.as<int>();
      });
    });
  }
};

template <real T, real Result = T>
struct unwrap_position {
  const vec3<T>* from;
  atom_frame frame;
  box cell;
  vec3<Result>* to;

  SPARTICLE_HD void operator()(std::size_t atom) const {
    to[atom] = frame.unwrapped(atom, from[atom].template as<double>(), cell).template as<Result>();
  }
};

}  // namespace sparticle::detail
