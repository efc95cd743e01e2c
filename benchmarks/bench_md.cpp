// Times whole steps by the wall clock, and measures the force error and the energy drift of the very settings it timed.

#include <malloc.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include "benchmarks/particles.hpp"
#include "benchmarks/proteins.hpp"
#include "support/dynamics.hpp"

namespace {

using namespace bench;

constexpr int report_interval = 1000;
constexpr int warm_up = 2 * report_interval;  // Long enough for the lists to settle.

struct settings {
  int steps = 0;
  double drift_time = 0;
  std::optional<double> drift;
  double tolerance = sp::pme_options{}.tolerance;
  std::string proteins = ".";
  std::optional<double> hydrogen_mass;
  std::string dispersion = "cutoff";
  std::optional<double> coulomb_cutoff;
  std::string mesh = "auto";
  std::vector<double> lists;
  bool checked = false;
  bool own_loop = false;
  bool averages = false;
  bool memory = false;
};

struct plan {
  programs::system system;
  programs::unit_system units = programs::units_named("gromacs");
  sp::simulation_options options{.time_step = 0.002, .temperature = 300, .seed = 1};
  double drift_limit = 7e-5;  ///< In kJ/mol/ps an atom.
  double error_limit = 4.2e-4;
};

plan workload(const std::string& name, const settings& chosen) {
  plan result;
  const auto* const found = std::ranges::find(proteins, name, &protein::name);
  if (found == proteins.end()) {
    result.system = support::workload(name);
    if (!name.starts_with("lj")) return result;
    result.options.time_step = 0.010782;
    result.options.temperature = 86.25;
    result.drift_limit = 1.8e-4;
    return result;
  }
  const auto [given, time_step] = found->read(chosen.proteins, chosen.hydrogen_mass);
  result.system = given.system;
  result.units = given.units;
  result.options.time_step = time_step;
  result.error_limit = found->error_limit;
  constexpr double bar = sp::units::bar_kcal_angstrom;
  if (found->barostat) result.options.barostat = {bar, 4.5e-5 / bar, 5};
  return result;
}

plan prepare(const std::string& name, const settings& chosen) {
  plan result = workload(name, chosen);
  result.options.boltzmann_constant = result.units.boltzmann_constant;
  result.options.relaxation_time = 1000 * result.options.time_step;
  result.options.drift = chosen.drift.value_or(0.8 * result.drift_limit) / result.units.kilojoules;
  sp::force_field& model = result.system.model;
  model.lennard_jones.shifted = model.coulomb.shifted = true;
  choose_mesh(model, chosen.mesh, chosen.coulomb_cutoff);
  model.coulomb.tolerance = chosen.tolerance;
  if (chosen.dispersion == "pme") model.dispersion_tolerance = model.coulomb.tolerance;
  if (chosen.checked) result.options.lists.emplace();
  if (!chosen.lists.empty()) {
    sp::detail::require(chosen.lists.size() == 4, "--lists needs 4 numbers, not ", chosen.lists.size());
    result.options.lists = {sp::list_lifetime::scheduled, chosen.lists[0], chosen.lists[1],
                            static_cast<int>(chosen.lists[2]), static_cast<int>(chosen.lists[3])};
  }
  return result;
}

/// A perfect lattice gives half of its kinetic energy to the potential, so it starts twice as hot, and melts.
template <sp::real T, class Executor>
void melt(const Executor& executor, plan& given) {
  sp::simulation_options hot = given.options;
  hot.temperature *= 2;
  hot.relaxation_time.reset();
  support::running_system<T, Executor> run{executor, given.system, hot};
  run.simulation.run(report_interval);
  given.system.positions = run.positions();
  given.system.velocities = run.velocities();
}

/// The largest over one lifetime of the list, at its first and last steps and at those before a prune.
template <class Run>
double force_error(Run& run, const programs::system& given) {
  const sp::list_options& lists = run.simulation.lists();
  run.calculator->set_list_options(lists);  // The simulation then starts a new list.
  static_cast<void>(run.simulation.measure());
  const int lifetime = std::max(lists.rebuild_interval, 1);
  auto reference = converged_calculator(run.executor, given);
  double worst = 0;
  for (int age = 1; age <= lifetime; ++age) {
    if (age > 1) run.simulation.run(1);
    if (age > 1 && age < lifetime && age % lists.prune_interval != 0) continue;
    const auto exact =
        programs::evaluate(run.executor, *reference, run.positions(), run.simulation.cell(), programs::wanted::forces);
    worst = std::max(worst, support::relative_error(run.forces(), exact.forces));
  }
  return worst;
}

/// The mean, and its standard error from ten blocks.
std::string average(const std::vector<double>& values) {
  const auto mean = [](auto first, auto last) {
    return std::accumulate(first, last, 0.0) / static_cast<double>(last - first);
  };
  const auto size = std::ssize(values) / 10;
  const double whole = mean(values.begin(), values.begin() + 10 * size);
  double squares = 0;
  for (int block = 0; block < 10; ++block) {
    squares += std::pow(mean(values.begin() + block * size, values.begin() + (block + 1) * size) - whole, 2);
  }
  return text(whole, "+-", brief(std::sqrt(squares / 90)));
}

/// What the library holds on the GPU, what the driver sees in use there, and the process's heap.
template <class Executor>
std::string describe_memory([[maybe_unused]] const counted<Executor>& memory) {
  const struct mallinfo2 heap = mallinfo2();
  std::string bytes = text(heap.uordblks + heap.hblkhd, " bytes of heap");
#if defined(__CUDACC__)
  if constexpr (std::same_as<Executor, sp::cuda_executor>) {
    std::size_t free = 0;
    std::size_t total = 0;
    sp::detail::check(cudaMemGetInfo(&free, &total), "read the GPU's memory");
    bytes += text(", ", memory.bytes(), " from the allocator, ", total - free, " in use on the GPU");
  }
#endif
  return bytes;
}

/// Times the README's loop: a calculator with no options, and one `compute` a step between the calls of an integrator
/// of the caller's. There is no thermostat, and the atoms are never wrapped.
template <sp::real T, class Executor>
bool run_own_loop(const Executor& executor, const std::string& name, const plan& given) {
  programs::system system = given.system;
  {
    support::running_system<T, Executor> warm{executor, system, given.options};
    warm.simulation.run(report_interval);
    system.positions = warm.positions();
    system.velocities = warm.velocities();
  }
  system.model.lennard_jones.shifted = system.model.coulomb.shifted = false;
  const auto forces = support::make_calculator<T>(executor, system);
  auto x = sp::to_buffer(executor, support::converted<T>(system.positions));
  auto v = sp::to_buffer(executor, support::converted<T>(system.velocities));
  auto f = executor.template allocate<sp::vec3<T>>(x.size());
  sp::bodies<T, Executor> moving{executor, support::bodies_of(system)};
  sp::verlet integrator{moving, {given.options.time_step}};
  const auto compute = [&] { forces->compute(sp::xyz(x), system.box, {.forces = sp::xyz(f)}); };
  const auto run = [&](int steps) {
    for (int step = 0; step < steps; ++step) {
      integrator.next_step(sp::xyz(x), sp::xyz(v), sp::xyz(f), system.box);
      compute();
    }
    forces->check();
    integrator.check();
  };
  compute();
  integrator.begin_step(sp::xyz(x), sp::xyz(v), sp::xyz(f), system.box);
  compute();
  run(warm_up);
  const int steps = x.size() < 100'000 ? 5000 : 1000;
  const double time = wall_milliseconds([&] { run(steps); }) / steps;
  system.positions = support::converted<double>(sp::to_vector(executor, x));
  const double error = support::relative_error(support::converted<double>(sp::to_vector(executor, f)),
                                               converged_forces(executor, system));
  print_row("sparticle", name, time,
            text(programs::precision_name<T>, ' ', steps, " steps of the caller's own loop; error=", brief(error), "; ",
                 describe(forces->parameters())));
  return error <= given.error_limit;
}

template <sp::real T, class Executor>
bool run_workload(const Executor& executor, const std::string& name, const settings& chosen) {
  plan given = prepare(name, chosen);
  if (name.starts_with("lj")) melt<T>(executor, given);
  const auto atoms = static_cast<double>(given.system.positions.size());
  if (chosen.own_loop) return run_own_loop<T>(executor, name, given);
  const counted<Executor> memory{executor};
  support::running_system<T, Executor> run{memory.executor, given.system, given.options};
  const sp::list_options& lists = run.simulation.lists();
  const auto run_with_reports = [&](int steps) {
    for (int done = 0; done < steps; done += report_interval) {
      run.simulation.run(report_interval);
      static_cast<void>(run.simulation.measure());
    }
  };

  // The lifetime of a chosen list divides the steps between two reports, so the time has its share of rebuilds.
  const int steps =
      (std::max(chosen.steps, atoms < 1e5 ? 5000 : 1000) + report_interval - 1) / report_interval * report_interval;
  run_with_reports(given.options.lists ? report_interval : warm_up);
  const std::string memory_before = describe_memory(memory);
  const double time = wall_milliseconds([&] { run_with_reports(steps); }) / steps;
  const double bytes = static_cast<double>(memory.bytes()) / atoms;
  if (chosen.memory) std::cout << "# before: " << memory_before << "\n# after:  " << describe_memory(memory) << '\n';

  const double error = force_error(run, given.system);
  bool accurate = error <= given.error_limit;
  std::string notes = text(programs::precision_name<T>, ' ', steps, " steps; error=", brief(error));
  if (given.system.bonded.size() > 0) {
    notes += text(" ns/day=", std::lround(86400 * given.options.time_step / time));
    if (bytes > 0) notes += text(" bytes/atom=", std::lround(bytes));  // Only the GPU's are counted.
  }
  if (chosen.drift_time > 0) {
    const int samples = static_cast<int>(std::lround(chosen.drift_time / (report_interval * given.options.time_step)));
    sp::detail::require(samples >= (chosen.averages ? 10 : 2), "--drift-time covers only ", samples, " reports");
    std::vector<double> conserved{run.simulation.measure().conserved};
    std::vector<double> energies;
    std::vector<double> pressures;
    const double bar = given.units.kilojoules / std::pow(given.units.nanometres, 3) / sp::units::bar_kj_nm;
    for (int sample = 0; sample < samples; ++sample) {
      run.simulation.run(report_interval);
      const sp::observables now = run.simulation.measure();
      conserved.push_back(now.conserved);
      energies.push_back(given.units.kilojoules * now.potential / atoms);
      pressures.push_back(bar * now.pressure.trace() / 3);
    }
    const double drift =
        given.units.kilojoules * support::fitted_slope(conserved) / (atoms * report_interval * given.options.time_step);
    accurate = accurate && std::abs(drift) <= given.drift_limit;
    notes += text(" drift=", brief(drift), " over ", chosen.drift_time, " ps");
    if (chosen.averages) notes += text("; kJ/mol an atom ", average(energies), " bar ", average(pressures));
  }
  notes += chosen.checked ? "; checked list"
                          : text("; outer ", brief(lists.outer_buffer.value_or(0)), " every ", lists.rebuild_interval,
                                 ", inner ", brief(lists.inner_buffer.value_or(0)), " every ", lists.prune_interval);
  print_row("sparticle", name, time, text(notes, "; ", describe(run.calculator->parameters())));
  return accurate;
}

}  // namespace

