#pragma once

// Far from the origin, a float is too coarse for one step's move. So a run steps positions that it keeps near the
// origin, and notes in double what it has taken from them: whole box vectors, and a shift that all atoms share.

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <sparticle/core/copy.hpp>
#include <sparticle/dynamics/bodies.hpp>
#include <sparticle/dynamics/detail/directions.hpp>
#include <sparticle/dynamics/simulation_options.hpp>

namespace sparticle::detail {

/// The whole box vectors that `box::wrap` takes from a position.
SPARTICLE_HD inline vec3<double> whole_edges(const box& cell, vec3<double> position) {
  return cell.to_cartesian(cell.whole_cells(cell.to_fractional(position)));
}

inline double median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

/// When and how far all atoms are shifted together, as those of a droplet are that has drifted off. Double needs none.
template <real T>
struct shift_policy {
  static constexpr std::int64_t interval = 1000;  ///< Steps between two looks at a sample of the atoms.

  box cell;
  directions allowed = directions::all();
  double cutoff = 0;

  /// Every so many atoms make a sample.
  static std::size_t stride(std::size_t atoms) { return atoms / 256 + 1; }

  /// The middle of the sample if that is far out, and else zero. Medians ignore the atoms that have evaporated.
  [[nodiscard]] vec3<double> shift_for(std::vector<vec3<double>> sample) const {
    std::erase_if(sample, [](vec3<double> position) { return !is_finite(dot(position, position)); });
    if (std::same_as<T, double> || sample.empty()) return {};
    const auto median_of = [&](const auto& measure) {
      std::vector<double> values(sample.size());
      std::transform(sample.begin(), sample.end(), values.begin(), measure);
      return median(values);
    };
    vec3<double> middle{};
    for (int axis = 0; axis < 3; ++axis) middle[axis] = median_of([&](vec3<double> at) { return cell.wrap(at)[axis]; });
    const double spread = median_of([&](vec3<double> at) { return norm(cell.wrap(at - middle)); });
    const vec3<double> shift = allowed.part_of(middle);
    return norm(shift) > std::max(4 * spread, 16 * cutoff) ? shift : vec3<double>{};
  }
};

template <real T>
struct take_sample {
  const vec3<T>* positions;
  std::size_t stride;
  vec3<double>* sample;

  SPARTICLE_HD void operator()(std::size_t index) const {
    sample[index] = positions[index * stride].template as<double>();
  }
};

/// Every `stride`-th position, on the host. Waits.
template <executor Executor, real T>
std::vector<vec3<double>> sample_of(const Executor& executor, const vec3<T>* positions, std::size_t atoms,
                                    std::size_t stride, executor_buffer<vec3<double>, Executor>& room) {
  const std::size_t size = (atoms + stride - 1) / stride;
  reserve(executor, room, size);
  for_each(executor, size, take_sample<T>{positions, stride, room.data()});
  return to_vector(executor, room.view().slice(0, size));
}

/// A run's first positions on the host, near the origin and with whole waters.
template <real T>
struct first_places {
  vec3<double> shift{};
  std::vector<vec3<T>> stepped{};
  std::vector<vec3<double>> offsets{};  ///< What was taken from each, the shift included.

  /// `moving` must have made a `bodies`.
  first_places(const initial_state& start, const body_description& moving, const shift_policy<T>& policy) {
    const std::vector<vec3<double>>& given = start.positions;
    require(given.size() == moving.masses.size(), "there are ", moving.masses.size(), " masses but ", given.size(),
            " positions");
    std::vector<vec3<double>> sample;
    for (std::size_t atom = 0; atom < given.size(); ++atom) {
      const vec3<double> cells = start.box.whole_cells(start.box.to_fractional(given[atom]));
      if (!is_finite(dot(given[atom], given[atom])) || norm(cells) > 1e9) {
        throw atom_error{atom, "its position is not finite, or is over 1e9 boxes from the origin"};
      }
      if (atom % policy.stride(given.size()) == 0) sample.push_back(given[atom]);
    }
    shift = policy.shift_for(sample);
    for (const vec3<double>& position : given) offsets.push_back(shift + whole_edges(policy.cell, position - shift));
    for (const auto& [oxygen, hydrogens] : moving.waters) {
      for (const int hydrogen : hydrogens)
        offsets[hydrogen] = offsets[oxygen] + whole_edges(policy.cell, given[hydrogen] - given[oxygen]);
    }
    for (std::size_t atom = 0; atom < given.size(); ++atom) stepped.push_back((given[atom] - offsets[atom]).as<T>());
  }
};

/// Takes the shift from a water or a free atom, and then whole box vectors.
template <real T>
struct bring_near {
  bodies_view<T> bodies;
  box cell;
  vec3<double> shift;
  vec3<T>* positions;
  vec3<double>* offsets;

