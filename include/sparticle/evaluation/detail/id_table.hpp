#pragma once

// A hash table from an id to the atoms on this rank that have it. Its size follows theirs, and not the system's.

#include <bit>
#include <cstddef>
#include <cstdint>

#include <sparticle/core/buffer.hpp>
#include <sparticle/core/detail/atomics.hpp>
#include <sparticle/core/detail/loops.hpp>
#include <sparticle/core/view.hpp>

namespace sparticle::detail {

/// Each bucket starts a chain of atoms, in no fixed order. The links count from 1, so that 0 ends a chain.
struct id_chains {
  const std::int64_t* ids;
  int* heads;  ///< By bucket.
  int* links;  ///< By atom.
  std::uint64_t mask;

  /// Runs of 32 ids keep their order, so that a molecule's atoms share cache lines.
  [[nodiscard]] SPARTICLE_HD int& head(std::int64_t id) const {
    const auto bits = static_cast<std::uint64_t>(id);
    return heads[(scrambled(bits >> 5) + bits) & mask];
  }

  /// The index of an atom with this id for which `wanted(index)` holds, or −1.
  template <class Condition>
  [[nodiscard]] SPARTICLE_HD int find(std::int64_t id, const Condition& wanted) const {
    for (int atom = head(id) - 1; atom >= 0; atom = links[atom] - 1) {
      if (ids[atom] == id && wanted(atom)) return atom;
    }
    return -1;
  }
};

struct enter_id {
  id_chains table;

  SPARTICLE_HD void operator()(std::size_t atom) const {
    table.links[atom] = atomic_exchange(&table.head(table.ids[atom]), static_cast<int>(atom) + 1);
  }
};

template <executor Executor>
class id_table {
 public:
  /// Enters these ids in the place of the old ones. The result is valid as long as they are, and until the next call.
  /// Does not wait.
  [[nodiscard]] id_chains fill(const Executor& executor, view<const std::int64_t, typename Executor::space> ids) {
    const std::size_t buckets = std::bit_ceil(ids.size() + 1);
    reserve(executor, heads_, buckets);
    reserve(executor, links_, ids.size(), ids.size() / 8);
    executor.zero_bytes(heads_.data(), buckets * sizeof(int));
    const id_chains table{ids.data(), heads_.data(), links_.data(), buckets - 1};
    for_each(executor, ids.size(), enter_id{table});
    return table;
  }

 private:
  executor_buffer<int, Executor> heads_;
  executor_buffer<int, Executor> links_;
};

}  // namespace sparticle::detail
