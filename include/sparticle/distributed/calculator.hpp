#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include <sparticle/distributed/detail/domain_engine.hpp>
#include <sparticle/distributed/domain_grid.hpp>
#include <sparticle/forces/policy_terms.hpp>
#include <sparticle/particles/particle_set.hpp>
#if defined(__CUDACC__)
#include <sparticle/distributed/detail/carriers.cuh>
#endif

namespace sparticle {

template <real T, executor Executor>
class distributed_simulation;

/// Bytes that one rank sends to others. It receives about as many.
struct rank_traffic {
  std::size_t halo = 0;  ///< The positions of its neighbours' ghosts, and the forces on its own.
  std::size_t mesh = 0;  ///< Its brick of PME's grid, or from the PME rank all other ranks' bricks.
};

/// A `calculator` for a system that is spread over MPI ranks.
///
/// The constructor, the destructor and every member that is not const are collective, for a dedicated PME rank too,
/// which passes no atoms. Errors name atoms by id, and reach all ranks as `communicator` describes.
template <real T, executor Executor>
class distributed_calculator {
 public:
  using value_type = T;
  using space = typename Executor::space;

  /// Makes this rank's part of the calculator. `whole` is the whole system's `topology`, whose indices are the atoms'
  /// ids, or its `repeated_topology`. It must be the same on every rank. Waits for the other ranks.
  template <detail::one_of<topology, repeated_topology> Whole = topology>
  distributed_calculator(const Executor& executor, const domain_grid& grid, const Whole& whole,
                         const force_model<T, Executor>& model, const list_options& lists = {})
      : engine_{make_engine(executor, grid, *molecules_of(&whole), kinds_of(whole), model, lists)} {}

  /// Makes the calculator from the policies that a `force_calculator` takes.
  template <van_der_waals_model Model, coulomb_policy Coulomb = no_coulomb, summation Summation = fast_sums,
            detail::one_of<topology, repeated_topology> Whole = topology>
    requires std::same_as<typename Model::potential_type::value_type, T>
  distributed_calculator(const Executor& executor, const domain_grid& grid, const Whole& whole,
                         const Model& van_der_waals, const Coulomb& coulomb = {}, const list_options& lists = {},
                         Summation summation = {})
      : distributed_calculator{executor, grid, whole, model_of<Executor>(van_der_waals, coulomb, summation), lists} {}

  /// Adds the bonded terms of the topology's atoms, or a term of the caller's own that each rank evaluates on the atoms
  /// that it owns. `repartition` must follow.
  template <force_term<T, Executor> Term>
  void add_term(const Term& term) {
    detail::require(detail::divisible_term<Term, T, Executor> || detail::traits_of(term).over_ranks,
                    "over MPI a term sees only its rank's atoms, in an order that changes; if it allows for that, give "
                    "it the trait over_ranks");
    engine_->note_use();
    guard([&] { engine_->add_term(term); });
  }

  /// Wraps the atoms into the box, moves each with all its fields to the rank that owns it, chooses ghosts and makes
  /// the lists. The atoms may start on any ranks that have a domain, as long as each water is whole on one rank. Call
  /// it before the first `compute`, and after `set_list_options` and `retune`. It chooses PME's parameters again if
  /// they no longer meet the tolerance. It waits for the executor and the other ranks, and views of the set are invalid
  /// afterwards.
  template <class... Fields>
    requires detail::one_of<field::position<T>, Fields...> && detail::one_of<field::id, Fields...>
  void repartition(particle_set<Executor, Fields...>& atoms, const box& cell) {
    detail::movable_set<Executor, T, Fields...> movable{atoms};
    distribute(movable, cell);
  }

  /// Says whether `repartition` is due. It is due if an atom has moved by half the lists' outer buffer since the last
  /// one, in which case `compute` with checked lists would throw. It is also due if the box has grown so much that
  /// PME's mesh needs a review. Waits for the executor and the other ranks.
  [[nodiscard]] bool needs_repartition(input_vectors<space> positions, const box& cell) {
    return guard([&] { return engine_->needs_repartition(positions, cell); });
  }

  /// Computes the forces on this rank's atoms, which must be in the order and the periodic images that `repartition`
  /// left. With scheduled lists and the IPC transport, it waits for other
  /// ranks' host threads but for no GPU.
  void compute(input_vectors<space> positions, const box& cell, const force_outputs<space>& outputs);

  /// Times this rank's stages of one evaluation, one after the other, and drops the forces. "mesh: messages" includes
  /// the wait for the other ranks. Waits.
  [[nodiscard]] std::vector<stage_time> profile(input_vectors<space> positions, const box& cell);

  /// Replaces the charges of this rank's atoms, given in their present order. They stay with those atoms through later
  /// repartitions. The next `compute` reviews PME's mesh. Both calls wait for the executor and the other ranks.
  void set_charges(input_scalars<space> charges);

  /// Prunes scheduled lists. Call it right before a `compute` with the same positions. Does not wait.
  void prune(input_vectors<space> positions, const box& cell) {
    engine_->note_use();
    guard([&] { engine_->prune(positions, cell); });
  }