  SPARTICLE_HD void operator()(std::size_t index) const {
    const bool water = index < bodies.water_count;
    const vec3<int> atoms =
        water ? bodies.waters[index] : vec3<int>{bodies.free_atoms[index - bodies.water_count], 0, 0};
    const vec3<double> taken = shift + whole_edges(cell, positions[atoms.x].template as<double>() - shift);
    if (taken == vec3<double>{}) return;
    for (int k = 0; k < (water ? 3 : 1); ++k) {
      positions[atoms[k]] = (positions[atoms[k]].template as<double>() - taken).template as<T>();
      offsets[atoms[k]] += taken;
    }
  }
};

/// Adds a shift to each position, and its own offset if there are any. It may work in place.
template <real T>
struct shift_position {
  const vec3<T>* from;
  const vec3<double>* offsets;
  vec3<double> shift;
  vec3<T>* to;

  SPARTICLE_HD void operator()(std::size_t atom) const {
    const vec3<double> added = offsets != nullptr ? offsets[atom] + shift : shift;
    to[atom] = (from[atom].template as<double>() + added).template as<T>();
  }
};

template <real T>
std::vector<vec3<double>> widened(const std::vector<vec3<T>>& values) {
  std::vector<vec3<double>> wide(values.size());
  std::transform(values.begin(), values.end(), wide.begin(), [](vec3<T> each) { return each.template as<double>(); });
  return wide;
}

/// The positions of a whole system: those that are stepped, and the unwrapped ones that the caller sees.
template <executor Executor, real T>
class placement {
  using space = typename Executor::space;

 public:
  /// Gives the waters their exact shape. Waits.
  placement(bodies<T, Executor>& moving, const initial_state& start, const body_description& description)
      : bodies_{moving},
        box_{start.box},
        policy_{change_basis(box_, reduce_basis(box_))},
        unwrapped_{executor().template allocate<vec3<T>>(moving.size())} {
    place(start, description);
  }

  /// The cut-off says how far is far, but takes positions to learn. Undoes a first shift that was needless. May wait.
  void set_cutoff(double cutoff, const initial_state& start, const body_description& description) {
    policy_.cutoff = cutoff;
    if (shifted_) place(start, description);
  }

  [[nodiscard]] view<vec3<T>, space> stepped() noexcept { return stepped_.view(); }

  /// As of the last `unwrap`.
  [[nodiscard]] view<const vec3<T>, space> unwrapped() const noexcept { return unwrapped_.view(); }

  /// Brings `unwrapped` up to date, and adds `shift` to it. Does not wait.
  void unwrap(vec3<double> shift = {}) {
    for_each(executor(), stepped_.size(),
             shift_position<T>{stepped_.data(), offsets_.data(), shift, unwrapped_.data()});
  }

  /// The unwrapped positions, without their rounding to T. Waits.
  [[nodiscard]] std::vector<vec3<double>> exact() const {
    std::vector<vec3<double>> positions = widened(to_vector(executor(), stepped_));
    const std::vector<vec3<double>> offsets = to_vector(executor(), offsets_);
    for (std::size_t atom = 0; atom < positions.size(); ++atom) positions[atom] += offsets[atom];
    return positions;
  }

  /// Brings the atoms back near the origin. A scheduled list must be rebuilt next. Waits once in a while.
  void renew(std::int64_t step) {
    vec3<double> shift{};
    if (std::same_as<T, float> && step >= next_look_) {
      shift = policy_.shift_for(
          sample_of(executor(), stepped_.data(), stepped_.size(), policy_.stride(stepped_.size()), sample_));
      next_look_ = step + policy_.interval;
    }
    for_each(executor(), bodies_.count(),
             bring_near<T>{bodies_.kernel_view(box_), policy_.cell, shift, stepped_.data(), offsets_.data()});
  }

 private:
  [[nodiscard]] const Executor& executor() const noexcept { return bodies_.executor(); }

  void place(const initial_state& start, const body_description& description) {
    const first_places<T> first{start, description, policy_};
    shifted_ = first.shift != vec3<double>{};
    stepped_ = to_buffer(executor(), first.stepped);
    offsets_ = to_buffer(executor(), first.offsets);
    bodies_.constrain_positions(xyz(stepped_), xyz(stepped_), box_);
  }

  bodies<T, Executor>& bodies_;
  box box_;
  shift_policy<T> policy_;
  executor_buffer<vec3<T>, Executor> stepped_;
  executor_buffer<vec3<double>, Executor> offsets_;
  executor_buffer<vec3<T>, Executor> unwrapped_;
  executor_buffer<vec3<double>, Executor> sample_;
  std::int64_t next_look_ = 0;
  bool shifted_ = false;
};

}  // namespace sparticle::detail
