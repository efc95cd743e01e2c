#pragma once

// OpenMM gives each particle a σ and an ε of its own. The library takes types.

#include <cstddef>
#include <optional>
#include <vector>

#include "description.hpp"

namespace sparticle_openmm {

/// σ and ε of each type.
struct type_table {
  std::vector<double> sigma;
  std::vector<double> epsilon;

  friend bool operator==(const type_table&, const type_table&) = default;
};

/// Throws `sparticle::invalid_argument` for a particle whose parameters the library cannot take.
void require_usable(const parameters& given);

/// Gives particles with equal σ and ε the same type, and returns the table of those types.
type_table assign_types(const std::vector<interaction>& particles, std::vector<int>& types);

/// The table of `count` types that were assigned before, unless two particles of one type now differ.
std::optional<type_table> table_of(const std::vector<interaction>& particles, const std::vector<int>& types,
                                   std::size_t count);

}  // namespace sparticle_openmm
