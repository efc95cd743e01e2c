#pragma once

// What a `distributed_calculator` does. A step uses three streams, which fork from the caller's and join it again:
//
//   main:  local pairs ........................................................ add all up
//   halo:  send positions, receive ghosts, nonlocal pairs, send forces, add those received
//   mesh:  send coordinates, [on the PME rank: receive, mesh, send forces], receive forces

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <exception>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <sparticle/core/detail/side_stream.hpp>
#include <sparticle/distributed/detail/domain_terms.hpp>
#include <sparticle/distributed/detail/mesh_link.hpp>
#include <sparticle/distributed/detail/partition.hpp>
#include <sparticle/distributed/detail/travel.hpp>
#include <sparticle/forces/calculator.hpp>

namespace sparticle::detail {

template <real T, class Space>
struct add_remote_forces {
  const vec3<T>* nonlocal;  ///< Either may be null.
  const vec3<T>* mesh;
  output_vectors<Space> forces;

  SPARTICLE_HD void operator()(std::size_t atom) const {
    const vec3<T> none{};
    forces.store(atom, (nonlocal != nullptr ? nonlocal[atom] : none) + (mesh != nullptr ? mesh[atom] : none), true);
  }
};

template <real T>
struct add_force_squared : pass<1> {
  const vec3<T>* forces;
  term_results<T> added;  ///< The forces of the caller's own terms, which are left out.
  double limit;

  SPARTICLE_HD void operator()(std::size_t atom, totals& sum) const {
    sum[0] += limited_square(forces[atom] - added.read(atom, false).force, limit);
  }
};

template <executor Executor, real T>
class domain_engine : pinned {  // NOLINT(cppcoreguidelines-special-member-functions): it is pinned
  using space = typename Executor::space;
  using positions_type = input_vectors<space>;
  using calculator_type = calculator<T, Executor>;

 public:
  domain_engine(const Executor& executor, domain_grid grid, const topology& whole, force_model<T, Executor> model,
                const list_options& lists)
      : main_{executor},
        grid_{std::move(grid)},
        model_{std::move(model)},
        lists_{lists},
        settings_{lists, model_.cutoff},
        halo_stream_{executor},
        mesh_stream_{executor},
        carriers_{ranks(), grid_.options().transport},
        partition_{executor, halo_stream_.executor(), grid_, carriers_, whole, model_},
        travel_{executor} {
    if (model_.tip4p) require_waters(whole);
    const bool has_mesh = model_.mesh || model_.has_dispersion_mesh;
    require(has_mesh || !grid_.options().dedicated_pme_rank, "there is a dedicated PME rank, but no PME");
    require_near_agreement(ranks(), model_.signature, "the force field");
    if (has_mesh) mesh_link_.emplace(mesh_stream_.executor(), grid_, carriers_, whole.size());
  }

  /// Waits for all three streams, since each reads memory that belongs to the others.
  ~domain_engine() {
    if (std::uncaught_exceptions() > exceptions_) ranks().note_unwinding();
    try {
      synchronize();
    } catch (const error&) {  // NOLINT(bugprone-empty-catch): a failed stream runs no more kernels
    }
  }

  template <class Term>
  void add_term(const Term& term) {
    withdraw();
    drop_calculators();
    added_.add(term);
  }

  template <class... Fields>
  void repartition(particle_set<Executor, Fields...>& atoms, const box& cell) {
    withdraw();
    if (!mesh_fits(cell)) drop_mesh();
    const bool reviews = tuned_.has_value();
    const unsigned before = partitions_;
    distribute(atoms, cell);
    if (reviews && !mesh_serves(xyz(atoms.template get<field::position<T>>()), cell)) {
      withdraw();
      drop_mesh();
      distribute(atoms, cell);
    }
    // The review must not count these terms' forces, and could not tell those on ghosts from the rest.
    if (partitions_ != before) added_.share(&partition_.present());
    reviewed_growth_ = tuned_ ? tuned_->growth_in(cell) : 1;
    pruned_box_ = cell;
    partitioned_ = true;
  }

