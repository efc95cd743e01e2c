// Whole runs over ranks.

#include <algorithm>
#include <memory>

#include "examples/electric_field.hpp"
#include "support/dynamics.hpp"
#include "tests/distributed/systems.hpp"
#include "tests/support/memory.hpp"

using namespace tests;

namespace {

using space = executor::space;

/// A term that only dawdles on its calculator's stream.
struct delay {
  std::mt19937* random;

  void evaluate(const auto& input, const auto& /*output*/) const { dawdle(input.executor, *random); }
};

/// Each of a rank's calculators then dawdles before and after its other terms.
sp::force_model<double, executor> with_delays(sp::force_model<double, executor> model, std::mt19937& random) {
  model.add_terms = [add = model.add_terms, &random](auto& terms, const sp::term_selection& part) {
    terms.add(std::make_shared<delay>(delay{&random}));
    auto* const mesh = add(terms, part);
    terms.add(std::make_shared<delay>(delay{&random}));
    return mesh;
  };
  return model;
}

/// Pulls each atom towards a point of its own, which moves with the step.
struct moving_tether {
  sp::xyz_view<const double, space> positions;
  sp::xyz_view<double, space> forces;
  sp::extra_terms* terms;
  sp::step_context<space> context;

  SPARTICLE_HD void operator()(std::size_t atom) const {
    const auto id = static_cast<double>(context.ids.empty() ? static_cast<std::int64_t>(atom) : context.ids[atom]);
    const double stretch =
        positions.load(atom).y - context.box.height(1) * id / 864 - 0.01 * static_cast<double>(context.step);
    forces.store(atom, forces.load(atom) - sp::vec3<double>{0, 2 * stretch, 0});
    if (terms != nullptr) sp::detail::atomic_add(&terms->energy, stretch * stretch);
  }
};

template <sp::real T>
struct spread_run {
  executor on;
  sp::communicator ranks = world();
  sp::distributed_calculator<T, executor> calculator;
  sp::distributed_simulation<T, executor> simulation;

  spread_run(const programs::system& given, const sp::simulation_options& options,
             const sp::force_model<T, executor>& model, const sp::domain_options& cut = {})
      : calculator{on, grid_of(ranks, given.box, cut), given.topology, model, given.lists},
        simulation{calculator, support::bodies_of(given), {given.box, given.positions, given.velocities}, options} {}

  spread_run(const programs::system& given, const sp::simulation_options& options)
      : spread_run{given, options, given.model} {}
};

}  // namespace

BOOST_AUTO_TEST_SUITE(dynamics)

BOOST_AUTO_TEST_CASE(rigid_water_takes_the_steps_of_one_rank_whatever_the_delays) {
  const int size = world().size();
  programs::system given = short_ranged(programs::water_box(1, true));
  given.model.coulomb.parameters = {.beta = 4, .grid = {24, 24, 24}, .order = 4};
  sp::simulation_options options = at(300, 0.002);
  options.relaxation_time = 0.1;
  options.thermostat_interval = 7;
  options.center_of_mass_interval = 9;
  options.lists = {size % 2 == 0 ? sp::list_lifetime::scheduled : sp::list_lifetime::checked, 0.2, 0.15, 6, 2};

  std::mt19937 random(world().rank());
  spread_run<double> run{
      given, options, with_delays(given.model, random), {.dedicated_pme_rank = size == 3 || size == 4}};
  run.simulation.run(24);
  const sp::observables found = run.simulation.measure();
  const sp::initial_state end = run.simulation.gather();
  if (run.ranks.rank() != 0) return;
  support::running_system<double, executor> plain{run.on, given, options};
  plain.simulation.run(24);
  const sp::observables expected = plain.simulation.measure();
  BOOST_TEST(support::relative_error(end.positions, plain.positions()) < 1e-10);
  BOOST_TEST(support::relative_error(end.velocities, plain.velocities()) < 1e-10);
  BOOST_TEST(mismatch<4>({found.potential, found.kinetic, found.conserved, found.temperature},
                         {expected.potential, expected.kinetic, expected.conserved, expected.temperature}) < 1e-10);
  BOOST_TEST(mismatch(elements(found.pressure), elements(expected.pressure)) < 1e-9);
}

