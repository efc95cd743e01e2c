#pragma once

#include <cstddef>
#include <vector>

#include <sparticle/particles/topology.hpp>

namespace sparticle {

/// One kind of molecule, and how often the system has it.
struct molecule_kind {
  std::size_t atoms = 0;
  std::size_t count = 1;
};

/// A system as kinds of molecule with counts, so that nobody needs a list of all its atoms.
///
/// `molecules` has one molecule of each kind, in the order of `kinds`. The system's atoms are numbered through all
/// copies of the first kind, then through those of the second, and so on.
struct repeated_topology {
  topology molecules{};
  std::vector<molecule_kind> kinds{};
};

}  // namespace sparticle
