#pragma once

// Which atoms a rank owns, which ghosts it has, and the topology that goes with them.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include <sparticle/core/detail/side_stream.hpp>
#include <sparticle/distributed/detail/agreement.hpp>
#include <sparticle/distributed/detail/balance.hpp>
#include <sparticle/distributed/detail/census.hpp>
#include <sparticle/distributed/detail/halo.hpp>
#include <sparticle/distributed/detail/migration.hpp>
#include <sparticle/distributed/detail/moving_charges.hpp>
#include <sparticle/distributed/detail/shared_topology.hpp>
#include <sparticle/forces/force_model.hpp>

namespace sparticle::detail {

struct count_changes : pass<1> {
  const std::int64_t* now;
  const std::int64_t* before;

  SPARTICLE_HD void operator()(std::size_t atom, totals& changes) const {
    changes[0] += now[atom] != before[atom] ? 1 : 0;
  }
};

/// Copies charges, and adds up their squares and their fourth powers.
struct take_charge : pass<2> {
  any_numbers<const void> from;
  double* to;

  SPARTICLE_HD void operator()(std::size_t atom, totals& sums) const {
    const double charge = to[atom] = from.load(atom);
    if (!is_finite(charge)) return;
    sums[0] += square(charge);
    sums[1] += square(square(charge));
  }
};

template <executor Executor, real T>
class partition : pinned {
  using space = typename Executor::space;

 public:
  /// Checks that all ranks have the same topology, and so is collective. `halo_stream` and `grid` must outlive the
  /// partition.
  partition(const Executor& main, const side_stream<Executor>& halo_stream, domain_grid& grid,
            const carriers<Executor>& choice, const topology& molecules, const std::vector<molecule_kind>& kinds,
            const force_model<T, Executor>& model)
      : main_{main},
        halo_stream_{halo_stream},
        grid_{grid},
        cutoff_{model.cutoff},
        pattern_{main, kinds, molecules.size()},
        atoms_{main, pattern_,
               [&all = ranks()](std::vector<std::uint64_t> own) { return all.reduce(std::move(own), MPI_SUM); }},
        topology_{atoms_, agreed(molecules, kinds), model.type_count, model.tip4p.has_value()},
        census_{ranks(), whole_size()},
        migration_{main, grid, choice, pattern_, leaders_of(molecules.waters, molecules.size())},
        halo_{halo_stream.executor(), grid, choice},
        type_counts_(model.type_count) {
    const std::vector<int> copies = pattern_.copies();
    for (std::size_t atom = 0; atom < copies.size() && whole_size() > 0; ++atom) {
      if (model.type_count > 0) type_counts_[this->molecules().types[atom]] += copies[atom];
      const double squared = square(this->molecules().charges[atom]);
      moments_.square += copies[atom] * squared / static_cast<double>(whole_size());
      moments_.fourth += copies[atom] * square(squared) / static_cast<double>(whole_size());
    }
    moments_.overlap = moments_.square;
  }

  /// Moves the atoms to their owners, and fetches the ghosts. `burden` is as for `balance`. Returns whether the domain
  /// has a new topology, as it has unless `may_keep` holds on all ranks and no rank's atoms have changed. The call is
  /// collective. The topology is valid in the order of the executor's work.
  [[nodiscard]] bool assign(movable_atoms<Executor, T>& atoms, const box& cell, double buffer, double burden,
                            bool may_keep) {
    const bool balances = grid_.options().balanced && grid_.domains() > 1;
    const auto unwrapped = migration_.wrap(atoms, cell);
    const auto layers = count_layers(main_, unwrapped.slice(0, balances ? unwrapped.size() : 0), cell, grid_);
    const auto [radius, stray] = migration_.molecules(atoms);
    const auto largest = ranks().template reduce<double>({radius, buffer, static_cast<double>(stray)}, MPI_MAX);
    radius_ = largest[0];
    buffer = largest[1];
    const double depth = cutoff_ + buffer + margin(cell);
    if (largest[2] >= 0 || depth > grid_.thickness(cell))
      refuse(atoms.ids(), static_cast<std::int64_t>(largest[2]), cell, buffer);
    // Migration starts from the images nearest the domain.
    if (balances && balance(to_vector(main_, layers), cell, depth, burden, grid_)) migration_.wrap(atoms, cell);
    migration_.send_home(atoms, cell);

    const view<const std::int64_t, space> own = atoms.ids();
    // With one domain no image is a ghost, so the same ids mean the same topology.
    if (grid_.domains() == 1 && !ranks().any(!may_keep || !same_ids(own))) return false;
    const auto anchors = migration_.anchors(atoms, cell);
    static_cast<void>(halo_stream_.fork(main_));
    census_.count(ranks(), main_, own, [&] {
      if (halo_.exists()) halo_.choose(anchors, own, atoms.positions(), cell, depth);
    });
    executor_buffer<double, Executor> charges;
    if (has_own_charges_)
      charges = follow_charges(ranks(), main_, known_charges<T>{atoms_.places(), share_.charges.local.data()}, own);
    if (halo_.exists()) {
      atoms_.assign(halo_.present().template get<field::id>(), halo_.map(),
                    halo_.present().template get<field::position<T>>().data(), cell, cut(), cutoff_ + buffer);
    } else {
      atoms_.assign(own, {.owned = static_cast<int>(own.size())}, nullptr, cell, cut(), cutoff_ + buffer);
    }
    share_ = {};
    share_ = topology_.share(atoms_);
    if (has_own_charges_) set_charges(charges);
    return true;
  }