BOOST_AUTO_TEST_CASE(a_langevin_bath_acts_as_on_one_rank) {
  const programs::system given = hot_argon();
  sp::simulation_options options = at(300, 0.01);
  options.relaxation_time = 0.2;
  options.thermostat = sp::thermostat_kind::langevin;
  options.lists = {sp::list_lifetime::scheduled, 0.25, 0.25, 5, 5};
  spread_run<double> run{given, options};
  run.simulation.run(30);
  const double heat = run.simulation.measure().heat;
  const sp::initial_state end = run.simulation.gather();
  if (run.ranks.rank() != 0) return;
  support::running_system<double, executor> plain{run.on, given, options};
  plain.simulation.run(30);
  BOOST_TEST(support::relative_error(end.velocities, plain.velocities()) < 1e-10);
  BOOST_TEST(heat == plain.simulation.measure().heat, boost::test_tools::tolerance(1e-10));
  BOOST_TEST(heat > 100);
}

BOOST_AUTO_TEST_CASE(own_terms_and_forces_take_the_steps_of_one_rank) {
  programs::system given = hot_argon();
  given.model.lennard_jones.tail_correction = true;
  for (std::size_t atom = 0; atom < given.positions.size(); ++atom) {
    given.topology.charges.resize(given.positions.size());
    given.topology.charges[atom] = atom % 3 == 0 ? 1 : 0;
    given.positions[atom] += given.box.to_cartesian({static_cast<double>(atom % 5) - 2, 0, 0});
  }
  sp::simulation_options options = at(300, 0.004);
  options.relaxation_time = 0.1;
  options.lists = {sp::list_lifetime::scheduled, 0.15, 0.15, 6};
  const electric_field field{{50, 0, 0}};
  const executor on;
  const auto tethers = [&](auto positions, auto forces, sp::extra_terms* terms,
                           const sp::step_context<space>& context) {
    sp::detail::for_each(on, positions.size(), moving_tether{positions, forces, terms, context});
  };
  const sp::communicator ranks = world();
  auto spread = support::make_distributed<double>(on, grid_of(ranks, given.box, {}), given);
  spread.add_term(field);
  sp::distributed_simulation run{spread, support::bodies_of(given), {given.box, given.positions}, options, tethers};
  run.run(20);
  const sp::observables found = run.measure();
  const sp::initial_state end = run.gather();
  if (ranks.rank() != 0) return;
  const auto whole = support::make_calculator<double>(on, given);
  whole->add_term(field);
  sp::simulation plain{on,      *whole, given.topology, support::bodies_of(given), {given.box, given.positions},
                       options, tethers};
  plain.run(20);
  const sp::observables expected = plain.measure();
  double energy = 0;
  for (std::size_t atom = 0; atom < end.positions.size(); ++atom)
    energy -= 50 * given.topology.charges[atom] * end.positions[atom].x;
  BOOST_TEST(std::abs(found.nonbonded.added / energy - 1) < 1e-10);
  BOOST_TEST(support::relative_error(end.positions, plain.state().positions) < 1e-10);
  BOOST_TEST(mismatch<4>({found.potential, found.nonbonded.tail, found.kinetic, found.temperature},
                         {expected.potential, expected.nonbonded.tail, expected.kinetic, expected.temperature}) <
             1e-10);
  BOOST_TEST(found.degrees_of_freedom == expected.degrees_of_freedom);
}

BOOST_AUTO_TEST_CASE(two_simulations_may_share_a_calculator) {
  const programs::system given = hot_argon();
  const executor on;
  const sp::communicator ranks = world();
  auto spread = support::make_distributed<double>(on, grid_of(ranks, given.box, {}), given);
  sp::simulation_options options = at(300, 0.004);
  options.lists = {sp::list_lifetime::scheduled, 0.15, 0.15, 6};
  const auto start = [&](const std::vector<point>& positions) {
    return sp::distributed_simulation{spread, support::bodies_of(given), {given.box, positions}, options};
  };
  auto alone = start(given.positions);
  alone.run(10);
  const double expected = alone.measure().potential;
  auto disturbed = start(given.positions);
  static_cast<void>(start({given.positions.rbegin(), given.positions.rend()}));
  disturbed.run(10);
  BOOST_TEST(std::abs(disturbed.measure().potential / expected - 1) < 1e-10);
}

