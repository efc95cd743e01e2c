#pragma once

// What the benchmarks and tests that run over MPI share.

#include <cstdint>
#include <utility>
#include <vector>

#include "programs/common/ranks.hpp"
#include "support/calculators.hpp"

namespace support {

using programs::vectors;

template <sp::real T, class Executor>
sp::distributed_calculator<T, Executor> make_distributed(const Executor& executor, const sp::domain_grid& grid,
                                                         const system& given) {
  return {executor, grid, given.topology, given.model, given.lists};
}

template <sp::real T, class Executor>
using placed_atoms = sp::particle_set<Executor, sp::field::position<T>, sp::field::id, sp::field::image>;

/// All atoms on one rank, from where a repartition spreads them.
template <sp::real T, class Executor>
placed_atoms<T, Executor> atoms_on(const Executor& executor, bool this_rank, const vectors& positions) {
  placed_atoms<T, Executor> atoms{executor, this_rank ? positions.size() : 0};
  std::vector<sp::vec3<T>> narrow;
  std::vector<std::int64_t> ids;
  for (std::size_t id = 0; id < atoms.size(); ++id) {
    narrow.push_back(positions[id].as<T>());
    ids.push_back(static_cast<std::int64_t>(id));
  }
  sp::copy(executor, narrow, atoms.template get<sp::field::position<T>>());
  sp::copy(executor, ids, atoms.template get<sp::field::id>());
  executor.zero_bytes(atoms.template get<sp::field::image>().data(), ids.size() * sizeof(sp::vec3<int>));
  executor.synchronize();
  return atoms;
}

/// A box of water as one molecule with a count, and one rank's share of its atoms.
struct water_part {
  system molecule;
  std::vector<sp::molecule_kind> kinds;
  std::vector<std::int64_t> ids;
  sp::initial_state start;
};

/// The first `parts` ranks each get a run of the molecules.
inline water_part water_in_parts(const system& whole, std::size_t rank, std::size_t parts) {
  const std::size_t count = whole.positions.size() / 3;
  const auto first = [](const auto& all, int size) { return std::vector(all.begin(), all.begin() + size); };
  const sp::topology& atoms = whole.topology;
  water_part part{
      {.topology =
           {first(atoms.types, 3), first(atoms.charges, 3), first(atoms.exclusions, 3), {}, first(atoms.waters, 1)},
       .model = whole.model,
       .masses = first(whole.masses, 3),
       .water = whole.water},
      {{3, count}},
      {},
      {whole.box}};
  for (std::size_t id = 3 * (count * rank / parts); rank < parts && id < 3 * (count * (rank + 1) / parts); ++id) {
    part.ids.push_back(static_cast<std::int64_t>(id));
    part.start.positions.push_back(whole.positions[id]);
  }
  return part;
}

/// One vector of each of all ranks' atoms, in the order of the ids, on every rank.
template <sp::real T>
vectors by_id(const sp::communicator& ranks, std::size_t total, const std::vector<std::int64_t>& ids,
              const std::vector<sp::vec3<T>>& own) {
  std::vector<double> numbers(3 * total);
  for (std::size_t k = 0; k < 3 * ids.size(); ++k)
    numbers[3 * ids[k / 3] + k % 3] += own[k / 3][static_cast<int>(k % 3)];
  numbers = ranks.sum(std::move(numbers));
  vectors all(total);
  for (std::size_t id = 0; id < total; ++id) all[id] = {numbers[3 * id], numbers[3 * id + 1], numbers[3 * id + 2]};
  return all;
}

}  // namespace support