int main(int argc, char** argv) {
  programs::command_line options{"Times whole steps. Rows: who, workload, milliseconds a step, notes", "float"};
  std::vector<std::string> names;
  settings chosen;
  options.option("workloads", names,
                 "Such as water-24k (the default), water-192k, water-1m, water-3m, tip4p-192k, lj-1m, "
                 "or with --proteins dhfr, dhfr-npt, apoa1, dhfr-188k");
  options.option("--proteins", chosen.proteins, "The folder with dhfr.prmtop, dhfr.rst7, apoa1.prmtop and apoa1.rst7");
  options.option("--hydrogen-mass", chosen.hydrogen_mass, "For proteins: from 3 on, the time step is 4 fs");
  options.choice("--dispersion", chosen.dispersion, {"cutoff", "pme"}, "Whether Lennard-Jones has a mesh");
  options.option("--steps", chosen.steps, "At least so many are timed, in whole thousands");
  options.option("--drift-time", chosen.drift_time, "Then measure the energy drift over so many ps");
  options.flag("--averages", chosen.averages, "Print the mean potential energy and pressure of that time too");
  options.option("--drift", chosen.drift,
                 "The drift in kJ/mol/ps an atom that lists are chosen for; by default 0.8 of its limit");
  options.option("--tolerance", chosen.tolerance, "PME's");
  options.option("--coulomb-cutoff", chosen.coulomb_cutoff,
                 "In nm, or Å for proteins; by default the library's choice");
  options.choice("--mesh", chosen.mesh, {"auto", "smooth"}, "automatic_pme, or pme at the Lennard-Jones cut-off");
  options.option("--lists", chosen.lists,
                 "Outer and inner buffer, rebuild and prune interval, instead of the chosen ones");
  options.flag("--memory", chosen.memory, "Print the memory in use before and after the timed steps");
  options.flag("--checked", chosen.checked, "Use a checked list");
  options.flag("--own-loop", chosen.own_loop, "Time the README's loop instead of a simulation");
  return options.run(argc, argv, [&] {
    if (names.empty()) names = {"water-24k"};
    return programs::with_backend(options, [&]<class T>(const auto& executor, T) {
      std::cout << "# " << programs::describe(executor) << '\n';
      bool accurate = true;
      for (const std::string& name : names) accurate = run_workload<T>(executor, name, chosen) && accurate;
      if (!accurate) throw sp::error{"a force error or a drift is above its limit"};
      return 0;
    });
  });
}
