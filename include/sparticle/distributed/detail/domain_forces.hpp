#pragma once

// The calculators of one rank, and how they work together. An evaluation uses three streams, which fork from the
// caller's and join it again:
//
//   main:  local pairs ........................................................ add all up
//   halo:  send positions, receive ghosts, nonlocal pairs, send forces, add those received
//   mesh:  spread, send the brick, [on the PME rank: join, FFTs, cut], receive it, gather

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sparticle/core/detail/side_stream.hpp>
#include <sparticle/distributed/detail/brick_link.hpp>
#include <sparticle/distributed/detail/domain_delivery.hpp>
#include <sparticle/distributed/detail/domain_terms.hpp>
#include <sparticle/distributed/detail/partition.hpp>

namespace sparticle::detail {

/// Most calls are collective. Errors name atoms by their index on this rank.
template <executor Executor, real T>
class domain_forces : pinned {
  using space = typename Executor::space;
  using positions_type = input_vectors<space>;
  using calculator_type = calculator<T, Executor>;

 public:
  /// All that is given by reference must outlive this object.
  domain_forces(const Executor& main, const side_stream<Executor>& halo_stream, const domain_grid& grid,
                const carriers<Executor>& choice, partition<Executor, T>& atoms, const force_model<T, Executor>& model,
                const list_options& lists)
      : main_{main},
        halo_stream_{halo_stream},
        mesh_stream_{main},
        grid_{grid},
        carriers_{choice},
        atoms_{atoms},
        model_{model},
        lists_{lists} {
    const auto link = [&](auto& to) {
      to.emplace(mesh_stream_.executor(), grid, choice, ranges_, meanwhile_, atoms.whole_size());
    };
    if (grid.ranks().size() > 1 && model.mesh) link(coulomb_link_);
    if (grid.ranks().size() > 1 && model.has_dispersion_mesh) link(dispersion_link_);
  }

  /// A `rebuild` with new atoms must follow.
  template <class Term>
  void add_term(const Term& term) {
    added_.add(term, atoms_.present());
    local_.reset();
    nonlocal_.reset();
  }

  void set_list_options(const list_options& lists) {
    lists_ = lists;
    if (local_) local_->set_list_options(lists);
    if (nonlocal_) nonlocal_->set_list_options(lists);
  }

  /// Takes PME's parameters, or none while they are still to be chosen. `rebuild` or `complete` must follow.
  void select(const std::optional<pme_parameters>& parameters, double grid_shift = 0) {
    if (parameters == parameters_ && grid_shift == grid_shift_) return;
    synchronize();
    has_forces_ = false;
    mesh_.reset();
    grid_shift_ = grid_shift;
    if (std::exchange(parameters_, parameters) == parameters) return;
    local_.reset();
    nonlocal_.reset();
  }

  /// Makes the lists, after a repartition that has left the same atoms or `new_atoms`.
  void rebuild(positions_type positions, const box& cell, bool new_atoms) {
    has_forces_ = prune_nonlocal_ = false;
    if (new_atoms) added_.share(atoms_.present());
    if (linked()) {
      // The atoms of a lone domain are free to go anywhere.
      const double travel = grid_.domains() > 1 ? list_settings{lists_, model_.cutoff}.farthest_move : 1e30;
      ranges_.measure(network_of(grid_.ranks()), main_, positions, cell, travel);
      if (coulomb_link_) coulomb_link_->reconnect();
      if (dispersion_link_) dispersion_link_->reconnect();
    }
    if (atoms_.ghosts() == 0) nonlocal_.reset();
    main_.synchronize();  // The other streams read the new topology.
    const bool fills_mesh = mesh_ && new_atoms;
    carriers_.in_turn([&] {
      if (local_) list_local(positions, cell, new_atoms);
      if (nonlocal_) list_nonlocal(cell, new_atoms);
      if (fills_mesh && !dispersion_link_) fill_mesh(cell);
      synchronize();
    });
    if (fills_mesh && dispersion_link_) fill_mesh(cell);  // It may choose another grid, which needs all ranks.
    complete(positions, cell);
  }

  /// Makes the calculators that are missing.
  void complete(positions_type positions, const box& cell) {
    if (grid_.has_domain() && !local_) {
      local_ = make_pairs(main_, pair_scope::local);
      list_local(positions, cell, true);
    }
    if (atoms_.ghosts() > 0 && !nonlocal_) {
      nonlocal_ = make_pairs(halo_stream_.executor(), pair_scope::nonlocal);
      list_nonlocal(cell, true);
    }
    if (mesh_ || (model_.mesh ? !parameters_ : !model_.has_dispersion_mesh)) return;
    mesh_ = std::make_unique<calculator_type>(
        mesh_stream_.executor(), topology{}, model_, list_options{},
        term_selection{.pairs = false,
                       .parameters = parameters_,
                       .grid_shift = grid_shift_,
                       .coulomb_link = coulomb_link_ ? &*coulomb_link_ : nullptr,
                       .dispersion_link = dispersion_link_ ? &*dispersion_link_ : nullptr});
    fill_mesh(cell);
  }

