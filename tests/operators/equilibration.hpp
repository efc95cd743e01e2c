#pragma once

#include <cstdlib>
#include <filesystem>
#include <numeric>
#include <string>

#include <sparticle/io/lammps_data.hpp>

#include "tests/operators/fixtures.hpp"

namespace tests {

template <class T>
using equilibrator = sp::charge_equilibrator<executor, sp::pme<T>>;

struct equilibrium : sp::equilibration_result {
  numbers charges;
  points forces;
};

struct equilibration_fixture : poisoned_executor {
  template <class T>
  equilibrator<T> tight(const material& given, double total_charge = 0) {
    const double tolerance = std::same_as<T, float> ? 1e-5 : 1e-11;
    return {on, given.model, fine_pme<T>(), {.total_charge = total_charge, .relative_tolerance = tolerance}};
  }

  template <class Equilibrator>
  equilibrium solve(Equilibrator&& solver, const material& given) {  // NOLINT(cppcoreguidelines-missing-std-forward)
    auto charges = on.allocate<double>(solver.size());
    auto forces = on.allocate<point>(solver.size());
    const auto result = solver.compute(sp::xyz(named(sp::to_buffer(on, given.positions))), given.cell,
                                       {.charges = charges, .forces = sp::xyz(forces)});
    return {result, sp::to_vector(on, charges), sp::to_vector(on, forces)};
  }

