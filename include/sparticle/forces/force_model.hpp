#pragma once

#include <array>
#include <functional>
#include <optional>
#include <vector>

#include <sparticle/evaluation/evaluator.hpp>
#include <sparticle/pme/mesh_watch.hpp>

namespace sparticle {

/// Which of a force model's terms one calculator has. By default it has all; over MPI, several share them.
struct term_selection {
  bool pairs = true;                           ///< With the special pairs, the self term and the tail.
  bool mesh = true;                            ///< That of the charges, and that of dispersion.
  std::optional<pme_parameters> parameters{};  ///< If given, they replace those of the model, or its tolerance.
  int earlier_choices = 0;                     ///< How often PME's parameters have been chosen for this system before.
  bool within_cutoff = false;       ///< Whether a Coulomb cut-off that is chosen must not exceed the model's.
  double earlier_cutoff = 0;        ///< The one that was chosen before, and that stays. 0 if there is none.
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
  std::array<double, 5> signature{};  ///< Numbers by which ranks can tell that their force fields differ.
  any_van_der_waals van_der_waals{};
  bool has_dispersion_mesh = false;

  /// Adds the selected terms to an evaluator, and returns the watch over the mesh's parameters if there is one.
  std::function<mesh_watch<T, Executor>*(evaluator<T, Executor>&, const term_selection&)> add_terms{};
};

}  // namespace sparticle
