#pragma once

// Which brick of PME's grid each rank needs, and the kernels that join bricks into the whole grid and cut them out.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <limits>
#include <type_traits>
#include <vector>

#include <sparticle/core/detail/pass.hpp>
#include <sparticle/distributed/detail/network.hpp>
#include <sparticle/evaluation/detail/mesh_link.hpp>
#include <sparticle/particles/arrays.hpp>
#include <sparticle/pme/mesh_choice.hpp>

namespace sparticle::detail {

/// Finds how far the atoms reach below the first and above it, in fractional coordinates, and then where that one is.
template <class Space>
struct find_extent : pass<9, 6> {
  input_vectors<Space> positions;
  box cell;

  SPARTICLE_HD void operator()(std::size_t atom, totals& found) const {
    const vec3<double> first = cell.to_fractional(positions.load(0));
    const vec3<double> offset = cell.to_fractional(positions.load(atom)) - first;
    for (int axis = 0; axis < 3; ++axis) {
      found[axis] = larger(found[axis], -offset[axis]);
      found[3 + axis] = larger(found[3 + axis], offset[axis]);
      if (atom == 0) found[6 + axis] = first[axis];
    }
  }
};

/// Where each rank's atoms may be until the next repartition.
class atom_ranges {
 public:
  /// Takes this rank's atoms, which may move by `travel`. The call is collective, and waits for the executor.
  template <executor Executor>
  void measure(network& ranks, const Executor& executor, input_vectors<typename Executor::space> positions,
               const box& given, double travel) {
    open_axis_ = given.periodic() == vec3<bool>{true, true, true} ? -1 : open_axis(given);
    const box cell = mesh_box(given, open_axis_ < 0 ? 0 : 1);
    const auto found =
        totals_of(executor, positions.x.size, find_extent<typename Executor::space>{{}, positions, cell});
    range own{.empty = positions.x.size == 0};
    for (int axis = 0; axis < 3; ++axis) {
      own.low[axis] = found[6 + axis] - found[axis];
      own.high[axis] = found[6 + axis] + found[3 + axis];
      own.margins[axis] = travel / cell.height(axis);
    }
    ranges_ = ranks.gather_everywhere(own);
    middle_ = open_axis_ < 0 ? vec3<double>{} : halfway(open_axis_) * cell.edge(open_axis_);
  }

  [[nodiscard]] vec3<double> middle() const noexcept { return middle_; }

  /// The points that a rank's stencils may reach. A slab's grid is `slab_factor` times as high as its box.
  [[nodiscard]] grid_brick brick_of(int rank, vec3<int> points, int order, double slab_factor) const {
    const range& atoms = ranges_[rank];
    if (atoms.empty) return {};
    grid_brick brick{{}, points};
    for (int axis = 0; axis < 3; ++axis) {
      const double size = points[axis];
      const double scale = size / (axis == open_axis_ ? larger(slab_factor, 1.0) : 1);
      // With room for rounding, and for a trial that moves the grid by a quarter of a spacing.
      const double first = std::floor(scale * (atoms.low[axis] - atoms.margins[axis]) - 0.05);
      const double extent = std::floor(scale * (atoms.high[axis] + atoms.margins[axis]) + 0.3) - first + order;
      if (extent >= size) continue;
      brick.origin[axis] = static_cast<int>(first - size * std::floor(first / size));
      brick.extent[axis] = static_cast<int>(extent);
    }
    return brick;
  }

 private:
  /// In fractional coordinates.
  struct range {
    vec3<double> low{};
    vec3<double> high{};
    vec3<double> margins{};
    bool empty = true;
  };

  [[nodiscard]] double halfway(int axis) const {
    double low = std::numeric_limits<double>::max();
    double high = -low;
    for (const range& each : ranges_) {
      if (each.empty) continue;
      low = smaller(low, each.low[axis]);
      high = larger(high, each.high[axis]);
    }
    return (low + high) / 2;
  }

  std::vector<range> ranges_;  ///< By rank.
  vec3<double> middle_{};
  int open_axis_ = -1;
};

/// A brick among the messages of the rank that does the FFTs. A message has the totals and then the points.
struct brick_message {
  static constexpr std::size_t header = mesh_link::total_count * sizeof(double);

