// Bonded terms, constraints, and systems that are given as kinds of molecule.

#include <sparticle/bonded/bonded_term.hpp>
#include <sparticle/bonded/form_term.hpp>

#include "support/dynamics.hpp"
#include "tests/distributed/systems.hpp"
#include "tests/distributed/tangle.hpp"
#include "tests/support/memory.hpp"

using namespace tests;

namespace {

/// Gives a calculator, over ranks or not, a form of our own on the atoms of the bonds.
void add_quartic_bonds(auto& calculator, const executor& on, const programs::system& given) {
  std::vector<sp::bond_of<quartic_bond>> entries;
  entries.reserve(given.bonded.bonds.size());
  for (const sp::harmonic_bond& bond : given.bonded.bonds) entries.push_back({bond.atoms});
  calculator.add_term(sp::form_term{on, entries});
}

/// Compares a run of the tangle over the ranks with one on rank 0, at its start and after so many steps.
void expect_tangle_as_on_one_rank(const programs::system& given, const sp::simulation_options& options, int steps) {
  const executor on;
  const sp::communicator ranks = world();
  const sp::initial_state start{given.box, given.positions};
  auto calculator = support::make_distributed<double>(
      on, grid_of(ranks, given.box, {.dedicated_pme_rank = ranks.size() == 3}), given);
  calculator.add_term(sp::bonded_term<double, executor>{on, given.bonded});
  add_quartic_bonds(calculator, on, given);
  sp::distributed_simulation spread{calculator, support::bodies_of(given), start, options};
  const programs::vectors forces = support::by_id(ranks, given.positions.size(), sp::to_vector(on, spread.ids()),
                                                  sp::to_vector(on, spread.forces()));
  const sp::observables first = spread.measure();
  // The calculator's other user has no constraints, which must not loosen ours.
  const sp::distributed_simulation other{calculator, {given.masses}, start, options};
  spread.run(steps);
  const sp::observables last = spread.measure();
  const sp::initial_state end = spread.gather();
  if (ranks.rank() != 0) return;

  const auto whole = support::make_calculator<double>(on, given);
  add_quartic_bonds(*whole, on, given);
  sp::simulation plain{on, *whole, given.topology, support::bodies_of(given), start, options};
  const auto expect_same_now = [&](const sp::observables& found, double tolerance) {
    const sp::observables expected = plain.measure();
    BOOST_TEST(mismatch<4>({found.potential, found.kinetic, found.conserved, found.nonbonded.added},
                           {expected.potential, expected.kinetic, expected.conserved, expected.nonbonded.added}) <
               tolerance);
    BOOST_TEST(mismatch(elements(found.pressure), elements(expected.pressure)) < tolerance);
  };
  BOOST_TEST(support::relative_error(forces, sp::to_vector(on, plain.forces())) < 1e-10);
  expect_same_now(first, 1e-10);
  plain.run(steps);
  expect_same_now(last, 1e-9);
  BOOST_TEST(support::relative_error(end.positions, plain.state().positions) < 1e-10);
  BOOST_TEST(spread.cell().volume() == plain.cell().volume(), boost::test_tools::tolerance(1e-10));
  BOOST_TEST((std::abs(end.box.volume() / given.box.volume() - 1) > 0.005) == options.barostat.has_value());
}

/// Adds a bent molecule with a constraint, a spring, an angle and a scaled pair.
void add_bent_molecule(programs::system& to) {
  const auto first = static_cast<int>(to.masses.size());
  to.masses.insert(to.masses.end(), {14, 2, 12});
  to.topology.types.insert(to.topology.types.end(), {0, 1, 1});
  to.topology.charges.insert(to.topology.charges.end(), {-0.6, 0.4, 0.2});
  to.topology.exclusions.insert(to.topology.exclusions.end(), {{first, first + 1}, {first + 2, first}});
  to.topology.scaled_pairs.push_back({{first + 1, first + 2}, 0.5, 0.1});
  to.constraints.push_back({{first, first + 1}, 0.096});
  to.bonded.bonds.push_back({{first + 2, first}, 2e5, 0.1});
  to.bonded.angles.push_back({{first + 1, first, first + 2}, 400, 1.8});
}

/// So many TIP4P waters, and then bent molecules in the places of further ones.
programs::system mixture(int waters, int bent) {
  const programs::system tile = programs::water_box(1, true);
  programs::system given = short_ranged(programs::water_system(
      tile.box, {tile.positions.begin(), tile.positions.begin() + 3L * waters}, sp::find_water_model("tip4p/2005")));
  for (int k = 0; k < bent; ++k) add_bent_molecule(given);
  given.positions.assign(tile.positions.begin(), tile.positions.begin() + 3L * (waters + bent));
  given.model.lennard_jones.tail_correction = true;
  given.model.coulomb.parameters = {.beta = 4, .grid = {24, 24, 24}, .order = 4};
  return given;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(molecules)

BOOST_AUTO_TEST_CASE(bonded_terms_constraints_and_a_barostat_act_as_on_one_rank) {
  const bool even = world().size() % 2 == 0;
  sp::simulation_options options = at(100, 0.002);
  options.relaxation_time = 0.1;
  options.barostat = {.pressure = 100, .compressibility = 1e-3, .relaxation_time = 0.1, .interval = 3};
  if (even) options.barostat->coupling = sp::pressure_coupling::semi_isotropic;
  options.lists = {even ? sp::list_lifetime::scheduled : sp::list_lifetime::checked, 0.2, 0.15, 5, 2};
  expect_tangle_as_on_one_rank(tangle(), options, 16);
}

BOOST_AUTO_TEST_CASE(pme_for_dispersion_is_that_of_one_rank_with_charges_or_without) {
  for (const sp::coulomb_method method : {sp::coulomb_method::pme, sp::coulomb_method::none}) {
    programs::system given = tangle();
    given.model.dispersion_tolerance = 1e-2;
    given.model.method = method;
    given.bonded.restraints.clear();
    sp::simulation_options options = at(100, 0.002);
    options.lists = {sp::list_lifetime::scheduled, 0.2, 0.2, 2, 2};
    expect_tangle_as_on_one_rank(given, options, 3);
  }
}

/// As after `constrain_hydrogens`, only the bodies know of these waters.
BOOST_AUTO_TEST_CASE(rigid_waters_migrate_whole_though_the_topology_does_not_list_them) {
  const programs::system listed = water();
  programs::system unlisted = listed;
  unlisted.topology.waters.clear();
  unlisted.model.method = sp::coulomb_method::reaction_field;
  sp::simulation_options options = at(300, 0.002);
  options.lists = {sp::list_lifetime::scheduled, 0.1, 0.1, 3};
  const sp::initial_state start{listed.box, listed.positions};
  spread_subject<double> subject{unlisted};
  sp::distributed_simulation spread{subject.calculator, support::bodies_of(listed), start, options};
  spread.run(7);
  const sp::initial_state end = spread.gather();
  if (subject.ranks.rank() != 0) return;
  const auto whole = support::make_calculator<double>(subject.on, unlisted);
  sp::simulation plain{subject.on, *whole, unlisted.topology, support::bodies_of(listed), start, options};
  plain.run(7);
  BOOST_TEST(support::relative_error(end.positions, plain.state().positions) < 1e-10);
}

BOOST_AUTO_TEST_CASE(a_bonded_term_that_no_domain_can_take_is_named, *ends_in_error()) {
  const auto with_angle = [](std::array<int, 3> atoms) {
    spread_subject<double> run{hot_argon()};
    run.calculator.add_term(sp::bonded_term<double, executor>{run.on, {.angles = {{{0, 1, 2}, 1, 1}, {atoms, 1, 1}}}});
    run.repartition();
  };
  BOOST_CHECK_EXCEPTION(with_angle({0, 1, 864}), sp::error, says("a bond angle names atom 864, but there are 864"));
  if (world().size() == 1) return;
  BOOST_CHECK_EXCEPTION(with_angle({0, 1, 516}), sp::error, says("bond angle (0, 1, 516) are too far apart"));
}

/// The second kind has no copies. Each rank starts with the molecules whose number is its own, modulo the domains.
BOOST_AUTO_TEST_CASE(kinds_of_molecule_and_a_start_in_parts_take_the_steps_of_the_whole_system) {
  const programs::system given = mixture(700, 300);
  const programs::system kinds = mixture(1, 2);
  sp::simulation_options options = at(300, 0.001);
  options.relaxation_time = 0.1;
  const executor on;
  const sp::communicator ranks = world();
  sp::distributed_calculator<double, executor> calculator{
      on, grid_of(ranks, given.box, {.dedicated_pme_rank = ranks.size() == 3}),
      sp::repeated_topology{kinds.topology, {{3, 700}, {3, 0}, {3, 300}}}, given.model};
  calculator.add_term(sp::bonded_term<double, executor>{on, kinds.bonded});
  std::vector<std::int64_t> ids;
  sp::initial_state part{given.box};
  for (int id = 2999; id >= 0; --id) {
    if (id / 3 % calculator.grid().domains() != ranks.rank()) continue;
    ids.push_back(id);
    part.positions.push_back(given.positions[id]);
  }
  sp::distributed_simulation spread{calculator, support::bodies_of(kinds), ids, part, options};
  const sp::list_options lists = spread.lists();
  spread.run(4);
  const sp::observables found = spread.measure();
  const sp::initial_state end = spread.gather();

  auto whole = support::make_distributed<double>(on, calculator.grid(), given);
  const sp::distributed_simulation planned{whole, support::bodies_of(given), {given.box, given.positions}, options};
  BOOST_TEST(lists.rebuild_interval == planned.lists().rebuild_interval);
  BOOST_TEST(lists.outer_buffer.value_or(0) == planned.lists().outer_buffer.value_or(1),
             boost::test_tools::tolerance(0.02));
  if (ranks.rank() != 0) return;
  options.lists.emplace();
  support::running_system<double, executor> plain{on, given, options};
  plain.simulation.run(4);
  const sp::observables expected = plain.simulation.measure();
  BOOST_TEST(support::relative_error(end.positions, plain.positions()) < 1e-10);
  BOOST_TEST(mismatch<4>({found.potential, found.nonbonded.tail, found.nonbonded.added, found.temperature},
                         {expected.potential, expected.nonbonded.tail, expected.nonbonded.added,
                          expected.temperature}) < 1e-10);
  BOOST_TEST(found.degrees_of_freedom == expected.degrees_of_freedom);
}

BOOST_AUTO_TEST_CASE(the_count_of_a_kind_costs_no_memory) {
  const programs::system kinds = mixture(1, 1);
  const auto bytes_for = [&](std::size_t count) {
    const poisoned_executor counted;
    sp::distributed_calculator<double, executor> calculator{
        counted.on, grid_of(world(), kinds.box), sp::repeated_topology{kinds.topology, {{3, count}, {3, count}}},
        kinds.model};
    calculator.add_term(sp::bonded_term<double, executor>{counted.on, kinds.bonded});
    return counted.memory->held;
  };
  BOOST_TEST(bytes_for(2) == bytes_for(1'000'000));
}

BOOST_AUTO_TEST_CASE(kinds_that_cannot_repeat_are_refused, *ends_in_error()) {
  const programs::system kinds = mixture(1, 1);
  const auto with = [&](const std::vector<sp::molecule_kind>& counts, const sp::bonded_topology& terms = {}) {
    const executor on;
    sp::distributed_calculator<double, executor> calculator{on, grid_of(world(), kinds.box),
                                                            sp::repeated_topology{kinds.topology, counts}, kinds.model};
    calculator.add_term(sp::bonded_term<double, executor>{on, terms});
  };
  expect_refusal("have 5 atoms together, but their topology has 6", [&] { with({{3, 2}, {2, 2}}); });
  expect_refusal("the limit is 2147483647", [&] { with({{3, 1U << 30}, {3, 1}}); });
  expect_refusal("atoms 0 and 2 lies in two kinds", [&] { with({{2, 2}, {4, 2}}); });
  expect_refusal("bond with atoms 0 and 3 lies in two kinds",
                 [&] { with({{3, 2}, {3, 1}}, {.bonds = {{{0, 3}, 1, 1}}}); });
  expect_refusal("must have a count of 1", [&] { with({{3, 2}, {3, 1}}, {.restraints = {{0, {}, {1, 1, 1}}}}); });
  BOOST_CHECK_NO_THROW(with({{3, 1}, {3, 1}}, {.bonds = {{{0, 3}, 1, 1}}}));
}

BOOST_AUTO_TEST_SUITE_END()
