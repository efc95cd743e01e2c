#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include <sparticle/dynamics/detail/placement.hpp>
#include <sparticle/particles/particle_set.hpp>

namespace sparticle::detail {

/// The atoms that one domain of a run has: their arrays, their masses and constraints, and the way back from the
/// positions that are stepped to the true ones.
template <real T, executor Executor, class Domain>
class run_atoms {
  using space = typename Executor::space;
  using vectors = view<vec3<T>, space>;
  using bodies_type = bodies<T, Executor, typename Domain::reducer_type>;

 public:
  /// Takes the atoms that the domain starts with, and among several domains their `ids`. `rebuild` must come next.
  /// Waits.
  run_atoms(Domain& domain, const body_description& moving, const initial_state& start,
            const std::vector<std::int64_t>& ids)
      : domain_{domain},
        shifts_{reduced(start.box), Domain::spread ? open_directions(start.box) : directions::all(), domain.cutoff()},
        set_{executor()} {
    check_bodies<T>(moving);
    const std::size_t size = Domain::spread ? ids.size() : moving.masses.size();
    const char* const counted = Domain::spread ? " ids but " : " masses but ";
    require(start.positions.size() == size, "there are ", size, counted, start.positions.size(), " positions");
    const bool has_velocities = domain.any(!start.velocities.empty());
    require(!has_velocities || start.velocities.size() == size, "there are ", size, counted, start.velocities.size(),
            " velocities", start.velocities.empty() ? "; another rank has given some, so all must" : "");
    whole_size_ = domain.take_bodies(moving);
    shift_ = common_shift(checked_sample(start, ids, shifts_.stride(whole_size_)));
    std::vector<vec3<T>> speeds(size);
    for (std::size_t atom = 0; atom < start.velocities.size(); ++atom) {
      speeds[atom] = start.velocities[atom].as<T>();
      if (!is_finite(dot(speeds[atom], speeds[atom])))
        throw atom_error{ids.empty() ? atom : ids[atom], "its velocity is not finite"};
    }
    // A domain among several makes its groups whole itself.
    const body_description no_groups;
    const first_places<T> first{start, Domain::spread ? no_groups : moving, shifts_.cell, shift_};
    set_.resize(size);
    if constexpr (Domain::spread) sparticle::copy(executor(), ids, set_.template get<field::id>());
    sparticle::copy(executor(), first.stepped, positions());
    sparticle::copy(executor(), first.images, set_.template get<field::image>());
    sparticle::copy(executor(), speeds, velocities());
    executor().synchronize();
  }

  [[nodiscard]] vectors positions() { return set_.template get<field::position<T>>(); }
  [[nodiscard]] vectors velocities() { return set_.template get<field::velocity<T>>(); }
  [[nodiscard]] vectors forces() { return forces_.view(); }
  [[nodiscard]] bodies_type& moving() { return *bodies_; }  // NOLINT(bugprone-unchecked-optional-access)

  [[nodiscard]] view<const vec3<T>, space> shown() const { return shown_.view(); }
  [[nodiscard]] view<const vec3<T>, space> velocities() const { return set_.template get<field::velocity<T>>(); }
  [[nodiscard]] view<const vec3<T>, space> forces() const { return forces_.view(); }

  [[nodiscard]] atom_frame frame() const {
    atom_frame result{set_.template get<field::image>().data(), shift_};
    if constexpr (Domain::spread) result.ids = set_.template get<field::id>().data();
    return result;
  }

  /// Has the domain make its lists. If the domain then has other atoms, their masses and constraints are set up too.
  /// Waits for the executor.
  void rebuild(const body_description& whole) {
    if (!domain_.rebuild(set_) && bodies_) return;
    // An optional is assigned in place, which matters since the integrator and the thermostat point to it.
    bodies_ = domain_.own_bodies(whole);
    forces_ = executor().template allocate<vec3<T>>(set_.size());
    shown_ = executor().template allocate<vec3<T>>(set_.size());
  }

