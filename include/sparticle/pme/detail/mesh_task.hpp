#pragma once

// What a `mesh_tuner` is given.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include <sparticle/pme/mesh_choice.hpp>

namespace sparticle::detail {

/// The ranks that share a mesh. One of them does the FFTs for all, so the grid weighs more than on one rank.
struct mesh_team {
  int domains = 1;
  bool dedicated = false;   ///< Whether that rank has no domain.
  bool in_a_row = false;    ///< Whether its domain can be the smaller by its FFTs.
  double point_travel = 0;  ///< The microseconds that a point of the grid takes to that rank and back.
};

/// The system that a mesh is to be chosen for.
struct mesh_task {
  box cell;
  std::size_t atoms = 0;
  charge_moments charges{};
  double density = 0;                           ///< Where the atoms are.
  std::optional<double> van_der_waals_force{};  ///< The typical one of the model, if there is one.
  bool drifting = false;                        ///< Earlier choices have not lasted, so this one leaves more room.
  bool rearranging = false;         ///< The pattern of the charges keeps changing, so this choice must not rely on it.
  double cutoff = 0;                ///< That of the last choice, if there is one.
  double van_der_waals_share = 0;   ///< As in `system_state`.
  std::optional<mesh_team> team{};  ///< Over MPI, where the Coulomb cut-off is never made the longer.
};

/// The density where the atoms are, or in the mesh's box if that is higher.
inline double mesh_density(const pme_options& options, const box& cell, std::size_t atoms, double local_density) {
  const double volume = mesh_box(cell, slab_factor(options, {})).volume();
  return std::max(local_density, static_cast<double>(atoms) / volume);
}

/// One evaluation that a tuner asks for.
struct mesh_trial {
  pme_parameters parameters;
  bool with_van_der_waals = false;
  double grid_shift = 0;  ///< In spacings, along each axis.
};

/// Makes that evaluation, and gives the forces on the host.
template <real T>
using trial_forces = std::function<std::vector<vec3<T>>(const mesh_trial&)>;

}  // namespace sparticle::detail
