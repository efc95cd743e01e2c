#pragma once

// Brings each molecule to the rank that owns its anchor: the position of its leading atom.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <utility>
#include <vector>

#include <sparticle/core/detail/lattice.hpp>
#include <sparticle/distributed/detail/movable_atoms.hpp>
#include <sparticle/evaluation/detail/id_pattern.hpp>
#include <sparticle/evaluation/detail/id_table.hpp>

namespace sparticle::detail {

/// What the kernels below have found. Each kind of error is noted as the complement of the lowest index or id that has
/// it, so 0 means that there is none.
struct anchor_report {
  word64 unknown_id;
  word64 repeated_id;
  word64 bad_position;
  word64 split_molecule;
  word64 radius_squared;
};

/// Gives each atom the position of its molecule's leading atom, and checks its id and position on the way.
template <real T>
struct find_anchor {
  id_chains table;
  const vec3<T>* positions;
  std::int64_t whole_size;
  id_blocks pattern;
  const int* leader_of;  ///< From prototype to prototype.
  box cell;
  vec3<T>* anchors;
  anchor_report* report;

  SPARTICLE_HD void operator()(std::size_t atom) const {
    const std::int64_t id = table.ids[atom];
    anchors[atom] = {};
    if (id < 0 || id >= whole_size) return atomic_max(&report->unknown_id, ~word64{atom});
    const auto blame = ~static_cast<word64>(id);
    if (!within(cell.to_fractional(positions[atom].template as<double>()), 1e9))
      atomic_max(&report->bad_position, blame);
    if (table.find(id, [&](int other) { return static_cast<std::size_t>(other) != atom; }) >= 0)
      atomic_max(&report->repeated_id, blame);
    const int prototype = pattern.prototype_of(static_cast<int>(id));
    const int place = table.find(id - prototype + leader_of[prototype], [](int /*other*/) { return true; });
    if (place < 0) return atomic_max(&report->split_molecule, blame);
    anchors[atom] = positions[place];
  }
};

/// Makes a molecule whole: it moves the anchor to its periodic image that is nearest to the domain, and each atom to
/// its image that is nearest to the anchor.
template <real T>
struct join_anchor {
  const vec3<T>* anchors;
  box cell;
  vec3<double> center;
  vec3<T>* positions;
  vec3<int>* images;  ///< May be null.
  anchor_report* report;

  SPARTICLE_HD void operator()(std::size_t atom) const {
    if ((report->unknown_id | report->repeated_id | report->bad_position | report->split_molecule) != 0) return;
    const vec3<double> anchor = anchors[atom].template as<double>();
    const vec3<double> position = positions[atom].template as<double>();
    const vec3<double> apart = cell.whole_cells(cell.to_fractional(position - anchor));
    const vec3<double> arm = position - anchor - cell.to_cartesian(apart);
    atomic_max(&report->radius_squared, ordered_bits(dot(arm, arm)));
    const vec3<double> cells = apart + cell.whole_cells(cell.to_fractional(anchor - center));
    positions[atom] = (position - cell.to_cartesian(cells)).template as<T>();
    if (images != nullptr) images[atom] += cells.as<int>();
  }
};

/// What one rank knows of its molecules.
struct molecule_report {
  double radius;       ///< The largest distance between an atom and its anchor.
  std::int64_t stray;  ///< The id of an atom whose leader is not on this rank, or -1.
};

template <executor Executor, real T>
class migration {
  using space = typename Executor::space;
  using atoms_type = movable_atoms<Executor, T>;

 public:
  /// `grid` and `pattern` must outlive this object. `leaders` is by prototype.
  migration(const Executor& executor, const domain_grid& grid, const carriers<Executor>& choice,
            const id_pattern<Executor>& pattern, const std::vector<int>& leaders)
      : grid_{grid},
        pattern_{pattern},
        leader_of_{to_buffer(executor, leaders)},
        report_{executor.template allocate<anchor_report>(1)},
        lists_{executor} {
    for (int axis = 0; axis < 3; ++axis) {
      const bool cut = grid.has_domain() && grid.shape()[axis] > 1;
      channels_.emplace_back(ranks(), choice, executor, cut ? peers_along(grid, directions_along(axis)) : peers{});
    }
  }

  void set_leaders(const std::vector<int>& leaders) { leader_of_ = to_buffer(executor(), leaders); }

