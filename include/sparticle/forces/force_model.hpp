#pragma once

#include <array>
#include <functional>
#include <optional>
#include <vector>

#include <sparticle/evaluation/detail/mesh_link.hpp>
#include <sparticle/evaluation/evaluator.hpp>
#include <sparticle/pme/mesh_watch.hpp>

namespace sparticle {

/// Which of a force model's terms one calculator has. By default it has all; over MPI, several share them.
struct term_selection {
  bool pairs = true;                           ///< With the special pairs, the self term and the tail.
  bool mesh = true;                            ///< That of the charges, and that of dispersion.
  std::optional<pme_parameters> parameters{};  ///< If given, they replace those of the model, or its tolerance.
  double grid_shift = 0;                       ///< Moves the grid of those parameters, as a `mesh_trial` does.
  detail::mesh_link* coulomb_link = nullptr;   ///< For meshes that several ranks share.
  detail::mesh_link* dispersion_link = nullptr;
  vec3<bool> cut{};                 ///< For a domain: the axes along which ghosts stand in for the images,
  std::vector<int> whole_counts{};  ///< and how many atoms of each type the whole system has.
};

/// A force field that has been compiled for one precision and one back end: the recipe from which calculators make
/// their terms. `model_of` makes one from policies, and a `force_field` converts to one.
template <real T, executor Executor>
struct force_model {
  double cutoff = 0;
  int type_count = 0;  ///< 0 if types do not matter.
  std::optional<water_geometry> tip4p{};
  std::optional<pme_options> mesh{};
  std::array<double, 7> signature{};  ///< Numbers by which ranks can tell that their force fields differ.
  any_van_der_waals van_der_waals{};
  bool has_dispersion_mesh = false;

  /// Adds the selected terms to an evaluator, and returns the watch over the mesh's parameters if there is one.
  std::function<mesh_watch<T, Executor>*(evaluator<T, Executor>&, const term_selection&)> add_terms{};

  /// Finds PME's parameters, for an owner of several calculators that makes the trials itself.
  std::function<detail::mesh_choice(const detail::mesh_task&, const detail::trial_forces<T>&)> choose_mesh{};
};

}  // namespace sparticle
