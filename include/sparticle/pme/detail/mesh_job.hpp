#pragma once

// What spreading and gathering are given, and their arithmetic for one atom, on either back end.

#include <cmath>
#include <cstddef>
#include <type_traits>

#include <sparticle/core/box_input.hpp>
#include <sparticle/core/detail/small_array.hpp>
#include <sparticle/core/detail/vec4.hpp>
#include <sparticle/evaluation/detail/charges.hpp>
#include <sparticle/evaluation/detail/mesh_link.hpp>
#include <sparticle/evaluation/detail/status.hpp>
#include <sparticle/ewald/parameters.hpp>
#include <sparticle/particles/arrays.hpp>
#include <sparticle/pme/mesh_choice.hpp>

namespace sparticle::detail {

/// The mesh's box, in the executor's memory.
template <real T>
struct mesh_geometry {
  box cell;
  vec3<vec3<T>> duals;
  int open_axis;       ///< −1 unless it is a slab.
  double slab_height;  ///< The height of the caller's box along that axis.
};

template <real T>
SPARTICLE_HD mesh_geometry<T> geometry_of(const box& given, double slab_factor) {
  const box cell = mesh_box(given, slab_factor);
  return {cell,
          {cell.dual(0).as<T>(), cell.dual(1).as<T>(), cell.dual(2).as<T>()},
          slab_factor > 0 ? open_axis(given) : -1,
          given.height(open_axis(given))};
}

/// Derives the mesh's box from the system's. If the host has not seen that, it also notes whether the mesh still fits.
template <real T>
struct follow_mesh_box {
  gate status;
  const box_state* resident;
  mesh_geometry<T>* geometry;
  double slab_factor;
  double cutoff;
  bool unseen;
  bool chosen;  ///< Whether the parameters come from a tolerance, and `choice` is valid.
  mesh_choice choice;

  SPARTICLE_HD void operator()(std::size_t /*index*/) const {
    if (!status.open()) return;
    const box& given = resident->given;
    const bool slab = slab_factor > 0;
    *geometry = geometry_of<T>(given, slab_factor);
    status.shared->mesh_outgrown =
        unseen && (chosen ? !choice.fits(given) : slab && slab_factor < least_slab_factor(given, cutoff));
  }
};

/// Where the points that a job works on lie in the whole grid. On one rank they are all of it.
struct grid_frame {
  vec3<int> whole;
  vec3<int> origin;
  vec3<int> room;  ///< A stencil must start below this, counted from the origin.

  grid_frame(vec3<int> points, const grid_brick& brick, int order) : whole{points}, origin{brick.origin}, room{points} {
    for (int axis = 0; axis < 3; ++axis) {
      if (brick.extent[axis] < points[axis]) room[axis] = brick.extent[axis] - (order - 1);
    }
  }
};

template <real T, class Space, class Window>
struct mesh_job {
  using real_type = T;

  gate status;
  input_vectors<Space> positions;
  charges_view<T> charges;
  std::size_t atoms;
  double limit;
  const mesh_geometry<T>* geometry;
  grid_frame frame;
  vec3<int> points;     ///< Those of `grid`.
  vec3<double> offset;  ///< Added to fractional positions.
  Window window;
  T* grid;  ///< For the charges.
  const T* potentials;
  vec4<T>* results;  ///< By atom: force and potential.

  [[nodiscard]] SPARTICLE_HD std::size_t grid_size() const { return std::size_t{1} * points.x * points.y * points.z; }

  /// An atom's position in grid spacings, from 0 up to but not including `points`. It is in double, so that a large box
  /// costs no accuracy.
  [[nodiscard]] SPARTICLE_DETAIL_INLINE vec3<double> grid_position(std::size_t atom) const {
    const vec3<double> position = positions.load(atom);
    if (!within(position, limit)) {
      status.report(fault::position, atom);
      return {};
    }
    const vec3<double> fractional = geometry->cell.to_fractional(position) + offset;
    const auto wrap = [](double share, int size, int origin) {
      const double in_whole = (share - std::floor(share)) * size;
      const double place = (in_whole < size ? in_whole : 0) - origin;
      return place < 0 ? place + size : place;
    };
    const auto& [whole, origin, room] = frame;
    const vec3<double> place{wrap(fractional.x, whole.x, origin.x), wrap(fractional.y, whole.y, origin.y),
                             wrap(fractional.z, whole.z, origin.z)};
    if (place.x < room.x && place.y < room.y && place.z < room.z) return place;
    status.report(fault::left_brick, atom);
    return {};
  }

  /// Makes an atom's force and potential from `field`, which has the potential's gradient along the grid's axes and
  /// then its value.
  [[nodiscard]] SPARTICLE_DETAIL_INLINE vec4<T> result(vec4<T> field, T charge) const {
    const vec3<vec3<T>>& duals = geometry->duals;
    const vec3<T> whole = frame.whole.template as<T>();
    const vec3<T> slope = field.x * whole.x * duals.x + field.y * whole.y * duals.y + field.z * whole.z * duals.z;
    return join(-charge * slope, field.w);
  }
};

/// One atom's weights. Its stencil starts at the grid point below it: a shift that spreading and gathering share.
template <int Order, real T>
struct stencil {
  struct axis {
    small_array<T, Order> values;
    small_array<T, Order> slopes;
  };
  axis x;
  axis y;
  axis z;

  template <class Window>
  SPARTICLE_DETAIL_INLINE stencil(const Window& window, vec3<T> place) {
    window.template weights<Order>(place.x, x.values.elements, x.slopes.elements);
    window.template weights<Order>(place.y, y.values.elements, y.slopes.elements);
    window.template weights<Order>(place.z, z.values.elements, z.slopes.elements);
  }

  /// The gradient and the value of the potential whose points are `at(i, j, k)`.
  template <class At>
  [[nodiscard]] SPARTICLE_DETAIL_INLINE vec4<T> interpolate(const At& at) const {
    vec4<T> field{};
#if defined(__CUDA_ARCH__)
#pragma unroll(Order <= 6 ? Order : 1)
#endif
    for (int i = 0; i < Order; ++i) {
      vec3<T> plane{};
      SPARTICLE_DETAIL_UNROLL
      for (int j = 0; j < Order; ++j) {
        T value = 0;
        T slope = 0;
        SPARTICLE_DETAIL_UNROLL
        for (int k = 0; k < Order; ++k) {
          const T potential = at(i, j, k);
          value += potential * z.values[k];
          slope += potential * z.slopes[k];
        }
        plane += vec3<T>{value * y.values[j], value * y.slopes[j], slope * y.values[j]};
      }
      field = {field.x + plane.x * x.slopes[i], field.y + plane.y * x.values[i], field.z + plane.z * x.values[i],
               field.w + plane.x * x.values[i]};
    }
    return field;
  }
};

/// Calls `run` with the order as a `std::integral_constant`.
template <int Order = pme_parameters::lowest_order, class Run>
void with_order(int order, const Run& run) {
  if (order == Order) return run(std::integral_constant<int, Order>{});
  if constexpr (Order < pme_parameters::highest_order) with_order<Order + 1>(order, run);
}

/// Moves charges onto the grid and potentials back. Each back end has its own.
template <executor Executor, real T, class Summation>
class grid_transfer;

}  // namespace sparticle::detail