  /// At the default tolerances.
  template <class T>
  void expect_a_minimum_only_for_gaussians(material given) {
    const sp::pme<T> policy{{.cutoff = 6, .coulomb_constant = coulomb_constant}};
    equilibrator<T> solver{on, given.model, policy};
    const equilibrium found = solve(solver, given);
    BOOST_TEST(found.status == sp::solver_status::converged);
    BOOST_TEST(std::abs(std::accumulate(found.charges.begin(), found.charges.end(), 0.0)) < 1e-4);
    for (std::size_t atom = 0; atom < found.charges.size(); ++atom) {
      if (given.model.electronegativities[atom] > 8) BOOST_REQUIRE(found.charges[atom] < 0);  // Oxygen.
    }
    BOOST_TEST(solve(solver, given).iterations <= 1);

    given.model.widths.clear();
    const equilibrium none = solve(equilibrator<T>{on, given.model, policy}, given);
    BOOST_TEST(none.status == sp::solver_status::indefinite);
    BOOST_TEST((std::isnan(none.energy) && std::isnan(none.charges.back()) && std::isnan(none.forces[0].x)));
  }
};

inline std::filesystem::path hns_file() {
  const char* const folder = std::getenv("SPARTICLE_REFERENCE_DATA");
  return folder != nullptr ? std::filesystem::path{folder} / "data/systems/hns.data" : "";
}

inline boost::test_tools::assertion_result has_hns(boost::unit_test::test_unit_id /*unit*/) {
  return std::filesystem::exists(hns_file());
}

BOOST_FIXTURE_TEST_SUITE(equilibration, equilibration_fixture)

BOOST_AUTO_TEST_CASE_TEMPLATE(charges_match_a_dense_solve, T, precisions) {
  for (const bool gaussian : {true, false}) {
    material given = small_crystal();
    if (!gaussian) {
      given.model.widths.clear();
      for (double& hardness : given.model.hardnesses) hardness += 15;
    }
    for (const double total : {0.0, -1.5}) {
      if (brief() && (total == 0) == gaussian) continue;
      const auto exact = dense::equilibrate(given.positions, given.cell, given.model, coulomb_constant, total);
      BOOST_REQUIRE(exact.is_minimum);
      const equilibrium found = solve(tight<T>(given, total), given);
      BOOST_TEST(found.status == sp::solver_status::converged);
      BOOST_TEST(largest_difference(found.charges, exact.charges) < accuracy<T>);
      BOOST_TEST(std::abs(found.energy - exact.energy) < 10 * accuracy<T>);
      BOOST_TEST(std::abs(found.chemical_potential - exact.chemical_potential) < 10 * accuracy<T>);
    }
  }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(forces_and_virial_are_derivatives_of_the_minimised_energy, T, precisions) {
  const material given = small_crystal();
  const equilibrium found = solve(tight<T>(given, 0.7), given);
  auto precise = tight<double>(given, 0.7);
  const auto slope = [&](const auto& moved) {
    return (solve(precise, moved(1e-4)).energy - solve(precise, moved(-1e-4)).energy) / 2e-4;
  };
  for (const int atom : {0, 7, 14}) {
    const int axis = atom % 3;
    const double expected = -slope([&](double step) {
      material result = given;
      result.positions[atom][axis] += step;
      return result;
    });
    BOOST_TEST(std::abs(found.forces[atom][axis] - expected) < accuracy<T>);
    if (brief()) break;
  }
  const auto [xx, yy, zz, xy, xz, yz] = found.virial;
  const sp::vec3<point> virial{{xx, xy, xz}, {xy, yy, yz}, {xz, yz, zz}};
  for (const auto& axes :
       {std::pair{0, 0}, std::pair{1, 1}, std::pair{2, 2}, std::pair{0, 1}, std::pair{0, 2}, std::pair{2, 1}}) {
    const double expected = -slope([&](double step) {
      const auto strain = [&](point p) {
        p[axes.first] += step * p[axes.second];
        return p;
      };
      material result = given;
      result.cell = {strain(given.cell.edge(0)), strain(given.cell.edge(1)), strain(given.cell.edge(2))};
      for (point& position : result.positions) position = strain(position);
      return result;
    });
    BOOST_TEST(std::abs(virial[axes.first][axes.second] - expected) < 10 * accuracy<T>);
    if (brief()) break;
  }
}

BOOST_AUTO_TEST_CASE(a_cell_and_its_replica_have_the_same_charges_and_energy_an_atom) {
  material tile{{{0, 2, 2}, {2, 0, 2}, {2, 2, 0}}};
  tile.add(0, {0, 0, 0});
  tile.add(2, {1, 0.9, 0.7});
  const material large = tile.replicated(3);
  const equilibrium one = solve(tight<double>(tile), tile);
  const equilibrium all = solve(tight<double>(large), large);
  BOOST_TEST(one.charges[0] > 0.05);
  BOOST_TEST(std::abs(all.charges[52] - one.charges[0]) < 1e-8);
  BOOST_TEST(std::abs(all.energy / 27 - one.energy) < 1e-8);
}

BOOST_AUTO_TEST_CASE(the_tolerance_bounds_the_force_error_with_either_mesh) {
  const material given = small_crystal().replicated(2).rattled(0.15, 1);
  const sp::pme<double> fine{{.cutoff = 9, .coulomb_constant = coulomb_constant, .tolerance = 1e-7}};
  const points exact = solve(equilibrator<double>{on, given.model, fine, {.relative_tolerance = 1e-8}}, given).forces;
  const sp::pme_options options{.cutoff = 5, .coulomb_constant = coulomb_constant};
  for (const points& forces :
       {solve(equilibrator<float>{on, given.model, sp::pme<float>{options}}, given).forces,
        solve(sp::charge_equilibrator{on, given.model, sp::prolate_pme<float>{options}}, given).forces}) {
    BOOST_TEST(support::relative_error(forces, exact) < options.tolerance);
    BOOST_TEST(support::relative_error(forces, exact) > options.tolerance / 8);
  }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_rattled_crystal_needs_its_gaussians, T, precisions) {
  expect_a_minimum_only_for_gaussians<T>(small_crystal().replicated(3).rattled(0.05, 2));
}

BOOST_AUTO_TEST_CASE(so_does_hexanitrostilbene, *boost::unit_test::precondition(has_hns)) {
  const sp::system_file file = sp::read_lammps_data(hns_file());
  material tile{file.box};
  for (std::size_t atom = 0; atom < file.positions.size(); ++atom) tile.add(file.types[atom], file.positions[atom]);
  const material crystal = tile.replicated(brief() ? 1 : 3).rattled(0.05, 3);
  expect_a_minimum_only_for_gaussians<float>(crystal);
  expect_a_minimum_only_for_gaussians<double>(crystal);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_saddle_that_symmetry_hides_is_indefinite, T, precisions) {
  // Equal atoms have no gradient at all. The pair is unstable when nearer than about k / η = 1.04 Å.
  material given{sp::box::cubic(12), {{0, 0, 0}, {0, 0, 0}}, {{4.5, 4.5}, {13.9, 13.9}}};
  equilibrator<T> solver{on, given.model, sp::pme<T>{{.cutoff = 6, .coulomb_constant = coulomb_constant}}};
  for (const double distance : {1.2, 1.1, 1.0, 0.8, 1.1}) {
    given.positions[1].x = distance;
    const bool stable = dense::equilibrate(given.positions, given.cell, given.model, coulomb_constant, 0).is_minimum;
    BOOST_TEST(stable == (distance > 1.05));
    BOOST_TEST(solve(solver, given).status == (stable ? sp::solver_status::converged : sp::solver_status::indefinite));
  }
}

BOOST_AUTO_TEST_CASE(a_warm_start_saves_iterations_and_follows_new_electronegativities) {
  material given = small_crystal();
  auto warm = tight<double>(given);
  BOOST_TEST(solve(warm, given).converged());
  const sp::pme_options options{.cutoff = 8, .coulomb_constant = coulomb_constant, .parameters = warm.parameters()};
  const auto cold = [&](int most) {
    return solve(equilibrator<double>{on, given.model, sp::pme<double>{options}, {0, 1e-11, most}}, given);
  };
  given = given.rattled(1e-4, 4);
  BOOST_TEST(solve(warm, given).iterations < cold(100).iterations);
  BOOST_TEST(cold(3).status == sp::solver_status::iteration_limit);

  given.model.electronegativities[5] += 1;
  warm.set_electronegativities(sp::to_buffer(on, given.model.electronegativities));
  const equilibrium expected = cold(100);
  auto forces = sp::to_buffer(on, expected.forces);
  const auto added = warm.compute(sp::xyz(named(sp::to_buffer(on, given.positions))), given.cell,
                                  {.forces = sp::xyz(forces), .add = true});
  BOOST_TEST(std::abs(added.energy - expected.energy) < 1e-9);
  BOOST_TEST(std::abs(added.chemical_potential - expected.chemical_potential) < 1e-9);
  BOOST_TEST(norm(sp::to_vector(on, forces)[5] - 2.0 * expected.forces[5]) < 1e-9);
}

BOOST_AUTO_TEST_CASE(the_mesh_is_not_chosen_for_charges_that_are_rounding_noise) {
  material given{sp::box::cubic(11)};
  for (const point position : dice{2}.positions(given.cell, 103)) given.add(0, position);
  const sp::pme<float> policy{{.cutoff = 8, .coulomb_constant = coulomb_constant, .reference_force = 0.01}};
  equilibrator<float> late{on, given.model, policy};
  BOOST_TEST(solve(late, given).converged());
  given.model.electronegativities = random_charges(103, 1);
  late.set_electronegativities(sp::to_buffer(on, given.model.electronegativities));
  equilibrator<float> fresh{on, given.model, policy};
  BOOST_TEST(largest_difference(solve(late, given).charges, solve(fresh, given).charges) < 1e-4);
  // β follows the charges, whose last bits vary from run to run on the GPU.
  const sp::pme_parameters found = late.parameters().value_or(sp::pme_parameters{});
  const sp::pme_parameters expected = fresh.parameters().value_or(sp::pme_parameters{});
  BOOST_TEST((found.grid == expected.grid && found.order == expected.order));
  BOOST_TEST(std::abs(found.beta / expected.beta - 1) < 1e-4);
}

BOOST_AUTO_TEST_CASE(iterations_allocate_nothing) {
  const material given = small_crystal();
  equilibrator<float> solver{on, given.model, fine_pme<float>()};
  const auto positions = sp::to_buffer(on, given.positions);
  const auto allocations = [&](bool iterates) {
    const int before = memory->allocations;
    BOOST_TEST((solver.compute(sp::xyz(positions), given.cell, {}).iterations > 3) == iterates);
    return memory->allocations - before;
  };
  BOOST_TEST(allocations(true) > 0);
  const int idle = allocations(false);
  const auto others = sp::to_buffer(on, random_charges(24, 6));
  solver.set_electronegativities(others);
  BOOST_TEST(allocations(true) == idle);
}

BOOST_AUTO_TEST_CASE(each_allocation_may_fail) {
  material given{sp::box::cubic(4)};
  given.add(0, {0, 0, 0});
  given.add(2, {1, 0.9, 0.7});
  given.model.widths[0] = 0;
  const sp::pme_parameters mesh{.beta = 0.6, .grid = {8, 8, 8}, .order = 4};
  const sp::pme<float> policy{{.cutoff = 5, .coulomb_constant = coulomb_constant, .parameters = mesh}};
  const double expected = solve(equilibrator<float>{on, given.model, policy}, given).energy;
  const auto positions = sp::to_buffer(on, given.positions);
  fail_each_allocation([&](const executor& failing, const retry_once& retry) {
    auto solver = retry([&] { return equilibrator<float>{failing, given.model, policy}; });
    const auto found = retry([&] { return solver.compute(sp::xyz(positions), given.cell, {}); });
    BOOST_TEST(std::abs(found.energy / expected - 1) < 1e-5);
  });
}

BOOST_AUTO_TEST_CASE(no_atom_one_atom_and_bad_models) {
  const sp::pme<float> policy{{.cutoff = 6, .coulomb_constant = 1}};
  material given{sp::box::cubic(5)};
  const equilibrium nothing = solve(equilibrator<float>{on, given.model, policy}, given);
  BOOST_TEST((nothing.converged() && nothing.energy == 0));
  BOOST_CHECK_EXCEPTION((equilibrator<float>{on, {}, policy, {.total_charge = 1}}), sp::invalid_argument,
                        says("no atoms"));

  given = {given.cell, {{1, 2, 3}}, {{2}, {3}}};
  equilibrator<float> ion{on, given.model, policy, {.total_charge = 1}};
  BOOST_TEST(std::abs(solve(ion, given).energy - (2 + 1.5 - 2.837297 / 10)) < 1e-4);
  ion.set_electronegativities(sp::to_buffer(on, numbers{NAN}));
  BOOST_TEST(solve(ion, given).status == sp::solver_status::not_finite);
  ion.set_electronegativities(sp::to_buffer(on, numbers{2}));
  BOOST_TEST(solve(ion, given).charges[0] == 1);

  BOOST_CHECK_EXCEPTION((equilibrator<float>{on, {{1, 2}, {3}}, policy}), sp::invalid_argument, says("1 hardnesses"));
  BOOST_CHECK_EXCEPTION((equilibrator<float>{on, {{1, 2}, {3, 0}}, policy}), sp::atom_error,
                        says("atom 1: its hardness"));
  BOOST_CHECK_EXCEPTION((equilibrator<float>{on, {{NAN}, {3}}, policy}), sp::atom_error, says("electronegativity"));
}

BOOST_AUTO_TEST_CASE(the_tolerance_holds_when_the_forces_fall_and_the_box_grows) {
  material given = nearly_rock_salt(0.6);
  equilibrator<double> solver{on,
                              given.model,
                              sp::pme<double>{{.cutoff = 6, .coulomb_constant = coulomb_constant}},
                              {.relative_tolerance = 1e-9}};
  BOOST_TEST(solve(solver, given).converged());
  given = nearly_rock_salt(0.05);
  for (const double stretch : {1.0, 1.4}) {
    given.cell = sp::box::cubic(stretch * given.cell.height(0));
    for (point& position : given.positions) position = stretch * position;
    BOOST_TEST(support::relative_error(solve(solver, given).forces, solve(tight<double>(given), given).forces) <= 4e-4);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tests