  /// Takes the charges that the partition now has.
  void take_charges() {
    static_cast<void>(halo_stream_.fork(main_));
    static_cast<void>(mesh_stream_.fork(main_));
    has_forces_ = false;
    if (local_) local_->set_charges(atoms_.share().local().charges);
    if (nonlocal_) nonlocal_->set_charges(atoms_.share().nonlocal().charges);
    if (mesh_) mesh_->set_charges(atoms_.share().local().charges);
    join();
  }

  void prune(positions_type positions, const box& cell) {
    has_forces_ = false;
    if (local_) local_->prune(positions, cell);
    prune_nonlocal_ = true;  // Once the ghosts have come.
  }

  /// Queues one evaluation, whose results stay where they are until `deliver`. All ranks must give the same level.
  void evaluate(positions_type positions, const box& cell, output_level level, bool energies,
                const compute_options& options) {
    queue(positions, cell, level, [&](calculator_type& each, positions_type at, force_outputs<space> outputs) {
      outputs.energies = energies;
      const bool framed = &each == local_.get() && !added_.empty();
      each.compute(at, cell, outputs,
                   {framed ? options.frame : atom_frame{}, options.use, energies || outputs.forces.x.given, level});
    });
    has_forces_ = !added_.has_nonlocal();
  }

  /// Queues an evaluation by which a mesh is judged. It leaves out the added terms, and the lists grow no older.
  void sample(positions_type positions, const box& cell, bool coulomb_only) {
    queue(positions, cell, output_level::forces,
          [&](calculator_type& each, positions_type at, const force_outputs<space>& outputs) {
            each.terms().set_box(cell);
            each.terms().set_positions(at);
            each.terms().run({.coulomb_only = coulomb_only, .with_shared = false});
            if (outputs.forces.x.given) each.terms().deliver(outputs, {.with_shared = false});
          });
    has_forces_ = !coulomb_only;
  }

  /// Evaluates the forces with one calculator after the other, and times their stages. Waits.
  [[nodiscard]] std::vector<stage_time> profile(positions_type positions, const box& cell) {
    std::vector<stage_time> rows;
    queue(positions, cell, output_level::forces,
          [&](calculator_type& each, positions_type at, const force_outputs<space>& outputs) {
            const bool of_mesh = &each == mesh_.get();
            if (of_mesh) meanwhile_.run_rest();
            synchronize();
            const std::string scope = of_mesh ? "" : &each == local_.get() ? "local: " : "nonlocal: ";
            for (const auto& [stage, time] : each.profile(at, cell, outputs)) {
              if (stage != "deliver" || outputs.forces.x.given) rows.push_back({scope + stage, time});
            }
          });
    return rows;
  }

  /// Writes the results of the last evaluation, or without the added terms those of the last sample. Does not wait.
  void deliver(const force_outputs<space>& outputs, bool with_added = true) {
    if (!local_) return;
    if (outputs.atom_virials.data() != nullptr) {
      local_->terms().deliver({.add = outputs.add, .energies = outputs.energies, .atom_virials = outputs.atom_virials});
      static_cast<void>(mesh_stream_.fork(main_));
      if (mesh_)
        mesh_->terms().deliver({.add = true, .energies = outputs.energies, .atom_virials = outputs.atom_virials});
      mesh_stream_.join(main_);
    }
    for_each(main_, atoms_.owned(), deliver_owned<T, space>{results(with_added), outputs});
  }

  /// Where the last evaluation has left the forces. The rank must have a domain.
  [[nodiscard]] domain_results<T> results(bool with_added = true) {
    domain_results<T> found{local_->terms().summed(level_), {}, mesh_ != nullptr};
    if (mesh_) found.mesh = mesh_->terms().summed(level_);
    if (!with_added) found.local.results.shared = found.mesh.results.shared = {};
    if (atoms_.shell().exists()) found.nonlocal = atoms_.shell().results(level_);
    return found;
  }

  /// Adds up, over the owned atoms, the squares of the last forces up to a limit, and of how far `positions` are from
  /// where those were felt. The result is empty if the forces are gone, or cannot be told from the added terms'. Waits.
  [[nodiscard]] std::optional<std::array<double, 2>> last_forces(positions_type positions, double limit) {
    if (!has_forces_ || positions.x.size != atoms_.owned()) return std::nullopt;
    if (!local_) return std::array<double, 2>{};
    auto moved = allocate_zeros<double>(main_, 1);
    bool first = true;
    local_->terms().each_list([&](auto& list, auto) {
      if (std::exchange(first, false)) list.measure_movement(positions, moved.data());
    });
    const auto sums = totals_of(main_, atoms_.owned(), add_force_squared<T>{{}, results(false), limit, moved.data()});
    return std::array{sums[0], sums[1]};
  }

  template <class Visit>
  void each_calculator(const Visit& visit) {
    if (local_) visit(*local_);
    if (nonlocal_) in_shell([&] { visit(*nonlocal_); });
    if (mesh_) visit(*mesh_);
  }

