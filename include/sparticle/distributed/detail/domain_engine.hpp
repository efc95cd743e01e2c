#pragma once

// What a `distributed_calculator` does: it keeps the order of the calls, and has the partition, the forces and the
// review of the mesh do the work.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <exception>
#include <optional>
#include <utility>
#include <vector>

#include <sparticle/distributed/detail/mesh_review.hpp>
#include <sparticle/distributed/detail/travel.hpp>

namespace sparticle::detail {

template <executor Executor, real T>
class domain_engine : pinned {  // NOLINT(cppcoreguidelines-special-member-functions): it is pinned
  using space = typename Executor::space;
  using positions_type = input_vectors<space>;

 public:
  domain_engine(const Executor& executor, const domain_grid& grid, const topology& molecules,
                const std::vector<molecule_kind>& kinds, force_model<T, Executor> model, const list_options& lists);

  /// Waits for all three streams, since each reads memory that belongs to the others.
  ~domain_engine() {
    if (std::uncaught_exceptions() > exceptions_) ranks().note_unwinding();
    try {
      forces_.synchronize();
    } catch (const error&) {  // NOLINT(bugprone-empty-catch): a failed stream runs no more kernels
    }
  }

  template <class Term>
  void add_term(const Term& term) {
    withdraw();
    forces_.add_term(term);
    has_new_terms_ = true;
  }

  void repartition(movable_atoms<Executor, T>& atoms, const box& cell);

  [[nodiscard]] bool needs_repartition(positions_type positions, const box& cell) {
    if (!partitioned_) return true;
    require_ready(positions.x, "positions");
    return ranks().any(review_.due(cell) ||
                       travel_.too_far(positions, cell, model_.cutoff, settings_.outer).has_value());
  }

  [[nodiscard]] bool mesh_needs_review(const box& cell) const { return review_.due(cell); }

  /// The highest level that any rank's outputs need. That of a rank with no atoms may be too low by itself.
  [[nodiscard]] output_level common_level(positions_type positions, const force_outputs<space>& outputs) const {
    require_ready(positions.x, "positions");
    const auto own = static_cast<std::uint64_t>(checked_level(outputs, partition_.owned()));
    return static_cast<output_level>(ranks().template reduce<std::uint64_t>({own}, MPI_MAX)[0]);
  }

  /// All ranks' outputs must need the same level, unless `options` raises them to one.
  void compute(positions_type positions, const box& cell, const force_outputs<space>& outputs, compute_options options);

  [[nodiscard]] std::vector<stage_time> profile(positions_type positions, const box& cell);

  void set_charges(input_scalars<space> charges);

  void prune(positions_type positions, const box& cell) {
    require_ready(positions.x, "positions");
    naming_ids([&] { forces_.prune(positions, cell); });
    if (settings_.two_lists()) pruned_box_ = cell;
  }

  void check() {
    check_here();
    ranks().barrier();
  }

  [[nodiscard]] energy_terms energies() {
    if (!has_energies_) throw state_error{"the last compute() did not ask for .energies"};
    std::vector<double> sums(sizeof(energy_terms) / sizeof(double));
    naming_ids([&] {
      executor().synchronize();  // Its last stage reports faults to all calculators.
      forces_.each_calculator([&](auto& each) {
        const energy_numbers numbers = numbers_of(each.energies());
        for (std::size_t k = 0; k < sums.size(); ++k) sums[k] += numbers.elements[k];
      });
    });
    energy_terms total;
    std::memcpy(static_cast<void*>(&total), ranks().reduce(sums, MPI_SUM).data(), sizeof(total));
    return total;
  }

  void set_list_options(const list_options& lists) {
    settings_ = {lists, model_.cutoff};
    withdraw();
    forces_.set_list_options(lists);
  }

  void retune() {
    if (!review_.chooses()) return;
    withdraw();
    review_.forget();
  }

  [[nodiscard]] std::optional<pme_parameters> parameters() const { return review_.parameters(); }

  /// Describes the pair terms of the system's molecules. A repartition must have come first. The call is collective.
  [[nodiscard]] pair_description describe_pairs() const {
    pair_description pairs{
        .types = partition_.molecules().types, .charges = partition_.typical_charges(), .rates = rates_of<Executor>};
    if (auto* const local = forces_.local()) local->terms().describe(pairs);
    pairs.density = ranks().template reduce<double>({pairs.density}, MPI_MAX)[0];
    return pairs;
  }

  /// Empty on a rank with no domain.
  [[nodiscard]] domain_results<T> results() {
    return forces_.local() != nullptr ? forces_.results() : domain_results<T>{};
  }

  [[nodiscard]] bool may_push() const noexcept { return forces_.added().may_push(); }
  [[nodiscard]] term_results<T> added_forces() const {
    auto* const local = forces_.local();
    return local != nullptr ? local->terms().shared_sums(output_level::forces) : term_results<T>{};
  }