  /// Replaces the owned atoms' charges, and those of their ghosts on all ranks. They follow the atoms from now on. The
  /// call is collective, and waits for the executor.
  void set_charges(input_scalars<space> charges) {
    has_own_charges_ = true;
    const auto own = totals_of(main_, owned(), take_charge{{}, charges, share_.charges.local.data()});
    if (halo_.exists()) halo_.fill_ghosts(share_.charges.local.view());
    share_.charges.nonlocal = atoms_.of_shell(share_.charges.local);
    const double size = larger(static_cast<double>(whole_size()), 1.0);
    const auto means = ranks().template reduce<double>({own[0] / size, own[1] / size}, MPI_SUM);
    moments_ = {means[0], means[1], 0};  // No rank keeps the old charges, so the new ones count as unrelated.
  }

  /// By prototype, a charge of the mean size and the prevailing sign among its copies. The call is collective.
  [[nodiscard]] std::vector<double> typical_charges() const {
    if (!has_own_charges_) return molecules().charges;
    const std::vector<std::int64_t> ids = to_vector(main_, owned_ids());
    const std::vector<double> charges = to_vector(main_, share_.local().charges);
    std::vector<double> sums(2 * pattern_.prototypes());
    for (std::size_t atom = 0; atom < ids.size(); ++atom) {
      const std::size_t prototype = pattern_.on_host().prototype_of(static_cast<int>(ids[atom]));
      sums[2 * prototype + (charges[atom] < 0 ? 1 : 0)] += std::abs(charges[atom]);
    }
    sums = ranks().reduce(std::move(sums), MPI_SUM);
    const std::vector<int> copies = pattern_.copies();
    std::vector<double> typical(copies.size());
    for (std::size_t k = 0; k < copies.size(); ++k)
      typical[k] = std::copysign((sums[2 * k] + sums[2 * k + 1]) / larger(copies[k], 1), sums[2 * k] - sums[2 * k + 1]);
    return typical;
  }

  /// From the next `assign` on, each atom stays with its prototype's leader, which must be its own leader. With null,
  /// only the waters stay whole. The same leaders as last time cost nothing.
  void keep_together(const std::shared_ptr<const std::vector<int>>& leaders) {
    if (leaders == leaders_) return;
    migration_.set_leaders(leaders != nullptr ? *leaders : leaders_of(molecules().waters, molecules().size()));
    leaders_ = leaders;
  }

  /// The widest outer buffer of the lists for which the domains are thick enough, given the molecules' last known
  /// radius.
  [[nodiscard]] double widest_buffer(const box& cell) const { return grid_.thickness(cell) - cutoff_ - margin(cell); }

  /// The axes along which there are several domains, and ghosts stand in for the images.
  [[nodiscard]] vec3<bool> cut() const { return {grid_.shape().x > 1, grid_.shape().y > 1, grid_.shape().z > 1}; }

