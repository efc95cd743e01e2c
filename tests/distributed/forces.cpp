// Forces over any number of ranks are those of one calculator.

#include <algorithm>
#include <numeric>

#include "tests/distributed/systems.hpp"

using namespace tests;

BOOST_AUTO_TEST_SUITE(forces)

BOOST_AUTO_TEST_CASE(water_salt_water_and_a_slab_have_the_results_of_one_rank) {
  for (const programs::system& given : {water(), salt_water(), slab()}) {
    for (const sp::domain_options& options : with_and_without_a_pme_rank()) {
      spread_subject<double> run{given, options};
      run.repartition();
      run.expect_single_rank_result();
      if (run.ranks.size() > 1) continue;
      const auto plain = support::make_calculator<double>(run.on, given);
      programs::evaluate(run.on, *plain, given.positions, given.box);
      const sp::pme_parameters found = run.calculator.parameters().value_or(sp::pme_parameters{});
      const sp::pme_parameters expected = plain->parameters().value_or(sp::pme_parameters{.order = 0});
      BOOST_TEST((found.grid == expected.grid && found.order == expected.order));
      BOOST_TEST(found.beta == expected.beta, boost::test_tools::tolerance(1e-10));
    }
  }
}

/// A dedicated PME rank gives no arrays, and must still take part.
BOOST_AUTO_TEST_CASE(each_atoms_energy_potential_and_virial_are_those_of_one_rank) {
  programs::system charged_slab = slab();
  charged_slab.topology.charges[4] += 1;
  for (programs::system given : {salt_water(), charged_slab}) {
    given.model.coulomb.parameters = {.beta = 4, .grid = {32, 24, 40}, .order = 4};
    given.model.lennard_jones.tail_correction = !given.model.coulomb.slab_factor;
    const executor on;
    // Adds to arrays of ones, and returns three vectors for each atom.
    const auto details = [&](auto& calculator, auto positions) {
      const std::size_t size = positions.size();
      auto energies = sp::to_buffer(on, std::vector(size, 1.0));
      auto potentials = sp::to_buffer(on, std::vector(size, 1.0));
      auto virials = sp::to_buffer(on, std::vector(size, sp::symmetric_tensor{1, 1, 1, 1, 1, 1}));
      using outputs = sp::force_outputs<executor::space>;
      const outputs all{.add = true, .atom_energies = energies, .potentials = potentials, .atom_virials = virials};
      calculator.compute(positions, given.box, size > 0 ? all : outputs{});
      calculator.check();
      std::array<programs::vectors, 3> found;
      for (const double energy : sp::to_vector(on, energies)) found[0].push_back({energy, 0, 0});
      auto scalars = found[0].begin();
      for (const double potential : sp::to_vector(on, potentials)) scalars++->y = potential;
      for (const auto& [xx, yy, zz, xy, xz, yz] : sp::to_vector(on, virials)) {
        found[1].push_back({xx, yy, zz});
        found[2].push_back({xy, xz, yz});
      }
      return found;
    };
    spread_subject<double> run{given, with_and_without_a_pme_rank()[world().size() % 3 == 0 ? 1 : 0]};
    run.repartition();
    auto found = details(run.calculator, run.positions());
    for (programs::vectors& each : found) each = support::by_id(run.ranks, given.positions.size(), run.ids(), each);
    if (run.ranks.rank() != 0) continue;
    const auto positions = sp::to_buffer(on, given.positions);
    const auto expected = details(*support::make_calculator<double>(on, given), sp::xyz(positions));
    for (std::size_t k = 0; k < found.size(); ++k) BOOST_TEST(support::relative_error(found[k], expected[k]) < 1e-10);
  }
}

BOOST_AUTO_TEST_CASE(equal_domains_leave_ranks_empty_beside_a_slab) {
  for (sp::domain_options options : with_and_without_a_pme_rank()) {
    options.balanced = false;
    spread_subject<double> run{slab(), options};
    run.repartition();
    run.expect_single_rank_result();
    if (run.calculator.grid().domains() > 1)
      BOOST_TEST(run.ranks.sum({run.calculator.grid().has_domain() && run.atoms.size() == 0 ? 1.0 : 0.0})[0] > 0);
  }
}