  [[nodiscard]] const Executor& executor() const noexcept { return forces_.executor(); }
  [[nodiscard]] double cutoff() const noexcept { return model_.cutoff; }
  [[nodiscard]] const domain_grid& grid() const noexcept { return grid_; }
  [[nodiscard]] network& ranks() const { return network_of(grid_.ranks()); }
  [[nodiscard]] transport transport_to(int rank) const { return carriers_.to(rank); }
  [[nodiscard]] partition<Executor, T>& atoms() noexcept { return partition_; }
  [[nodiscard]] const list_settings& lists() const noexcept { return settings_; }
  [[nodiscard]] std::size_t mesh_bytes() const { return forces_.mesh_bytes(); }

  /// Counts a call that a simulation has not made itself, and that may have changed the domains or their lists.
  void note_use() noexcept { ++revision_; }
  [[nodiscard]] std::uint64_t revision() const noexcept { return revision_; }

  /// A number that changes whenever any rank gains or loses atoms.
  [[nodiscard]] unsigned partitions() const noexcept { return partitions_; }

 private:
  /// If the PME rank has a domain too, a row lets that be the thinner by its FFTs. A box with much vacuum has too few
  /// atoms along any one axis, and is known by its mean density.
  static domain_grid suited(const domain_grid& grid, const force_model<T, Executor>& model, double buffer,
                            const std::vector<molecule_kind>& kinds) {
    const domain_options& given = grid.options();
    constexpr double least_in_a_cutoff_cube = 60;
    double atoms = 0;
    for (const molecule_kind& kind : kinds) atoms += static_cast<double>(kind.atoms) * static_cast<double>(kind.count);
    const bool free = model.mesh && !given.shape && given.balanced && !given.dedicated_pme_rank;
    return in_a_row(grid, 2.1 * (model.cutoff + buffer),
                    free ? atoms * cube(model.cutoff) / least_in_a_cutoff_cube : 0);
  }

  void refuse_capture() const {
    if (executor().capturing()) throw state_error{"a distributed calculator's calls cannot be captured in a graph"};
  }

  void require_ready(const any_numbers<const void>& given, const char* name) const {
    refuse_capture();
    if (!partitioned_)
      throw state_error{
          "a distributed calculator needs repartition() first, and after add_term(), set_list_options() or retune()"};
    given.require_size(partition_.owned(), name);
  }

  /// Throws unless the ghosts, the lists and the mesh serve these positions and this box. The pair calculators cannot
  /// see a change of the box along the axes that are cut into domains, since their lists are open there.
  void require_served(positions_type positions, const box& cell) {
    require_ready(positions.x, "positions");
    if (!review_.fits(cell)) throw state_error{"the box has outgrown PME's mesh; call repartition()"};
    if (grid_.domains() == 1) return;
    if (remaining_buffer(travel_.first_box(), cell, model_.cutoff, settings_.outer) < 0) {
      throw state_error{"the box has changed by more than the lists' outer buffer; call repartition()"};
    }
    if (!settings_.checked && remaining_buffer(pruned_box_, cell, model_.cutoff, settings_.inner) < 0) {
      throw state_error{"the box has shrunk by more than the lists' inner buffer; call prune() in time"};
    }
    if (!settings_.checked || !grid_.has_domain()) return;
    if (const auto atom = travel_.too_far(positions, cell, model_.cutoff, settings_.outer)) {
      throw atom_error{partition_.id_of(*atom),
                       "it has moved too far for the ghosts that were chosen; call repartition() whenever "
                       "needs_repartition() says so"};
    }
  }

  /// Runs `work`, and turns the index of an atom or ghost in its error into an id. After any error the main stream
  /// waits for the others. Otherwise the caller could free its arrays, in the main stream's order, while those still
  /// read them.
  template <class Work>
  void naming_ids(const Work& work) {
    try {
      joining(work);
    } catch (const atom_error& fault) {
      throw atom_error{partition_.id_of(fault.atom()), fault.cause()};
    }
  }

  template <class Work>
  void joining(const Work& work) {
    try {
      work();
    } catch (...) {
      forces_.join();
      throw;
    }
  }

  void check_here() {
    refuse_capture();
    forces_.synchronize();
    naming_ids([&] { forces_.each_calculator([](auto& each) { each.check(); }); });
  }

  /// Ends the present partition. It first throws what the kernels have found, while an atom's index can still be turned
  /// into its id. Waits for all streams.
  void withdraw() {
    check_here();
    partitioned_ = has_energies_ = false;
  }