  /// Brings the atoms back near the origin, after which a scheduled list must be rebuilt. A domain among several wraps
  /// its atoms itself. Returns whether all atoms were shifted. Waits once in a while.
  bool bring_near(std::int64_t step) {
    vec3<double> more{};
    if (std::same_as<T, float> && shifts_.allowed.count > 0 && step >= next_look_) {
      next_look_ = step + shifts_.interval;
      more = common_shift(sample_of(executor(), positions(), shifts_.stride(whole_size_), sample_));
    }
    const bodies_view<T> groups = moving().groups(domain_.cell());
    for_each(executor(), groups.count,
             detail::bring_near<T, space>{groups, domain_.cell(), shifts_.cell, more, !Domain::spread, xyz(positions()),
                                          set_.template get<field::image>().data()});
    shift_ += more;
    return more != vec3<double>{};
  }

  /// Follows a barostat that has stretched space by these factors, to this box. Returns whether the shift changed.
  bool follow(const box& cell, vec3<double> factors) {
    shifts_.cell = reduced(cell);
    for (int axis = 0; axis < 3; ++axis) shift_[axis] *= factors[axis];
    return shift_ != vec3<double>{};
  }

  /// Fills `shown` with the positions in this frame. Does not wait.
  view<const vec3<T>, space> show(const atom_frame& in) {
    for_each(executor(), set_.size(), unwrap_position<T>{positions().data(), in, domain_.cell(), shown_.data()});
    return shown_.view();
  }

  /// Fills `shown` with the positions that the caller sees. They are unwrapped, unless there are several domains.
  void show() { show({Domain::spread ? nullptr : frame().images, shift_}); }

  /// Writes this domain's unwrapped positions, which no rounding to T has touched. Does not wait.
  void copy_positions(view<vec3<double>, space> to) const {
    require(to.size() == set_.size(), "there are ", set_.size(), " atoms, but room for ", to.size(), " positions");
    for_each(
        executor(), set_.size(),
        unwrap_position<T, double>{set_.template get<field::position<T>>().data(), frame(), domain_.cell(), to.data()});
  }

  /// Gives the leading rank all atoms, in the order of their ids and with unwrapped positions. Waits for the executor.
  [[nodiscard]] initial_state state() const {
    const auto all = [&]<class Field>(Field) {
      return domain_.to_leader(to_vector(executor(), set_.template get<Field>()));
    };
    const auto places = all(field::position<T>{});
    const auto speeds = all(field::velocity<T>{});
    const auto images = all(field::image{});
    std::vector<std::int64_t> ids;
    if constexpr (Domain::spread) ids = all(field::id{});
    initial_state whole{domain_.cell(), std::vector<vec3<double>>(places.size()),
                        std::vector<vec3<double>>(places.size())};
    for (std::size_t atom = 0; atom < places.size(); ++atom) {
      const std::size_t id = ids.empty() ? atom : ids[atom];
      whole.positions[id] =
          atom_frame{images.data(), shift_}.unwrapped(atom, places[atom].template as<double>(), whole.box);
      whole.velocities[id] = speeds[atom].template as<double>();
    }
    return whole;
  }

 private:
  [[nodiscard]] const Executor& executor() const noexcept { return domain_.executor(); }

  /// The shift for all domains, from a sample of each one's positions.
  [[nodiscard]] vec3<double> common_shift(std::vector<vec3<double>> sample) const {
    return domain_.from_leader(shifts_.shift_for(domain_.to_leader(std::move(sample))));
  }

  Domain& domain_;
  std::size_t whole_size_ = 0;
  shift_policy<T> shifts_;
  vec3<double> shift_{};  ///< What has been taken from all positions.
  std::int64_t next_look_ = 0;
  typename Domain::atom_set set_;
  std::optional<bodies_type> bodies_;
  executor_buffer<vec3<T>, Executor> forces_;
  executor_buffer<vec3<T>, Executor> shown_;
  executor_buffer<vec3<double>, Executor> sample_;
};

}  // namespace sparticle::detail
