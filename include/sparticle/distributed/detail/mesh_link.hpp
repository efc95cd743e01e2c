#pragma once

// The exchange between the domains and the rank that has PME's mesh. That rank keeps the whole system in the order of
// the ids, so its calculator never needs a new topology.

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include <sparticle/distributed/detail/channel.hpp>
#include <sparticle/distributed/detail/halo.hpp>

namespace sparticle::detail {

/// Copies vectors from the order of the messages to that of the ids, or back. One thread takes one component. A place
/// in the messages is padding if its id is negative.
template <real T, bool ToMessages>
struct reorder_by_id {
  const int* id_at;
  const T* from;
  T* to;

  SPARTICLE_HD void operator()(std::size_t number) const {
    const int id = id_at[number / 3];
    if (id < 0) return;
    const std::size_t by_id = std::size_t{3} * id + number % 3;
    to[ToMessages ? number : by_id] = from[ToMessages ? by_id : number];
  }
};

struct write_label {
  const std::int64_t* ids;
  std::size_t count;
  int* labels;

  SPARTICLE_HD void operator()(std::size_t place) const {
    labels[place] = place < count ? static_cast<int>(ids[place]) : -1;
  }
};

/// Sends positions to the mesh's rank, and forces back. All its work is on one stream.
template <executor Executor, real T>
class mesh_link {
  using space = typename Executor::space;
  using vectors = particle_view<space, field::position<T>>;

 public:
  mesh_link(const Executor& stream, const domain_grid& grid, const carriers<Executor>& choice, std::size_t atoms)
      : grid_{grid},
        stream_{stream},
        positions_{stream.template allocate<vec3<T>>(has_mesh() ? atoms : 0)},
        forces_{stream.template allocate<vec3<T>>(has_mesh() ? atoms : 0)},
        coordinates_{network_of(grid.ranks()), choice, stream, to_the_mesh()},
        results_{network_of(grid.ranks()), choice, stream, to_the_mesh().reversed()},
        labels_{network_of(grid.ranks()), choice, stream, to_the_mesh()} {}

  [[nodiscard]] bool has_mesh() const noexcept { return grid_.ranks().rank() == grid_.pme_rank(); }

  /// Tells the mesh's rank which atoms each domain has. The call is collective.
  void send_ids(view<const std::int64_t, space> ids) {
    owned_ = ids.size();
    const std::vector own(grid_.has_domain() ? 1 : 0, padded(owned_));
    std::vector<std::size_t> counts;
    for (const auto& told : network_of(grid_.ranks()).gather(own, grid_.pme_rank()))
      counts.insert(counts.end(), told.begin(), told.end());
    labels_.resize(particle_view<space, field::type>{}, own, counts);
    for_each(stream_, padded(owned_), write_label{ids.data(), owned_, reinterpret_cast<int*>(labels_.outbox().data())});
    labels_.begin();
    const view<const std::byte, space> messages = labels_.finish();
    id_at_ = stream_.template allocate<int>(std::accumulate(counts.begin(), counts.end(), std::size_t{0}));
    stream_.copy_bytes(messages.data(), id_at_.data(), id_at_.size() * sizeof(int));
    coordinates_.resize(vectors{}, own, counts);
    results_.resize(vectors{}, counts, own);
  }

  void begin_coordinates(input_vectors<space> owned) {
    for_each(stream_, owned_, copy_position<T, space>{owned, reinterpret_cast<vec3<T>*>(coordinates_.outbox().data())});
    coordinates_.begin();
  }

  /// Fills `positions` on the mesh's rank.
  void finish_coordinates() {
    const auto* const numbers = reinterpret_cast<const T*>(coordinates_.finish().data());
    for_each(stream_, 3 * id_at_.size(),
             reorder_by_id<T, false>{id_at_.data(), numbers, reinterpret_cast<T*>(positions_.data())});
  }

  /// Sends `forces` from the mesh's rank.
  void begin_forces() {
    auto* const numbers = reinterpret_cast<T*>(results_.outbox().data());
    for_each(stream_, 3 * id_at_.size(),
             reorder_by_id<T, true>{id_at_.data(), reinterpret_cast<T*>(forces_.data()), numbers});
    results_.begin();
  }

  /// Receives the mesh's forces on the owned atoms.
  [[nodiscard]] const vec3<T>* finish_forces() { return reinterpret_cast<const vec3<T>*>(results_.finish().data()); }

  [[nodiscard]] view<vec3<T>, space> positions() noexcept { return positions_.view(); }
  [[nodiscard]] view<vec3<T>, space> forces() noexcept { return forces_.view(); }

 private:
  /// Rounds a number of atoms up to a multiple of four. Their vectors then fill a multiple of 16 bytes, so the messages
  /// have no gaps and can be read as one array.
  static std::size_t padded(std::size_t atoms) { return (atoms + 3) / 4 * 4; }

  [[nodiscard]] peers to_the_mesh() const {
    peers route;
    if (grid_.has_domain()) route.to.push_back(grid_.pme_rank());
    for (int rank = 0; has_mesh() && rank < grid_.domains(); ++rank) route.from.push_back(rank);
    return route;
  }

  const domain_grid& grid_;
  Executor stream_;
  std::size_t owned_ = 0;
  executor_buffer<int, Executor> id_at_;
  executor_buffer<vec3<T>, Executor> positions_;
  executor_buffer<vec3<T>, Executor> forces_;
  channel<Executor> coordinates_;
  channel<Executor> results_;
  channel<Executor> labels_;  ///< For the ids.
};

}  // namespace sparticle::detail