/// With 8 ranks every edge and corner has ghosts, and a molecule can be a ghost in two images. The origins put other
/// oxygens at the halo's edge, some with their hydrogens outward.
BOOST_AUTO_TEST_CASE_TEMPLATE(cuts_along_every_axis_of_a_tilted_box, T, precisions) {
  const int size = world().size();
  programs::system given = salt_water();
  given.model.coulomb.parameters = {.beta = 4, .grid = {48, 24, 24}, .order = 4};
  given.lists = {.outer_buffer = 0, .inner_buffer = 0};
  std::vector<sp::vec3<int>> shapes{{1, size, 1}, {1, 1, size}};
  if (size == 4) shapes = {{1, 2, 2}, {2, 1, 2}};
  if (size == 8) shapes = {{2, 2, 2}, {1, 4, 2}};
  std::mt19937 random{7};
  for (const sp::vec3<int>& shape : shapes) {
    spread_subject<T> run{given, {.shape = shape, .origin = random_point(random, 2)}};
    run.repartition();
    run.move([](std::int64_t, point at) { return at; });
    run.expect_single_rank_result();
  }
}

BOOST_AUTO_TEST_CASE(atoms_and_box_move_between_repartitions_with_both_kinds_of_list) {
  for (const auto lifetime : {sp::list_lifetime::checked, sp::list_lifetime::scheduled}) {
    programs::system given = salt_water();
    given.model.coulomb.parameters = {.beta = 4, .grid = {48, 24, 24}, .order = 4};
    given.lists = {lifetime, 0.2, 0.01, 5, 1};
    spread_subject<double> run{given, with_and_without_a_pme_rank().back()};
    run.repartition();
    const auto drift = [&](double reach) {
      run.move([&](std::int64_t id, point at) {
        std::mt19937 random(id / 3);
        return at + random_point(random, reach);
      });
    };
    drift(0.04);
    run.move([](std::int64_t, point at) { return 0.99 * at; });
    run.system.box = {0.99 * given.box.edge(0), 0.99 * given.box.edge(1), 0.99 * given.box.edge(2)};
    BOOST_TEST(!run.calculator.needs_repartition(run.positions(), run.system.box));
    if (lifetime == sp::list_lifetime::scheduled) run.calculator.prune(run.positions(), run.system.box);
    run.expect_single_rank_result();
    drift(0.04);
    BOOST_TEST(run.calculator.needs_repartition(run.positions(), run.system.box));
    run.repartition();
    run.expect_single_rank_result();
  }
}