  /// Gives every rank the whole system's energies and virial from the last `compute`. Waits for the executor and the
  /// other ranks.
  [[nodiscard]] energy_terms energies() {
    return guard([&] { return engine_->energies(); });
  }

  /// Throws on all ranks if the kernels of any rank have found trouble. Waits for the executor and the other ranks.
  void check() {
    guard([&] { engine_->check(); });
  }

  void set_list_options(const list_options& lists) {
    engine_->note_use();
    guard([&] { engine_->set_list_options(lists); });
  }

  /// Has the next repartition choose PME's parameters again, unless they were given.
  void retune() {
    engine_->note_use();
    guard([&] { engine_->retune(); });
  }

  /// PME's parameters. With the same ones, a `force_calculator` with the whole system has the same results.
  [[nodiscard]] std::optional<pme_parameters> parameters() const { return engine_->parameters(); }

  [[nodiscard]] const domain_grid& grid() const noexcept { return engine_->grid(); }

  /// The atoms that this rank owns, as of the last repartition: the length of the arrays that `compute` takes.
  [[nodiscard]] std::size_t size() const noexcept { return engine_->atoms().owned(); }

  /// The number of other ranks' atoms that this rank has copies of. The calculator keeps the copies to itself.
  [[nodiscard]] std::size_t ghosts() const noexcept { return engine_->atoms().ghosts(); }

  /// What this rank sends in one `compute` of the forces, as of the last repartition.
  [[nodiscard]] rank_traffic traffic() const { return {engine_->atoms().shell().bytes_sent(), engine_->mesh_bytes()}; }

  /// The transport that was chosen for messages to another rank.
  [[nodiscard]] transport transport_to(int rank) const {
    detail::require(rank >= 0 && rank < grid().ranks().size(), "there is no rank ", rank);
    return engine_->transport_to(rank);
  }

 private:
  friend distributed_simulation<T, Executor>;
  using engine_type = detail::domain_engine<Executor, T>;

  static const topology* molecules_of(const topology* whole) { return whole; }
  static const topology* molecules_of(const repeated_topology* whole) { return &whole->molecules; }
  static std::vector<molecule_kind> kinds_of(const topology& whole) { return {{whole.size(), 1}}; }
  static std::vector<molecule_kind> kinds_of(const repeated_topology& whole) { return whole.kinds; }

  static std::unique_ptr<engine_type> make_engine(const Executor& executor, const domain_grid& grid,
                                                  const topology& molecules, const std::vector<molecule_kind>& kinds,
                                                  const force_model<T, Executor>& model, const list_options& lists);

  void distribute(detail::movable_atoms<Executor, T>& atoms, const box& cell);

  template <class Work>
  auto guard(const Work& work) {
    return engine_->ranks().guard(work);
  }

  std::unique_ptr<engine_type> engine_;
};

// The members that launch most kernels are defined apart from the class, so that `extern template` spares a source
// file those.

template <real T, executor Executor>
auto distributed_calculator<T, Executor>::make_engine(const Executor& executor, const domain_grid& grid,
                                                      const topology& molecules,
                                                      const std::vector<molecule_kind>& kinds,
                                                      const force_model<T, Executor>& model, const list_options& lists)
    -> std::unique_ptr<engine_type> {
  return detail::network_of(grid.ranks()).guard([&] {
    return std::make_unique<engine_type>(executor, grid, molecules, kinds, model, lists);
  });
}

template <real T, executor Executor>
void distributed_calculator<T, Executor>::distribute(detail::movable_atoms<Executor, T>& atoms, const box& cell) {
  engine_->note_use();
  guard([&] {
    engine_->atoms().keep_together(nullptr);
    engine_->repartition(atoms, cell);
  });
}

template <real T, executor Executor>
void distributed_calculator<T, Executor>::compute(input_vectors<space> positions, const box& cell,
                                                  const force_outputs<space>& outputs) {
  engine_->note_use();
  guard(
      [&] { engine_->compute(positions, cell, outputs, {.least_level = engine_->common_level(positions, outputs)}); });
}

template <real T, executor Executor>
std::vector<stage_time> distributed_calculator<T, Executor>::profile(input_vectors<space> positions, const box& cell) {
  engine_->note_use();
  return guard([&] { return engine_->profile(positions, cell); });
}

template <real T, executor Executor>
void distributed_calculator<T, Executor>::set_charges(input_scalars<space> charges) {
  engine_->note_use();
  guard([&] { engine_->set_charges(charges); });
}

template <executor Executor, van_der_waals_model Model, class Whole = topology, class... Rest>
distributed_calculator(const Executor&, const domain_grid&, const Whole&, const Model&, const Rest&...)
    -> distributed_calculator<typename Model::potential_type::value_type, Executor>;

/// For list options in braces.
template <executor Executor, van_der_waals_model Model, class Coulomb, class Whole = topology, class... Rest>
distributed_calculator(const Executor&, const domain_grid&, const Whole&, const Model&, const Coulomb&,
                       const list_options&, const Rest&...)
    -> distributed_calculator<typename Model::potential_type::value_type, Executor>;

}  // namespace sparticle
