#pragma once

#include <cstddef>
#include <type_traits>
#include <vector>

#include <sparticle/core/error.hpp>
#include <sparticle/pair/detail/policy_access.hpp>
#include <sparticle/particles/topology.hpp>

namespace sparticle::detail {

/// The van der Waals tail of a uniform system, times its volume.
struct tail_sums {
  double energy = 0;
  double virial = 0;
  std::vector<double> by_type;  ///< One atom's share of the energy. Empty if there is no correction.

  tail_sums() = default;

  template <class Model>
  tail_sums(const Model& model, const topology& atoms) {
    if constexpr (std::is_base_of_v<model_with_tail, Model>) {
      if (!policy_access::has_tail(model)) return;
      require_whole(atoms, "the tail correction");
      std::vector<double> counts(static_cast<std::size_t>(model.type_count()));
      for (const int type : atoms.types) ++counts[type];
      by_type.resize(counts.size());
      for (int first = 0; first < model.type_count(); ++first) {
        for (int second = 0; second < model.type_count() && counts[first] > 0; ++second) {
          const tail_term term = policy_access::tail(model, first, second);
          by_type[first] += counts[second] * term.energy;
          virial += counts[first] * counts[second] * term.virial;
        }
        energy += counts[first] * by_type[first];
      }
    }
  }
};

}  // namespace sparticle::detail
