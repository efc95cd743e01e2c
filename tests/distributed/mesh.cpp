// PME's mesh over ranks: its bricks, the choice of its parameters, and new charges.

#include <algorithm>

#include "tests/distributed/systems.hpp"

using namespace tests;

namespace {

/// Gives all atoms the charge `charge_of(id)`.
void set_charges(spread_subject<double>& run, const auto& charge_of) {
  std::vector<double> own;
  for (const std::int64_t id : run.ids()) own.push_back(charge_of(id));
  const auto resident = sp::to_buffer(run.on, own);
  run.calculator.set_charges(resident);
  for (std::int64_t id = 0; id < std::ssize(run.system.positions); ++id)
    run.system.topology.charges[id] = charge_of(id);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(mesh)

/// The GPU's kernels run on the host here. The rows are longer than a warp holds at once, and the bricks wrap round.
BOOST_AUTO_TEST_CASE(both_kernels_join_and_cut_overlapping_bricks) {
  namespace detail = sp::detail;
  const sp::vec3<int> points{3, 4, 230};
  std::vector<detail::brick_message> messages;
  std::vector<double> memory;
  std::vector<std::size_t> places;  // In the grid, by number in the messages. The headers' are beyond it.
  std::vector<double> expected(sp::detail::grid_brick{{}, points}.size() + 1);
  for (const sp::detail::grid_brick& brick :
       {sp::detail::grid_brick{{2, 3, 200}, {2, 3, 215}}, {}, {{0, 1, 7}, {3, 2, 40}}}) {
    messages.push_back({brick, memory.size() * sizeof(double)});
    places.resize(places.size() + sp::detail::mesh_link::total_count, expected.size() - 1);
    memory.resize(places.size());
    const auto [origin, extent] = brick;
    for (int k = 0; k < extent.x * extent.y * extent.z; ++k) {
      const sp::vec3<int> at = origin + sp::vec3<int>{k / extent.z / extent.y, k / extent.z % extent.y, k % extent.z};
      places.push_back((at.x % points.x * points.y + at.y % points.y) * points.z + at.z % points.z);
      expected[places.back()] += memory.emplace_back(k + 1);
    }
  }
  const auto check = [&]<template <class, bool> class Kernel>() {
    std::vector<double> grid(expected.size(), -1);
    grid.back() = 0;
    std::vector<double> numbers = memory;
    auto* const bytes = reinterpret_cast<std::byte*>(numbers.data());
    const std::size_t threads = std::size_t{Kernel<double, true>::lanes} * points.x * points.y;
    for (std::size_t k = 0; k < threads; ++k) Kernel<double, true>{{messages.data(), 3, bytes, points, grid.data()}}(k);
    BOOST_TEST(grid == expected);
    for (std::size_t k = 0; k < threads; ++k)
      Kernel<double, false>{{messages.data(), 3, bytes, points, grid.data()}}(k);
    BOOST_TEST(std::ranges::equal(numbers, places, {}, {}, [&](std::size_t place) { return expected[place]; }));
  };
  check.operator()<detail::move_bricks_by_row>();
  check.operator()<detail::move_bricks_by_warp>();
}

BOOST_AUTO_TEST_CASE(a_rank_sends_its_brick_and_an_atom_that_leaves_it_is_named, *ends_in_error()) {
  const int size = world().size();
  programs::system given = water();
  given.model.coulomb.parameters = {.beta = 4, .grid = {72, 24, 24}, .order = 4};
  given.lists = {sp::list_lifetime::scheduled, 0.1, 0.1, 5, 5, 0.05};
  spread_subject<double> run{given, {.shape = {{size, 1, 1}}, .balanced = false}};
  run.repartition();
  run.move([](std::int64_t id, point at) { return at + point{id % 2 == 0 ? 0.049 : -0.049, 0, 0}; });
  run.expect_single_rank_result();
  if (size == 1) return;
  const double planes = static_cast<double>(run.calculator.traffic().mesh) / (24.0 * 24 * sizeof(double));
  if (run.ranks.rank() < size - 1) BOOST_TEST((planes > 72.0 / size && planes < 72.0 / size + 9));
  run.move([](std::int64_t, point at) { return at + point{0.5, 0, 0}; });
  expect_refusal("beyond its rank's part of PME's mesh", [&] { run(); });
}

BOOST_AUTO_TEST_CASE(ranks_may_differ_in_their_margins_but_not_in_their_grids, *ends_in_error()) {
  programs::system given = water();
  given.model.coulomb.parameters = {.beta = 4, .grid = {72, 24, 24}, .order = 4};
  given.lists = {sp::list_lifetime::scheduled, 0.1, 0.1, 5, 5, 0.3 * world().rank()};
  {
    spread_subject<double> run{given};
    run.repartition();
    run.expect_single_rank_result();
    BOOST_TEST(run.calculator.profile(run.positions(), given.box).size() > 6U);
  }
  if (world().size() == 1) return;
  given.model.coulomb.parameters = {.beta = 4, .grid = {72, 24, world().rank() == 1 ? 32 : 24}, .order = 4};
  expect_refusal("PME's grid differs", [&] { spread_subject<double>{given}.repartition(); });
}

BOOST_AUTO_TEST_CASE(a_slab_may_move_far_along_its_normal) {
  programs::system given = slab();
  given.model.coulomb.parameters = {.beta = 4, .grid = {24, 24, 96}, .order = 4};
  spread_subject<double> run{given, with_and_without_a_pme_rank().back()};
  run.repartition();
  run.move([](std::int64_t, point at) { return at + point{0, 0, 40}; });
  run.repartition();
  run.expect_single_rank_result();
}

/// The lists are planned for the crowd at rest, and the bricks must still hold the one atom that flies through its
/// gaps.
BOOST_AUTO_TEST_CASE(a_simulation_leaves_room_for_its_fastest_atom) {
  constexpr int crowd = 48 * 8 * 8;
  constexpr double speed = 0.3;
  programs::system given{.box = sp::box::orthorhombic({48, 8, 8}), .model = water().model};
  for (int site = 0; site < crowd; ++site)
    given.positions.push_back(sp::vec3<int>{site / 64, site / 8 % 8, site % 8}.as<double>());
  given.positions.push_back({0, 0.5, 0.5});
  given.masses.assign(crowd + 1, 1);
  given.velocities.resize(crowd);
  given.velocities.push_back({speed, 0, 0});
  given.topology = {std::vector(crowd + 1, 1), std::vector(crowd + 1, 1e-6)};
  given.model.coulomb.parameters = {.beta = 4, .grid = {48, 8, 8}, .order = 4};
  spread_subject<double> run{given};
  sp::distributed_simulation simulation{
      run.calculator, programs::bodies_of(given), {given.box, given.positions, given.velocities}, at(1e-4, 0.004)};
  simulation.run(simulation.lists().rebuild_interval);
  const sp::list_options lists = simulation.lists();
  BOOST_TEST(lists.farthest_move.value_or(0) > speed * 0.004 * lists.rebuild_interval);

  // Under new charges, the last lifetime says nothing about the next.
  const auto charges = sp::to_buffer(run.on, std::vector(simulation.ids().size(), 2e-6));
  run.calculator.set_charges(charges);
  simulation.run(1);
  BOOST_TEST(!simulation.lists().farthest_move);
  simulation.run(simulation.lists().rebuild_interval);
  BOOST_TEST(simulation.lists().farthest_move.has_value());
}

BOOST_AUTO_TEST_CASE(the_chosen_mesh_meets_the_tolerance_and_is_coarser_on_many_ranks) {
  programs::system given = water();
  given.model.method = sp::coulomb_method::automatic_pme;
  given.model.lennard_jones.cutoff = 0.9;
  given.model.coulomb.cutoff = 0;
  spread_subject<double> run{given};
  run.repartition();
  run.expect_tolerance();
  // So few atoms do not fill even one GPU.
  if (run.ranks.rank() != 0 || run.ranks.size() < 8 || !std::same_as<executor, sp::host_executor>) return;
  const auto plain = support::make_calculator<double>(run.on, given);
  programs::evaluate(run.on, *plain, given.positions, given.box);
  const auto points = [](const auto& calculator) {
    return sp::detail::point_count(calculator.parameters().value_or(sp::pme_parameters{}).grid);
  };
  BOOST_TEST(points(run.calculator) < 0.8 * points(*plain));
}

BOOST_AUTO_TEST_CASE(a_repartition_chooses_a_finer_mesh_when_the_forces_fall_or_the_box_grows) {
  programs::system given{.box = sp::box::cubic(0.6), .model = water().model};
  for (int site = 0; site < 8; ++site) {
    given.positions.push_back(0.3 * sp::vec3<int>{site / 4, site / 2 % 2, site % 2}.as<double>());
    given.topology.types.push_back(1);
    given.topology.charges.push_back((site / 4 + site / 2 + site) % 2 == 0 ? 1 : -1);
  }
  given = programs::replicated(given, {12, 3, 3});
  given.lists = {sp::list_lifetime::scheduled, 0.1, 0.1, 1};
  programs::vectors cold = given.positions;
  rattle(cold, 0.004, 1);
  rattle(given.positions, 0.07, 2);
  spread_subject<double> run{given};
  run.repartition();
  for (const double stretch : {1.0, 1.5}) {
    run.move([&](std::int64_t id, point) { return stretch * cold[id]; });
    run.system.box = {stretch * given.box.edge(0), stretch * given.box.edge(1), stretch * given.box.edge(2)};
    run.repartition();
    run.expect_tolerance();
  }
}

BOOST_AUTO_TEST_CASE(new_charges_follow_their_atoms_wherever_those_go) {
  programs::system given = salt_water();
  given.model.coulomb.parameters = {.beta = 4, .grid = {48, 24, 24}, .order = 4};
  spread_subject<double> run{given, with_and_without_a_pme_rank().back()};
  run.repartition();
  set_charges(run, [&](std::int64_t id) { return given.topology.charges[id] * (1 + 0.3 * std::sin(id)); });
  run.expect_single_rank_result();
  run.move([](std::int64_t, point at) { return at + point{2.9, 1.1, -0.8}; });
  run.repartition();
  run.expect_single_rank_result();
  run.atoms = support::atoms_on<double>(run.on, run.ranks.rank() == 0, run.system.positions);
  run.repartition();
  run.expect_single_rank_result();
}

BOOST_AUTO_TEST_CASE(charges_that_the_mesh_cannot_serve_get_another) {
  programs::system given = water();
  given.topology.charges.assign(given.positions.size(), 0);
  spread_subject<double> run{given};
  run.repartition();
  const auto first = run.calculator.parameters();
  const std::vector<double> charges = water().topology.charges;
  set_charges(run, [&](std::int64_t id) { return charges[id]; });
  run.expect_tolerance();
  const auto second = run.calculator.parameters();
  BOOST_TEST((second != first));
  set_charges(run, [&](std::int64_t id) { return 1.01 * charges[id]; });
  run.expect_tolerance();
  BOOST_TEST((run.calculator.parameters() == second));
}

BOOST_AUTO_TEST_SUITE_END()