  domain_grid grid_;
  force_model<T, Executor> model_;
  list_settings settings_;
  side_stream<Executor> halo_stream_;
  carriers<Executor> carriers_;
  partition<Executor, T> partition_;
  domain_forces<Executor, T> forces_;
  mesh_review<Executor, T> review_;
  travel_watch<Executor, T> travel_;
  executor_buffer<vec3<int>, Executor> images_;  ///< Of the owned atoms. They are kept only if there are added terms.
  box pruned_box_;
  double burden_ = 0;  ///< The PME rank's, as of the last repartition.
  int exceptions_ = std::uncaught_exceptions();
  unsigned partitions_ = 0;
  std::uint64_t revision_ = 0;
  bool partitioned_ = false;
  bool has_new_terms_ = true;
  bool has_new_charges_ = false;
  bool has_energies_ = false;
};

template <executor Executor, real T>
domain_engine<Executor, T>::domain_engine(const Executor& executor, const domain_grid& grid, const topology& molecules,
                                          const std::vector<molecule_kind>& kinds, force_model<T, Executor> model,
                                          const list_options& lists)
    : grid_{suited(grid, model, list_settings{lists, model.cutoff}.outer, kinds)},
      model_{std::move(model)},
      settings_{lists, model_.cutoff},
      halo_stream_{executor},
      carriers_{ranks(), grid_.options().transport},
      partition_{executor, halo_stream_, grid_, carriers_, molecules, kinds, model_},
      forces_{executor, halo_stream_, grid_, carriers_, partition_, model_, lists},
      review_{grid_, carriers_, partition_, forces_, model_},
      travel_{executor} {
  if (model_.tip4p) require_waters(molecules);
  require(model_.mesh || model_.has_dispersion_mesh || !grid_.options().dedicated_pme_rank,
          "there is a dedicated PME rank, but no PME");
  require_near_agreement(ranks(), model_.signature, "the force field");
  require_near_agreement<2>(
      ranks(), {parameters().value_or(pme_parameters{}).beta + 1, model_.has_dispersion_mesh ? 2.0 : 1.0}, "PME");
}

template <executor Executor, real T>
void domain_engine<Executor, T>::repartition(movable_atoms<Executor, T>& atoms, const box& cell) {
  const trace_range range{executor(), "repartition"};
  withdraw();
  require_agreement(ranks(), cell, "the box");
  const std::optional<double> force = review_.last_force(xyz(atoms.positions()), cell);
  bool new_atoms = false;
  joining([&] { new_atoms = partition_.assign(atoms, cell, settings_.outer, burden_, !has_new_terms_); });
  partitions_ += new_atoms ? 1 : 0;
  const positions_type positions = xyz(atoms.positions());
  travel_.start(positions, cell);
  if (!forces_.added().empty()) images_ = to_buffer(executor(), atoms.images());
  naming_ids([&] {
    forces_.select(review_.parameters());
    forces_.rebuild(positions, cell, new_atoms);
    review_.renew(positions, cell, force);
  });
  burden_ = review_.burden();
  pruned_box_ = cell;
  has_new_terms_ = has_new_charges_ = false;
  partitioned_ = true;
}

template <executor Executor, real T>
void domain_engine<Executor, T>::compute(positions_type positions, const box& cell, const force_outputs<space>& outputs,
                                         compute_options options) {
  if (options.use == list_use::pruned && settings_.two_lists()) pruned_box_ = cell;
  require_served(positions, cell);
  const output_level level = std::max(checked_level(outputs, partition_.owned()), options.least_level);
  has_energies_ = false;
  if (options.frame.ids == nullptr) options.frame = {images_.data(), {}, partition_.owned_ids().data()};
  naming_ids([&] {
    forces_.evaluate(positions, cell, level, outputs.energies, options);
    if (std::exchange(has_new_charges_, false) && review_.renew(positions, cell, review_.last_force(positions, cell))) {
      options.use = list_use::uncounted;
      forces_.evaluate(positions, cell, level, outputs.energies, options);
    }
    if (options.delivers) forces_.deliver(outputs);
  });
  has_energies_ = outputs.energies;
}

template <executor Executor, real T>
std::vector<stage_time> domain_engine<Executor, T>::profile(positions_type positions, const box& cell) {
  require_served(positions, cell);
  auto forces = executor().template allocate<vec3<T>>(partition_.owned());
  has_energies_ = false;
  std::vector<stage_time> rows;
  naming_ids([&] { rows = forces_.profile(positions, cell); });
  stage_clock<Executor> clock;
  run_stage(executor(), &clock, "deliver", [&] { forces_.deliver({.forces = xyz(forces)}); });
  rows.push_back(clock.times().front());
  return rows;
}

template <executor Executor, real T>
void domain_engine<Executor, T>::set_charges(input_scalars<space> charges) {
  require_ready(charges, "charges");
  naming_ids([&] {
    partition_.set_charges(charges);
    forces_.take_charges();
  });
  has_new_charges_ = true;
}

}  // namespace sparticle::detail
