#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include <sparticle/core/detail/fingerprint.hpp>
#include <sparticle/core/detail/pass.hpp>
#include <sparticle/core/view.hpp>
#include <sparticle/distributed/detail/network.hpp>
#if defined(__CUDACC__)
#include <sparticle/core/detail/pass.cuh>
#endif

namespace sparticle::detail {

/// Adds up two pieces of each id's hash. They are short enough for the sums to be exact.
struct add_hashes : pass<2> {
  const std::int64_t* ids;  ///< Null for all numbers from `first` on.
  std::size_t first = 0;

  SPARTICLE_HD void operator()(std::size_t atom, totals& sums) const {
    const std::uint64_t hash = hash_of(ids != nullptr ? static_cast<std::size_t>(ids[atom]) : first + atom);
    sums[0] += static_cast<double>(hash & 0x3fffff);
    sums[1] += static_cast<double>(hash >> 42);
  }
};

/// Checks that each id is on exactly one rank. Its calls are collective.
class census {
 public:
  census(network& ranks, std::size_t total) : total_{total} {
    const std::size_t first = total * ranks.rank() / ranks.size();
    const auto own =
        totals_of(host_executor{}, total * (ranks.rank() + 1) / ranks.size() - first, add_hashes{{}, nullptr, first});
    expected_ = ranks.reduce<double>({own[0], own[1]}, MPI_SUM);
  }

  /// Takes this rank's ids, which must all exist. `meanwhile` runs once their sums are queued, which saves a wait.
  /// Waits for the executor.
  template <executor Executor, class Work>
  void count(network& ranks, const Executor& executor, view<const std::int64_t, typename Executor::space> own,
             const Work& meanwhile) const {
    pass_memory<Executor> memory{executor, own.size(), add_hashes::count};
    const auto* const totals = memory.sum(executor, own.size(), add_hashes{{}, own.data()});
    meanwhile();
    const auto sums = fetch(executor, totals);
    if (ranks.reduce<double>({sums[0], sums[1]}, MPI_SUM) == expected_) return;
    std::vector<std::uint64_t> times(total_);
    for (const std::int64_t id : to_vector(executor, own)) ++times[id];
    times = ranks.reduce(std::move(times), MPI_SUM);
    const auto wrong = std::find_if(times.begin(), times.end(), [](std::uint64_t found) { return found != 1; });
    if (wrong == times.end()) return;
    throw invalid_argument{text("the ranks have ", *wrong, " atoms with the id ", wrong - times.begin(),
                                "; each id must stand once. They have ",
                                std::accumulate(times.begin(), times.end(), std::uint64_t{0}),
                                " atoms in all, and the topology has ", total_)};
  }

 private:
  std::size_t total_;
  std::vector<double> expected_;
};

}  // namespace sparticle::detail
