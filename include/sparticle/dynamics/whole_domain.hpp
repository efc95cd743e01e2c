#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include <sparticle/dynamics/bodies.hpp>
#include <sparticle/dynamics/detail/undelivered_forces.hpp>
#include <sparticle/forces/calculator.hpp>
#include <sparticle/particles/particle_set.hpp>

namespace sparticle {

/// The domain of a `stepper` that has the whole system. Any other domain has the same members. Those that have no
/// comment here do what the calculator's members of the same name do.
template <real T, executor Executor>
class whole_domain {
  using space = typename Executor::space;

 public:
  /// Whether there are several domains. Each then has `field::id` too, and wraps its atoms when it rebuilds.
  static constexpr bool spread = false;
  using atom_set = particle_set<Executor, field::position<T>, field::velocity<T>, field::image>;
  using reducer_type = no_reduction;

  /// `forces` must outlive the domain.
  whole_domain(calculator<T, Executor>& forces, const box& cell) : forces_{&forces}, box_{cell} {}

  [[nodiscard]] const Executor& executor() const noexcept { return forces_->executor(); }
  [[nodiscard]] double cutoff() const noexcept { return forces_->cutoff(); }
  [[nodiscard]] bool has_lists() const noexcept { return forces_->has_lists(); }

  /// The run's box. Between a simulation's calls, other users may give the calculator another box, so each `rebuild`
  /// gives it this one again.
  [[nodiscard]] box_input<space> cell() const { return {box_, forces_->cell().resident}; }

  /// Checks that the description has the calculator's atoms, and returns how many the whole system has.
  [[nodiscard]] std::size_t take_bodies(const body_description& moving) const {
    detail::require(moving.masses.size() == forces_->size(), "there are ", forces_->size(), " atoms but ",
                    moving.masses.size(), " masses");
    return forces_->size();
  }

  /// How many atoms each one of that description stands for. It is empty if each stands for itself.
  [[nodiscard]] static std::vector<int> copies() { return {}; }

  /// Makes the lists, and returns whether the domain then has other atoms than before.
  bool rebuild(atom_set& atoms) {
    forces_->rebuild(xyz(atoms.template get<field::position<T>>()), box_);
    built_box_ = box_;
    return false;
  }

  /// Takes a barostat's new box. Returns whether the lists must be rebuilt, as scheduled ones must once the strain has
  /// used a tenth of their buffer. Otherwise it prunes them.
  bool take_cell(const box& cell, input_vectors<space> positions) {
    box_ = cell;
    const list_options lists = forces_->lists();
    const double buffer = lists.outer_buffer.value_or(0);
    if (lists.lifetime == list_lifetime::checked || !has_lists()) {
      forces_->set_box(cell);
      return false;
    }
    if (detail::remaining_buffer(built_box_, cell, cutoff(), buffer) < 0.9 * buffer) return true;
    forces_->prune(positions, cell);
    return false;
  }

  void retune() { forces_->retune(); }

  /// The whole system's, from the last `compute`.
  [[nodiscard]] view<const energy_terms, space> energies_view() const { return forces_->energies_view(); }

  /// `own_bodies` gives the masses and constraints of the domain's present atoms, and `id_of` the id of one of them.
  [[nodiscard]] bodies<T, Executor> own_bodies(const body_description& whole) const { return {executor(), whole}; }
  [[nodiscard]] static std::size_t id_of(std::size_t atom) { return atom; }

  /// With checked lists, whether `rebuild` must come before the next `compute`.
  [[nodiscard]] static bool needs_rebuild(input_vectors<space> /*positions*/) { return false; }

  void set_list_options(const list_options& lists) { forces_->set_list_options(lists); }
  void compute(input_vectors<space> positions, const force_outputs<space>& outputs, const compute_options& options) {
    forces_->compute(positions, outputs, options);
  }
  void check() { forces_->check(); }
  [[nodiscard]] pair_description describe_pairs() const { return forces_->describe_pairs(); }
  [[nodiscard]] std::uint64_t revision() const { return forces_->revision(); }
  [[nodiscard]] unsigned generation() const { return forces_->generation(); }

  /// Those of a `compute` that has asked for them and has passed `check`.
  [[nodiscard]] energy_terms energies() { return detail::fetch(executor(), forces_->energies_view().data()); }

  /// The forces of a `compute` that has not delivered them.
  [[nodiscard]] detail::undelivered_forces<T> undelivered() const {
    return detail::undelivered_forces<T>{forces_->terms().summed(output_level::forces)};
  }

  /// Whether its steps may be replayed from a graph.
  [[nodiscard]] bool recordable() const { return forces_->terms().recordable(); }

  /// Whether any domain has terms of the caller's that may push the whole, and where this one has left those.
  [[nodiscard]] bool has_added_forces() const { return forces_->terms().may_push(); }
  [[nodiscard]] detail::term_results<T> added_forces() const {
    return forces_->terms().shared_sums(output_level::forces);
  }

  /// The relative error of those forces, if a mesh is among them. Its forces add up to zero only that well.
  [[nodiscard]] double added_force_error() const { return forces_->terms().system().shared_force_error; }

  /// What limits the choice of lists: the room for the outer buffer, and the microseconds that a rebuild takes for each
  /// atom beyond the search.
  [[nodiscard]] static double widest_buffer() { return std::numeric_limits<double>::max(); }
  [[nodiscard]] static double rebuild_cost_per_atom() { return 0; }

  // How domains work together. One of them leads.

  [[nodiscard]] static reducer_type reducer() { return {}; }
  [[nodiscard]] static bool leads() { return true; }

  [[nodiscard]] static bool any(bool here) { return here; }

  /// Returns once no domain has failed.
  static void agree() {}

  /// Gives the leader all domains' values, one domain after the other.
  template <class Value>
  [[nodiscard]] static std::vector<Value> to_leader(std::vector<Value> values) {
    return values;
  }

  /// Gives all domains the leader's value.
  template <class Value>
  [[nodiscard]] static Value from_leader(const Value& value) {
    return value;
  }

 private:
  calculator<T, Executor>* forces_;
  box box_;
  box built_box_;
};

}  // namespace sparticle
