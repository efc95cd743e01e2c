#pragma once

#include <cstddef>
#include <vector>

#include <sparticle/core/error.hpp>
#include <sparticle/particles/topology.hpp>

namespace sparticle::detail {

/// The van der Waals tail of a uniform system, times its volume.
struct tail_sums {
  double energy = 0;
  double virial = 0;
  std::vector<double> by_type;  ///< One atom's share of the energy. Empty if there is no correction.

  template <class Model>
  tail_sums(const Model& model, const topology& atoms) {
    if constexpr (requires { model.tail(0, 0); }) {
      if (!model.has_tail()) return;
      require_whole(atoms, "the tail correction");
      std::vector<double> counts(static_cast<std::size_t>(model.type_count()));
      for (const int type : atoms.types) ++counts[type];
      by_type.resize(counts.size());
      for (int first = 0; first < model.type_count(); ++first) {
        for (int second = 0; second < model.type_count() && counts[first] > 0; ++second) {
          const auto term = model.tail(first, second);
          by_type[first] += counts[second] * term.energy;
          virial += counts[first] * counts[second] * term.virial;
        }
        energy += counts[first] * by_type[first];
      }
    }
  }
};

}  // namespace sparticle::detail
