// Molecular dynamics of rigid water, ions and Lennard-Jones fluids.

#include <unistd.h>

#include <charconv>
#include <chrono>
#include <cmath>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <memory>
#include <optional>
#include <string>

#include <sparticle/dynamics/verlet.hpp>
#include <sparticle/io/extended_xyz.hpp>

#include "examples/md_engine.hpp"
#include "examples/md_state.hpp"
#include "examples/output_file.hpp"
#include "support/evaluation.hpp"
#include "support/workloads.hpp"

namespace {

namespace sp = sparticle;
using sp::detail::require;
using sp::detail::text;

volatile std::sig_atomic_t interrupted = 0;

struct settings {
  std::string source;
  examples::input_options input;
  std::int64_t steps = 1000;
  std::optional<double> time_step;
  std::optional<double> temperature;
  std::optional<double> relaxation_time;
  std::optional<double> drift;
  std::optional<int> seed;
  int log_interval = 100;
  int trajectory_interval = 1000;
  std::string output = "md";
  bool overwrite = false;
  examples::rank_options ranks;

  [[nodiscard]] bool continues() const { return source.ends_with(".json"); }
};

examples::input generate(const settings& chosen) {
  examples::input given{support::workload(chosen.source), examples::units_named("gromacs"), {"O", "H"}, {}};
  require(!given.system.masses.empty() && !chosen.input.water && !chosen.input.units, chosen.source,
          ": a generated box has its own water model and units; --water and --units are for files");
  if (given.system.topology.waters.empty()) given.species = {"Ar"};
  examples::choose_methods(given, chosen.input);
  return given;
}

examples::md_state first_state(const settings& chosen) {
  const bool generated = !std::filesystem::exists(chosen.source) &&
                         (chosen.source.starts_with("water-") || chosen.source.starts_with("tip4p-") ||
                          chosen.source.starts_with("lj-")) &&
                         chosen.source.find('.') == std::string::npos;
  examples::md_state state{generated ? generate(chosen) : examples::read_input(chosen.source, chosen.input)};
  support::system& system = state.given.system;
  const examples::unit_system& units = state.given.units;
  require(!state.given.has_bonded_terms, chosen.source, " has bonded terms, and md has only rigid water (--water)");
  require(state.given.bare_atoms == 0, chosen.source, " has no Pair Coeffs, so nothing would keep ",
          state.given.bare_atoms, " of its atoms apart");
  require(!system.masses.empty(), chosen.source, " has no masses");
  const bool reduced = units.nanometres == 0;
  const bool argon = generated && system.topology.waters.empty();
  for (double& mass : system.masses) mass *= reduced ? 1 : units.nanometres * units.nanometres / units.kilojoules;
  for (auto& velocity : system.velocities) velocity = velocity / units.picoseconds;
  if (support::rms(system.velocities) == 0) system.velocities.clear();
  state.time_step = reduced ? 0.005 : argon ? 0.01 : 0.002;
  state.temperature = reduced ? 1 : argon ? 86.25 : 300;
  state.relaxation_time = 500 * chosen.time_step.value_or(state.time_step);
  state.drift = reduced ? 5e-4 : 1e-4 / units.kilojoules;
  return state;
}

examples::md_state starting_state(const settings& chosen) {
  require(chosen.steps >= 0 && chosen.log_interval > 0 && chosen.trajectory_interval >= 0,
          "--log-every must be positive, and --steps and --trajectory-every not negative");
  require(!chosen.continues() || chosen.input == examples::input_options{},
          "a state has its own model, so the options for one cannot be given with ", chosen.source);
  examples::md_state state = chosen.continues() ? examples::read_state(chosen.source) : first_state(chosen);
  state.time_step = chosen.time_step.value_or(state.time_step);
  state.temperature = chosen.temperature.value_or(state.temperature);
  state.relaxation_time = chosen.relaxation_time.value_or(state.relaxation_time);
  state.drift = chosen.drift.value_or(state.drift);
  require(state.time_step > 0 && std::isfinite(state.time_step), "--time-step is ", state.time_step,
          "; it must be positive and finite");
  require(state.temperature > 0, "--temperature is ", state.temperature,
          "; it must be positive (for constant energy, give --relaxation-time 0)");
  require(state.relaxation_time >= 0 && std::isfinite(state.relaxation_time), "--relaxation-time is ",
          state.relaxation_time, "; it must be finite and 0 or more");
  constexpr std::int64_t last_step = 1'000'000'000'000'000;  // So that no count of steps or seconds overflows.
  require(state.step <= last_step - chosen.steps, "--steps is ", chosen.steps, "; a run must end by step ", last_step);
  if (chosen.seed) state.seed = *chosen.seed;
  state.given.system.model.lennard_jones.shifted = state.given.system.model.coulomb.shifted = true;
  return state;
}

/// Whether the output's files are those of the run so far. Another run's are replaced only if the user says so.
bool adds_to_files(const settings& chosen, const examples::md_state& start) {
  namespace fs = std::filesystem;
  const std::string log = chosen.output + ".csv";
  const std::string state = chosen.output + ".json";
  if (chosen.continues() && fs::exists(state) && fs::equivalent(chosen.source, state)) {
    std::ifstream rows{log};
    std::int64_t last = 0;
    for (std::string row; std::getline(rows, row);) std::from_chars(row.data(), row.data() + row.size(), last);
    if (last <= start.step) return true;
    require(chosen.overwrite, log, " goes on to step ", last, ", but the state is at step ", start.step,
            "; give another --output, or --overwrite");
  }
  for (const std::string& name : {log, chosen.output + ".xyz", state}) {
    require(chosen.overwrite || !fs::exists(name), name, " exists; give another --output, or --overwrite");
  }
  return false;
}

/// Speed and time left, on one line of a terminal.
class progress {
 public:
  progress(const examples::md_state& start, std::int64_t steps) : start_{start}, steps_{steps} {}