BOOST_AUTO_TEST_CASE(after_2000_steps_of_a_hot_fluid_every_id_exists_once_and_the_energy_is_kept) {
  const int size = world().size();
  // Ranks that share a GPU take turns of milliseconds, so the long run is left to two of them.
  const int steps = std::same_as<space, sp::host_space> || (size <= 2 && !brief()) ? 2000 : 100;
  const programs::system given = hot_argon();
  spread_run<float> run{given, at(1500, 0.004)};
  const auto first_ids = sp::to_vector(run.on, run.simulation.ids());
  const sp::observables before = run.simulation.measure();
  run.simulation.run(steps);
  const sp::observables after = run.simulation.measure();
  BOOST_TEST(std::abs(after.conserved - before.conserved) < 5e-3 * before.kinetic);

  std::vector<double> owners(given.positions.size());
  double arrivals = 0;
  for (const std::int64_t id : sp::to_vector(run.on, run.simulation.ids())) {
    ++owners.at(id);
    arrivals += std::count(first_ids.begin(), first_ids.end(), id) == 0 ? 1 : 0;
  }
  BOOST_TEST(run.ranks.sum(owners) == std::vector<double>(owners.size(), 1));
  if (size > 1) BOOST_TEST(run.ranks.sum({arrivals})[0] > (steps == 2000 ? 200 : 20));
}

BOOST_AUTO_TEST_CASE(atoms_that_are_far_away_and_in_flight_take_the_steps_of_one_rank) {
  programs::system given = hot_argon();
  const sp::vec3<double> edges{given.box.height(0), given.box.height(1), given.box.height(2)};
  sp::simulation_options options = at(100, 0.01);
  options.relaxation_time = 0.1;
  options.lists = {sp::list_lifetime::scheduled, 0.1, 0.1, 5};
  std::mt19937 random{3};
  for (std::size_t atom = 0; atom < given.positions.size(); ++atom)
    given.velocities.push_back(random_point(random, 0.2) + sp::vec3<double>{0.5, 0, 0});
  for (const bool periodic : {true, false}) {
    given.box = sp::box::orthorhombic(edges, {periodic, periodic, periodic});
    programs::system far = given;
    const sp::vec3<double> offset = given.box.to_cartesian({10000, -300, 0});
    for (auto& position : far.positions) position += offset;
    spread_run<float> run{far, options};
    run.simulation.run(12);
    const sp::observables found = run.simulation.measure();
    sp::initial_state end = run.simulation.gather();
    const programs::vectors shown =
        support::by_id(run.ranks, far.positions.size(), sp::to_vector(run.on, run.simulation.ids()),
                       sp::to_vector(run.on, run.simulation.positions()));
    if (run.ranks.rank() != 0) continue;
    if (!periodic) BOOST_TEST(support::relative_error(shown, end.positions) < sp::detail::epsilon<float>);
    support::running_system<float, executor> plain{run.on, given, options};
    plain.simulation.run(12);
    for (auto& position : end.positions) position -= offset;
    BOOST_TEST(support::relative_error(end.positions, plain.positions()) < 1e-6);
    BOOST_TEST(support::relative_error(end.velocities, plain.velocities()) < 1e-4);
    BOOST_TEST(std::abs(found.temperature - plain.simulation.measure().temperature) < 1e-2);
  }
}

BOOST_AUTO_TEST_CASE(a_measurement_is_of_the_simulations_own_atoms_and_lists) {
  const programs::system given = hot_argon();
  spread_run<float> run{given, at(100, 0.01)};
  run.simulation.run(3);
  const double expected = run.simulation.measure().potential;
  auto others = support::atoms_on<float>(run.on, run.ranks.rank() == 0, given.positions);
  run.calculator.set_list_options({});
  run.calculator.repartition(others, given.box);
  run.calculator.compute(sp::xyz(others.get<sp::field::position<float>>()), given.box, {.energies = true});
  BOOST_TEST(std::abs(run.calculator.energies().total() / expected - 1) > 1e-4);
  BOOST_TEST(std::abs(run.simulation.measure().potential / expected - 1) < 1e-6);
  run.calculator.set_list_options({});
  run.simulation.run(30);
  run.simulation.check();
}