  [[nodiscard]] const topology& molecules() const noexcept { return topology_.molecules(); }
  [[nodiscard]] const id_pattern<Executor>& pattern() const noexcept { return pattern_; }
  [[nodiscard]] const domain_topology<Executor>& share() const noexcept { return share_; }
  [[nodiscard]] bool has_own_charges() const noexcept { return has_own_charges_; }

  // These three are the whole system's.
  [[nodiscard]] std::size_t whole_size() const noexcept { return pattern_.size(); }
  [[nodiscard]] const std::vector<int>& type_counts() const noexcept { return type_counts_; }
  [[nodiscard]] const charge_moments& moments() const noexcept { return moments_; }

  [[nodiscard]] halo<Executor, T>& shell() noexcept { return halo_; }
  [[nodiscard]] domain_atoms<T, Executor>& present() noexcept { return atoms_; }
  [[nodiscard]] view<const std::int64_t, space> owned_ids() const { return atoms_.ids().slice(0, owned()); }
  [[nodiscard]] std::size_t owned() const noexcept { return atoms_.owned(); }
  [[nodiscard]] std::size_t ghosts() const noexcept { return atoms_.size() - owned(); }

  /// The index among all atoms of one in the shell. Waits for the executor.
  [[nodiscard]] std::size_t atom_in_shell(std::size_t index) const {
    const shell_map& shell = atoms_.places().shell;
    const auto border = static_cast<std::size_t>(shell.border);
    return index < border ? fetch(main_, shell.members + index) : index - border + owned();
  }

  /// Waits for the executor.
  [[nodiscard]] std::size_t id_of(std::size_t atom) const { return fetch(main_, atoms_.ids().slice(atom, 1).data()); }

 private:
  [[nodiscard]] network& ranks() const { return network_of(grid_.ranks()); }

  [[nodiscard]] topology agreed(const topology& molecules, const std::vector<molecule_kind>& kinds) const {
    topology ordered = in_order(molecules);
    require_same_topology(ranks(), ordered, kinds);
    return ordered;
  }

  /// Throws for a `stray` atom unless that is -1, or else for thin domains. Wrong ids tear and stretch molecules, so
  /// those come first. The call is collective.
  [[noreturn]] void refuse(view<const std::int64_t, space> ids, std::int64_t stray, const box& cell, double buffer) {
    census_.count(ranks(), main_, ids, [] {});
    if (stray >= 0) {
      throw atom_error{static_cast<std::size_t>(stray),
                       "it is not on the same rank as its oxygen, or the atom that it is constrained to"};
    }
    throw invalid_argument{text(
        "the ", grid_.shape().x, " x ", grid_.shape().y, " x ", grid_.shape().z, " domains are ", grid_.thickness(cell),
        " thick, but need ", cutoff_ + buffer + margin(cell), ": the cut-off of ", cutoff_,
        ", the lists' outer buffer of ", buffer, " and twice the longest bond of a water or a constraint, which is ",
        radius_, "; use fewer ranks, or a number that gives fewer domains along each axis")};
  }

  /// How much deeper than the lists' reach the shell of ghosts must be. Ghosts are chosen by their anchors, and both
  /// molecules of a pair may extend from their anchors towards each other.
  [[nodiscard]] double margin(const box& cell) const {
    const double extent = norm(grid_.options().origin) + norm(cell.edge(0)) + norm(cell.edge(1)) + norm(cell.edge(2));
    return 2 * radius_ + 16 * epsilon<T> * extent;
  }

  [[nodiscard]] bool same_ids(view<const std::int64_t, space> ids) const {
    return ids.size() == owned() &&
           totals_of(main_, ids.size(), count_changes{{}, ids.data(), owned_ids().data()})[0] == 0;
  }

  Executor main_;
  const side_stream<Executor>& halo_stream_;
  domain_grid& grid_;
  double cutoff_;
  id_pattern<Executor> pattern_;
  domain_atoms<T, Executor> atoms_;
  shared_topology<Executor, T> topology_;
  census census_;
  migration<Executor, T> migration_;
  halo<Executor, T> halo_;
  domain_topology<Executor> share_;
  std::vector<int> type_counts_;
  charge_moments moments_;
  bool has_own_charges_ = false;  ///< Whether they have been set, and are not the topology's.
  std::shared_ptr<const std::vector<int>> leaders_;
  double radius_ = 0;
};

}  // namespace sparticle::detail
