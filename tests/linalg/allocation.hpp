#pragma once

#include <sparticle/linalg/matrix_products.hpp>

#include "tests/linalg/solvers.hpp"

BOOST_AUTO_TEST_SUITE(failed_allocations)

using namespace tests;

BOOST_AUTO_TEST_CASE(a_matrix_still_multiplies) {
  const oracle exact = scattered(70, 70, [](std::size_t row) { return row == 3 ? 60 : 4; });
  const numbers given = small_numbers(70);
  for (const sp::product_options& options : every_policy) {
    fail_each_allocation([&](const executor& on, const auto& retry) {
      auto a = retry([&] { return matrix<float>{on, exact.triplets<float>(), options}; });
      const auto x = retry([&] { return vector_of<float>(on, given); });
      auto y = retry([&] { return vector<float>{on, 70}; });
      retry([&] { a.apply_transpose(x, y); });
      BOOST_TEST(numbers_of(y) == exact.transposed().times(given));
      BOOST_TEST(retry([&] { return a.quadratic_form(x); }) == inner(given, exact.times(given)));
      retry([&] { a.apply(x, y); });
      BOOST_TEST(numbers_of(y) == exact.times(given));
    });
  }
  fail_each_allocation([&](const executor& on, const auto& retry) {
    const auto a = retry([&] { return matrix<float>{on, exact.triplets<float>()}; });
    BOOST_TEST((oracle_of<float>(retry([&] { return a.transpose(); })) == exact.transposed()));
    BOOST_TEST(oracle_of<float>(retry([&] { return multiply(a, a); })).times(given) == exact.times(exact.times(given)));
  });
}

BOOST_AUTO_TEST_CASE(solvers_and_preconditioners_still_solve) {
  const oracle exact = grid(brief() ? 2 : 5);
  const numbers solution = small_numbers(exact.rows);
  const auto with = [&](const auto& make_solver) {
    fail_each_allocation([&](const executor& on, const auto& retry) {
      const auto a = retry([&] { return matrix<double>{on, exact.triplets<double>()}; });
      const auto b = retry([&] { return vector_of<double>(on, exact.times(solution)); });
      auto x = retry([&] { return vector<double>{on, exact.rows}; });
      make_solver(a, retry, [&](auto solver) { BOOST_TEST(retry([&] { return solver.solve(b, x); }).converged()); });
      BOOST_TEST(relative_error(numbers_of(x), solution) < 1e-10);
    });
  };
  const sp::solver_options options{.relative_tolerance = 1e-12, .keep_history = true};
  with([&](const matrix<double>& a, const retry_once& retry, const auto& use) {
    const auto m = retry([&] { return sp::ic0{a}; });
    use(retry([&] { return sp::cg{a, m, options}; }));
  });
  with([&](const matrix<double>& a, const retry_once& retry, const auto& use) {
    const auto m = retry([&] { return sp::jacobi{a}; });
    use(retry([&] { return sp::bicgstab{a, m, options}; }));
  });
  with([&](const matrix<double>& a, const retry_once& retry, const auto& use) {
    const auto m = retry([&] { return sp::ilu0{a}; });
    use(retry([&] { return sp::gmres{a, m, options}; }));
  });
}

BOOST_AUTO_TEST_SUITE_END()
