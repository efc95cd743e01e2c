#pragma once

// Spreading and gathering on the host. The atoms are sorted by the plane in which their stencils start. Each thread
// owns some planes, so it needs no atomics, and the sums do not depend on the number of threads.

#include <algorithm>
#include <cstddef>
#include <utility>

#include <sparticle/core/copy.hpp>
#include <sparticle/core/detail/loops.hpp>
#include <sparticle/core/host_executor.hpp>
#include <sparticle/pme/detail/mesh_job.hpp>
#include <sparticle/pme/detail/stencil_batch.hpp>

namespace sparticle::detail {

template <real T, class Summation>
class grid_transfer<host_executor, T, Summation> {
 public:
  grid_transfer(const host_executor& executor, vec3<int> points, std::size_t atoms, double /*atoms_per_cell*/)
      : grid_{nullptr, points},
        parts_{parts_for(executor, atoms, 256)},
        numbers_{executor.allocate<T>(points.x * grid_.plane())},
        placed_{executor.allocate<placed_atom<T>>(atoms)},
        sorted_{executor.allocate<placed_atom<T>>(atoms)},
        counts_{executor.allocate<int>(parts_ * counts_stride())},
        starts_{executor.allocate<int>(points.x + 1)} {
    grid_.numbers = numbers_.data();
  }

  /// A stable counting sort, in which each thread counts a share of the atoms.
  template <int Order, class Job>
  void sort(const host_executor& executor, const Job& job) {
    const auto counts_of = [&](int part) { return counts_.data() + part * counts_stride(); };
    for_each_part(executor, parts_, job.atoms, [&](int part, std::size_t begin, std::size_t end) {
      int* const counts = counts_of(part);
      std::fill_n(counts, job.points.x, 0);
      for (std::size_t atom = begin; atom < end; ++atom) {
        const vec3<double> place = job.grid_position(atom);
        const vec3<int> corner = place.as<int>();
        placed_.data()[atom] = {corner, static_cast<int>(atom), (place - corner.as<double>()).as<T>(),
                                job.charges.checked(atom, job.status)};
        ++counts[corner.x];
      }
    });
    int next = 0;
    for (int x = 0; x < job.points.x; ++x) {
      starts_.data()[x] = next;
      for (int part = 0; part < parts_; ++part) next += std::exchange(counts_of(part)[x], next);
    }
    starts_.data()[job.points.x] = next;
    for_each_part(executor, parts_, job.atoms, [&](int part, std::size_t begin, std::size_t end) {
      int* const places = counts_of(part);
      for (const placed_atom<T>& atom : placed_.view().slice(begin, end - begin))
        sorted_.data()[places[atom.corner.x]++] = atom;
    });
  }

  template <int Order, class Job, int Lanes = native_lanes<T>>
  void spread(const host_executor& executor, const Job& job) {
    each_share_of_planes(executor, [&](int begin, int end) {
      std::fill(grid_.at(begin, 0, 0), grid_.at(end, 0, 0), T{0});
      stencil_batch<Order, T, Lanes> batch;
      for (int x = begin - (Order - 1); x < end; ++x) {
        const int home = x < 0 ? x + job.points.x : x;
        each_batch(starts_.data()[home], starts_.data()[home + 1], [&](const placed_atom<T>* atoms, int count) {
          batch.template weigh<false>(job.window, atoms, count);
          batch.spread(grid_, atoms, count, x, std::max(begin - x, 0), std::min(end - x, Order));
        });
      }
      for (int x = begin; x < end; ++x) fold(x, Order, job.grid);
    });
  }

  template <int Order, class Job, int Lanes = native_lanes<T>>
  void gather(const host_executor& executor, const Job& job) {
    for_each(
        executor, job.points.x, [&](std::size_t x) { unfold(static_cast<int>(x), job.potentials); }, planes_a_thread());
    for_each_part(executor, parts_, job.atoms, [&](int, std::size_t begin, std::size_t end) {
      stencil_batch<Order, T, Lanes> batch;
      each_batch(begin, end, [&](const placed_atom<T>* atoms, int count) {
        batch.template weigh<true>(job.window, atoms, count);
        small_array<vec4<T>, batch_capacity> fields;
        batch.gather(grid_, atoms, count, fields.elements);
        for (int k = 0; k < count; ++k) job.results[atoms[k].index] = job.result(fields[k], atoms[k].charge);
      });
    });
  }

 private:
  static constexpr std::size_t points_a_thread = 2048;  ///< Fewer are not worth one.
  static constexpr std::size_t points_an_atom = 64;     ///< Spreading an atom takes as long as clearing so many.

  /// Whole cache lines, so that threads share none.
  [[nodiscard]] std::size_t counts_stride() const { return (grid_.points.x / 16 + std::size_t{1}) * 16; }
  [[nodiscard]] std::size_t planes_a_thread() const { return points_a_thread / grid_.plane() + 1; }

  template <class Visit>
  void each_batch(std::size_t begin, std::size_t end, const Visit& visit) const {
    for (std::size_t first = begin; first < end; first += batch_capacity)
      visit(sorted_.data() + first, static_cast<int>(std::min<std::size_t>(end - first, batch_capacity)));
  }

  /// Calls `work(begin, end)` side by side, for runs of planes that are about the same work.
  template <class Work>
  void each_share_of_planes(const host_executor& executor, const Work& work) const {
    const int planes = grid_.points.x;
    const int parts = std::min(std::max(parts_, parts_for(executor, planes, planes_a_thread())), planes);
    const auto work_before = [&](int x) { return points_an_atom * starts_.data()[x] + x * grid_.plane(); };
    const auto edge = [&](int part) {
      const std::size_t share = 2 * work_before(planes) * part / parts;
      int x = 0;
      while (x < planes && work_before(x) + work_before(x + 1) < share) ++x;
      return x;
    };
    for_each_part(executor, parts, parts, [&](int part, std::size_t, std::size_t) {
      if (edge(part) < edge(part + 1)) work(edge(part), edge(part + 1));
    });
  }

  /// Copies a plane to the mesh, and adds its margins to the points that they stand for.
  void fold(int x, int order, T* mesh) const {
    const auto [planes, rows, length] = grid_.points;
    for (int y = 0; y < rows; ++y) {
      T* const row = grid_.at(x, y, 0);
      if (y < order - 1) {
        for (int z = 0; z < length + order - 1; ++z) row[z] += row[rows * grid_.row() + z];
      }
      for (int z = 0; z < order - 1; ++z) row[z] += row[length + z];
      std::copy_n(row, length, mesh + (static_cast<std::size_t>(x) * rows + y) * length);
    }
  }

  /// Copies a plane from the mesh, and fills its margins.
  void unfold(int x, const T* mesh) const {
    const auto [planes, rows, length] = grid_.points;
    for (int y = 0; y < rows + grid_.margin; ++y) {
      T* const row = grid_.at(x, y, 0);
      std::copy_n(mesh + (static_cast<std::size_t>(x) * rows + (y < rows ? y : y % rows)) * length, length, row);
      for (int z = 0; z < grid_.margin; ++z) row[length + z] = row[z];
    }
  }

  padded_grid<T> grid_;
  int parts_;
  host_buffer<T> numbers_;
  host_buffer<placed_atom<T>> placed_;
  host_buffer<placed_atom<T>> sorted_;
  host_buffer<int> counts_;  ///< By thread and plane.
  host_buffer<int> starts_;  ///< By plane, and one more: its first atom among the sorted ones.
};

}  // namespace sparticle::detail
