// Built with -ffast-math, under which the compiler assumes that no number is NaN or infinite. The library must still
// notice those that are, and give the same results for those that are not.

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

#include <sparticle/dynamics/host.hpp>
#include <sparticle/forces/host.hpp>
#include <sparticle/linalg/csr_matrix.hpp>
#include <sparticle/linalg/solvers/bicgstab.hpp>
#include <sparticle/linalg/solvers/cg.hpp>
#include <sparticle/linalg/solvers/gmres.hpp>
#include <sparticle/neighbors/neighbor_list.hpp>
#include <sparticle/pme/fftw.hpp>

#include "tests/support/backend.hpp"

namespace {

using points = std::vector<sp::vec3<double>>;

/// NaN, infinity and minus infinity, from bits that the compiler cannot see through.
std::array<double, 3> bad_numbers() {
  const volatile std::uint64_t infinity = 0x7ff0'0000'0000'0000;
  return {std::bit_cast<double>(infinity | 1ULL << 51), std::bit_cast<double>(+infinity),
          std::bit_cast<double>(infinity | 1ULL << 63)};
}

/// One cell of rock salt, with neighbours at a distance of 1.
struct salt {
  sp::box cell = sp::box::cubic(2);
  points positions;
  sp::topology atoms;

  salt() {
    for (unsigned corner = 0; corner < 8; ++corner) {
      positions.push_back(sp::vec3<unsigned>{corner & 1, corner >> 1 & 1, corner >> 2}.as<double>());
      atoms.types.push_back(0);
      atoms.charges.push_back(std::popcount(corner) % 2 == 0 ? 1 : -1);
    }
  }
};

auto lennard_jones(double sigma = 0.5, double epsilon = 1e-3) {
  return sp::lennard_jones<float>{{sigma}, {epsilon}, {.cutoff = 1.9}};
}

auto calculator_for(const salt& given) {
  return sp::force_calculator{sp::host_executor{}, given.atoms, lennard_jones(),
                              sp::pme<float>{{.cutoff = 1.9, .coulomb_constant = 1, .tolerance = 1e-4}}};
}

}  // namespace

BOOST_AUTO_TEST_CASE(pme_gives_the_madelung_constant) {
  const salt given;
  auto calculator = calculator_for(given);
  calculator.compute(sp::xyz(given.positions), given.cell, {.energies = true});
  BOOST_TEST(std::abs(calculator.energies().coulomb() / 4 + 1.747565) < 1e-4);
}

BOOST_AUTO_TEST_CASE(a_calculator_reports_what_is_not_finite_and_recovers) {
  const salt given;
  auto calculator = calculator_for(given);
  points forces(8);
  const auto evaluate = [&](const points& positions) {
    calculator.compute(sp::xyz(positions), given.cell, {.forces = sp::xyz(forces)});
    calculator.check();
  };
  evaluate(given.positions);
  for (const double bad : bad_numbers()) {
    points positions = given.positions;
    positions[5].y = bad;
    BOOST_CHECK_EXCEPTION(evaluate(positions), sp::atom_error, tests::says("atom 5: its position"));
    sp::neighbor_list<float, sp::host_executor> list{sp::host_executor{}, {.cutoff = 1.1}};
    BOOST_CHECK_EXCEPTION(list.build(sp::xyz(positions), given.cell), sp::atom_error, tests::says("atom 5"));

    std::vector<double> charges = given.atoms.charges;
    charges[2] = bad;
    const auto with_charges = [&](const std::vector<double>& values) {
      calculator.set_charges(values);
      evaluate(given.positions);
    };
    BOOST_CHECK_EXCEPTION(with_charges(charges), sp::atom_error, tests::says("atom 2: its charge"));
    with_charges(given.atoms.charges);
  }
  points touching = given.positions;
  touching[1] = touching[0];
  BOOST_CHECK_EXCEPTION(evaluate(touching), sp::atom_error, tests::says("its force is not finite"));
  BOOST_TEST(!sp::detail::is_finite(forces[0].x));
  evaluate(given.positions);
  BOOST_TEST(norm(forces[0]) < 1e-3);
}

BOOST_AUTO_TEST_CASE(a_simulation_that_blows_up_says_so) {
  const salt given;
  auto calculator = calculator_for(given);
  int calls = 0;
  const auto spoil = [&](auto /*positions*/, auto forces, sp::extra_terms* /*terms*/) {
    if (++calls > 8) forces.store(3, {0, static_cast<float>(bad_numbers()[0]), 0});
  };
  sp::simulation run{sp::host_executor{},
                     calculator,
                     given.atoms,
                     {.masses = std::vector(8, 1.0)},
                     {given.cell, given.positions},
                     {.time_step = 1e-3, .temperature = 1e-3, .boltzmann_constant = 1, .drift = 1e-3},
                     spoil};
  const auto steps = [&] {
    run.run(20);
    run.check();
  };
  BOOST_CHECK_EXCEPTION(steps(), sp::unstable_error, tests::says("atom 3"));
}

BOOST_AUTO_TEST_CASE(options_that_are_not_finite_are_refused) {
  for (const double bad : bad_numbers()) {
    BOOST_TEST_INFO_SCOPE(bad);
    BOOST_CHECK_THROW(sp::box::cubic(bad), sp::invalid_argument);
    BOOST_CHECK_THROW(lennard_jones(bad), sp::invalid_argument);
    BOOST_CHECK_THROW(lennard_jones(1, bad), sp::invalid_argument);
    BOOST_CHECK_THROW((sp::pme<float>{{.cutoff = bad, .coulomb_constant = 1}}), sp::invalid_argument);
    BOOST_CHECK_THROW((sp::pme<float>{{.cutoff = 1, .coulomb_constant = 1, .tolerance = bad}}), sp::invalid_argument);
    BOOST_CHECK_THROW((sp::neighbor_list<float, sp::host_executor>{sp::host_executor{}, {.cutoff = bad}}),
                      sp::invalid_argument);
  }
  BOOST_CHECK_THROW((sp::reaction_field<float>{{.cutoff = 1, .coulomb_constant = 1, .permittivity = bad_numbers()[0]}}),
                    sp::invalid_argument);
}

BOOST_AUTO_TEST_CASE(no_solver_converges_on_what_is_not_finite) {
  const std::vector<int> offsets{0, 2, 4};
  const std::vector<int> columns{0, 1, 0, 1};
  const std::vector<double> values{2, -1, -1, 2};
  const sp::csr_matrix a{sp::host_executor{}, sp::csr_view{2, 2, offsets, columns, values}};
  const auto check = [&](auto solver) {
    for (const double bad : bad_numbers()) {
      sp::vector<double, sp::host_executor> x{sp::host_executor{}, 2};
      BOOST_TEST((solver.solve(sp::vector{sp::host_executor{}, std::vector{1.0, bad}}, x).status ==
                  sp::solver_status::not_finite));
    }
    sp::vector<double, sp::host_executor> x{sp::host_executor{}, 2};
    BOOST_TEST(solver.solve(sp::vector{sp::host_executor{}, std::vector{0.0, 3.0}}, x).converged());
    BOOST_TEST(std::abs(x.l1_norm() - 3) < 1e-12);
  };
  check(sp::cg{a});
  check(sp::bicgstab{a});
  check(sp::gmres{a});
}
