#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include <sparticle/core/copy.hpp>
#include <sparticle/core/math.hpp>
#include <sparticle/core/xyz_view.hpp>
#include <sparticle/dynamics/body_description.hpp>
#include <sparticle/dynamics/detail/body_loops.hpp>
#include <sparticle/dynamics/detail/whole_motion.hpp>
#include <sparticle/evaluation/detail/domain_atoms.hpp>
#include <sparticle/evaluation/results.hpp>
#if defined(__CUDACC__)
#include <sparticle/core/detail/pass.cuh>
#endif

namespace sparticle {

namespace detail {

inline void check_time_step(double time_step) {
  require(is_positive(time_step), "the time step is ", time_step, "; it must be positive and finite");
}

template <executor Executor>
struct body_index {
  entry_index<Executor> waters;
  entry_index<Executor> stars;
  entry_index<Executor> free_atoms;
};

}  // namespace detail

/// The reducer of a system that is not divided into domains: it does nothing. A reducer for several domains replaces
/// each sum by its total over them, in the executor's memory and in the order of its work.
struct no_reduction {
  template <executor Executor>
  void operator()(const Executor& /*executor*/, view<double, typename Executor::space> /*sums*/) const {}
};

/// Keeps masses and constraints in an executor's memory, and offers the operations that need nothing else. Molecules
/// may be split across the periodic boundary. No call waits or allocates unless its comment says so.
template <real T, executor Executor, class Reducer = no_reduction>
class bodies {
 public:
  using space = typename Executor::space;
  using vectors = xyz_view<T, space>;
  using const_vectors = xyz_view<const T, space>;

  using box_type = box_input<space>;

  /// Copies the description to the executor's memory. Waits.
  bodies(Executor executor, const body_description& given, Reducer reducer = {})
      : executor_{std::move(executor)}, reducer_{std::move(reducer)} {
    const detail::body_groups found = detail::check_bodies<T>(given);
    std::vector<detail::rigid_star<T>> stars;
    stars.reserve(found.stars.size());
    for (const detail::star& each : found.stars) stars.push_back(detail::rigid_star<T>::of(each, given.masses));
    stars_ = to_buffer(executor_, stars);
    masses_ = to_buffer(executor_, std::vector<T>(given.masses.begin(), given.masses.end()));
    free_atoms_ = to_buffer(executor_, found.free_atoms);
    waters_ = detail::upload_as<vec3<int>>(executor_, given.waters);
    if (!given.waters.empty()) shape_water(given);

    const std::vector freedom{static_cast<double>(3 * (size() - waters_.size()) - given.constraints.size())};
    auto total = to_buffer(executor_, freedom);
    reducer_(executor_, total.view());
    degrees_of_freedom_ = std::max(detail::fetch(executor_, total.data()) - 3, 0.0);
    make_memories();
  }

  /// What a domain needs to take its share of a system whose molecules these are. The call is collective, and waits.
  [[nodiscard]] detail::body_index<Executor> index(const detail::domain_atoms<T, Executor>& atoms) const {
    std::vector<std::size_t> of_star = detail::leading_atoms(detail::most_star_ends);
    of_star.push_back(offsetof(detail::rigid_star<T>, center));
    return {atoms.index(waters_.data(), waters_.size(), detail::leading_atoms(3), "water"),
            atoms.index(stars_.data(), stars_.size(), of_star, "constrained group"),
            atoms.index(free_atoms_.data(), free_atoms_.size(), detail::leading_atoms(1), "free atom")};
  }

  /// Takes one domain's share of a system with so many degrees of freedom, whose waters and stars must each be on one
  /// rank. The call is collective, and waits.
  bodies(const bodies<T, Executor>& molecules, const detail::body_index<Executor>& index,
         detail::domain_atoms<T, Executor>& atoms, double degrees_of_freedom, Reducer reducer)
      : executor_{atoms.executor()},
        reducer_{std::move(reducer)},
        masses_{atoms.gather(molecules.masses_, atoms.owned())},
        water_{molecules.water_},
        degrees_of_freedom_{degrees_of_freedom} {
    const auto share = [&]<class Entry, class Deleter>(const auto& list, buffer<Entry, Deleter>& own) {
      auto parts = atoms.template share<Entry>(list);
      detail::require(parts.nonlocal.empty(), "a ", list.kind, " is not whole on one rank");
      own = std::move(parts.local);
    };
    share(index.waters, waters_);
    share(index.stars, stars_);
    share(index.free_atoms, free_atoms_);
    make_memories();
  }

