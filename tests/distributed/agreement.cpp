// Ranks that were not given the same.

#include <algorithm>
#include <functional>
#include <numeric>
#include <set>

#include <sparticle/bonded/bonded_term.hpp>

#include "support/dynamics.hpp"
#include "tests/distributed/systems.hpp"
#include "tests/distributed/tangle.hpp"

using namespace tests;

namespace {

/// All that a simulation is given.
struct run_input {
  programs::system system = tangle();
  sp::simulation_options options = at(100, 0.002);
  sp::extra_forces<double, executor::space> extra{};

  run_input() {
    options.relaxation_time = 0.1;
    options.barostat = {.pressure = 100, .compressibility = 1e-3, .relaxation_time = 0.1, .interval = 3};
    options.lists = {sp::list_lifetime::scheduled, 0.2, 0.2, 5};
  }
};

sp::observables after_steps(const run_input& given, int steps) {
  const programs::system& system = given.system;
  spread_subject<double> subject{system};
  subject.calculator.add_term(sp::bonded_term<double, executor>{subject.on, system.bonded});
  sp::distributed_simulation run{subject.calculator,
                                 support::bodies_of(system),
                                 {system.box, system.positions, system.velocities},
                                 given.options,
                                 given.extra};
  run.run(steps);
  return run.measure();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(agreement)

BOOST_AUTO_TEST_CASE(a_run_that_differs_on_one_rank_is_refused_by_name, *ends_in_error()) {
  if (world().size() == 1) return;
  const run_input usual;
  const auto expect = [&](std::string_view words, const std::function<void(run_input&)>& change) {
    run_input given = usual;
    if (world().rank() == 1) change(given);
    BOOST_TEST_CONTEXT(words) {
      expect_refusal(words, [&] { after_steps(given, 0); });
    }
  };
  expect("time_step differs", [](run_input& in) { in.options.time_step /= 2; });
  expect("temperature differs", [](run_input& in) { in.options.temperature += 1; });
  expect("boltzmann_constant differs", [](run_input& in) { in.options.boltzmann_constant /= 4.184; });
  expect("thermostat differs", [](run_input& in) { in.options.relaxation_time = 1; });
  expect("barostat differs", [](run_input& in) { in.options.barostat.reset(); });
  expect("center_of_mass_interval differs", [](run_input& in) { in.options.center_of_mass_interval = 7; });
  expect("first_step differs", [](run_input& in) { in.options.first_step = 1; });
  expect("drift differs", [](run_input& in) { in.options.drift *= 2; });
  expect("lists differs", [](run_input& in) { in.options.lists = {sp::list_lifetime::scheduled, 0.2, 0.2, 4}; });
  expect("lists differs", [](run_input& in) { in.options.lists = {sp::list_lifetime::scheduled, 0.1, 0.1, 5}; });
  expect("forces of your own differs", [](run_input& in) { in.extra = [](auto, auto, sp::extra_terms*) {}; });
  expect("masses differs", [](run_input& in) { in.system.masses.back() *= 1.001; });
  expect("constraints differs", [](run_input& in) { in.system.constraints[3].length *= 1.001; });
  expect("positions or velocities", [](run_input& in) { in.system.positions[9].z += 0.001; });
  expect("bonded terms differ", [](run_input& in) { in.system.bonded.bonds[5].stiffness *= 2; });
  expect("force field differs", [](run_input& in) { in.system.model.coulomb.shifted = true; });
  expect("force field differs", [](run_input& in) { in.system.model.lennard_jones.tail_correction = true; });
}

BOOST_AUTO_TEST_CASE(reaction_fields_and_the_atoms_of_a_form_are_compared, *ends_in_error()) {
  if (world().size() == 1) return;
  const int odd = world().rank() % 2;
  expect_refusal("force field differs", [&] {
    programs::system given = water();
    given.model.method = sp::coulomb_method::reaction_field;
    given.model.permittivity = odd == 1 ? 60 : 78;
    spread_subject<double>{given}.repartition();
  });
  expect_refusal("bonded terms differ", [&] {
    spread_subject<double> run{hot_argon()};
    run.calculator.add_term(sp::form_term{run.on, std::vector<sp::bond_of<quartic_bond>>{{{0, 1 + odd}}}});
  });
}

BOOST_AUTO_TEST_CASE(each_bonded_parameter_counts_but_neither_order_nor_a_last_digit) {
  sp::bonded_topology terms = tangle().bonded;
  std::set prints{sp::detail::bonded_fingerprint(terms)};
  std::ranges::reverse(terms.torsions);
  terms.bonds[0].stiffness = std::nextafter(terms.bonds[0].stiffness, 0.0);
  BOOST_TEST(prints.contains(sp::detail::bonded_fingerprint(terms)));
  for (double* const parameter :
       {&terms.bonds[1].stiffness, &terms.bonds[1].length, &terms.urey_bradley[1].length, &terms.angles[1].stiffness,
        &terms.angles[1].angle, &terms.impropers[1].angle, &terms.torsions[1].amplitude, &terms.torsions[1].phase,
        &terms.ryckaert_bellemans[1].coefficients[3], &terms.cmap_grids[0].energies[8], &terms.restraints[1].anchor.z,
        &terms.restraints[1].stiffness.y, &terms.pairs[1].charge_product, &terms.pairs[1].sigma,
        &terms.pairs[1].epsilon, &terms.coulomb_constant}) {
    *parameter *= 1 + 1e-9;
    BOOST_TEST(prints.insert(sp::detail::bonded_fingerprint(terms)).second);
  }
  ++terms.torsions[1].periodicity;
  BOOST_TEST(prints.insert(sp::detail::bonded_fingerprint(terms)).second);
  terms.anchor_box = sp::box::cubic(3);
  BOOST_TEST(prints.insert(sp::detail::bonded_fingerprint(terms)).second);
}

BOOST_AUTO_TEST_CASE(ranks_with_seeds_of_their_own_share_one_thermostat_and_one_barostat) {
  run_input given;
  given.system.velocities.assign(given.system.positions.size(), {});
  rattle(given.system.velocities, 0.2, 1);
  constexpr std::uint64_t first = 0xfedc'ba98'7654'3210;
  given.options.seed = first + world().size() - 1;
  const sp::observables expected = after_steps(given, 12);
  given.options.seed = first + 2UL * world().rank();
  const sp::observables found = after_steps(given, 12);
  BOOST_TEST(mismatch<3>({found.kinetic, found.heat, found.volume},
                         {expected.kinetic, expected.heat, expected.volume}) < 1e-9);
}

/// Such ids also tear molecules apart or stretch them, which must not be given as the cause.
BOOST_AUTO_TEST_CASE(ids_from_each_ranks_zero_or_from_one_are_named, *ends_in_error()) {
  const auto with_ids_from = [](const auto& first_of) {
    spread_subject<double> run{water()};
    const std::size_t share = run.system.positions.size() / 3 / run.ranks.size() * 3;
    const std::size_t begin = share * run.ranks.rank();
    const auto all = run.system.positions.begin();
    const bool last = run.ranks.rank() + 1 == run.ranks.size();
    const programs::vectors own(all + std::ptrdiff_t(begin),
                                last ? run.system.positions.end() : all + std::ptrdiff_t(begin + share));
    run.atoms = support::atoms_on<double>(run.on, true, own);
    std::vector<std::int64_t> ids(own.size());
    std::iota(ids.begin(), ids.end(), first_of(begin));
    sp::copy(run.on, ids, run.atoms.get<sp::field::id>());
    run.repartition();
  };
  expect_refusal("9000 atoms, numbered from 0", [&] { with_ids_from([](std::size_t begin) { return begin + 1; }); });
  if (world().size() == 1) return;
  expect_refusal("each id must stand once",
                 [&] { with_ids_from([](std::size_t begin) { return begin > 0 ? 1 : 0; }); });
}

BOOST_AUTO_TEST_SUITE_END()