  [[nodiscard]] bool needs_repartition(positions_type positions, const box& cell) {
    if (!partitioned_) return true;
    require_ready(positions);
    return ranks().any(mesh_needs_review(cell) ||
                       travel_.too_far(positions, cell, model_.cutoff, settings_.outer).has_value());
  }

  [[nodiscard]] bool mesh_needs_review(const box& cell) const {
    return !mesh_fits(cell) || (tuned_ && tuned_->growth_in(cell) > unreviewed_growth * reviewed_growth_);
  }

  void compute(positions_type positions, const box& cell, const force_outputs<space>& outputs,
               compute_options options = {}) {
    require_ready(positions);
    require(checked_level(outputs, partition_.owned()) < output_level::per_atom,
            "a distributed calculator gives no atom_energies or potentials");
    if (!mesh_fits(cell)) throw state_error{"the box has outgrown PME's mesh; call repartition()"};
    require_lists_for(cell);
    if (settings_.checked && grid_.domains() > 1 && grid_.has_domain()) {
      if (const auto atom = travel_.too_far(positions, cell, model_.cutoff, settings_.outer)) {
        throw atom_error{partition_.id_of(*atom),
                         "it has moved too far for the ghosts that were chosen; call repartition() whenever "
                         "needs_repartition() says so"};
      }
    }
    has_energies_ = false;
    if (options.frame.ids == nullptr) options.frame = own_frame();
    with_side_streams([&] { partition_.naming_ids([&] { evaluate(positions, cell, outputs, options); }); });
    has_energies_ = outputs.energies;
  }

  void prune(positions_type positions, const box& cell) {
    require_ready(positions);
    if (grid_.has_domain()) local_->prune(positions, cell);
    if (settings_.two_lists()) pruned_box_ = cell;
    prune_nonlocal_ = true;  // Once the ghosts have come.
  }

  void check() {
    check_here();
    ranks().barrier();
  }

  [[nodiscard]] energy_terms energies() {
    if (!has_energies_) throw state_error{"the last compute() did not ask for .energies"};
    std::vector<double> sums(sizeof(energy_terms) / sizeof(double));
    each_calculator([&](calculator_type& each) {
      const energy_numbers numbers = numbers_of(each.energies());
      for (std::size_t k = 0; k < sums.size(); ++k) sums[k] += numbers.elements[k];
    });
    energy_terms total;
    std::memcpy(static_cast<void*>(&total), ranks().reduce(sums, MPI_SUM).data(), sizeof(total));
    return total;
  }

  void set_list_options(const list_options& lists) {
    settings_ = {lists, model_.cutoff};
    lists_ = lists;
    withdraw();
    if (local_) local_->set_list_options(lists);
    if (nonlocal_) nonlocal_->set_list_options(lists);
  }

  void retune() {
    if (!model_.mesh || model_.mesh->parameters) return;
    withdraw();
    drop_mesh();
    choices_ = 0;
    chosen_cutoff_ = 0;
  }

  [[nodiscard]] std::optional<pme_parameters> parameters() const {
    return tuned_ ? tuned_->parameters : model_.mesh ? model_.mesh->parameters : std::nullopt;
  }

  /// Describes the pair terms of the whole system. A repartition must have come first. The call is collective.
  [[nodiscard]] pair_description describe_pairs() const {
    pair_description pairs = local_ ? local_->describe_pairs() : pair_description{};
    pairs.density = ranks().template reduce<double>({pairs.density}, MPI_MAX)[0];
    pairs.types = partition_.whole().types;
    pairs.charges = partition_.whole().charges;
    pairs.rates = rates_of<Executor>;
    return pairs;
  }

  [[nodiscard]] bool may_push() const noexcept { return added_.may_push(); }
  [[nodiscard]] term_results<T> added_forces() const {
    return local_ ? local_->terms().shared_sums(output_level::forces) : term_results<T>{};
  }

