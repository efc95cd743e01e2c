#pragma once

// How a program starts MPI, and names what it runs on.

#include <mpi.h>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include <sparticle/distributed/host.hpp>
#if defined(__CUDACC__)
#include <sparticle/distributed/cuda.cuh>
#endif

#include "programs/common/backend.hpp"
#include "programs/common/calculators.hpp"

// The library `programs_ranks` compiles these once, for all programs and tests.
namespace sparticle {

extern template class distributed_calculator<float, host_executor>;
extern template class distributed_calculator<double, host_executor>;
extern template class distributed_simulation<float, host_executor>;
extern template class distributed_simulation<double, host_executor>;
#if defined(__CUDACC__)
extern template class distributed_calculator<float, cuda_executor>;
extern template class distributed_calculator<double, cuda_executor>;
extern template class distributed_simulation<float, cuda_executor>;
extern template class distributed_simulation<double, cuda_executor>;
#endif

}  // namespace sparticle

namespace programs {

/// MPI runs while this lives.
struct mpi_session {
  mpi_session() {
    int provided = 0;
    if (MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided) != MPI_SUCCESS)
      throw sp::error{"cannot start MPI"};
  }
  mpi_session(mpi_session&&) = delete;
  ~mpi_session() { MPI_Finalize(); }
};

/// Selects this rank's GPU. The ranks of a node take its GPUs in turn.
inline void choose_gpu([[maybe_unused]] const sp::communicator& ranks) {
#if defined(__CUDACC__)
  int count = 0;
  if (!sp::cuda_available()) return;
  check_cuda(cudaGetDeviceCount(&count), "count the GPUs");
  check_cuda(cudaSetDevice(ranks.rank_on_node() % count), "choose a GPU");
#endif
}

/// The names for --transport, in the order of `sp::transport`.
inline constexpr std::array<std::string_view, 4> transport_names{"auto", "ipc", "direct-mpi", "staged"};

inline sp::transport transport_named(const std::string& name) {
  return static_cast<sp::transport>(std::find(transport_names.begin(), transport_names.end(), name) -
                                    transport_names.begin());
}

/// Describes the ranks' work, as in "2 x 2 x 1 domains and a PME rank, ipc".
template <class Calculator>
std::string describe_layout(const Calculator& calculator) {
  const sp::domain_grid& grid = calculator.grid();
  const auto [x, y, z] = grid.shape();
  return text(x, " x ", y, " x ", z, " domains", grid.options().dedicated_pme_rank ? " and a PME rank" : "", ", ",
              transport_names[static_cast<std::size_t>(calculator.transport_to(grid.pme_rank()))]);
}

}  // namespace programs
