#pragma once

#include <cstddef>
#include <memory>
#include <optional>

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

/// A `calculator` for a system that is spread over MPI ranks.
///
/// The constructor, the destructor and every member that is not const are collective, for a dedicated PME rank too,
/// which passes no atoms. Errors name atoms by id, and reach all ranks as `communicator` describes.
template <real T, executor Executor>
class distributed_calculator {
 public:
  using value_type = T;
  using space = typename Executor::space;

  /// Makes this rank's part of the calculator. `whole` is the topology of the whole system. It must be the same on
  /// every rank, and its indices are the atoms' ids. Waits for the other ranks.
  distributed_calculator(const Executor& executor, const domain_grid& grid, const topology& whole,
                         const force_model<T, Executor>& model, const list_options& lists = {})
      : engine_{detail::network_of(grid.ranks()).guard([&] {
          return std::make_unique<detail::domain_engine<Executor, T>>(executor, grid, whole, model, lists);
        })} {}

  /// Makes the calculator from the policies that a `force_calculator` takes.
  template <van_der_waals_model Model, coulomb_policy Coulomb = no_coulomb, summation Summation = fast_sums>
    requires std::same_as<typename Model::potential_type::value_type, T>
  distributed_calculator(const Executor& executor, const domain_grid& grid, const topology& whole,
                         const Model& van_der_waals, const Coulomb& coulomb = {}, const list_options& lists = {},
                         Summation summation = {})
      : distributed_calculator{executor, grid, whole, model_of<Executor>(van_der_waals, coulomb, summation), lists} {}

  /// Adds the whole system's bonded terms, or a term of the caller's own that each rank evaluates on the atoms that it
  /// owns. `repartition` must follow.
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
    engine_->note_use();
    guard([&] {
      engine_->atoms().keep_together(nullptr);
      engine_->repartition(atoms, cell);
    });
  }

  /// Says whether `repartition` is due. It is due if an atom has moved by half the lists' outer buffer since the last
  /// one, in which case `compute` with checked lists would throw. It is also due if the box has grown so much that
  /// PME's mesh needs a review. Waits for the executor and the other ranks.
  [[nodiscard]] bool needs_repartition(input_vectors<space> positions, const box& cell) {
    return guard([&] { return engine_->needs_repartition(positions, cell); });
  }

  /// Computes the forces on this rank's atoms, which must be in the order and the periodic images that `repartition`
  /// left. It gives no per-atom energies or potentials. With scheduled lists and the IPC transport, it waits for other
  /// ranks' host threads but for no GPU.
  void compute(input_vectors<space> positions, const box& cell, const force_outputs<space>& outputs) {
    engine_->note_use();
    guard([&] { engine_->compute(positions, cell, outputs); });
  }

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

  /// PME's parameters. They are those that a `force_calculator` with the whole system would have.
  [[nodiscard]] std::optional<pme_parameters> parameters() const { return engine_->parameters(); }

  [[nodiscard]] const domain_grid& grid() const noexcept { return engine_->grid(); }

  /// The atoms that this rank owns, as of the last repartition: the length of the arrays that `compute` takes.
  [[nodiscard]] std::size_t size() const noexcept { return engine_->atoms().owned(); }

  /// The number of other ranks' atoms that this rank has copies of. The calculator keeps the copies to itself.
  [[nodiscard]] std::size_t ghosts() const noexcept { return engine_->atoms().ghosts(); }

  /// The transport that was chosen for messages to another rank.
  [[nodiscard]] transport transport_to(int rank) const {
    detail::require(rank >= 0 && rank < grid().ranks().size(), "there is no rank ", rank);
    return engine_->transport_to(rank);
  }

 private:
  friend distributed_simulation<T, Executor>;

  template <class Work>
  auto guard(const Work& work) {
    return engine_->ranks().guard(work);
  }

  std::unique_ptr<detail::domain_engine<Executor, T>> engine_;
};

template <executor Executor, van_der_waals_model Model, class... Rest>
distributed_calculator(const Executor&, const domain_grid&, const topology&, const Model&, const Rest&...)
    -> distributed_calculator<typename Model::potential_type::value_type, Executor>;

/// For list options in braces.
template <executor Executor, van_der_waals_model Model, class Coulomb, class... Rest>
distributed_calculator(const Executor&, const domain_grid&, const topology&, const Model&, const Coulomb&,
                       const list_options&, const Rest&...)
    -> distributed_calculator<typename Model::potential_type::value_type, Executor>;

}  // namespace sparticle