  grid_brick brick;
  std::size_t offset;
};

/// The bricks and the whole grid, for the two kernels below. If they `Join`, they add the bricks up in a fixed order,
/// and else they copy them out.
template <real T, bool Join>
struct bricks_of_grid {
  using number = std::conditional_t<Join, const T, T>;

  const brick_message* messages;
  int count;
  std::conditional_t<Join, const std::byte, std::byte>* memory;
  vec3<int> points;
  T* grid;

  [[nodiscard]] SPARTICLE_HD static int from_origin(int place, int origin, int size) {
    return place - origin + (place < origin ? size : 0);
  }

  /// A brick's part of one row of the grid.
  struct row_part {
    number* numbers;
    int origin;
    int extent;  ///< 0 if the brick misses the row.
  };

  [[nodiscard]] SPARTICLE_DETAIL_INLINE row_part part_of(int message, int row) const {
    const grid_brick brick = messages[message].brick;
    const int x = from_origin(row / points.y, brick.origin.x, points.x);
    const int y = from_origin(row % points.y, brick.origin.y, points.y);
    if (x >= brick.extent.x || y >= brick.extent.y) return {};
    auto* const numbers = reinterpret_cast<number*>(memory + messages[message].offset + brick_message::header);
    return {numbers + (std::size_t{1} * x * brick.extent.y + y) * brick.extent.z, brick.origin.z, brick.extent.z};
  }
};

/// For the CPU: a call takes a row, and each brick's part of it in two runs.
template <real T, bool Join>
struct move_bricks_by_row : bricks_of_grid<T, Join> {
  static constexpr int lanes = 1;

  void operator()(std::size_t row) const {
    const int length = this->points.z;
    T* const whole = this->grid + row * length;
    const auto move = [](auto* in_brick, T* in_grid, int size) {
      if constexpr (Join) {
        std::transform(in_brick, in_brick + size, in_grid, in_grid, std::plus{});
      } else {
        std::copy_n(in_grid, size, in_brick);
      }
    };
    if (Join) std::fill_n(whole, length, T{0});
    for (int message = 0; message < this->count; ++message) {
      const auto [numbers, origin, extent] = this->part_of(message, static_cast<int>(row));
      const int before_end = smaller(extent, length - origin);
      move(numbers, whole + origin, before_end);
      move(numbers + before_end, whole, extent - before_end);
    }
  }
};

/// For the GPU: a warp takes a row. A thread holds several of its points, so that their loads are under way together.
template <real T, bool Join>
struct move_bricks_by_warp : bricks_of_grid<T, Join> {
  static constexpr int lanes = 32;
  static constexpr int held = 6;

  SPARTICLE_HD void operator()(std::size_t thread) const {
    const auto row = static_cast<int>(thread / lanes);
    const int length = this->points.z;
    T* const whole = this->grid + std::size_t{1} * row * length;
    for (auto first = static_cast<int>(thread % lanes); first < length; first += held * lanes) {
      small_array<T, held> values{};
      const auto each_point = [&](const auto& visit) {
        SPARTICLE_DETAIL_UNROLL
        for (int k = 0; k < held; ++k) {
          if (first + k * lanes < length) visit(first + k * lanes, values[k]);
        }
      };
      if (!Join) each_point([&](int z, T& value) { value = whole[z]; });
      for (int message = 0; message < this->count; ++message) {
        const auto part = this->part_of(message, row);
        if (part.extent == 0) continue;
        each_point([&](int z, T& value) {
          const int place = this->from_origin(z, part.origin, length);
          if constexpr (Join) {
            value += place < part.extent ? part.numbers[place] : 0;
          } else if (place < part.extent) {
            part.numbers[place] = value;
          }
        });
      }
      if (Join) each_point([&](int z, T& value) { whole[z] = value; });
    }
  }
};

/// A thread joins one of the totals over all incoming messages, and writes it into all outgoing ones.
struct join_totals {
  const brick_message* messages;
  int count;
  const std::byte* incoming;
  std::byte* outgoing;

  SPARTICLE_HD void operator()(std::size_t index) const {
    double total = 0;
    for (int k = 0; k < count; ++k) {
      const double part = reinterpret_cast<const double*>(incoming + messages[k].offset)[index];
      total = pass<mesh_link::total_count, 2>::join(static_cast<int>(index), total, part);
    }
    for (int k = 0; k < count; ++k) reinterpret_cast<double*>(outgoing + messages[k].offset)[index] = total;
  }
};

}  // namespace sparticle::detail
