#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include <sparticle/distributed/detail/domain_engine.hpp>
#include <sparticle/dynamics/whole_domain.hpp>

namespace sparticle::detail {

/// `undelivered_forces` for a domain.
template <real T>
class undelivered_domain_forces {
 public:
  explicit undelivered_domain_forces(const domain_results<T>& found)
      : own_{joined(found)},
        mesh_status_{found.has_mesh ? found.mesh.status : found.local.status},
        halo_{found.nonlocal},
        has_dispersion_{found.mesh.results.shared.exist()} {}

  [[nodiscard]] bool readable() const { return own_.readable() && !has_dispersion_; }

  [[nodiscard]] SPARTICLE_DETAIL_INLINE vec3<T> load(std::size_t atom) const {
    const vec3<T> force = (mesh_status_.failed() ? not_a_number<T>() : 1) * own_.load(atom);
    return halo_.forces != nullptr ? force + halo_.forces[read_only(halo_.place_of + atom)] : force;
  }

  SPARTICLE_HD void complain(std::size_t atom) const { own_.complain(atom); }

 private:
  static summed_results<T> joined(const domain_results<T>& found) {
    summed_results<T> sums = found.local;
    if (found.mesh.results.on_atoms.count > 0) sums.results.on_atoms.add(found.mesh.results.on_atoms.terms[0]);
    return sums;
  }

  undelivered_forces<T> own_;
  gate mesh_status_;
  halo_results<T> halo_;
  bool has_dispersion_;
};

/// A `stepper`'s domain on one of several ranks. `whole_domain` says what the members mean. Most are collective.
template <real T, executor Executor>
class rank_domain {
  using space = typename Executor::space;

 public:
  static constexpr bool spread = true;
  using atom_set = particle_set<Executor, field::position<T>, field::velocity<T>, field::id, field::image>;
  using reducer_type = sum_over_ranks;

  /// `may_shrink` says whether a barostat will change the box.
  rank_domain(domain_engine<Executor, T>& engine, const box& cell, bool may_shrink)
      : engine_{&engine}, box_{cell}, least_scale_{may_shrink ? 0.95 : 1} {}

  [[nodiscard]] const Executor& executor() const noexcept { return engine_->executor(); }
  [[nodiscard]] double cutoff() const noexcept { return engine_->cutoff(); }
  [[nodiscard]] static bool has_lists() { return true; }
  [[nodiscard]] box_input<space> cell() const { return box_; }

  /// The ids of the atoms that this rank starts with, if all have the whole system. Any division that keeps the
  /// constrained groups whole will do, since the first repartition moves them to their owners.
  [[nodiscard]] std::vector<std::int64_t> first_share(const body_description& moving) const {
    const std::vector<int> leaders = leaders_with(moving);
    const id_pattern<Executor>& pattern = engine_->atoms().pattern();
    const auto domains = static_cast<std::size_t>(engine_->grid().domains());
    std::vector<std::int64_t> ids;
    for (int id = 0; static_cast<std::size_t>(id) < pattern.size(); ++id) {
      const int prototype = pattern.on_host().prototype_of(id);
      if (static_cast<int>((id - prototype + leaders[prototype]) * domains / pattern.size()) == ranks().rank())
        ids.push_back(id);
    }
    return ids;
  }

  [[nodiscard]] std::size_t take_bodies(const body_description& moving) {
    leaders_ = std::make_shared<const std::vector<int>>(leaders_with(moving));
    molecules_ = std::make_unique<bodies<T, Executor>>(executor(), moving);
    index_ = molecules_->index(engine_->atoms().present());
    degrees_of_freedom_ = body_counts{moving, copies()}.degrees_of_freedom();
    return engine_->atoms().whole_size();
  }

  [[nodiscard]] std::vector<int> copies() const { return engine_->atoms().pattern().copies(); }

  bool rebuild(atom_set& atoms) {
    engine_->note_use();
    engine_->atoms().keep_together(leaders_);  // The calculator may have other users.
    movable_set<Executor, T, field::position<T>, field::velocity<T>, field::id, field::image> movable{atoms};
    engine_->repartition(movable, box_);
    built_box_ = box_;
    return std::exchange(partitions_, engine_->partitions()) != engine_->partitions();
  }

  bool take_cell(const box& cell, input_vectors<space> positions) {
    box_ = cell;
    const list_settings& lists = engine_->lists();
    if (lists.checked) return needs_rebuild(positions);
    if (engine_->mesh_needs_review(cell) ||
        remaining_buffer(built_box_, cell, cutoff(), lists.outer) < 0.9 * lists.outer)
      return true;
    engine_->prune(positions, cell);
    return false;
  }

  void retune() { engine_->retune(); }

  [[nodiscard]] view<const energy_terms, space> energies_view() {
    energies_ = to_buffer(executor(), std::vector{energies()});
    return energies_.view();
  }