  [[nodiscard]] double seconds() const { return std::chrono::duration<double>{clock::now() - began_}.count(); }

  [[nodiscard]] std::string speed(std::int64_t done) const {
    const double per_day = 86400 * start_.time_step * static_cast<double>(done) / seconds();
    const bool reduced = start_.given.units.nanometres == 0;
    return text(std::round(10 * (reduced ? per_day : per_day / 1000)) / 10, reduced ? " tau/day" : " ns/day");
  }

  void show(std::int64_t done) {
    if (isatty(STDERR_FILENO) == 0 || seconds() < shown_ + 0.25) return;
    shown_ = seconds();
    const auto left =
        static_cast<std::int64_t>(shown_ * static_cast<double>(steps_ - done) / static_cast<double>(done));
    std::clog << "\rstep " << done << " of " << steps_ << ", " << speed(done) << ", " << left / 60 << " min "
              << left % 60 << " s left\033[K";
  }

  void clear() const {
    if (shown_ > 0) std::clog << "\r\033[K";
  }

 private:
  using clock = std::chrono::steady_clock;
  const examples::md_state& start_;
  std::int64_t steps_;
  clock::time_point began_ = clock::now();
  double shown_ = 0;
};

sp::simulation_options options_of(const examples::md_state& state) {
  return {
      .time_step = state.time_step,
      .temperature = state.temperature,
      .boltzmann_constant = state.given.units.boltzmann_constant,
      .relaxation_time = state.relaxation_time != 0 ? std::optional{state.relaxation_time} : std::nullopt,
      .thermostat_interval = static_cast<int>(std::clamp(state.relaxation_time / (10 * state.time_step), 1.0, 100.0)),
      .drift = state.drift,
      .seed = static_cast<std::uint64_t>(state.seed),
      .first_step = state.step};
}

/// All ranks take the same steps and measurements, and the first alone has the files and the terminal.
class md_run {
 public:
  md_run(const examples::team& ranks, const support::command_line& line, const settings& chosen,
         const examples::md_state& start)
      : ranks_{ranks}, chosen_{chosen}, start_{start} {
    if (ranks.leads()) {
      appends_ = adds_to_files(chosen, start);
      log_.emplace(chosen.output + ".csv", appends_);
      if (chosen.trajectory_interval > 0) trajectory_.emplace(chosen.output + ".xyz", appends_);
    }
    engine_ = ranks.start(line, chosen.ranks, start.given.system, options_of(start));
    if (!ranks.leads()) return;
    std::cout << start.given.system.positions.size() << " atoms; " << engine_->description() << '\n';
    for (const std::string& note : start.given.notes) std::cout << "note: " << note << '\n';
    std::cout << std::flush;
  }

  /// Returns whether it got to the end.
  bool run() {
    if (ranks_.any(log_ && log_->empty())) log();
    // The files of one name always belong to one run, even if it never gets to its end.
    if (!ranks_.any(appends_)) {
      if (ranks_.leads() && !trajectory_) std::filesystem::remove(chosen_.output + ".xyz");
      save();
    }
    if (ranks_.any(trajectory_ && trajectory_->empty())) write_frame();
    progress meter{start_, chosen_.steps};
    const std::int64_t last = start_.step + chosen_.steps;
    while (step() < last && !ranks_.any(interrupted != 0)) {
      // Short stretches at first and on slow machines, so that Ctrl-C is heard within a second or so.
      const auto affordable =
          static_cast<std::int64_t>(ranks_.maximum(static_cast<double>(step() - start_.step) / (2 * meter.seconds())));
      engine_->run(std::min(
          {last - step(), steps_to(chosen_.log_interval), steps_to(chosen_.trajectory_interval), affordable + 1}));
      if (step() % chosen_.log_interval == 0) log();
      if (chosen_.trajectory_interval > 0 && step() % chosen_.trajectory_interval == 0) write_frame();
      if (ranks_.leads()) meter.show(step() - start_.step);
    }
    meter.clear();
    const std::string speed = meter.speed(step() - start_.step);
    const sp::observables end = save();
    if (ranks_.leads()) {
      std::cout << (step() < last ? "interrupted" : "finished") << " at step " << step() << ", " << speed
                << "; temperature " << end.temperature << ", potential energy " << end.potential << ' '
                << start_.given.units.energy << "\nwrote " << chosen_.output << ".csv, "
                << (trajectory_ ? chosen_.output + ".xyz, " : "") << chosen_.output << ".json\n";
    }
    return step() == last;
  }