  void synchronize() const {
    for (const Executor& each : {main_, halo_stream_.executor(), mesh_stream_.executor()}) each.synchronize();
  }

  /// Has the main stream wait for the others.
  void join() const {
    halo_stream_.join(main_);
    mesh_stream_.join(main_);
  }

  /// Null on a rank with no domain.
  [[nodiscard]] calculator_type* local() const noexcept { return local_.get(); }
  [[nodiscard]] const domain_terms<T, Executor>& added() const noexcept { return added_; }
  [[nodiscard]] const Executor& executor() const noexcept { return main_; }

  [[nodiscard]] std::size_t mesh_bytes() const {
    return (coulomb_link_ ? coulomb_link_->bytes_sent() : 0) + (dispersion_link_ ? dispersion_link_->bytes_sent() : 0);
  }

 private:
  [[nodiscard]] bool linked() const noexcept { return coulomb_link_ || dispersion_link_; }

  [[nodiscard]] std::unique_ptr<calculator_type> make_pairs(const Executor& stream, pair_scope scope) const {
    const term_selection pairs{
        .mesh = false, .parameters = parameters_, .cut = atoms_.cut(), .whole_counts = atoms_.type_counts()};
    auto made = std::make_unique<calculator_type>(stream, topology{}, model_, lists_, pairs);
    added_.add_to(*made, scope);
    return made;
  }

  void list_local(positions_type positions, const box& cell, bool new_atoms) {
    if (new_atoms) local_->set_topology(atoms_.share().local());
    local_->rebuild(positions, cell);
  }

  void list_nonlocal(const box& cell, bool new_atoms) {
    in_shell([&] {
      if (new_atoms) nonlocal_->set_topology(atoms_.share().nonlocal());
      nonlocal_->rebuild(xyz(atoms_.shell().positions()), cell);
    });
  }

  /// Runs work of the nonlocal calculator, whose errors name an atom by its index in the shell.
  template <class Work>
  void in_shell(const Work& work) const {
    try {
      work();
    } catch (const atom_error& fault) {
      throw atom_error{atoms_.atom_in_shell(fault.atom()), fault.cause()};
    }
  }

  void fill_mesh(const box& cell) {
    const topology_view<space> own = atoms_.share().local();
    if (local_) mesh_->terms().system().density = local_->terms().system().density;
    mesh_->terms().set_box(cell);
    mesh_->set_topology(topology_view<space>{.types = own.types,
                                             .charges = own.charges,
                                             .waters = own.waters,
                                             .scope = linked() ? pair_scope::local : pair_scope::all});
  }

  /// Calls `run(calculator, positions, outputs)` for each calculator. Only the nonlocal one gets outputs. The mesh
  /// starts first, since its chain is the longest, and the pairs are queued while its bricks travel.
  template <class Run>
  void queue(positions_type positions, const box& cell, output_level level, const Run& run) {
    has_forces_ = false;
    level_ = level;
    halo<Executor, T>& shell = atoms_.shell();
    const auto local_pairs = [&] {
      if (shell.exists()) {
        static_cast<void>(halo_stream_.fork(main_));
        shell.begin_positions(positions, cell);
      }
      if (local_) run(*local_, positions, force_outputs<space>{});
    };
    const auto nonlocal_pairs = [&] {
      if (!shell.exists()) return;
      shell.finish_positions();
      const force_outputs<space> outputs = shell.outputs(level);
      in_shell([&] {
        if (nonlocal_ && std::exchange(prune_nonlocal_, false)) nonlocal_->prune(xyz(shell.positions()), cell);
        if (nonlocal_) run(*nonlocal_, xyz(shell.positions()), outputs);
      });
      shell.return_results(level);
    };
    meanwhile_.start({local_pairs, nonlocal_pairs});
    if (mesh_) {
      static_cast<void>(mesh_stream_.fork(main_));
      run(*mesh_, positions, force_outputs<space>{});
    }
    meanwhile_.run_rest();
    if (shell.exists()) halo_stream_.join(main_);
    if (mesh_) mesh_stream_.join(main_);
  }

  Executor main_;
  const side_stream<Executor>& halo_stream_;
  side_stream<Executor> mesh_stream_;
  const domain_grid& grid_;
  const carriers<Executor>& carriers_;
  partition<Executor, T>& atoms_;
  const force_model<T, Executor>& model_;
  list_options lists_;
  std::optional<pme_parameters> parameters_;
  double grid_shift_ = 0;
  atom_ranges ranges_;
  interludes meanwhile_;
  std::optional<brick_link<Executor, T>> coulomb_link_;  ///< Both are empty on a lone rank.
  std::optional<brick_link<Executor, T>> dispersion_link_;
  domain_terms<T, Executor> added_;
  std::unique_ptr<calculator_type> local_;
  std::unique_ptr<calculator_type> nonlocal_;
  std::unique_ptr<calculator_type> mesh_;
  output_level level_ = output_level::forces;  ///< Of the last evaluation.
  bool has_forces_ = false;
  bool prune_nonlocal_ = false;
};

}  // namespace sparticle::detail
