#pragma once

// The grid is cut into tiles, and at each evaluation the atoms are dealt into one bin a tile. A block then has all
// that it needs of the grid in shared memory. An atom that finds its bin full becomes a batch of its own.

#include <cstddef>

#include <sparticle/core/detail/loops.cuh>
#include <sparticle/pme/detail/mesh_job.hpp>

namespace sparticle::detail {

inline constexpr int tile_edge = 8;
inline constexpr int tile_threads = 224;  ///< Enough for the 180 or so atoms that a tile of water has.

/// Some atoms of one tile, as consecutive records.
struct tile_batch {
  vec3<int> origin;
  std::size_t first;
  int atoms;
};

template <real T>
struct tile_bins {
  /// Atomics on one sector wait for each other, so each count has a sector to itself.
  static constexpr std::size_t count_stride = 8;

  vec3<int> tiles;
  int tile_count;
  int capacity;
  int* counts;       ///< By tile. Zero between evaluations, as `spilled` is.
  int* spilled;      ///< How many atoms found their bin full, and then a copy for the gather.
  int* spill_tiles;  ///< The tile of each.
  vec4<T>* records;  ///< Position within the tile, and charge: all bins, then the spilled atoms.
  int* atom_of;      ///< By record.

  [[nodiscard]] __device__ std::size_t first_spilled() const { return std::size_t{1} * tile_count * capacity; }

  /// The first `tile_count` batches are the bins.
  [[nodiscard]] __device__ tile_batch batch(int index) const {
    const bool is_bin = index < tile_count;
    const int tile = is_bin ? index : spill_tiles[index - tile_count];
    const int row = tile / tiles.z;
    return {tile_edge * vec3<int>{row / tiles.y, row % tiles.y, tile % tiles.z},
            is_bin ? std::size_t{1} * tile * capacity : first_spilled() + (index - tile_count),
            is_bin ? smaller(counts[tile * count_stride], capacity) : 1};
  }
};

/// Also clears the `cleared` 16-byte units of the grid that is about to be summed into.
template <class Job, real T>
__global__ __launch_bounds__(loop_threads) void deal_kernel(const __grid_constant__ Job job, tile_bins<T> bins,
                                                            uint4* grid, std::size_t cleared) {
  if (!job.status.open()) return;
  const std::size_t atom = thread_index();
  const unsigned dealing = __ballot_sync(whole_warp, atom < job.atoms);
  if (atom < job.atoms) {
    const T charge = job.charges.checked(atom, job.status);
    const vec3<double> place = job.grid_position(atom);
    const vec3<int> corner = place.as<int>() / tile_edge;
    const int tile = (corner.x * bins.tiles.y + corner.y) * bins.tiles.z + corner.z;

    // Atoms that are neighbours in memory often share a tile, and then one atomic serves them all.
    const unsigned together = __match_any_sync(dealing, tile);
    const int leader = __ffs(static_cast<int>(together)) - 1;
    int rank = lane_index() == leader ? atomicAdd(bins.counts + tile * bins.count_stride, __popc(together)) : 0;
    rank = __shfl_sync(dealing, rank, leader) + __popc(together & ((1U << lane_index()) - 1));

    std::size_t record = std::size_t{1} * tile * bins.capacity + rank;
    if (rank >= bins.capacity) {
      const int spill = atomicAdd(bins.spilled, 1);
      bins.spill_tiles[spill] = tile;
      record = bins.first_spilled() + spill;
    }
    bins.records[record] = join((place - (tile_edge * corner).as<double>()).as<T>(), charge);
    bins.atom_of[record] = static_cast<int>(atom);
  }
  for (std::size_t k = thread_index(); k < cleared; k += thread_count()) grid[k] = {};
}

/// A tile and the points that its stencils reach beyond it, in shared memory.
template <int Order>
struct tile_layout {
  static constexpr int width = tile_edge + Order - 1;
  static constexpr int row = width;
  static constexpr int plane = (width * row) | 1;
  static constexpr int size = width * plane;

  [[nodiscard]] __device__ static constexpr int at(int i, int j, int k) { return i * plane + j * row + k; }

  /// Splits a record's position into the stencil's first point and the place beyond it.
  template <real T>
  [[nodiscard]] __device__ static int corner(vec3<T>& place) {
    const auto whole = [](T x) { return smaller(static_cast<int>(x), tile_edge - 1); };
    const vec3<int> point{whole(place.x), whole(place.y), whole(place.z)};
    place -= point.as<T>();
    return at(point.x, point.y, point.z);
  }

  /// Shares the points among the block, as `visit(index in the tile, index in the grid)`. A thread keeps its y and z.
  template <class Visit>
  __device__ __forceinline__ static void each_point(vec3<int> origin, vec3<int> points, const Visit& visit) {
    const auto wrap = [](int index, int period) {
      while (index >= period) index -= period;
      return index;
    };
    constexpr int planes_at_once = 3;
    constexpr int rounds = (width + planes_at_once - 1) / planes_at_once;
    const int stride = points.y * points.z;
    for (int index = static_cast<int>(threadIdx.x); index < planes_at_once * width * width; index += tile_threads) {
      const int first = index / (width * width) * rounds;
      const int j = index / width % width;
      const int k = index % width;
      const int in_plane = wrap(origin.y + j, points.y) * points.z + wrap(origin.z + k, points.z);
      int x = wrap(origin.x + first, points.x);
#pragma unroll
      for (int round = 0; round < rounds; ++round) {
        if (first + round < width) visit(at(first + round, j, k), x * stride + in_plane);
        x = x + 1 < points.x ? x + 1 : 0;
      }
    }
  }
};

}  // namespace sparticle::detail
