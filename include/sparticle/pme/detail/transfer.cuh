#pragma once

// Spreading and gathering on the GPU: a block a tile, a thread an atom.

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>

#include <sparticle/core/copy.hpp>
#include <sparticle/core/cuda_executor.cuh>
#include <sparticle/core/detail/atomics.hpp>
#include <sparticle/core/detail/read_only.hpp>
#include <sparticle/evaluation/summation.hpp>
#include <sparticle/pme/detail/tiles.cuh>

namespace sparticle::detail {

/// Shared memory has native atomics only for 32-bit integers, so a tile is summed in fixed point: one word a point for
/// float, and two for double. A term has `bits` bits a word, so few that a full bin cannot overflow.
template <real T>
struct tile_number {
  static constexpr int words = sizeof(T) / sizeof(int);
  int bits;
  double largest_weight;

  /// Integers per unit of charge.
  [[nodiscard]] __device__ T scale(charges_view<T> charges) const {
    const double largest = charges.largest() * largest_weight;
    return largest > 0 ? static_cast<T>(static_cast<double>(word64{1} << (words * bits)) / largest) : 1;
  }

  /// Adds a b. Adding 1.5 times a power of two leaves the rounded product in the low bits, and saves a conversion.
  __device__ __forceinline__ void add(int* point, int next_word, T a, T b) const {
    if constexpr (words == 1) {
      atomicAdd(point, __float_as_int(fmaf(a, b, 0x1.8p23F)) - 0x4b400000);
    } else {
      const long long term = __double_as_longlong(fma(a, b, 0x1.8p52)) - 0x4338000000000000;
      atomicAdd(point, static_cast<int>(term) & ((1 << bits) - 1));
      atomicAdd(point + next_word, static_cast<int>(term >> bits));
    }
  }

  [[nodiscard]] __device__ __forceinline__ auto read(const int* point, int next_word) const {
    if constexpr (words == 1) {
      return *point;
    } else {
      return *point + (std::int64_t{point[next_word]} << bits);
    }
  }
};

/// `Sum` is `T`, or a 64-bit integer for sums that do not depend on the order of the blocks.
template <int Order, class Job, real T, class Sum>
__global__ __launch_bounds__(tile_threads) void spread_kernel(const __grid_constant__ Job job, tile_bins bins,
                                                              tile_number<T> number, Sum* grid) {
  using layout = tile_layout<Order>;
  __shared__ small_array<int, layout::size * tile_number<T>::words> tile;
  if (!job.status.open()) return;
  const int thread = static_cast<int>(threadIdx.x);
  const int batches = bins.tile_count + bins.spilled[0];
  if (thread_index() == 0) bins.spilled[1] = bins.spilled[0];
  const T scale = number.scale(job.charges);
  const T unit = 1 / scale;

  for (int index = static_cast<int>(blockIdx.x); index < batches; index += static_cast<int>(gridDim.x)) {
    const tile_batch batch = bins.batch(index);
    if (batch.empty) continue;
    for (int k = thread; k < layout::size * tile_number<T>::words; k += tile_threads) tile[k] = 0;
    __syncthreads();

    batch.each_record([&](std::size_t at) {
      const vec4<T> record = read_only(job.results + bins.atom_of[at]);
      vec3<T> place = record.xyz();
      int* const corner = &tile[layout::corner(place)];
      const stencil<Order, T> weights{job.window, place};
#pragma unroll(Order <= 6 ? Order : 1)
      for (int i = 0; i < Order; ++i) {
#pragma unroll
        for (int j = 0; j < Order; ++j) {
          const T share = scale * record.w * weights.x.values[i] * weights.y.values[j];
#pragma unroll
          for (int k = 0; k < Order; ++k)
            number.add(corner + layout::at(i, j, k), layout::size, share, weights.z.values[k]);
        }
      }
    });
    __syncthreads();

    layout::each_point(batch.origin, job.points, [&](int local, int global) {
      const auto sum = number.read(&tile[local], layout::size);
      if (sum != 0) atomic_add(grid + global, std::same_as<Sum, T> ? Sum(T(sum) * unit) : Sum(sum));
    });
    __syncthreads();
  }
}

template <real T>
struct convert_point {
  gate status;
  tile_number<T> number;
  charges_view<T> charges;
  const std::int64_t* from;
  T* to;

