#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include <sparticle/core/box.hpp>
#include <sparticle/core/math.hpp>
#include <sparticle/distributed/communicator.hpp>
#include <sparticle/particles/domain.hpp>

namespace sparticle {

/// How data goes from one rank's GPU to another's.
enum class transport : std::uint8_t {
  automatic,   ///< For each pair of ranks, the first of the others that works.
  ipc,         ///< CUDA IPC, for ranks on one node: from device to device, and no host thread waits for the GPU.
  direct_mpi,  ///< MPI is given the executor's own memory. On a GPU that needs a CUDA-aware MPI.
  staged,      ///< Through pinned host memory.
};

struct domain_options {
  /// The number of domains along each box vector. The default is the split whose thinnest domain is thickest, or with
  /// PME a row where a calculator finds room for one.
  std::optional<vec3<int>> shape{};
  vec3<double> origin{};            ///< The corner of the box from which the domains are cut.
  bool dedicated_pme_rank = false;  ///< Whether the last rank, which always has PME's mesh, gets no domain.
  sparticle::transport transport = transport::automatic;
  bool balanced = true;  ///< Whether a calculator changes its domains to even out their work.
};

namespace detail {

/// The planes from 0 to 1 that cut an axis into equal parts.
inline std::vector<double> even_planes(int parts) {
  std::vector<double> planes(parts + 1);
  for (int k = 0; k <= parts; ++k) planes[k] = static_cast<double>(k) / parts;
  return planes;
}

}  // namespace detail

/// Cuts the box into bricks, in fractional coordinates, and gives one to each rank. They start equal. A calculator
/// balances those of its own copy, which is its `grid()`.
class domain_grid {
 public:
  /// Divides the box among the ranks. The call is collective. The box only guides the choice of a shape, and may change
  /// later.
  domain_grid(communicator ranks, const box& cell, const domain_options& options = {})
      : ranks_{std::move(ranks)}, options_{options}, first_box_{cell} {
    detail::network& network = detail::network_of(ranks_);
    network.guard([&] {
      const int domains = ranks_.size() - (options.dedicated_pme_rank ? 1 : 0);
      detail::require(domains > 0, "a dedicated PME rank needs 2 ranks or more, and there is 1");
      detail::require(detail::is_finite(norm(options.origin)), "the domains' origin is not finite");
      shape_ = options.shape ? *options.shape : thickest_shape(domains, cell);
      detail::require(std::min({shape_.x, shape_.y, shape_.z}) > 0 && 1.0 * shape_.x * shape_.y * shape_.z == domains,
                      "the grid of domains is ", shape_.x, " x ", shape_.y, " x ", shape_.z, ", but there are ",
                      domains, " ranks to own them");
      const domain_options first = network.broadcast(options, 0);
      detail::require(network.broadcast(shape_, 0) == shape_ && first.origin == options.origin &&
                          first.transport == options.transport && first.balanced == options.balanced,
                      "the box or the domain options differ from those of rank 0");
      for (int axis = 0; axis < 3; ++axis) planes_[axis] = detail::even_planes(shape_[axis]);
    });
  }

  [[nodiscard]] const communicator& ranks() const noexcept { return ranks_; }
  [[nodiscard]] const domain_options& options() const noexcept { return options_; }
  [[nodiscard]] vec3<int> shape() const noexcept { return shape_; }

  /// The ranks below this number have a domain each.
  [[nodiscard]] int domains() const noexcept { return shape_.x * shape_.y * shape_.z; }
  [[nodiscard]] bool has_domain() const noexcept { return ranks_.rank() < domains(); }
  [[nodiscard]] int pme_rank() const noexcept { return ranks_.size() - 1; }

  /// The part of the box that this rank owns.
  [[nodiscard]] domain home(const box& cell) const {
    domain brick{cell, options_.origin};
    for (int axis = 0; axis < 3; ++axis) {
      brick.low[axis] = planes_[axis][place()[axis]];
      brick.high[axis] = planes_[axis][place()[axis] + 1];
    }
    return brick;
  }

  /// The rank of the domain that is so many steps away, round the box if need be.
  [[nodiscard]] int neighbor(direction step) const {
    int rank = 0;
    for (int axis = 0; axis < 3; ++axis) {
      rank = rank * shape_[axis] + (place()[axis] + step[axis] % shape_[axis] + shape_[axis]) % shape_[axis];
    }
    return rank;
  }

  /// The least height of a domain across an axis that is cut, if the domains are equal. Infinite for one domain.
  [[nodiscard]] double thickness(const box& cell) const { return thickness(shape_, cell); }

 private:
  friend std::vector<double>& planes_of(domain_grid& grid, int axis) { return grid.planes_[axis]; }

  /// The same ranks in one row along the highest axis, if each domain is then at least so thick and the box has at most
  /// this volume. Only in a row can one domain shrink without any other's growing much. The call is collective.
  friend domain_grid in_a_row(const domain_grid& grid, double thinnest, double most_volume) {
    const box& cell = grid.first_box_;
    const int axis = std::ranges::max({0, 1, 2}, {}, [&](int each) { return cell.height(each); });
    const bool fits =
        cell.periodic()[axis] && cell.height(axis) >= grid.domains() * thinnest && cell.volume() <= most_volume;
    if (detail::network_of(grid.ranks_).any(!fits)) return grid;
    domain_options options = grid.options_;
    options.shape.emplace(vec3<int>{1, 1, 1})[axis] = grid.domains();
    return {grid.ranks_, cell, options};
  }

  static double thickness(vec3<int> shape, const box& cell) {
    double least = std::numeric_limits<double>::infinity();
    for (int axis = 0; axis < 3; ++axis) {
      if (shape[axis] > 1) least = std::min(least, cell.height(axis) / shape[axis]);
    }
    return least;
  }

  /// Finds the split whose thinnest domain is thickest. Among equally good splits, it takes the one whose domains have
  /// the least surface.
  static vec3<int> thickest_shape(int domains, const box& cell) {
    const auto surface = [&](vec3<int> shape) {
      double sum = 0;
      for (int axis = 0; axis < 3; ++axis) sum += shape[axis] > 1 ? shape[axis] / cell.height(axis) : 0;
      return sum;
    };
    vec3<int> best{domains, 1, 1};
    for (int x = domains; x > 0; --x) {
      for (int y = domains / x; y > 0; --y) {
        if (domains % (x * y) != 0) continue;
        const vec3<int> trial{x, y, domains / (x * y)};
        const double gain = thickness(trial, cell) / thickness(best, cell);
        if (gain > 1.001 || (gain > 0.999 && surface(trial) < 0.999 * surface(best))) best = trial;
      }
    }
    return best;
  }

  [[nodiscard]] vec3<int> place() const {
    if (!has_domain()) throw state_error{"the dedicated PME rank has no domain"};
    const int rank = ranks_.rank();
    return {rank / (shape_.y * shape_.z), rank / shape_.z % shape_.y, rank % shape_.z};
  }

  communicator ranks_;
  domain_options options_;
  box first_box_;
  vec3<int> shape_{1, 1, 1};
  std::array<std::vector<double>, 3> planes_;  ///< Between the domains along each box vector, from 0 to 1.
};

}  // namespace sparticle