BOOST_AUTO_TEST_CASE(the_public_constructor_with_a_reaction_field_a_tail_and_added_forces) {
  programs::system given = random_fluid(sp::box::orthorhombic({3.1, 2.1, 2.1}), 500, 4, 0.6);
  given.model.lennard_jones.tail_correction = true;
  const executor on;
  const sp::communicator ranks = world();
  const sp::lennard_jones<double> pairs{given.model.sigma, given.model.epsilon, given.model.lennard_jones};
  const sp::reaction_field<double> charges{{0.6, sp::units::kj_nm, given.model.permittivity, true}};
  sp::distributed_calculator calculator{on,      grid_of(ranks, given.box), given.topology, pairs,
                                        charges, {.outer_buffer = 0.1}};
  auto atoms = support::atoms_on<double>(on, ranks.rank() == 0, given.positions);
  calculator.repartition(atoms, given.box);
  auto forces = sp::to_buffer(on, std::vector(atoms.size(), point{1, 2, 3}));
  calculator.compute(sp::xyz(atoms.get<sp::field::position<double>>()), given.box,
                     {.forces = sp::xyz(forces), .add = true, .energies = true});
  evaluation found{support::by_id(ranks, 500, sp::to_vector(on, atoms.get<sp::field::id>()), sp::to_vector(on, forces)),
                   calculator.energies(),
                   {},
                   {}};
  for (point& force : found.forces) force -= point{1, 2, 3};
  if (ranks.rank() != 0) return;
  sp::force_calculator plain{on, given.topology, pairs, charges};
  expect_same(found, programs::evaluate(on, plain, given.positions, given.box), 1e-10);
  BOOST_TEST(found.terms.tail < 0);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(an_atom_on_a_plane_between_ranks_has_one_owner_and_keeps_its_image, T, precisions) {
  // Each atom of this lattice lies on planes of all grids, or is a rounding error away, and starts up to 3 boxes out.
  programs::system given{.box = sp::box::cubic(4.8), .model = argon().model};
  for (int k = 0; k < 12 * 12 * 12; ++k) {
    const point cells = sp::vec3<int>{k / 144 + 12 * (k % 7 - 3), k / 12 % 12, k % 12}.as<double>();
    given.positions.push_back((0.4 * cells + (k % 3 - 1) * point{1e-50, 1e-16, 1e-7}).as<T>().template as<double>());
  }
  given.topology.types.resize(given.positions.size());
  spread_subject<T> run{given};
  run.repartition();
  const auto at = sp::to_vector(run.on, run.atoms.template get<sp::field::position<T>>());
  const auto images = sp::to_vector(run.on, run.atoms.template get<sp::field::image>());
  const sp::domain home = run.calculator.grid().home(given.box);
  programs::vectors unwrapped;
  for (std::size_t k = 0; k < at.size(); ++k) {
    const point fractional = given.box.to_fractional(at[k].template as<double>());
    for (int axis = 0; axis < 3; ++axis) {
      BOOST_TEST_REQUIRE((fractional[axis] > home.low[axis] - 1e-6 && fractional[axis] < home.high[axis] + 1e-6));
    }
    unwrapped.push_back(at[k].template as<double>() + given.box.to_cartesian(images[k].template as<double>()));
  }
  BOOST_TEST(run.ranks.sum({static_cast<double>(at.size())})[0] == 1728);
  BOOST_TEST(support::relative_error(support::by_id(run.ranks, 1728, run.ids(), unwrapped), given.positions) < 1e-7);
}

BOOST_AUTO_TEST_CASE(all_atoms_move_onto_a_rank_that_was_empty) {
  programs::system given = salt_water();
  given.box = sp::box::cubic(120);
  given.model.coulomb.parameters = {.beta = 0.5, .grid = {32, 32, 32}, .order = 4};
  given.model.tip4p.reset();
  given.topology.waters.clear();
  given.topology.exclusions.clear();
  given.topology.scaled_pairs.clear();
  for (point& at : given.positions) at += point{20, 20, 20};
  spread_subject<double> run{given, {.balanced = false}};
  run.repartition();
  BOOST_TEST(run.atoms.size() == (run.ranks.rank() == 0 ? given.positions.size() : 0));
  run.expect_single_rank_result();
  run.move([](std::int64_t, point at) { return at + point{75, 75, 75}; });
  run.repartition();
  BOOST_TEST(run.atoms.size() == (run.ranks.rank() == run.ranks.size() - 1 ? given.positions.size() : 0));
  run.expect_single_rank_result();
}

BOOST_AUTO_TEST_CASE(a_bad_position_on_one_rank_ends_all_with_the_atoms_id, *ends_in_error()) {
  for (const auto lifetime : {sp::list_lifetime::checked, sp::list_lifetime::scheduled}) {
    programs::system given = salt_water();
    given.model.coulomb.parameters = {.beta = 4, .grid = {48, 24, 24}, .order = 4};
    given.lists = {lifetime, 0.1, 0.1, 5};
    spread_subject<double> run{given, with_and_without_a_pme_rank().back()};
    run.repartition();
    run.move([](std::int64_t id, point at) { return id == 1900 ? point{NAN, 0, 0} : at; });
    expect_refusal("atom 1900: its position is not finite", [&] { run(); });
    BOOST_CHECK_THROW(run.calculator.check(), sp::state_error);
  }
}

BOOST_AUTO_TEST_CASE(bad_atoms_and_calls_are_refused_on_all_ranks, *ends_in_error()) {
  const auto with_id = [](std::int64_t id) {
    spread_subject<double> run{argon()};
    if (run.atoms.size() > 0) sp::copy(run.on, std::vector{id}, run.atoms.get<sp::field::id>().slice(0, 1));
    run.repartition();
  };
  const auto take_first_atom_out = [](spread_subject<double>& run) {
    if (run.atoms.size() == 0) return;
    const auto ids = run.atoms.get<sp::field::id>();
    sp::copy(run.on, ids.slice(ids.size() - 1, 1), ids.slice(0, 1));
    run.atoms.resize(ids.size() - 1);
  };
  expect_refusal("the id 800, but the topology has 800 atoms", [&] { with_id(800); });
  expect_refusal("two atoms with the id 799", [&] { with_id(799); });
  expect_refusal("0 atoms with the id 799", [] {
    spread_subject<double> run{argon()};
    run.atoms.resize(std::min<std::size_t>(run.atoms.size(), 799));
    run.repartition();
  });
  expect_refusal("needs repartition() first", [] { spread_subject<double>{argon()}(); });
  expect_refusal("atom 7: its position is not finite", [] {
    programs::system given = argon();
    given.positions[7].y = INFINITY;
    spread_subject<double>{given}.repartition();
  });
  expect_refusal("0 atoms with the id 0", [&] {
    spread_subject<double> run{salt_water()};
    take_first_atom_out(run);
    run.repartition();
  });
  expect_refusal("tip4p needs the topology's waters", [] {
    programs::system given = salt_water();
    given.topology.waters.clear();
    spread_subject<double>{given};
  });
  for (const double squeeze : {0.8, 0.95}) {
    expect_refusal(squeeze < 0.9 ? "box has changed by more than the list" : "inner buffer; call prune()", [&] {
      programs::system given = argon();
      given.lists = {sp::list_lifetime::scheduled, 0.1, 0.02, 5, 5};
      spread_subject<double> run{given};
      run.repartition();
      run.move([&](std::int64_t, point at) { return point{squeeze * at.x, at.y, at.z}; });
      run.system.box = {squeeze * given.box.edge(0), given.box.edge(1), given.box.edge(2)};
      run();
    });
  }
  if (world().size() == 1) return;

  expect_refusal("atom 1: it is not on the same rank as its oxygen", [&] {
    spread_subject<double> run{salt_water()};
    take_first_atom_out(run);
    if (run.ranks.rank() == 0) run.atoms = support::atoms_on<double>(run.on, true, {run.system.positions[0]});
    run.repartition();
  });
  expect_refusal("call repartition()", [] {
    spread_subject<double> run{argon()};
    run.repartition();
    run.system.box = {run.system.box.edge(0), run.system.box.edge(1), run.system.box.edge(2), {false, true, true}};
    BOOST_TEST(run.calculator.needs_repartition(run.positions(), run.system.box));
    run();
  });
  const sp::communicator outlasting = world();
  expect_refusal("an exception", [&] {
    auto calculator = support::make_distributed<double>(executor{}, grid_of(outlasting, argon().box), argon());
    if (outlasting.rank() == 0) throw sp::error{"an exception of the caller's"};
    calculator.check();
  });
  expect_refusal("a dedicated PME rank, but no PME",
                 [] { spread_subject<double>{argon(), {.dedicated_pme_rank = true}}; });
  expect_refusal(" thick, but need 1.02", [] { spread_subject<double>{programs::argon_crystal(3)}.repartition(); });
  expect_refusal("pair (0, 400) are too far apart", [] {
    programs::system given = argon();
    given.topology.exclusions = {{0, 1}, {400, 0}};
    spread_subject<double>{given}.repartition();
  });
  for (const bool charges : {true, false}) {
    expect_refusal(charges ? "the topology differs" : "the force field differs", [&] {
      programs::system given = salt_water();
      if (world().rank() == 1) (charges ? given.topology.charges[7] : given.model.epsilon[2]) *= 1.01;
      spread_subject<double>{given}.repartition();
    });
  }
  expect_refusal("the box differs from that of rank 0", [] {
    spread_subject<double> run{argon()};
    if (run.ranks.rank() == 1) run.system.box = sp::box::cubic(9);
    run.repartition();
  });
  expect_refusal("atom 5: it has moved too far for the ghosts", [] {
    spread_subject<double> run{argon()};
    run.repartition();
    run.move([](std::int64_t id, point at) { return at + point{id == 5 ? 0.1 : 0, 0, 0}; });
    run();
  });
}

BOOST_AUTO_TEST_SUITE_END()
