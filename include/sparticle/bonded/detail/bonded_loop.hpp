#pragma once

// One loop over all kinds of interaction, so that a molecule costs one launch.

#include <cstddef>

#include <sparticle/bonded/detail/interactions.hpp>
#include <sparticle/core/detail/pass.hpp>

namespace sparticle::detail {

/// A run of the loop's indices.
struct index_run {
  std::size_t first = 0;
  std::size_t count = 0;

  [[nodiscard]] SPARTICLE_HD bool has(std::size_t index) const { return index - first < count; }
  [[nodiscard]] std::size_t end() const { return first + count; }
};

/// The interactions of one kind, and the indices that stand for them.
template <class Interaction>
struct interaction_run : index_run {
  const Interaction* interactions = nullptr;

  /// Takes its interactions and the indices after those of the earlier runs, and returns the new end. It starts at a
  /// multiple of 32, so that all lanes of a warp take the same branch.
  std::size_t place_after(std::size_t earlier_end, const Interaction* given, std::size_t given_count) {
    first = (earlier_end + 31) / 32 * 32;
    count = given_count;
    interactions = given;
    return end();
  }

  /// Reads the whole interaction at once, since the sums that follow might overwrite it for all the compiler knows.
  [[nodiscard]] SPARTICLE_HD Interaction operator[](std::size_t index) const { return interactions[index - first]; }
};

template <real T>
struct bonded_loop {
  interaction_run<cmap_interaction<T>> cmap;
  interaction_run<form_interaction<4, periodic_form<T>>> torsions;
  interaction_run<form_interaction<4, ryckaert_bellemans_form<T>>> ryckaert_bellemans;
  interaction_run<form_interaction<4, improper_form<T>>> impropers;
  interaction_run<form_interaction<3, harmonic_form<T>>> angles;
  interaction_run<form_interaction<2, harmonic_form<T>>> springs;  ///< The bonds, and then Urey-Bradley's.
  interaction_run<restraint_interaction<T>> restraints;
  interaction_run<pair_interaction<T>> pairs;  ///< The last run.
  box anchor_box;

  /// If not null, it gets each interaction's energy at its index. The pairs' Coulomb energies follow after the last.
  T* energies = nullptr;

  SPARTICLE_DETAIL_INLINE void operator()(std::size_t index, const auto& atoms, auto& sums) const {
    T energy = 0;
    if (cmap.has(index)) {
      energy = cmap[index].add_to(atoms, sums);
    } else if (torsions.has(index)) {
      energy = torsions[index].add_to(atoms, sums);
    } else if (ryckaert_bellemans.has(index)) {
      energy = ryckaert_bellemans[index].add_to(atoms, sums);
    } else if (impropers.has(index)) {
      energy = impropers[index].add_to(atoms, sums);
    } else if (angles.has(index)) {
      energy = angles[index].add_to(atoms, sums);
    } else if (springs.has(index)) {
      energy = springs[index].add_to(atoms, sums);
    } else if (restraints.has(index)) {
      energy = restraints[index].add_to(atoms, sums, anchor_box);
    } else if (pairs.has(index)) {
      const pair_energies<T> found = pairs[index].add_to(atoms, sums);
      energy = found.van_der_waals;
      if (energies != nullptr) energies[index + pairs.count] = found.coulomb;
    }
    if (energies != nullptr) energies[index] = energy;
  }
};

inline constexpr int bonded_kinds = sizeof(bonded_energies) / sizeof(double);

/// Adds up the interactions' energies by kind.
template <real T>
struct sum_by_kind : pass<bonded_kinds> {
  const T* energies;
  small_array<index_run, bonded_kinds> kinds;  ///< In the order of `bonded_energies`.

  SPARTICLE_HD void operator()(std::size_t index, totals& sums) const {
    const double energy = energies[index];
    SPARTICLE_DETAIL_UNROLL
    for (int kind = 0; kind < bonded_kinds; ++kind) sums[kind] += kinds[kind].has(index) ? energy : 0;
  }
};

}  // namespace sparticle::detail