BOOST_AUTO_TEST_CASE(lists_are_chosen_for_the_atoms_own_temperature_if_that_is_higher) {
  programs::system given = hot_argon();
  const sp::list_options cold = spread_run<float>{given, at(20, 0.004)}.simulation.lists();
  std::mt19937 random{2};
  for (std::size_t atom = 0; atom < given.positions.size(); ++atom) given.velocities.push_back(random_point(random, 1));
  const sp::list_options hot = spread_run<float>{given, at(20, 0.004)}.simulation.lists();
  BOOST_TEST(hot.outer_buffer.value_or(0) / hot.rebuild_interval >
             3 * cold.outer_buffer.value_or(0) / cold.rebuild_interval);
}

BOOST_AUTO_TEST_CASE(a_blow_up_on_one_rank_ends_all_with_its_atom_and_step, *ends_in_error()) {
  programs::system given = hot_argon();
  given.velocities.resize(given.positions.size());
  given.velocities[700] = {500, 0, 0};
  sp::simulation_options options = at(100, 0.004);
  options.first_step = 40;
  spread_run<float> run{given, options};
  const auto go = [&] {
    run.simulation.run(3);
    run.simulation.check();
  };
  BOOST_CHECK_EXCEPTION(go(), sp::error,
                        says("atom 700: it moves too far in one step; the time step may be too long, "
                             "or atoms too near (step 41)"));
}

BOOST_AUTO_TEST_CASE(each_failed_allocation_on_one_rank_ends_all_and_its_memory_comes_back, *ends_in_error()) {
  const sp::communicator referee = world();
  programs::system given = programs::water_box(1, true);
  given.positions.resize(120);
  given = short_ranged(programs::water_system(given.box, given.positions, sp::find_water_model("tip4p/2005")));
  given.model.coulomb.parameters = {.beta = 2, .grid = {16, 16, 16}, .order = 4};
  sp::simulation_options options = at(300, 0.002);
  options.relaxation_time = 0.1;
  options.lists = {sp::list_lifetime::scheduled, 0.2, 0.15, 2, 1};

  // The last rank has the mesh, with three ranks nothing else. Larger counts add no new place that allocates.
  const bool culprit = referee.rank() == referee.size() - 1;
  const bool samples = brief() || referee.size() > 3;
  // An error leaves its shared events behind, and the driver has too few for an error at each allocation.
  const int stride = std::same_as<space, sp::device_space> && referee.size() > 1 ? 5 : 1;
  for (int failing = 1;; failing += samples ? 1 + failing : stride) {
    BOOST_TEST_INFO_SCOPE("allocation " << failing << " fails");
    const poisoned_executor counted;
    counted.memory->failing = culprit ? failing : 0;
    bool thrown = false;
    bool finished = false;
    try {
      const sp::domain_grid grid = grid_of(world(), given.box, {.dedicated_pme_rank = referee.size() == 3});
      auto calculator = support::make_distributed<double>(counted.on, grid, given);
      sp::distributed_simulation simulation{
          calculator, support::bodies_of(given), {given.box, given.positions}, options};
      simulation.run(3);
      BOOST_TEST(simulation.measure().kinetic > 0);
      simulation.check();
      finished = true;
    } catch (const sp::out_of_memory&) {
      thrown = culprit;
    } catch (const sp::rank_error& error) {
      thrown = !culprit && says("alloca")(error);
    }
    const bool reached = referee.maximum({culprit && counted.memory->allocations >= failing ? 1.0 : 0.0})[0] > 0;
    BOOST_TEST(thrown == reached);
    BOOST_TEST(counted.memory->held == 0U);
    if (reached) continue;
    BOOST_TEST((finished && failing > 20));
    return;
  }
}

BOOST_AUTO_TEST_SUITE_END()
