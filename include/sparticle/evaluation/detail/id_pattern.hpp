#pragma once

// How the ids of a whole system follow from a `repeated_topology`. An atom's prototype is its index in that topology.
// A system that is given whole is one molecule, whose ids are their own prototypes.

#include <algorithm>
#include <climits>
#include <cstddef>
#include <vector>

#include <sparticle/core/copy.hpp>
#include <sparticle/core/math.hpp>
#include <sparticle/particles/repeated_topology.hpp>

namespace sparticle::detail {

/// The copies of one kind of molecule.
struct id_block {
  int first_id;
  int first_prototype;
  int atoms;
  int count;
};

/// The blocks in one memory space.
struct id_blocks {
  const id_block* blocks;
  int count;

  [[nodiscard]] SPARTICLE_HD int prototype_of(int id) const {
    const id_block& block = blocks[first_failing(count, [&](int k) { return blocks[k].first_id <= id; }) - 1];
    return block.first_prototype + (id - block.first_id) % block.atoms;
  }
};

template <executor Executor>
class id_pattern {
 public:
  /// The kinds must have so many atoms together. Waits.
  id_pattern(const Executor& executor, const std::vector<molecule_kind>& kinds, std::size_t prototypes)
      : prototypes_{prototypes} {
    double listed = 0;
    double all = 0;
    for (const auto& [atoms, count] : kinds) {
      listed += static_cast<double>(atoms);
      all += static_cast<double>(atoms) * static_cast<double>(count);
    }
    require(listed == static_cast<double>(prototypes), "the kinds of molecule have ", listed,
            " atoms together, but their topology has ", prototypes);
    require(all <= INT_MAX, "the system has ", all, " atoms; the limit is ", INT_MAX);

    int prototype = 0;
    for (const auto& [atoms, count] : kinds) {
      if (atoms == 0) continue;
      // Molecules that stand once may be bonded to each other, as the chains of a protein are.
      if (count != 1 || blocks_.empty() || blocks_.back().count != 1)
        blocks_.push_back({static_cast<int>(size_), prototype, 0, static_cast<int>(count)});
      blocks_.back().atoms += static_cast<int>(atoms);
      prototype += static_cast<int>(atoms);
      size_ += atoms * count;
    }
    resident_ = to_buffer(executor, blocks_);
  }

  /// The number of atoms in the whole system.
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] std::size_t prototypes() const noexcept { return prototypes_; }
  [[nodiscard]] const std::vector<id_block>& blocks() const noexcept { return blocks_; }

  [[nodiscard]] id_blocks on_host() const noexcept { return {blocks_.data(), static_cast<int>(blocks_.size())}; }
  [[nodiscard]] id_blocks resident() const noexcept { return {resident_.data(), static_cast<int>(blocks_.size())}; }

  [[nodiscard]] const id_block& block_of(int prototype) const {
    return *(std::ranges::upper_bound(blocks_, prototype, {}, &id_block::first_prototype) - 1);
  }

  /// By prototype, how many atoms it stands for.
  [[nodiscard]] std::vector<int> copies() const {
    std::vector<int> counts;
    for (const id_block& block : blocks_) counts.insert(counts.end(), block.atoms, block.count);
    return counts;
  }

  /// Throws unless two prototypes are in one molecule. `what` joins them.
  void require_together(int first, int second, const char* what) const {
    require(&block_of(first) == &block_of(second), "the ", what, " with atoms ", first, " and ", second,
            " lies in two kinds of molecule; that is possible only between neighbouring kinds with a count of 1");
  }

 private:
  std::size_t prototypes_;
  std::size_t size_ = 0;
  std::vector<id_block> blocks_;
  executor_buffer<id_block, Executor> resident_;
};

}  // namespace sparticle::detail
