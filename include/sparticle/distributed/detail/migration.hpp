#pragma once

// Brings each molecule to the rank that owns its anchor: the position of its leading atom.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

#include <sparticle/core/detail/lattice.hpp>
#include <sparticle/distributed/detail/channel.hpp>
#include <sparticle/particles/packing.hpp>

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

/// Fills the table that gives each id's index on this rank.
struct note_place {
  const std::int64_t* ids;
  std::int64_t total;
  int* place_of;
  anchor_report* report;

  SPARTICLE_HD void operator()(std::size_t atom) const {
    if (ids[atom] >= 0 && ids[atom] < total) {
      place_of[ids[atom]] = static_cast<int>(atom);
    } else {
      atomic_max(&report->unknown_id, ~word64{atom});
    }
  }
};

/// Gives each atom the position of its molecule's leading atom, and checks its id and position on the way.
template <real T>
struct find_anchor {
  const std::int64_t* ids;
  const vec3<T>* positions;
  std::size_t atoms;
  const int* leader_of;
  const int* place_of;  ///< Stale for the ids that are not here.
  box cell;
  vec3<T>* anchors;
  anchor_report* report;

  SPARTICLE_HD void operator()(std::size_t atom) const {
    if (report->unknown_id != 0) return;
    const auto blame = ~static_cast<word64>(ids[atom]);
    const int leader = leader_of[ids[atom]];
    const auto place = static_cast<std::size_t>(place_of[leader]);
    if (!within(cell.to_fractional(positions[atom].template as<double>()), 1e9))
      atomic_max(&report->bad_position, blame);
    if (static_cast<std::size_t>(place_of[ids[atom]]) != atom) atomic_max(&report->repeated_id, blame);
    if (place < atoms && ids[place] == leader) {
      anchors[atom] = positions[place];
    } else {
      atomic_max(&report->split_molecule, blame);
    }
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

template <executor Executor, real T>
class migration {
  using space = typename Executor::space;
  using position = field::position<T>;

 public:
  migration(const Executor& executor, const domain_grid& grid, const carriers<Executor>& choice,
            const std::vector<int>& leaders)
      : grid_{grid},
        leader_of_{to_buffer(executor, leaders)},
        place_of_{allocate_zeros<int>(executor, leaders.size())},
        report_{executor.template allocate<anchor_report>(1)},
        lists_{executor} {
    for (int axis = 0; axis < 3; ++axis) {
      const bool cut = grid.has_domain() && grid.shape()[axis] > 1;
      channels_.emplace_back(ranks(), choice, executor, cut ? peers_along(grid, directions_along(axis)) : peers{});
    }
  }

  void set_leaders(const std::vector<int>& leaders) { leader_of_ = to_buffer(executor(), leaders); }

  /// Wraps the atoms and makes their molecules whole. Returns the largest distance between one of this rank's atoms and
  /// its anchor. Waits for the executor.
  template <class... Fields>
  [[nodiscard]] double wrap(particle_view<space, Fields...> atoms, const box& cell) {
    require(grid_.has_domain() || atoms.size() == 0, "the dedicated PME rank has no domain, but was given ",
            atoms.size(), " atoms");
    if (atoms.size() == 0) return 0;
    find_anchors(atoms, cell);
    require_sound(atoms.template get<field::id>());
    const domain home = grid_.home(cell);
    vec3<int>* images = nullptr;
    if constexpr (one_of<field::image, Fields...>) images = atoms.template get<field::image>().data();
    for_each(executor(), atoms.size(),
             join_anchor<T>{anchors_.data(), cell, home.origin + cell.to_cartesian((home.low + home.high) / 2.0),
                            atoms.template get<position>().data(), images, report_.data()});
    return std::sqrt(from_ordered_bits(fetch(executor(), report_.data()).radius_squared));
  }

  /// Sends each molecule to the rank that owns it. It moves along one axis after the other, by one domain at a time.
  /// `wrap` must have come first. The call is collective.
  template <class... Fields>
  void send_home(particle_set<Executor, Fields...>& atoms, const box& cell) {
    for (int axis = 0; axis < 3; ++axis) {
      // Rounding can put an anchor just outside both of two domains. The limit then leaves it with one of them.
      for (int round = 0; grid_.shape()[axis] > 1 && round < grid_.shape()[axis]; ++round) {
        if (grid_.has_domain()) {
          lists_.select_leaving(find_anchors(atoms.view(), cell), grid_.home(cell), directions_along(axis));
        }
        if (!ranks().any(lists_.size() > 0)) break;
        if (grid_.has_domain()) swap_atoms(atoms, channels_[axis], cell);
      }
    }
  }

  /// Finds each atom's anchor. The view is valid until the next call. Does not wait.
  template <class... Fields>
  view<vec3<T>, space> find_anchors(particle_view<space, Fields...> atoms, const box& cell) {
    const std::int64_t* const ids = atoms.template get<field::id>().data();
    reserve(executor(), anchors_, atoms.size(), atoms.size() / 8);
    executor().zero_bytes(report_.data(), sizeof(anchor_report));
    for_each(executor(), atoms.size(),
             note_place{ids, static_cast<std::int64_t>(place_of_.size()), place_of_.data(), report_.data()});
    for_each(executor(), atoms.size(),
             find_anchor<T>{ids, atoms.template get<position>().data(), atoms.size(), leader_of_.data(),
                            place_of_.data(), cell, anchors_.data(), report_.data()});
    return anchors_.view().slice(0, atoms.size());
  }

 private:
  [[nodiscard]] const Executor& executor() const noexcept { return lists_.executor(); }
  [[nodiscard]] network& ranks() const { return network_of(grid_.ranks()); }

  void require_sound(view<std::int64_t, space> ids) {
    const anchor_report found = fetch(executor(), report_.data());
    if (found.unknown_id != 0) {
      throw invalid_argument{text("an atom has the id ", fetch(executor(), ids.data() + ~found.unknown_id),
                                  ", but the topology has ", place_of_.size(), " atoms, numbered from 0")};
    }
    require(found.repeated_id == 0, "one rank has two atoms with the id ", ~found.repeated_id);
    if (found.bad_position != 0) {
      throw atom_error{~found.bad_position, "its position is not finite, or is over 1e9 boxes from the origin"};
    }
    if (found.split_molecule != 0) {
      throw atom_error{~found.split_molecule,
                       "it is not on the same rank as its oxygen, or the atom that it is constrained to"};
    }
  }

  template <class... Fields>
  void swap_atoms(particle_set<Executor, Fields...>& atoms, channel<Executor>& along, const box& cell) {
    const std::vector<std::size_t> leaving = lists_.counts();
    const auto told =
        ranks().template exchange<std::size_t>({{leaving[0]}, {leaving[1]}}, along.route().to, along.route().from);
    const std::vector arriving{told[0][0], told[1][0]};
    const std::size_t before = atoms.size();
    atoms.resize(before + arriving[0] + arriving[1]);  // If there is no room, no atom has left yet.
    atoms.resize(before);
    along.resize(atoms.view(), leaving, arriving);
    pack(lists_, atoms.view(), {cell}, along.outbox());
    along.begin();
    const view<const std::byte, space> messages = along.finish();
    atoms.resize(lists_.remove_leaving(atoms.view()));
    unpack(executor(), messages, arriving, atoms.append(arriving[0] + arriving[1]));
  }

  const domain_grid& grid_;
  executor_buffer<int, Executor> leader_of_;  ///< This table and the next are indexed by id.
  executor_buffer<int, Executor> place_of_;
  executor_buffer<anchor_report, Executor> report_;
  executor_buffer<vec3<T>, Executor> anchors_;
  send_lists<Executor> lists_;
  std::deque<channel<Executor>> channels_;  ///< By axis.
};

}  // namespace sparticle::detail