  /// Wraps the atoms and makes their molecules whole. Returns their anchors as they were before, which may be any
  /// numbers if `molecules` finds a fault. That call must come next. Does not wait.
  view<vec3<T>, space> wrap(atoms_type& atoms, const box& cell) {
    const std::size_t size = atoms.ids().size();
    require(grid_.has_domain() || size == 0, "the dedicated PME rank has no domain, but was given ", size, " atoms");
    has_anchors_ = false;
    const view<vec3<T>, space> found = anchors(atoms, cell);
    has_anchors_ = false;
    if (size == 0) return found;
    const domain home = grid_.home(cell);
    for_each(executor(), size,
             join_anchor<T>{found.data(), cell, home.origin + cell.to_cartesian((home.low + home.high) / 2.0),
                            atoms.positions().data(), atoms.images().data(), report_.data()});
    return found;
  }

  /// Throws if `wrap` has met a bad id or position. Waits for the executor.
  [[nodiscard]] molecule_report molecules(atoms_type& atoms) {
    const anchor_report found = fetch(executor(), report_.data());
    require_sound(found, atoms.ids());
    return {std::sqrt(from_ordered_bits(found.radius_squared)), static_cast<std::int64_t>(~found.split_molecule)};
  }

  /// Sends each molecule to the rank that owns it. It moves along one axis after the other, by one domain at a time.
  /// `wrap` must have come first. The call is collective.
  void send_home(atoms_type& atoms, const box& cell) {
    for (int axis = 0; axis < 3; ++axis) {
      // Rounding can put an anchor just outside both of two domains. The limit then leaves it with one of them.
      for (int round = 1; round < grid_.shape()[axis]; ++round) {
        if (grid_.has_domain()) lists_.select_leaving(anchors(atoms, cell), grid_.home(cell), directions_along(axis));
        if (!ranks().any(lists_.size() > 0)) break;
        if (grid_.has_domain()) swap_atoms(atoms, channels_[axis], cell);
      }
    }
  }

  /// Each atom's anchor. `wrap` must have come first. The view is valid until the atoms change. Does not wait.
  [[nodiscard]] view<vec3<T>, space> anchors(atoms_type& atoms, const box& cell) {
    const std::size_t size = atoms.ids().size();
    if (!std::exchange(has_anchors_, true)) {
      reserve(executor(), anchors_, size, size / 8);
      executor().zero_bytes(report_.data(), sizeof(anchor_report));
      for_each(executor(), size,
               find_anchor<T>{table_.fill(executor(), atoms.ids()), atoms.positions().data(),
                              static_cast<std::int64_t>(pattern_.size()), pattern_.resident(), leader_of_.data(), cell,
                              anchors_.data(), report_.data()});
    }
    return anchors_.view().slice(0, size);
  }

 private:
  [[nodiscard]] const Executor& executor() const noexcept { return lists_.executor(); }
  [[nodiscard]] network& ranks() const { return network_of(grid_.ranks()); }

  void require_sound(const anchor_report& found, view<const std::int64_t, space> ids) {
    if (found.unknown_id != 0) {
      throw invalid_argument{text("an atom has the id ", fetch(executor(), ids.data() + ~found.unknown_id),
                                  ", but the topology has ", pattern_.size(), " atoms, numbered from 0")};
    }
    require(found.repeated_id == 0, "one rank has two atoms with the id ", ~found.repeated_id);
    if (found.bad_position != 0) {
      throw atom_error{~found.bad_position, "its position is not finite, or is over 1e9 boxes from the origin"};
    }
  }

  void swap_atoms(atoms_type& atoms, channel<Executor>& along, const box& cell) {
    const std::vector<std::size_t>& leaving = lists_.counts();
    const auto told =
        ranks().template exchange<std::size_t>({{leaving[0]}, {leaving[1]}}, along.route().to, along.route().from);
    has_anchors_ = false;
    atoms.migrate(lists_, {told[0][0], told[1][0]}, along, cell);
  }

  const domain_grid& grid_;
  const id_pattern<Executor>& pattern_;
  executor_buffer<int, Executor> leader_of_;
  id_table<Executor> table_;
  bool has_anchors_ = false;
  executor_buffer<anchor_report, Executor> report_;
  executor_buffer<vec3<T>, Executor> anchors_;
  send_lists<Executor> lists_;
  std::deque<channel<Executor>> channels_;  ///< By axis.
};

}  // namespace sparticle::detail