  [[nodiscard]] const Executor& executor() const noexcept { return executor_; }
  [[nodiscard]] std::size_t size() const noexcept { return masses_.size(); }

  /// The degrees of freedom: three for each atom, less three for each water, one for each constraint, and three for
  /// the centre of mass.
  [[nodiscard]] double degrees_of_freedom() const noexcept { return degrees_of_freedom_; }

  /// Makes `after` meet the constraints, by forces along the bonds in `before`, which may be the same array.
  void constrain_positions(const_vectors before, vectors after, const box_type& cell) {
    require_sizes(before, after);
    for_each(executor_, constrained(), detail::constrain_group<T, space>{groups(cell), before, after});
  }

  /// Removes the parts of the velocities that would break a constraint.
  void constrain_velocities(const_vectors positions, vectors velocities, const box_type& cell) {
    require_sizes(positions, velocities);
    for_each(executor_, constrained(), detail::project_group<T, space>{groups(cell), positions, velocities});
  }

  /// Stops the centre of mass, except along the `spared` directions.
  void remove_center_of_mass_motion(vectors velocities, const detail::directions& spared = {}) {
    for_each(executor_, size(),
             detail::subtract_mean_velocity<T, space>{sum_motion(velocities).motion, spared, velocities});
  }

  /// Draws Maxwell velocities for a thermal `energy` of k T, constrains them, and stops the centre of mass. A seed
  /// gives the same velocities on both back ends, but for rounding. With the atoms' `ids`, it also gives the same ones
  /// however the system is divided among ranks.
  void draw_velocities(const_vectors positions, vectors velocities, const box_type& cell, double energy,
                       std::uint64_t seed, const std::int64_t* ids = nullptr, const detail::directions& spared = {}) {
    require_sizes(positions, velocities);
    detail::require(detail::is_finite(energy) && energy >= 0, "the thermal energy is ", energy,
                    "; it must be finite and 0 or more");
    for_each(executor_, size(), detail::draw_velocity<T, space>{masses_.data(), velocities, energy, seed, ids});
    constrain_velocities(positions, velocities, cell);
    remove_center_of_mass_motion(velocities, spared);
  }

  /// Computes Σ m v ⊗ v, whose trace is twice the kinetic energy. Waits for the executor.
  [[nodiscard]] symmetric_tensor kinetic_tensor(const_vectors velocities) {
    return read_tensor(sum_motion(velocities).motion);
  }

  /// Computes the k T of the internal motion, after `verlet::end_step` with this `time_step` and these arrays. It
  /// leaves out the motion of the centre of mass, and rotation if the box allows the system to rotate. Waits for the
  /// executor.
  [[nodiscard]] double thermal_energy(const_vectors positions, const_vectors velocities, const_vectors forces,
                                      const box_type& cell, double time_step) {
    return read(sum_motion(positions, velocities, forces, cell, time_step)).thermal_energy(degrees_of_freedom_);
  }

  /// Computes Σ r ⊗ f of the forces that keep the constraints against these velocities and forces. Waits for the
  /// executor.
  [[nodiscard]] symmetric_tensor constraint_virial(const_vectors positions, const_vectors velocities,
                                                   const_vectors forces, const box_type& cell) {
    return read_tensor(sum_constraint_virial(positions, velocities, forces, cell));
  }

  // The rest is for the library's integrators and thermostats.

  template <class... Views>
  void require_sizes(const Views&... views) const {
    (detail::require(views.size() == size(), "there are ", size(), " masses but an array of ", views.size(),
                     " vectors"),
     ...);
  }

  [[nodiscard]] detail::bodies_view<T> groups(const box_type& cell) {
    if (box_ != box{cell}) {
      lattice_ = detail::lattice<T>{detail::reduced(cell)};
      axes_ = detail::turning_axes(cell);
      box_ = box{cell};
    }
    return {masses_.data(),
            waters_.data(),
            waters_.size(),
            stars_.data(),
            constrained(),
            free_atoms_.data(),
            constrained() + free_atoms_.size(),
            water_,
            cell.resident,
            lattice_};
  }

  /// Runs a pass, and returns where its totals over all domains are. They last until the next call with this `place`.
  template <class Pass>
  typename Pass::totals* sum(std::size_t terms, const Pass& work, std::size_t place = 0) {
    auto* const totals = memories_[place].sum(executor_, terms, work);
    reduce({reinterpret_cast<double*>(totals), Pass::count});
    return totals;
  }

