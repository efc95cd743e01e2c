#pragma once

// What the programs and tests that run over MPI share.

#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sparticle/distributed/host.hpp>
#if defined(__CUDACC__)
#include <sparticle/distributed/cuda.cuh>
#endif

#include "support/calculators/split.hpp"

namespace support {

/// MPI runs while this lives.
struct mpi_session {
  mpi_session() {
    int provided = 0;
    sp::detail::check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided), "start MPI");
  }
  mpi_session(const mpi_session&) = delete;
  mpi_session& operator=(const mpi_session&) = delete;
  mpi_session(mpi_session&&) = delete;
  mpi_session& operator=(mpi_session&&) = delete;
  ~mpi_session() { MPI_Finalize(); }
};

/// Deals a node's GPUs out to its ranks, in turn.
inline void choose_gpu([[maybe_unused]] const sp::communicator& ranks) {
#if defined(__CUDACC__)
  int count = 0;
  if (!sp::cuda_available()) return;
  sp::detail::check(cudaGetDeviceCount(&count), "count the GPUs");
  sp::detail::check(cudaSetDevice(ranks.rank_on_node() % count), "choose a GPU");
#endif
}

/// By `sp::transport`.
inline constexpr std::array<std::string_view, 4> transport_names{"auto", "ipc", "direct-mpi", "staged"};

inline sp::transport transport_named(const std::string& name) {
  return static_cast<sp::transport>(std::find(transport_names.begin(), transport_names.end(), name) -
                                    transport_names.begin());
}

/// As in "2 x 2 x 1 domains and a PME rank, ipc".
template <class Calculator>
std::string describe_layout(const Calculator& calculator) {
  const sp::domain_grid& grid = calculator.grid();
  const auto [x, y, z] = grid.shape();
  return sp::detail::text(x, " x ", y, " x ", z, " domains", grid.options().dedicated_pme_rank ? " and a PME rank" : "",
                          ", ", transport_names[static_cast<std::size_t>(calculator.transport_to(grid.pme_rank()))]);
}

template <sp::real T, class Executor>
sp::distributed_calculator<T, Executor> make_distributed(const Executor& executor, const sp::domain_grid& grid,
                                                         const system& given, sp::detail::split_model<Executor> parts) {
  return sp::detail::calculator_access::make<sp::distributed_calculator<T, Executor>>(
      std::move(parts), executor, grid, given.topology, given.model.lists);
}

template <sp::real T, class Executor>
sp::distributed_calculator<T, Executor> make_distributed(const Executor& executor, const sp::domain_grid& grid,
                                                         const system& given) {
  return make_distributed<T>(executor, grid, given, split_standard<T, Executor>(given.model));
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