  __device__ void operator()(std::size_t point) const {
    if (status.open()) to[point] = static_cast<T>(from[point]) / number.scale(charges);
  }
};

/// Also empties the bins.
template <int Order, class Job, real T>
__global__ __launch_bounds__(tile_threads) void gather_kernel(const __grid_constant__ Job job, tile_bins bins) {
  using layout = tile_layout<Order>;
  __shared__ small_array<T, layout::size> tile;
  if (!job.status.open()) return;
  const int batches = bins.tile_count + bins.spilled[1];
  if (thread_index() == 0) bins.spilled[0] = 0;

  for (int index = static_cast<int>(blockIdx.x); index < batches; index += static_cast<int>(gridDim.x)) {
    const tile_batch batch = bins.batch(index);
    if (batch.empty) continue;
    layout::each_point(batch.origin, job.points,
                       [&](int local, int global) { tile[local] = __ldg(job.potentials + global); });
    __syncthreads();

    if (threadIdx.x <= warp_size && index < bins.tile_count) bins.counts[index * bins.count_stride + threadIdx.x] = 0;
    batch.each_record([&](std::size_t from) {
      const int target = bins.atom_of[from];
      const vec4<T> record = job.results[target];
      vec3<T> place = record.xyz();
      const T* const corner = &tile[layout::corner(place)];
      const auto at = [&](int i, int j, int k) { return corner[layout::at(i, j, k)]; };
      job.results[target] = job.result(stencil<Order, T>{job.window, place}.interpolate(at), record.w);
    });
    __syncthreads();
  }
}

template <real T, class Summation>
class grid_transfer<cuda_executor, T, Summation> {
 public:
  /// `atoms_per_cell` is the density where the atoms are, if that is known.
  grid_transfer(const cuda_executor& executor, vec3<int> points, std::size_t atoms, double atoms_per_cell)
      : tiles_{(points + vec3<int>{tile_edge - 1, tile_edge - 1, tile_edge - 1}) / tile_edge},
        tile_count_{tiles_.x * tiles_.y * tiles_.z} {
    const double cells = 1.0 * points.x * points.y * points.z;
    const double typical = cube(tile_edge) * std::max(atoms_per_cell, static_cast<double>(atoms) / cells);
    const double expected = std::min({typical, static_cast<double>(atoms), 0x1p15});
    rows_ = static_cast<int>(std::ceil(expected / warp_size + 0.4 * std::sqrt(expected / warp_size) + 0.01));
    capacity_ = rows_ * warp_size + whole_warps(std::min(std::max(expected, 128.0), static_cast<double>(atoms)));
    const std::size_t records = std::size_t{1} * tile_count_ * capacity_ + atoms;
    counts_ = allocate_zeros<int>(executor, std::size_t{1} * (tile_count_ + 1) * tile_bins::count_stride);
    spill_tiles_ = executor.allocate<int>(atoms);
    atom_of_ = executor.allocate<int>(records);
    if constexpr (fixed) integers_ = executor.allocate<std::int64_t>(static_cast<std::size_t>(cells) + 1);
  }

  /// The grid must have room up to a multiple of 16 bytes.
  template <int Order, class Job>
  void sort(const cuda_executor& executor, const Job& job) {
    if (unfinished_) executor.zero_bytes(counts_.data(), counts_.size() * sizeof(int));
    unfinished_ = true;
    const std::size_t cleared = blocks_for(job.grid_size() * sizeof(*sums(job)), sizeof(uint4));
    const std::size_t blocks = blocks_for(std::max(job.atoms, cleared / 8 + 1), loop_threads);
    launch(executor, {blocks}, deal_kernel<Job>, job, bins(), tile_strides{Order}, reinterpret_cast<uint4*>(sums(job)),
           cleared);
  }

  template <int Order, class Job>
  void spread(const cuda_executor& executor, const Job& job) {
    const int bits = std::min(22, 31 - static_cast<int>(std::bit_width(static_cast<unsigned>(capacity_))));
    const tile_number<T> number{bits, cube(job.window.peak())};
    launch(executor, shape(), spread_kernel<Order, Job, T, std::remove_pointer_t<decltype(sums(job))>>, job, bins(),
           number, sums(job));
    if constexpr (fixed) {
      for_each(executor, job.grid_size(),
               convert_point<T>{job.status, number, job.charges, integers_.data(), job.grid});
    }
  }

  template <int Order, class Job>
  void gather(const cuda_executor& executor, const Job& job) {
    launch(executor, shape(), gather_kernel<Order, Job, T>, job, bins());
    unfinished_ = false;
  }

 private:
  static constexpr bool fixed = std::same_as<Summation, deterministic>;

  static int whole_warps(double count) { return warp_size * static_cast<int>(std::ceil(count / warp_size)); }

  template <class Job>
  auto* sums(const Job& job) {
    std::int64_t* const integers = integers_.data();
    return either<fixed>(integers, job.grid);
  }

  [[nodiscard]] launch_shape shape() const { return {static_cast<std::size_t>(tile_count_), tile_threads}; }

  [[nodiscard]] tile_bins bins() {
    int* const spilled = counts_.data() + std::size_t{1} * tile_count_ * tile_bins::count_stride;
    return {tiles_, tile_count_, rows_, capacity_, counts_.data(), spilled, spill_tiles_.data(), atom_of_.data()};
  }

  vec3<int> tiles_;
  int tile_count_;
  int rows_ = 0;
  int capacity_ = 0;
  bool unfinished_ = false;  ///< An error came between a sort and its gather, so the bins are not empty.
  stream_ordered_buffer<int> counts_;
  stream_ordered_buffer<int> spill_tiles_;
  stream_ordered_buffer<int> atom_of_;
  stream_ordered_buffer<std::int64_t> integers_;
};

}  // namespace sparticle::detail
