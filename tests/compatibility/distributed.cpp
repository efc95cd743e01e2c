// For two ranks.

#include <mpi.h>

#include <cstdint>
#include <vector>

#include <sparticle/core/units.hpp>
#if defined(__CUDACC__)
#include <sparticle/distributed/cuda.cuh>
#else
#include <sparticle/distributed/host.hpp>
#endif

#include "client.hpp"

void use_ranks(const backend& executor) {
  const sp::communicator ranks{MPI_COMM_WORLD};
  const double rank = ranks.rank();
  EXPECT(ranks.size() == 2 && ranks.rank_on_node() <= rank && ranks.sum({rank + 1})[0] == 3 &&
         ranks.maximum({rank})[0] == 1);
  auto sums = sp::to_buffer(executor, std::vector{1.0});
  sp::sum_over_ranks{ranks}(executor, sums.view());
  EXPECT(sp::to_vector(executor, sums)[0] == 2);

  const sp::box cell = sp::box::cubic(8);
  const sp::domain_grid grid{
      ranks,
      cell,
      {.shape = {{2, 1, 1}}, .origin = {}, .dedicated_pme_rank = false, .transport = sp::transport::automatic}};
  EXPECT(grid.domains() == 2 && grid.shape().x == 2 && grid.has_domain() && grid.pme_rank() == 1 &&
         grid.thickness(cell) == 4);
  EXPECT(grid.home(cell).low.x == rank / 2 && grid.neighbor({1, 0, 0}) == 1 - rank &&
         !grid.options().dedicated_pme_rank);

  // Two atoms a distance of sigma apart, one in each domain. Both start on rank 0.
  using position = sp::field::position<double>;
  const std::vector<sp::vec3<double>> start{{3.5, 1, 1}, {4.5, 1, 1}};
  const std::vector<std::int64_t> ids{0, 1};
  sp::particle_set<backend, position, sp::field::id> atoms{executor, rank == 0 ? 2U : 0U};
  if (rank == 0) {
    sp::copy(executor, start, atoms.view().get<position>());
    sp::copy(executor, ids, atoms.view().get<sp::field::id>());
  }
  sp::distributed_calculator calculator{
      executor, grid, {.types = {0, 0}}, sp::lennard_jones<double>{{1.0}, {1.0}, {.cutoff = 2.5}}};
  calculator.set_list_options({.lifetime = sp::list_lifetime::scheduled, .rebuild_interval = 4, .prune_interval = 2});
  calculator.retune();
  calculator.repartition(atoms, cell);
  const auto x = sp::xyz(atoms.view().get<position>());
  auto f = executor.allocate<double>(3 * calculator.size());
  EXPECT(!calculator.needs_repartition(x, cell));
  calculator.prune(x, cell);
  calculator.compute(x, cell, {.forces = sp::xyz(f), .energies = true});
  calculator.check();
  EXPECT(near(calculator.energies().virial.xx, 24) && near(sp::to_vector(executor, f)[0], 48 * rank - 24));
  EXPECT(calculator.ghosts() <= 1 && !calculator.parameters() && calculator.grid().ranks().size() == 2);
  const sp::transport used = calculator.transport_to(1 - ranks.rank());
  EXPECT(used == sp::transport::ipc || used == sp::transport::direct_mpi || used == sp::transport::staged);

  {
    sp::distributed_simulation steps{
        calculator,
        {.masses = {40, 40}},
        {.box = cell, .positions = start, .velocities = {{}, {}}},
        {.time_step = 0.002, .temperature = 100, .boltzmann_constant = sp::units::boltzmann_kj, .drift = 1e-4}};
    steps.run(20);
    steps.check();
    const sp::observables now = steps.measure();
    EXPECT(now.kinetic > 0.005 && near(now.conserved, 0, 1e-5) && steps.step() == 20 &&
           steps.lists().rebuild_interval > 0);
    EXPECT(sp::to_vector(executor, steps.ids())[0] == ranks.rank());
    EXPECT(steps.positions().size() + steps.velocities().size() + steps.forces().size() == 3);
    EXPECT(steps.gather().positions.size() == (rank == 0 ? 2U : 0U));
  }

  const auto fail_on_rank_1 = [&] { sp::communicator{MPI_COMM_WORLD}.run([&] { sp::box::cubic(1 - rank); }); };
  if (rank == 0) {
    EXPECT(thrown<sp::rank_error>(fail_on_rank_1).rank() == 1);
  } else {
    thrown<sp::invalid_argument>(fail_on_rank_1);
  }
}

int main() {
  MPI_Init(nullptr, nullptr);
  const int code = run(use_ranks);
  if (code == 1) MPI_Abort(MPI_COMM_WORLD, code);
  MPI_Finalize();
  return code;
}
