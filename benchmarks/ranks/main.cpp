// Times whole steps and repartitions over MPI, counts a rank's bytes and memory, and checks the forces that it has
// timed.

#include <malloc.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "benchmarks/particles.hpp"
#include "benchmarks/ranks/model.hpp"
#include "benchmarks/ranks/turns.hpp"
#include "support/dynamics.hpp"
#include "support/ranks.hpp"

namespace {

using namespace bench;

struct settings {
  sp::domain_options domains;
  int steps = 1000;
  std::optional<double> coulomb_cutoff;
  bool plain = false;
  bool alone = false;
  bool memory = false;
};

/// As in bench_md.
const sp::simulation_options dynamics{.time_step = 0.002,
                                      .temperature = 300,
                                      .boltzmann_constant = sp::units::boltzmann_kj,
                                      .relaxation_time = 2.0,
                                      .drift = 5.6e-5,
                                      .seed = 1};

programs::system water(const std::string& name, const settings& chosen) {
  programs::system given = support::workload(name);
  sp::detail::require(3 * given.topology.waters.size() == given.positions.size(), name, " is not a box of water");
  given.model.lennard_jones.shifted = given.model.coulomb.shifted = true;
  choose_mesh(given.model, "auto", chosen.coulomb_cutoff);
  return given;
}

std::size_t heap_bytes() {
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

/// Warms a simulation up, and returns the milliseconds for a step over whole lifetimes of its lists.
double time_steps(auto& simulation, int steps) {
  simulation.run(steps);
  simulation.check();
  const int lifetime = simulation.lists().rebuild_interval;
  steps = (steps + lifetime - 1) / lifetime * lifetime;
  return wall_milliseconds([&] {
           simulation.run(steps);
           simulation.check();
         }) /
         steps;
}

std::string describe_lists(const sp::list_options& lists) {
  return brief("outer ", lists.outer_buffer.value_or(0), " every ", lists.rebuild_interval, ", inner ",
               lists.inner_buffer.value_or(0), " every ", lists.prune_interval);
}

template <sp::real T, class Executor>
class benchmark {
 public:
  benchmark(sp::communicator ranks, const Executor& executor, std::string name, const settings& chosen)
      : ranks_{std::move(ranks)}, memory_{executor}, name_{std::move(name)}, chosen_{chosen} {}

  /// Returns whether the forces meet PME's tolerance.
  bool run() {
    // No rank keeps more than one molecule and its own part of the positions.
    const auto [molecule, kinds, ids, start] = support::water_in_parts(
        water(name_, chosen_), ranks_.rank(), ranks_.size() - (chosen_.domains.dedicated_pme_rank ? 1 : 0));
    const std::size_t heap = heap_bytes();
    calculator_type forces{executor(), sp::domain_grid{ranks_, start.box, chosen_.domains},
                           sp::repeated_topology{molecule.topology, kinds}, molecule.model};
    sp::distributed_simulation simulation{forces, programs::bodies_of(molecule), ids, start, dynamics};
    const double step = largest(time_steps(simulation, chosen_.steps));
    const bool counts = ranks_.rank() != forces.grid().pme_rank() || ranks_.size() == 1;
    const auto used = ranks_.maximum({counts ? 1e-6 * static_cast<double>(heap_bytes() - heap) : 0,
                                      counts ? 1e-6 * static_cast<double>(memory_.bytes()) : 0});
    lists_ = simulation.lists();
    print("sparticle ranks", step, programs::describe_layout(forces), "; ", describe_lists(lists_), "; ",
          describe(forces.parameters()));
    print("sparticle memory", used[0] + used[1], "MB on the fullest rank but the PME rank; heap=", used[0],
          " device=", used[1]);
    if (chosen_.memory) return true;

    programs::system given = water(name_, chosen_);
    given.positions = support::by_id(ranks_, given.positions.size(), sp::to_vector(executor(), simulation.ids()),
                                     sp::to_vector(executor(), simulation.positions()));
    const programs::vectors found =
        support::by_id(ranks_, given.positions.size(), sp::to_vector(executor(), simulation.ids()),
                       sp::to_vector(executor(), simulation.forces()));
    double error = 0;
    double plain = 0;
    ranks_.run([&] {
      if (ranks_.rank() != 0) return;
      error = support::relative_error(found, converged_forces(executor(), given));
      if (chosen_.plain) plain = time_plain(step);
    });
    step_parts parts{.repartition = time_repartition(forces, given, error) / lists_.rebuild_interval};
    if (chosen_.alone) time_parts(forces, programs::bodies_of(molecule), {given.box, given.positions}, parts);
    if (chosen_.alone && ranks_.rank() == 0) print_model(name_, parts, plain);
    return error <= 4.2e-4;
  }

 private:
  using calculator_type = sp::distributed_calculator<T, Executor>;

  [[nodiscard]] const Executor& executor() const { return memory_.executor; }
  [[nodiscard]] double largest(double value) const { return ranks_.maximum({value})[0]; }

  void print(const std::string& who, double time, const auto&... notes) const {
    if (ranks_.rank() == 0) print_row(who, name_, time, notes...);
  }

  [[nodiscard]] double time_plain(double over_ranks) const {
    support::running_system<T, Executor> plain{executor(), water(name_, {}), dynamics};
    const double time = time_steps(plain.simulation, std::max(chosen_.steps, chosen_.alone ? 1000 : 0));
    print("sparticle plain", time, "ranks over plain=", over_ranks / time, "; ",
          describe_lists(plain.simulation.lists()), "; ", describe(plain.calculator->parameters()));
    return time;
  }

  /// Between two repartitions all atoms move by 0.05 nm along each axis, so that some change their rank. Returns the
  /// time of the slowest rank by itself, if that is asked for.
  double time_repartition(calculator_type& forces, const programs::system& given, double error) const {
    auto atoms = support::atoms_on<T>(executor(), ranks_.rank() == 0, given.positions);
    const auto positions = [&] { return atoms.template get<sp::field::position<T>>(); };
    const auto repartition = [&] {
      forces.repartition(atoms, given.box);
      executor().synchronize();
    };
    const auto median_of = [&](const auto& time) {
      std::vector<double> times;
      for (int round = 0; round < 7; ++round) {
        auto moved = sp::to_vector(executor(), positions());
        for (sp::vec3<T>& position : moved) position += sp::vec3<T>{T(0.05), T(0.05), T(0.05)};
        sp::copy(executor(), moved, positions());
        forces.compute(sp::xyz(positions()), given.box, {});
        forces.check();
        times.push_back(time());
      }
      return median(ranks_.maximum(times));
    };
    repartition();
    const double together = median_of([&] { return wall_milliseconds(repartition); });
    print("sparticle repartition", together, "error of the timed steps' forces=", error);
    if (!chosen_.alone) return 0;
    auto byte = executor().template allocate<char>(1);
    token turns{[&] {
      executor().zero_bytes(byte.data(), 1);
      executor().synchronize();
    }};
    const double alone = median_of([&] { return turns.time(repartition); });
    print("sparticle repartition alone", alone, "of the slowest rank");
    return alone;
  }

  /// The integrator's kernel, on the system's first waters.
  [[nodiscard]] double time_move(sp::body_description moving, const sp::initial_state& start, std::size_t atoms) const {
    if (atoms == 0) return 0;
    for (int oxygen = 3; static_cast<std::size_t>(oxygen) < atoms; oxygen += 3) {
      moving.masses.insert(moving.masses.end(), {moving.masses[0], moving.masses[1], moving.masses[2]});
      moving.waters.push_back({oxygen, {oxygen + 1, oxygen + 2}});
    }
    auto x = sp::to_buffer(executor(),
                           sp::host_view<const sp::vec3<T>>{support::converted<T>(start.positions).data(), atoms});
    auto v = sp::to_buffer(executor(), std::vector<sp::vec3<T>>(atoms));
    const auto f = sp::to_buffer(executor(), v);
    sp::bodies<T, Executor> waters{executor(), moving};
    sp::verlet integrator{waters, {1e-8}};
    integrator.begin_step(sp::xyz(x), sp::xyz(v), sp::xyz(f), start.box);
    return milliseconds(executor(), 20, [&] { integrator.next_step(sp::xyz(x), sp::xyz(v), sp::xyz(f), start.box); });
  }

  /// The time step is so short that the atoms stand still, and the same messages serve each step.
  void time_parts(calculator_type& forces, const sp::body_description& moving, const sp::initial_state& start,
                  step_parts& parts) const {
    sp::simulation_options still{
        .time_step = 1e-8, .temperature = 300, .boltzmann_constant = sp::units::boltzmann_kj, .lists = lists_};
    still.lists->rebuild_interval = 1 << 30;
    still.center_of_mass_interval = 0;
    sp::distributed_simulation simulation{forces, moving, start, still};
    const int steps = std::min(chosen_.steps, 20 * lists_.prune_interval);
    double step = 0;
    one_by_one(ranks_, [&] { step = median_of_five_batches(executor(), 1, [&] { simulation.run(steps); }) / steps; });

    const auto positions = sp::to_buffer(executor(), simulation.positions());
    std::map<std::string, std::vector<double>> stages;
    double move = 0;
    const auto time_of = [&](std::string_view prefix) {
      double sum = 0;
      for (const auto& [stage, times] : stages) sum += stage.starts_with(prefix) ? median(times) : 0;
      return sum;
    };
    one_by_one(ranks_, [&] {
      for (int round = 0; round < 15; ++round) {
        forces.prune(sp::xyz(positions), start.box);
        for (const auto& [stage, time] : forces.profile(sp::xyz(positions), start.box)) stages[stage].push_back(time);
      }
      forces.check();
      move = time_move(moving, start, forces.size());
      std::string rows;
      for (const auto& [stage, times] : stages) rows += brief("; ", stage, '=', median(times));
      print_row(text("rank ", ranks_.rank(), " alone"), name_, step, "atoms=", forces.size(),
                " ghosts=", forces.ghosts(), " halo bytes=", forces.traffic().halo,
                " mesh bytes=", forces.traffic().mesh, "; move=", move, rows);
    });
    parts.step = largest(step);
    parts.before = largest(move + time_of("mesh: sort") + time_of("mesh: spread"));
    parts.transform = largest(time_of("mesh: bricks") + time_of("mesh: FFTs") + time_of("mesh: solve"));
    parts.messages = largest(time_of("mesh: messages"));
    parts.after = largest(time_of("mesh: gather") + time_of("deliver"));
    parts.nonlocal = largest(time_of("nonlocal"));
    parts.halo_bytes = largest(static_cast<double>(forces.traffic().halo));
    parts.mesh_bytes = largest(static_cast<double>(forces.traffic().mesh));
  }

  sp::communicator ranks_;
  counted<Executor> memory_;
  std::string name_;
  settings chosen_;
  sp::list_options lists_;
};

}  // namespace

int main(int argc, char** argv) {
  programs::command_line line{
      "Times whole steps over MPI; start it with mpirun. Rows: who, workload, milliseconds, notes", "float"};
  std::vector<std::string> names{"water-1m"};
  std::string transport = "auto";
  std::vector<int> shape;
  settings chosen;
  line.option("workloads", names, "Boxes of water, such as water-24k or tip4p-192k");
  line.choice("--transport", transport, {programs::transport_names.begin(), programs::transport_names.end()},
              "Between GPUs");
  line.flag("--pme-rank", chosen.domains.dedicated_pme_rank, "The last rank does nothing but PME's FFTs");
  line.option("--domains", shape, "Along each box vector; by default the library's choice");
  line.option("--steps", chosen.steps, "So many warm up, and at least so many are timed");
  line.option("--coulomb-cutoff", chosen.coulomb_cutoff, "In nm; by default the library's choice");
  line.flag("--plain", chosen.plain, "Also time a simulation without MPI");
  line.flag("--alone", chosen.alone, "Time each rank by itself, and model a GPU for each. All must be on one node");
  line.flag("--memory", chosen.memory, "Stop after the row for the memory, with no check of the forces");
  return line.run(argc, argv, [&] {
    sp::detail::require(chosen.steps > 0, "--steps is ", chosen.steps, "; it must be positive");
    sp::detail::require(shape.empty() || shape.size() == 3, "--domains takes three numbers, not ", shape.size());
    if (!shape.empty()) chosen.domains.shape = {shape[0], shape[1], shape[2]};
    const programs::mpi_session session;
    const sp::communicator ranks{MPI_COMM_WORLD};
    chosen.domains.transport = programs::transport_named(transport);
    if (line.backend() != "host") programs::choose_gpu(ranks);
    return programs::with_backend(line, [&]<class T, class Executor>(const Executor& executor, T) {
      bool right = true;
      for (const std::string& name : names)
        ranks.run([&] { right = benchmark<T, Executor>{ranks, executor, name, chosen}.run() && right; });
      return right ? 0 : 1;
    });
  });
}