  [[nodiscard]] bodies<T, Executor, reducer_type> own_bodies(const body_description& /*whole*/) {
    return {*molecules_, index_, engine_->atoms().present(), degrees_of_freedom_, reducer()};
  }

  [[nodiscard]] std::size_t id_of(std::size_t atom) const { return engine_->atoms().id_of(atom); }
  [[nodiscard]] bool needs_rebuild(input_vectors<space> positions) {
    return engine_->needs_repartition(positions, box_);
  }

  void set_list_options(const list_options& lists) { engine_->set_list_options(lists); }
  void compute(input_vectors<space> positions, const force_outputs<space>& outputs, const compute_options& options) {
    engine_->note_use();
    engine_->compute(positions, box_, outputs, options);
  }
  [[nodiscard]] energy_terms energies() { return engine_->energies(); }
  void check() { engine_->check(); }
  [[nodiscard]] pair_description describe_pairs() const { return engine_->describe_pairs(); }

  /// The revision also serves as the generation, since any call that the caller makes may replace the lists.
  [[nodiscard]] std::uint64_t revision() const { return engine_->revision(); }
  [[nodiscard]] unsigned generation() const { return static_cast<unsigned>(revision()); }
  [[nodiscard]] undelivered_domain_forces<T> undelivered() const {
    return undelivered_domain_forces<T>{engine_->results()};
  }
  [[nodiscard]] static bool recordable() { return false; }

  [[nodiscard]] bool has_added_forces() const { return engine_->may_push(); }
  [[nodiscard]] term_results<T> added_forces() const { return engine_->added_forces(); }
  [[nodiscard]] static double added_force_error() { return 0; }

  /// The widest buffer that the domains allow, less a hundredth of the cut-off, since the molecules' radius varies by
  /// rounding.
  [[nodiscard]] double widest_buffer() const {
    return engine_->atoms().widest_buffer(box_.scaled({least_scale_, least_scale_, least_scale_})) - 0.01 * cutoff();
  }

  /// With several domains a rebuild costs more, since atoms migrate and each domain gets a new topology.
  [[nodiscard]] double rebuild_cost_per_atom() const {
    return engine_->grid().domains() == 1 ? 0 : std::same_as<Executor, host_executor> ? 0.2 : 0.01;
  }

  [[nodiscard]] reducer_type reducer() const { return {engine_->grid().ranks()}; }
  [[nodiscard]] bool leads() const { return ranks().rank() == 0; }
  [[nodiscard]] bool any(bool here) const { return ranks().any(here); }
  void agree() const { ranks().barrier(); }

  template <class Value>
  [[nodiscard]] std::vector<Value> to_leader(std::vector<Value> values) const {
    return ranks().gather(std::move(values), 0);
  }

  template <class Value>
  [[nodiscard]] Value from_leader(const Value& value) const {
    return ranks().broadcast(value, 0);
  }

 private:
  [[nodiscard]] network& ranks() const { return engine_->ranks(); }

  /// The leaders of the topology's waters, the rigid ones and the stars of constraints, by prototype.
  [[nodiscard]] std::vector<int> leaders_with(const body_description& moving) const {
    const topology& whole = engine_->atoms().molecules();
    require(moving.masses.size() == whole.size(), "the topology lists ", whole.size(), " atoms, but there are ",
            moving.masses.size(), " masses");
    std::vector<int> leaders = leaders_of(whole.waters, whole.size());
    const auto hold = [&](int center, int atom, const char* kind) {
      engine_->atoms().pattern().require_together(center, atom, kind);
      leaders[atom] = leaders[center];
    };
    static_cast<void>(link_waters(moving.waters, whole.size()));
    for (const auto& [oxygen, hydrogens] : moving.waters) {
      for (const int hydrogen : hydrogens) hold(oxygen, hydrogen, "water");
    }
    for (const star& each : stars_of(moving)) {
      for (const star::end& end : each.ends) hold(each.center, end.atom, "constraint");
    }
    for (const auto& [oxygen, hydrogens] : whole.waters) {
      require(leaders[oxygen] == oxygen && leaders[hydrogens[0]] == oxygen && leaders[hydrogens[1]] == oxygen,
              "the water of oxygen ", oxygen, " is constrained to another atom, and cannot migrate with both");
    }
    return leaders;
  }

  domain_engine<Executor, T>* engine_;
  box box_;
  box built_box_;
  double least_scale_;  ///< The lists leave room for the box to shrink by this factor.
  std::shared_ptr<const std::vector<int>> leaders_;
  std::unique_ptr<bodies<T, Executor>> molecules_;
  body_index<Executor> index_;
  double degrees_of_freedom_ = 0;
  executor_buffer<energy_terms, Executor> energies_;
  unsigned partitions_ = 0;
};

}  // namespace sparticle::detail
