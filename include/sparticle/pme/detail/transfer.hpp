#pragma once

// Spreading and gathering on the host.

#include <algorithm>
#include <array>
#include <cstddef>

#include <sparticle/core/detail/loops.hpp>
#include <sparticle/core/host_executor.hpp>
#include <sparticle/pme/detail/mesh_job.hpp>

namespace sparticle::detail {

template <real T, class Summation>
class grid_transfer<host_executor, T, Summation> {
 public:
  grid_transfer(const host_executor& executor, vec3<int> /*points*/, std::size_t atoms, double /*atoms_per_cell*/)
      : placed_{executor.allocate<placed_atom>(atoms)} {}

  template <int Order, class Job>
  void sort(const host_executor& executor, const Job& job) {
    for_each(executor, job.atoms, [&](std::size_t atom) {
      const vec3<double> place = job.grid_position(atom);
      const vec3<int> corner = place.as<int>();
      placed_.data()[atom] = {corner, (place - corner.as<double>()).as<T>(), job.charges.checked(atom, job.status)};
    });
  }

  /// Each thread owns some planes and takes the atoms in order, so it needs no atomics and the sums are repeatable.
  template <int Order, class Job>
  void spread(const host_executor& executor, const Job& job) {
    const std::size_t plane = job.grid_size() / job.points.x;
    const int parts = std::min(parts_for(executor, job.atoms, 256), job.points.x);
    for_each_part(executor, parts, job.points.x, [&](int, std::size_t begin, std::size_t end) {
      std::fill(job.grid + begin * plane, job.grid + end * plane, T{0});
      const auto owned = [&](std::size_t offset) { return offset >= begin * plane && offset < end * plane; };
      for (const placed_atom& atom : placed_.view()) {
        const auto along_x = offsets<Order>(atom.corner.x, job.points.x, plane);
        if (atom.charge == 0 || std::none_of(along_x.begin(), along_x.end(), owned)) continue;
        const auto along_y = offsets<Order>(atom.corner.y, job.points.y, job.points.z);
        const auto along_z = offsets<Order>(atom.corner.z, job.points.z, 1);
        const stencil<Order, T> weights{job.window, atom.place};
        for (int i = 0; i < Order; ++i) {
          if (!owned(along_x[i])) continue;
          for (int j = 0; j < Order; ++j) {
            const T share = atom.charge * weights.x.values[i] * weights.y.values[j];
            for (int k = 0; k < Order; ++k)
              job.grid[along_x[i] + along_y[j] + along_z[k]] += share * weights.z.values[k];
          }
        }
      }
    });
  }

  template <int Order, class Job>
  void gather(const host_executor& executor, const Job& job) {
    for_each(executor, job.atoms, [&](std::size_t index) {
      const placed_atom& atom = placed_.data()[index];
      const auto along_x = offsets<Order>(atom.corner.x, job.points.x, job.grid_size() / job.points.x);
      const auto along_y = offsets<Order>(atom.corner.y, job.points.y, job.points.z);
      const auto along_z = offsets<Order>(atom.corner.z, job.points.z, 1);
      const auto at = [&](int i, int j, int k) { return job.grid[along_x[i] + along_y[j] + along_z[k]]; };
      job.results[index] = job.result(stencil<Order, T>{job.window, atom.place}.interpolate(at), atom.charge);
    });
  }

 private:
  struct placed_atom {
    vec3<int> corner;
    vec3<T> place;
    T charge;
  };

  template <int Order>
  static std::array<std::size_t, Order> offsets(int first, int points, std::size_t stride) {
    std::array<std::size_t, Order> result{};
    for (int k = 0; k < Order; ++k) result[k] = stride * (first + k < points ? first + k : first + k - points);
    return result;
  }

  host_buffer<placed_atom> placed_;
};

}  // namespace sparticle::detail
