#pragma once

// How several ranks share one mesh. Each spreads and gathers its own atoms on a brick of the grid, and one does the
// FFTs.

#include <cstddef>

#include <sparticle/core/portable.hpp>
#include <sparticle/core/vec3.hpp>

namespace sparticle::detail {

/// The points of a grid from `origin` on. They may go round the grid's end.
struct grid_brick {
  vec3<int> origin{};
  vec3<int> extent{};

  [[nodiscard]] SPARTICLE_HD std::size_t size() const { return std::size_t{1} * extent.x * extent.y * extent.z; }
};

/// One rank's link to the others. Its work goes to the stream of the calculator that has the mesh.
class mesh_link : pinned {
 public:
  /// An exchange can join so many numbers over the ranks. The first two are maxima, and the rest sums.
  static constexpr int total_count = 6;

  virtual ~mesh_link() = default;

  /// Whether this rank does the FFTs.
  [[nodiscard]] virtual bool transforms() const = 0;

  /// The number of atoms on all ranks.
  [[nodiscard]] virtual std::size_t whole_size() const = 0;

  /// A point halfway through a slab's thickness, which is the same on all ranks.
  [[nodiscard]] virtual vec3<double> middle() const = 0;

  /// Takes a new grid, or new atoms, and returns this rank's brick. The call is collective, and waits.
  [[nodiscard]] virtual grid_brick connect(vec3<int> points, int order, double slab_factor) = 0;

  // An evaluation makes the next five calls in this order, but only the rank that transforms joins and cuts.

  /// The memory in which work that is queued from now on may leave the brick's charges.
  [[nodiscard]] virtual std::byte* outbox() = 0;

  /// Sends the brick, and this rank's `totals` unless all ranks give null.
  virtual void send(const double* totals) = 0;

  /// Adds all bricks up in the whole grid.
  virtual void join(std::byte* grid) = 0;

  /// Copies all bricks out of it.
  virtual void cut(std::byte* grid) = 0;

  /// Returns this rank's brick of the result, and writes the `totals` over all ranks unless that is null.
  [[nodiscard]] virtual const std::byte* receive(double* totals) = 0;
};

}  // namespace sparticle::detail
