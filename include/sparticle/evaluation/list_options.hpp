#pragma once

#include <cstdint>
#include <optional>

namespace sparticle {

enum class list_lifetime : std::uint8_t {
  /// Never misses a pair: each evaluation looks at how far atoms and box have moved, which waits for the GPU once.
  checked,
  /// The caller prunes and rebuilds. An evaluation neither waits nor allocates, and can be captured in a graph.
  scheduled,
};

/// A search finds the outer list; pruning cuts that down to the inner list, which evaluations use.
struct list_options {
  list_lifetime lifetime = list_lifetime::checked;
  std::optional<double> outer_buffer{};  ///< The outer list's reach beyond the cut-off. Default: 0.2 cut-offs.
  std::optional<double> inner_buffer{};  ///< The inner list's. Default: 0.3 of the outer. If they are equal, one list.
  int rebuild_interval = 0;              ///< Scheduled: the most evaluations between two rebuilds. Required.
  int prune_interval = 0;                ///< Scheduled: the most between two prunes. Required with two lists.
  /// Scheduled, over MPI: how far an atom may move between two repartitions. A rank's part of PME's mesh reaches that
  /// far beyond its atoms. Default: two cut-offs.
  std::optional<double> farthest_move{};
};

}  // namespace sparticle
