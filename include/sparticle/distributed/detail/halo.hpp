#pragma once

// A half shell of ghosts: each pair of neighbouring domains is computed by one of the two, which sends forces back.

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include <sparticle/distributed/detail/channel.hpp>
#include <sparticle/particles/arrays.hpp>
#include <sparticle/particles/packing.hpp>

namespace sparticle::detail {

/// The directions in which this rank sends ghosts: those of a half shell that lead to another domain.
inline std::vector<direction> half_shell(const domain_grid& grid) {
  std::vector<direction> steps = all_directions();
  steps.resize(grid.has_domain() ? 13 : 0);
  const vec3<int> shape = grid.shape();
  std::erase_if(steps, [&](direction step) {
    return (step.x != 0 && shape.x == 1) || (step.y != 0 && shape.y == 1) || (step.z != 0 && shape.z == 1);
  });
  return steps;
}

/// Keeps a copy of the owned atoms with the ghosts behind them, and a force and an id for each. All its work is on one
/// stream.
template <executor Executor, real T>
class halo {
  using space = typename Executor::space;
  using position = field::position<T>;
  using force = field::force<T>;

 public:
  halo(const Executor& stream, const domain_grid& grid, const carriers<Executor>& choice)
      : grid_{grid},
        directions_{half_shell(grid)},
        lists_{stream},
        atoms_{stream},
        outward_{network_of(grid.ranks()), choice, stream, peers_along(grid, directions_)},
        homeward_{network_of(grid.ranks()), choice, stream, outward_.route().reversed()},
        labels_{network_of(grid.ranks()), choice, stream, outward_.route()} {}

  /// Whether there is another domain to exchange with. If not, no other call may be made.
  [[nodiscard]] bool exists() const noexcept { return !directions_.empty(); }

  /// Chooses as ghosts the molecules whose anchors are within `depth` of a neighbouring domain, and fills `ids`. Waits
  /// for the neighbours.
  void choose(view<vec3<T>, space> anchors, view<const std::int64_t, space> owned_ids, const box& cell, double depth) {
    owned_ = owned_ids.size();
    lists_.select_ghosts(anchors, grid_.home(cell), directions_, depth);
    std::vector<std::vector<std::size_t>> outgoing;
    for (const std::size_t count : lists_.counts()) outgoing.push_back({count});
    ghost_counts_.clear();
    for (const auto& told :
         network_of(grid_.ranks()).exchange(std::move(outgoing), outward_.route().to, outward_.route().from))
      ghost_counts_.push_back(told[0]);
    atoms_.resize(0);  // Growing would copy old forces, which may never have been written.
    atoms_.resize(std::accumulate(ghost_counts_.begin(), ghost_counts_.end(), owned_));

    sparticle::copy(lists_.executor(), owned_ids, ids().slice(0, owned_));
    labels_.resize(only<field::id>(), lists_.counts(), ghost_counts_);
    pack(lists_, only<field::id>(), {cell}, labels_.outbox());
    labels_.begin();
    unpack(lists_.executor(), labels_.finish(), ghost_counts_, only<field::id>().slice(owned_, ghosts()));
    outward_.resize(only<position>(), lists_.counts(), ghost_counts_);
    homeward_.resize(only<force>(), ghost_counts_, lists_.counts());
  }

  void begin_positions(input_vectors<space> owned, const box& cell) {
    for_each(lists_.executor(), owned_, copy_position<T, space>{owned, positions().data()});
    pack(lists_, only<position>(), {cell}, outward_.outbox());
    outward_.begin();
  }

  void finish_positions() {
    unpack(lists_.executor(), outward_.finish(), ghost_counts_, only<position>().slice(owned_, ghosts()));
  }

  void begin_forces() {
    pack_ghosts(lists_.executor(), only<force>().slice(owned_, ghosts()), ghost_counts_, homeward_.outbox());
    homeward_.begin();
  }

  /// Adds what the neighbours found to the owned atoms' `forces`.
  void finish_forces() { add_packed(lists_, homeward_.finish(), only<force>()); }

  [[nodiscard]] view<vec3<T>, space> positions() { return atoms_.template get<position>(); }
  [[nodiscard]] view<vec3<T>, space> forces() { return atoms_.template get<force>(); }
  [[nodiscard]] view<std::int64_t, space> ids() { return atoms_.template get<field::id>(); }
  [[nodiscard]] std::size_t ghosts() const noexcept { return atoms_.size() - owned_; }
  [[nodiscard]] const std::vector<std::size_t>& ghost_counts() const noexcept { return ghost_counts_; }

 private:
  template <class Field>
  [[nodiscard]] particle_view<space, Field> only() {
    return atoms_.view().template with<Field>();
  }

  const domain_grid& grid_;
  std::vector<direction> directions_;
  send_lists<Executor> lists_;
  particle_set<Executor, position, force, field::id> atoms_;
  std::size_t owned_ = 0;
  std::vector<std::size_t> ghost_counts_;
  channel<Executor> outward_;
  channel<Executor> homeward_;
  channel<Executor> labels_;  ///< For the ids.
};

}  // namespace sparticle::detail