 private:
  [[nodiscard]] std::int64_t step() const { return engine_->step(); }
  [[nodiscard]] double time() const {
    return start_.time + static_cast<double>(step() - start_.step) * start_.time_step;
  }
  [[nodiscard]] std::int64_t steps_to(int interval) const {
    return interval > 0 ? interval - step() % interval : INT64_MAX;
  }

  void log() {
    const sp::observables now = engine_->measure();
    if (!log_) return;
    log_->write(text(log_->empty() ? "step,time,potential,kinetic,conserved,temperature,pressure\n" : "",
                     std::setprecision(12), now.step, ',', time(), ',', now.potential, ',', now.kinetic, ',',
                     now.conserved - start_.heat, ',', now.temperature, ',',
                     start_.given.units.pressure_factor * now.pressure.trace() / 3, '\n'));
  }

  void write_frame() {
    const examples::input& given = start_.given;
    const double angstroms = given.units.nanometres > 0 ? 10 * given.units.nanometres : 1;
    const sp::initial_state now = engine_->atoms();
    if (!trajectory_) return;
    trajectory_->write(sp::extended_xyz_frame(now.positions, given.system.box, given.system.topology.types,
                                              given.species, {step(), time(), angstroms}));
  }

  sp::observables save() {
    const sp::observables now = engine_->measure();
    sp::initial_state atoms = engine_->atoms();
    if (!ranks_.leads()) return now;
    examples::md_state end = start_;
    end.step = step();
    end.time = time();
    end.heat += now.potential + now.kinetic - now.conserved;
    end.given.system.positions = std::move(atoms.positions);
    end.given.system.velocities = std::move(atoms.velocities);
    end.given.system.model.coulomb.parameters = engine_->parameters();
    examples::output_file{chosen_.output + ".json"}.write(examples::to_json(end));
    return now;
  }

  const examples::team& ranks_;
  const settings& chosen_;
  const examples::md_state& start_;
  bool appends_ = false;
  std::optional<examples::output_file> log_;
  std::optional<examples::output_file> trajectory_;
  std::unique_ptr<examples::md_engine> engine_;
};

}  // namespace

int main(int argc, char** argv) {
  support::command_line line{"Runs rigid water, ions and Lennard-Jones fluids at constant volume", "float"};
  settings chosen;
  line.option("source", chosen.source,
              "A .gro or LAMMPS data file, a .json state to continue, or a box to generate such as water-24k, tip4p-3k "
              "or lj-32k");
  line.option("--steps", chosen.steps, "How many to take");
  line.option("--time-step", chosen.time_step,
              "In ps; by default 0.002, 0.01 for generated argon, 0.005 in reduced units");
  line.option("--temperature", chosen.temperature,
              "In K; by default 300, 86.25 for generated argon, 1 in reduced units");
  line.option("--relaxation-time", chosen.relaxation_time,
              "The thermostat's; by default 500 steps; 0 for constant energy");
  line.option("--drift", chosen.drift, "The energy drift allowed to the lists; by default 1e-4 kJ/mol/ps an atom");
  line.option("--seed", chosen.seed, "For velocities and thermostat; by default 1");
  line.option("--log-every", chosen.log_interval, "Steps between rows of the energy log");
  line.option("--trajectory-every", chosen.trajectory_interval, "Steps between frames; 0 for none");
  line.option("--output", chosen.output, "The files' name, before .csv, .xyz and .json");
  line.flag("--overwrite", chosen.overwrite, "Replace the files of another run");
  chosen.input.add_to(line);
  chosen.ranks.add_to(line);
  const std::unique_ptr<examples::team> ranks = examples::join_ranks();
  return ranks->run(line, argc, argv, [&] {
    const examples::md_state start = starting_state(chosen);
    for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { interrupted = 1; });
    md_run run{*ranks, line, chosen, start};
    try {
      return run.run() ? 0 : 1;
    } catch (const sp::unstable_error& cause) {
      throw sp::error{text("the run blew up: ", cause.what(), "; the log and the trajectory so far are kept")};
    }
  });
}