  /// Replaces sums in the executor's memory by their totals over all domains.
  void reduce(view<double, space> sums) { reducer_(executor_, sums); }

  /// A seed for the numbers that all domains must draw alike: the mean of theirs, so the given one if all give the
  /// same. With a reducer it waits.
  [[nodiscard]] std::uint64_t common_seed(std::uint64_t own) {
    if constexpr (std::same_as<Reducer, no_reduction>) {
      return own;
    } else {
      auto halves =
          to_buffer(executor_, std::vector{static_cast<double>(own >> 32), static_cast<double>(own & 0xffffffff), 1.0});
      reduce(halves.view());
      const std::vector<double> sums = to_vector(executor_, halves);
      return static_cast<std::uint64_t>(sums[0] / sums[2]) << 32 | static_cast<std::uint64_t>(sums[1] / sums[2]);
    }
  }

  /// Queues the sums of momentum, mass and kinetic energy over the velocities as they are.
  detail::motion_sums sum_motion(const_vectors velocities) {
    require_sizes(velocities);
    return {sum(size(), detail::add_motion<T, space>{{}, masses_.data(), velocities})->elements};
  }

  /// Queues those sums at a whole step of velocity Verlet, and also the sums for rotation if the box allows it.
  detail::motion_sums sum_motion(const_vectors positions, const_vectors velocities, const_vectors forces,
                                 const box_type& cell, double time_step) {
    require_sizes(positions, velocities, forces);
    detail::check_time_step(time_step);
    const detail::add_step_motion<T, space> add{{}, groups(cell), positions, velocities, forces, time_step / 2};
    const double* const motion = sum(add.bodies.count, add)->elements;
    if (axes_.count == 0) return {motion};
    return {motion, sum(size(), detail::add_turning<T, space>{{}, masses_.data(), positions, velocities}, 1)->elements,
            axes_};
  }

  /// Queues the six sums of `constraint_virial`, which leave those of the motion as they are.
  const double* sum_constraint_virial(const_vectors positions, const_vectors velocities, const_vectors forces,
                                      const box_type& cell) {
    require_sizes(positions, velocities, forces);
    const detail::add_constraint_virial<T, space> add{{}, groups(cell), positions, velocities, forces};
    return sum(constrained(), add, 2)->elements;
  }

  /// Copies the sums of the motion to the host. Waits.
  [[nodiscard]] detail::whole_motion read(const detail::motion_sums& sums) const {
    const auto motion = to_vector(executor_, view<const double, space>{sums.motion, detail::motion_total::count});
    if (sums.turning == nullptr) return detail::whole_motion{detail::motion_sums{motion.data()}};
    const auto turning = to_vector(executor_, view<const double, space>{sums.turning, detail::turning_total::count});
    return detail::whole_motion{detail::motion_sums{motion.data(), turning.data(), sums.axes}};
  }

 private:
  template <real, sparticle::executor, class>
  friend class bodies;

  void make_memories() {
    for (auto& memory : memories_) memory = {executor_, size(), detail::motion_total::count};
  }

  [[nodiscard]] std::size_t constrained() const noexcept { return waters_.size() + stars_.size(); }

  void shape_water(const body_description& given) {
    const double oxygen = given.masses[given.waters[0].oxygen];
    const double hydrogen = given.masses[given.waters[0].hydrogens[0]];
    const double share = hydrogen / (oxygen + 2 * hydrogen);
    const double half = given.geometry.hydrogen_distance() / 2;
    const double height = std::sqrt(detail::square(given.geometry.bond) - half * half);
    water_ = {T(1 / oxygen), T(1 / hydrogen), T(share), T(2 * share * height), T((1 - 2 * share) * height), T(half)};
  }

  [[nodiscard]] symmetric_tensor read_tensor(const double* sums) const {
    symmetric_tensor tensor;
    detail::add_virial(tensor, to_vector(executor_, view<const double, space>{sums, 6}).data());
    return tensor;
  }

  Executor executor_;
  Reducer reducer_;
  std::array<detail::pass_memory<Executor>, 3> memories_;
  executor_buffer<T, Executor> masses_;
  executor_buffer<vec3<int>, Executor> waters_;
  executor_buffer<detail::rigid_star<T>, Executor> stars_;
  executor_buffer<int, Executor> free_atoms_;
  detail::rigid_water<T> water_{};
  std::optional<box> box_;
  detail::lattice<T> lattice_;
  detail::directions axes_;  ///< The axes about which the whole system can turn in that box.
  double degrees_of_freedom_ = 0;
};

}  // namespace sparticle
