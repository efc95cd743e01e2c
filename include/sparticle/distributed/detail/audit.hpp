#pragma once

// Checks that the ranks agree about the system, and together have each part of it once. The checks are collective.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include <sparticle/core/detail/pass.hpp>
#include <sparticle/core/math.hpp>
#include <sparticle/core/view.hpp>
#include <sparticle/distributed/detail/network.hpp>
#include <sparticle/particles/repeated_topology.hpp>
#if defined(__CUDACC__)
#include <sparticle/core/detail/pass.cuh>
#endif

namespace sparticle::detail {

/// A hash of a number. Two different sets of numbers almost never have the same sum of hashes.
SPARTICLE_HD inline std::uint64_t hash_of(std::int64_t number) {
  return scrambled(static_cast<std::uint64_t>(number) + scramble_step);
}

/// Adds up two pieces of each id's hash. They are short enough for the sums to be exact.
struct add_hashes : pass<2> {
  const std::int64_t* ids;  ///< Null for all numbers from `first` on.
  std::size_t first = 0;

  SPARTICLE_HD void operator()(std::size_t atom, totals& sums) const {
    const std::uint64_t hash = hash_of(ids != nullptr ? ids[atom] : static_cast<std::int64_t>(first + atom));
    sums[0] += static_cast<double>(hash & 0x3fffff);
    sums[1] += static_cast<double>(hash >> 42);
  }
};

/// Checks that each id is on exactly one rank.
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

/// A hash of a topology that is `in_order`, by which ranks can tell whether they have the same one.
inline std::uint64_t fingerprint(const topology& atoms, const std::vector<molecule_kind>& kinds) {
  std::uint64_t print = atoms.size();
  const auto mix = [&](auto... numbers) {
    ((print = 31 * print + hash_of(std::bit_cast<std::int64_t>(numbers + 0.0))), ...);
  };
  for (const auto& [size, count] : kinds) mix(static_cast<double>(size), static_cast<double>(count));
  for (const int type : atoms.types) mix(type);
  for (const double charge : atoms.charges) mix(charge);
  for (const auto& [i, j] : atoms.exclusions) mix(i, j);
  for (const auto& [pair, van_der_waals, coulomb] : atoms.scaled_pairs) mix(pair[0], pair[1], van_der_waals, coulomb);
  for (const auto& [oxygen, hydrogens] : atoms.waters) mix(oxygen, hydrogens[0], hydrogens[1]);
  return print;
}

/// Refuses a value that is not the same as rank 0's.
template <class T>
void require_agreement(network& ranks, const T& value, const char* what) {
  require(ranks.broadcast(value, 0) == value, what, " differs from that of rank 0");
}

/// The same for numbers that two processors may round differently.
template <std::size_t Count>
void require_near_agreement(network& ranks, const std::array<double, Count>& values, const char* what) {
  const std::array<double, Count> first = ranks.broadcast(values, 0);
  for (std::size_t k = 0; k < Count; ++k) {
    require(!(std::abs(values[k] - first[k]) > 1e-6 * std::abs(first[k])), what, " differs from that of rank 0");
  }
}

}  // namespace sparticle::detail
