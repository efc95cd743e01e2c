#pragma once

// The caller's `particle_set` behind an interface, so that only this file depends on its fields.

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include <sparticle/distributed/detail/channel.hpp>
#include <sparticle/particles/packing.hpp>

namespace sparticle::detail {

template <executor Executor, real T>
class movable_atoms : pinned {
 public:
  using space = typename Executor::space;

  virtual ~movable_atoms() = default;

  [[nodiscard]] virtual view<vec3<T>, space> positions() = 0;
  [[nodiscard]] virtual view<const std::int64_t, space> ids() = 0;

  /// Empty if the set has no such field.
  [[nodiscard]] virtual view<vec3<int>, space> images() = 0;

  /// Sends the listed atoms away with all their fields, and takes so many from the channel's peers. Waits.
  virtual void migrate(send_lists<Executor>& leaving, const std::vector<std::size_t>& arriving,
                       channel<Executor>& along, const box& cell) = 0;
};

template <executor Executor, real T, class... Fields>
class movable_set final : public movable_atoms<Executor, T> {
  using space = typename Executor::space;

 public:
  explicit movable_set(particle_set<Executor, Fields...>& atoms) : atoms_{atoms} {}

  [[nodiscard]] view<vec3<T>, space> positions() override { return atoms_.template get<field::position<T>>(); }
  [[nodiscard]] view<const std::int64_t, space> ids() override { return atoms_.template get<field::id>(); }

  [[nodiscard]] view<vec3<int>, space> images() override {
    if constexpr (one_of<field::image, Fields...>) return atoms_.template get<field::image>();
    return {};
  }

  void migrate(send_lists<Executor>& leaving, const std::vector<std::size_t>& arriving, channel<Executor>& along,
               const box& cell) override {
    const std::size_t before = atoms_.size();
    const std::size_t arrivals = std::accumulate(arriving.begin(), arriving.end(), std::size_t{0});
    atoms_.resize(before + arrivals);  // If there is no room, no atom has left yet.
    atoms_.resize(before);
    along.resize(atoms_.view(), leaving.counts(), arriving);
    pack(leaving, atoms_.view(), {cell}, along.outbox());
    const view<const std::byte, space> messages = along.trade();
    atoms_.resize(leaving.remove_leaving(atoms_.view()));
    unpack(leaving.executor(), messages, arriving, atoms_.append(arrivals));
  }

 private:
  particle_set<Executor, Fields...>& atoms_;
};

}  // namespace sparticle::detail