  [[nodiscard]] const Executor& executor() const noexcept { return main_; }
  [[nodiscard]] double cutoff() const noexcept { return model_.cutoff; }
  [[nodiscard]] const domain_grid& grid() const noexcept { return grid_; }
  [[nodiscard]] network& ranks() const { return network_of(grid_.ranks()); }
  [[nodiscard]] transport transport_to(int rank) const { return carriers_.to(rank); }
  [[nodiscard]] partition<Executor, T>& atoms() noexcept { return partition_; }
  [[nodiscard]] const list_settings& lists() const noexcept { return settings_; }

  /// Counts a call that a simulation has not made itself, and that may have changed the domains or their lists.
  void note_use() noexcept { ++revision_; }
  [[nodiscard]] std::uint64_t revision() const noexcept { return revision_; }

  /// A number that changes whenever any rank gains or loses atoms.
  [[nodiscard]] unsigned partitions() const noexcept { return partitions_; }

 private:
  [[nodiscard]] bool has_ghosts() const noexcept { return partition_.ghosts() > 0; }

  [[nodiscard]] atom_frame own_frame() const { return {images_.data(), {}, partition_.owned_ids().data()}; }

  void synchronize() const {
    for (const Executor& each : {main_, halo_stream_.executor(), mesh_stream_.executor()}) each.synchronize();
  }

  void refuse_capture() const {
    if (main_.capturing()) throw state_error{"a distributed calculator's calls cannot be captured in a graph"};
  }

  void require_ready(positions_type positions) const {
    refuse_capture();
    if (!partitioned_)
      throw state_error{
          "a distributed calculator needs repartition() first, and after add_term(), set_list_options() or retune()"};
    positions.x.require_size(partition_.owned(), "positions");
  }

  /// Throws if the box has changed by more than the lists' buffers. The pair calculators cannot see a change along the
  /// axes that are cut into domains, since their lists are open there.
  void require_lists_for(const box& cell) const {
    if (grid_.domains() == 1) return;
    if (remaining_buffer(travel_.first_box(), cell, model_.cutoff, settings_.outer) < 0) {
      throw state_error{"the box has changed by more than the lists' outer buffer; call repartition()"};
    }
    if (!settings_.checked && remaining_buffer(pruned_box_, cell, model_.cutoff, settings_.inner) < 0) {
      throw state_error{"the box has shrunk by more than the lists' inner buffer; call prune() in time"};
    }
  }

  /// Runs `work`, and has the main stream wait for the side streams if it throws. Otherwise the caller could free its
  /// arrays, in the main stream's order, while the side streams still read them.
  template <class Work>
  void with_side_streams(const Work& work) {
    try {
      work();
    } catch (...) {
      halo_stream_.join(main_);
      mesh_stream_.join(main_);
      throw;
    }
  }

  template <class Visit>
  void each_calculator(const Visit& visit) {
    partition_.naming_ids([&] {
      if (local_) visit(*local_);
      if (nonlocal_ && has_ghosts()) visit(*nonlocal_);
    });
    if (mesh_) visit(*mesh_);
  }

  void check_here() {
    refuse_capture();
    each_calculator([](calculator_type& each) { each.check(); });
  }

  /// Ends the present partition. It first throws what the kernels have found, while an atom's index can still be turned
  /// into its id. Waits for all streams.
  void withdraw() {
    check_here();
    synchronize();
    partitioned_ = prune_nonlocal_ = has_energies_ = false;
  }

  template <class... Fields>
  void distribute(particle_set<Executor, Fields...>& atoms, const box& cell) {
    with_side_streams([&] {
      const auto share = partition_.assign(atoms, cell, settings_.outer, local_ || mesh_);
      const positions_type positions = xyz(atoms.template get<field::position<T>>());
      if (share) adopt(*share, positions, cell);
      travel_.start(positions, cell);
      if (!added_.empty()) {
        images_ = {};
        if constexpr (one_of<field::image, Fields...>) images_ = to_buffer(main_, atoms.template get<field::image>());
      }
      partition_.naming_ids([&] {
        if (local_) local_->rebuild(positions, cell);
        if (has_ghosts()) nonlocal_->rebuild(xyz(partition_.shell().positions()), cell);
      });
    });
  }

