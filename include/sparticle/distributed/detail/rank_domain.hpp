#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <sparticle/distributed/detail/domain_engine.hpp>
#include <sparticle/dynamics/bodies.hpp>

namespace sparticle::detail {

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

  /// The ids of the atoms that this rank starts with. Any division that keeps the constrained groups whole will do,
  /// since the first repartition moves them to their owners.
  [[nodiscard]] std::vector<std::int64_t> first_share(const body_description& moving) {
    leaders_ = std::make_shared<const std::vector<int>>(leaders_with(moving));
    const std::vector<int>& leaders = *leaders_;
    whole_.emplace(executor(), moving);
    const auto domains = static_cast<std::size_t>(engine_->grid().domains());
    std::vector<std::int64_t> ids;
    for (std::size_t id = 0; id < leaders.size(); ++id) {
      if (static_cast<int>(leaders[id] * domains / leaders.size()) == ranks().rank())
        ids.push_back(static_cast<std::int64_t>(id));
    }
    return ids;
  }

  bool rebuild(atom_set& atoms) {
    engine_->note_use();
    engine_->atoms().keep_together(leaders_);  // The calculator may have other users.
    engine_->repartition(atoms, box_);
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
    return {whole_.value(), engine_->atoms().present(), reducer()};  // NOLINT(bugprone-unchecked-optional-access)
  }

  [[nodiscard]] std::size_t id_of(std::size_t atom) const { return engine_->atoms().id_of(atom); }
  [[nodiscard]] bool needs_rebuild(input_vectors<space> positions) {
    return engine_->needs_repartition(positions, box_);
  }

  void set_list_options(const list_options& lists) { engine_->set_list_options(lists); }
  void compute(input_vectors<space> positions, const force_outputs<space>& outputs, compute_options options) {
    engine_->note_use();
    if (options.use == list_use::pruned) {
      engine_->prune(positions, box_);
      options.use = list_use::counted;
    }
    engine_->compute(positions, box_, outputs, options);
  }
  [[nodiscard]] energy_terms energies() { return engine_->energies(); }
  void check() { engine_->check(); }
  [[nodiscard]] pair_description describe_pairs() const { return engine_->describe_pairs(); }

  /// The revision also serves as the generation, since any call that the caller makes may replace the lists.
  [[nodiscard]] std::uint64_t revision() const { return engine_->revision(); }
  [[nodiscard]] unsigned generation() const { return static_cast<unsigned>(revision()); }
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
  void agree() const { ranks().barrier(); }

  template <class Value>
  [[nodiscard]] std::vector<Value> to_leader(std::vector<Value> values) const {
    std::vector<Value> all;
    for (const std::vector<Value>& some : ranks().gather(std::move(values), 0))
      all.insert(all.end(), some.begin(), some.end());
    return all;
  }

  template <class Value>
  [[nodiscard]] Value from_leader(const Value& value) const {
    return ranks().broadcast(value, 0);
  }

 private:
  [[nodiscard]] network& ranks() const { return engine_->ranks(); }

  /// The leaders of the topology's waters and of the stars of constraints.
  [[nodiscard]] std::vector<int> leaders_with(const body_description& moving) const {
    const topology& whole = engine_->atoms().whole();
    require(moving.masses.size() == whole.size(), "there are ", whole.size(), " atoms but ", moving.masses.size(),
            " masses");
    std::vector<int> leaders = leaders_of(whole.waters, whole.size());
    require(moving.waters.empty() || leaders_of(moving.waters, whole.size()) == leaders,
            "the rigid waters must be those of the topology, which decide what migrates together");
    for (const star& each : stars_of(moving)) {
      for (const star::end& end : each.ends) leaders[end.atom] = leaders[each.center];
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
  std::optional<bodies<T, Executor>> whole_;
  executor_buffer<energy_terms, Executor> energies_;
  unsigned partitions_ = 0;
};

}  // namespace sparticle::detail
