#pragma once

// Which atoms a rank owns, which ghosts it has, and the topology that goes with them.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <sparticle/distributed/detail/audit.hpp>
#include <sparticle/distributed/detail/balance.hpp>
#include <sparticle/distributed/detail/halo.hpp>
#include <sparticle/distributed/detail/migration.hpp>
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

template <executor Executor, real T>
class partition {
  using space = typename Executor::space;

 public:
  /// Checks that all ranks have the same topology, and so is collective. `grid` must outlive the partition.
  partition(const Executor& main, const Executor& halo_stream, domain_grid& grid, const carriers<Executor>& choice,
            const topology& whole, const force_model<T, Executor>& model)
      : main_{main},
        halo_stream_{halo_stream},
        grid_{grid},
        cutoff_{model.cutoff},
        topology_{main, whole, model.type_count, model.tip4p.has_value()},
        census_{topology_.size()},
        atoms_{main, topology_.size(),
               [&all = ranks()](std::vector<std::uint64_t> own) { return all.reduce(std::move(own), MPI_SUM); }},
        migration_{main, grid, choice, leaders_of(whole.waters, whole.size())},
        halo_{halo_stream, grid, choice} {
    require_agreement(ranks(), fingerprint(topology_.whole()), "the topology");
  }

  /// Moves the atoms to their owners, and fetches the ghosts. Returns the domain's new topology, or nothing if
  /// `may_keep` holds on all ranks and no rank's atoms have changed. The call is collective, and waits for the
  /// executor.
  template <class... Fields>
  [[nodiscard]] std::optional<domain_topology<Executor>> assign(particle_set<Executor, Fields...>& atoms,
                                                                const box& cell, double buffer, bool may_keep) {
    require_agreement(ranks(), cell, "the box");
    radius_ = ranks().template reduce<double>({migration_.wrap(atoms.view(), cell)}, MPI_MAX)[0];
    const double depth = cutoff_ + buffer + margin(cell);
    require(depth <= grid_.thickness(cell), "the ", grid_.shape().x, " x ", grid_.shape().y, " x ", grid_.shape().z,
            " domains are ", grid_.thickness(cell), " thick, but need ", depth, ": the cut-off of ", cutoff_,
            ", the lists' outer buffer of ", buffer, " and twice the molecules' radius of ", radius_,
            "; use fewer ranks");
    if (grid_.options().balanced && grid_.domains() > 1 &&
        balance(main_, migration_.find_anchors(atoms.view(), cell), cell, depth, grid_)) {
      static_cast<void>(migration_.wrap(atoms.view(), cell));  // Migration starts from the images nearest the domain.
    }
    migration_.send_home(atoms, cell);

    const auto anchors = migration_.find_anchors(atoms.view(), cell);
    const view<const std::int64_t, space> own = atoms.template get<field::id>();
    // With one domain no image is a ghost, so the same ids mean the same topology.
    if (!ranks().any(!may_keep || grid_.domains() > 1 || !same_ids(own))) return std::nullopt;
    census_.count(ranks(), main_, own);  // The halo's stream needs this wait too.
    std::vector runs{own.size()};
    if (halo_.exists()) {
      halo_.choose(anchors, own, cell, depth);
      halo_.begin_positions(xyz(atoms.template get<field::position<T>>()), cell);
      halo_.finish_positions();
      halo_stream_.synchronize();
      runs.insert(runs.end(), halo_.ghost_counts().begin(), halo_.ghost_counts().end());
    }
    atoms_.assign(halo_.exists() ? to_buffer(main_, halo_.ids()) : to_buffer(main_, own), runs,
                  halo_.exists() ? halo_.positions().data() : nullptr, cell, cut(), cutoff_ + buffer);
    return topology_.share(atoms_);
  }

  /// From the next `assign` on, each atom stays with its leader, which must be its own leader. With null, only the
  /// waters stay whole. The same leaders as last time cost nothing.
  void keep_together(const std::shared_ptr<const std::vector<int>>& leaders) {
    if (leaders == leaders_) return;
    migration_.set_leaders(leaders != nullptr ? *leaders : leaders_of(whole().waters, whole().size()));
    leaders_ = leaders;
  }

  /// The widest outer buffer of the lists for which the domains are thick enough, given the molecules' last known
  /// radius.
  [[nodiscard]] double widest_buffer(const box& cell) const { return grid_.thickness(cell) - cutoff_ - margin(cell); }

  /// The axes along which there are several domains, and ghosts stand in for the images.
  [[nodiscard]] vec3<bool> cut() const { return {grid_.shape().x > 1, grid_.shape().y > 1, grid_.shape().z > 1}; }

  /// Runs `work`, and turns the index of an atom or ghost in its error into an id.
  template <class Work>
  void naming_ids(const Work& work) const {
    try {
      work();
    } catch (const atom_error& fault) {
      throw atom_error{id_of(fault.atom()), fault.cause()};
    }
  }

  [[nodiscard]] const topology& whole() const noexcept { return topology_.whole(); }
  [[nodiscard]] halo<Executor, T>& shell() noexcept { return halo_; }
  [[nodiscard]] domain_atoms<T, Executor>& present() noexcept { return atoms_; }
  [[nodiscard]] view<const std::int64_t, space> owned_ids() const { return atoms_.ids().slice(0, owned()); }
  [[nodiscard]] std::size_t owned() const noexcept { return atoms_.owned(); }
  [[nodiscard]] std::size_t ghosts() const noexcept { return atoms_.size() - owned(); }

  /// Waits for the executor.
  [[nodiscard]] std::size_t id_of(std::size_t atom) const { return fetch(main_, atoms_.ids().slice(atom, 1).data()); }

 private:
  [[nodiscard]] network& ranks() const { return network_of(grid_.ranks()); }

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
  Executor halo_stream_;
  domain_grid& grid_;
  double cutoff_;
  shared_topology<Executor> topology_;
  census census_;
  domain_atoms<T, Executor> atoms_;
  migration<Executor, T> migration_;
  halo<Executor, T> halo_;
  std::shared_ptr<const std::vector<int>> leaders_;
  double radius_ = 0;
};

}  // namespace sparticle::detail