  void drop_calculators() {
    local_.reset();
    nonlocal_.reset();
    mesh_.reset();
  }

  /// Forgets PME's parameters. All calculators go too, since the pairs also depend on those parameters.
  void drop_mesh() {
    tuned_.reset();
    drop_calculators();
  }

  [[nodiscard]] bool mesh_fits(const box& cell) const { return !tuned_ || tuned_->fits(cell); }

  /// Evaluates the forces at these positions, and says whether PME still meets its tolerance. The call is collective,
  /// and all ranks get the same answer.
  [[nodiscard]] bool mesh_serves(positions_type positions, const box& cell) {
    if (!tuned_) return true;
    const mesh_choice tuned = *tuned_;
    auto forces = main_.template allocate<vec3<T>>(partition_.owned());
    const compute_options uncounted{own_frame(), list_use::uncounted};
    with_side_streams(
        [&] { partition_.naming_ids([&] { evaluate(positions, cell, {.forces = xyz(forces)}, uncounted); }); });
    const double sum =
        totals_of(main_, forces.size(), add_force_squared<T>{{}, forces.data(), added_forces(), tuned.force_limit})[0];
    const double force = std::sqrt(ranks().template reduce<double>({sum}, MPI_SUM)[0] /
                                   larger(static_cast<double>(partition_.whole().size()), 1.0));
    const charge_moments unchanged{tuned.charges.square, tuned.charges.fourth, tuned.charges.square};
    const double density = tuned.density * tuned_volume_ / cell.volume();
    return !ranks().any(!tuned.serves(unchanged, force, density, tuned.growth_in(cell)));
  }

  void adopt(const domain_topology<Executor>& share, positions_type positions, const box& cell) {
    ++partitions_;
    added_.share(nullptr);
    if (mesh_link_) mesh_link_->send_ids(partition_.owned_ids());
    make_calculators(positions, cell);
    partition_.naming_ids([&] {
      if (local_) local_->set_topology(share.local());
      if (has_ghosts()) nonlocal_->set_topology(share.nonlocal());
    });
  }

  void make_calculators(positions_type positions, const box& cell) {
    if (mesh_link_ && model_.mesh && !parameters()) {
      mesh_link_->begin_coordinates(positions);
      mesh_link_->finish_coordinates();
      mesh_choice chosen{};
      if (mesh_link_->has_mesh()) {
        // The choice is what one calculator with the whole system would make.
        calculator_type one{mesh_stream_.executor(),
                            partition_.whole(),
                            model_,
                            {},
                            {.earlier_choices = choices_, .within_cutoff = true, .earlier_cutoff = chosen_cutoff_}};
        one.rebuild(xyz(mesh_link_->positions()), cell);
        chosen = one.mesh()->choice().value_or(chosen);
      }
      tuned_ = ranks().broadcast(chosen, grid_.pme_rank());
      tuned_volume_ = cell.volume();
      ++choices_;
      chosen_cutoff_ = tuned_->parameters.cutoff;
      mesh_stream_.join(main_);
    }
    term_selection pairs{.mesh = false, .parameters = parameters(), .cut = partition_.cut()};
    const auto make_pairs = [&](const Executor& stream, pair_scope scope) {
      pairs.whole_counts.assign(model_.type_count, 0);
      for (std::size_t atom = 0; model_.type_count > 0 && atom < partition_.whole().size(); ++atom)
        ++pairs.whole_counts[partition_.whole().types[atom]];
      auto made = std::make_unique<calculator_type>(stream, topology{}, model_, lists_, pairs);
      added_.add_to(*made, scope);
      return made;
    };
    if (grid_.has_domain() && !local_) local_ = make_pairs(main_, pair_scope::local);
    if (partition_.shell().exists() && !nonlocal_)
      nonlocal_ = make_pairs(halo_stream_.executor(), pair_scope::nonlocal);
    if (mesh_link_ && mesh_link_->has_mesh() && !mesh_) {
      mesh_ = std::make_unique<calculator_type>(mesh_stream_.executor(), partition_.whole(), model_, list_options{},
                                                term_selection{.pairs = false, .parameters = parameters()});
    }
  }

  /// Queues one evaluation. Positions are sent before the local pairs are queued, and other ranks are awaited only
  /// after that, so that the messages travel while the pairs are computed.
  void evaluate(positions_type positions, const box& cell, const force_outputs<space>& outputs,
                const compute_options& options) {
    halo<Executor, T>& shell = partition_.shell();
    if (mesh_link_) {
      static_cast<void>(mesh_stream_.fork(main_));
      mesh_link_->begin_coordinates(positions);
    }
    if (shell.exists()) {
      static_cast<void>(halo_stream_.fork(main_));
      shell.begin_positions(positions, cell);
    }
    if (local_) local_->compute(positions, cell, outputs, options);

    if (mesh_link_) {
      mesh_link_->finish_coordinates();
      if (mesh_) {
        mesh_->compute(xyz(mesh_link_->positions()), cell,
                       {.forces = xyz(mesh_link_->forces()), .energies = outputs.energies});
      }
      mesh_link_->begin_forces();
    }
    add_remote_forces<T, space> sum{nullptr, nullptr, outputs.forces};
    if (shell.exists()) {
      shell.finish_positions();
      evaluate_nonlocal(shell, cell, outputs.energies, options.use);
      shell.begin_forces();
      shell.finish_forces();
      halo_stream_.join(main_);
      sum.nonlocal = shell.forces().data();
    }
    if (mesh_link_) {
      sum.mesh = mesh_link_->finish_forces();
      mesh_stream_.join(main_);
    }
    if (outputs.forces.x.given && (shell.exists() || mesh_link_)) for_each(main_, partition_.owned(), sum);
  }

  void evaluate_nonlocal(halo<Executor, T>& shell, const box& cell, bool energies, list_use use) {
    if (!has_ghosts())
      return halo_stream_.executor().zero_bytes(shell.forces().data(), partition_.owned() * sizeof(vec3<T>));
    if (std::exchange(prune_nonlocal_, false)) nonlocal_->prune(xyz(shell.positions()), cell);
    nonlocal_->compute(xyz(shell.positions()), cell, {.forces = xyz(shell.forces()), .energies = energies},
                       {.use = use});
  }

  Executor main_;
  domain_grid grid_;
  force_model<T, Executor> model_;
  list_options lists_;
  list_settings settings_;
  side_stream<Executor> halo_stream_;
  side_stream<Executor> mesh_stream_;
  carriers<Executor> carriers_;
  partition<Executor, T> partition_;
  std::optional<mesh_link<Executor, T>> mesh_link_;
  std::optional<mesh_choice> tuned_;  ///< Empty if the parameters were given, or are still to be chosen.
  double tuned_volume_ = 1;
  double reviewed_growth_ = 1;
  int choices_ = 0;
  double chosen_cutoff_ = 0;  ///< By an `automatic_pme`.
  travel_watch<Executor, T> travel_;
  std::unique_ptr<calculator_type> local_;
  std::unique_ptr<calculator_type> nonlocal_;
  std::unique_ptr<calculator_type> mesh_;
  domain_terms<T, Executor> added_;
  executor_buffer<vec3<int>, Executor> images_;  ///< Of the owned atoms. They are kept only if there are added terms.
  box pruned_box_;
  int exceptions_ = std::uncaught_exceptions();
  unsigned partitions_ = 0;
  std::uint64_t revision_ = 0;
  bool partitioned_ = false;
  bool prune_nonlocal_ = false;
  bool has_energies_ = false;
};

}  // namespace sparticle::detail
