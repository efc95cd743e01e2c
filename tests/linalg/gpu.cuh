#pragma once

#include <sparticle/core/graph.cuh>
#include <sparticle/linalg/solvers/cg.hpp>

#include "tests/linalg/fixtures.hpp"

namespace tests {

/// A band that wraps around, whose product with `x_at` each row can check for itself.
struct band {
  std::int64_t rows;
  std::int64_t width;
  std::int64_t* offsets;
  std::int64_t* columns;
  double* values;

  [[nodiscard]] __device__ std::int64_t column(std::int64_t k) const {
    return k / width % (rows - 3 * width) + k % width * 3;
  }
  __device__ static double value(std::int64_t k) { return static_cast<double>(k % 11 - 5); }
  __device__ static double x_at(std::int64_t i) { return static_cast<double>(i % 7 + 1); }

  __device__ void operator()(std::size_t place) const {
    const auto k = static_cast<std::int64_t>(place);
    columns[k] = column(k);
    values[k] = value(k);
    if (k <= rows) offsets[k] = k * width;
  }
};

struct fill_x {
  double* x;
  __device__ void operator()(std::size_t i) const { x[i] = band::x_at(static_cast<std::int64_t>(i)); }
};

struct subtract_band_product {
  band a;
  double* y;
  __device__ void operator()(std::size_t place) const {
    const auto row = static_cast<std::int64_t>(place);
    for (std::int64_t k = row * a.width; k < (row + 1) * a.width; ++k)
      y[row] -= band::value(k) * band::x_at(a.column(k));
  }
};

/// Multiplies by a band with each of our policies, and returns the one that the default picks.
inline sp::product_policy check_band(const executor& on, std::size_t rows, std::size_t width) {
  auto offsets = on.allocate<std::int64_t>(rows + 1);
  auto columns = on.allocate<std::int64_t>(rows * width);
  auto values = on.allocate<double>(rows * width);
  const band shape{static_cast<std::int64_t>(rows), static_cast<std::int64_t>(width), offsets.data(), columns.data(),
                   values.data()};
  for_each(on, rows * width, shape);
  vector<double> x{on, rows};
  for_each(on, rows, fill_x{x.data()});
  sp::product_policy chosen{};
  for (const auto policy : {sp::product_policy::csr, sp::product_policy::balanced, sp::product_policy::sliced,
                            sp::product_policy::automatic}) {
    const auto a =
        matrix<double>::borrow(on, {rows, rows, offsets, columns, values}, {.policy = policy, .allow_copy = true});
    vector<double> y{on, rows, not_a_number<double>};
    a.apply(x, y);
    BOOST_TEST(a.quadratic_form(x) == x.dot(y));
    for_each(on, rows, subtract_band_product{shape, y.data()});
    BOOST_TEST(y.linf_norm() == 0, "policy " << static_cast<int>(policy));
    chosen = a.policy();
  }
  return chosen;
}

BOOST_FIXTURE_TEST_SUITE(gpu, poisoned_executor)

BOOST_AUTO_TEST_CASE(the_default_policy_follows_the_pattern) {
  BOOST_TEST((check_band(on, 1000, 9) == sp::product_policy::csr));
  BOOST_TEST((check_band(on, 500'001, 9) == sp::product_policy::sliced));
  const auto uneven = scattered(1000, 1000, [](std::size_t row) { return row == 7 ? 900 : 3; });
  BOOST_TEST((matrix<float>{on, uneven.triplets<float>()}.policy() == sp::product_policy::balanced));
}

BOOST_AUTO_TEST_CASE(a_graph_sees_new_values_and_a_solve_refuses_capture) {
  matrix<float> a{on, grid(8).triplets<float>(), {.policy = sp::product_policy::sliced}};
  const vector<float> x{on, 64, 1};
  vector<float> y{on, 64};
  const sp::graph product{on, [&] {
                            a.apply(x, y);
                            y.scale(0.25);
                          }};
  a.scale(4);
  product.launch();
  BOOST_TEST(numbers_of(y) == grid(8).times(numbers(64, 1)));
  BOOST_CHECK_THROW((sp::graph{on, [&] { std::ignore = sp::cg{a}.solve(x, y); }}), sp::state_error);
  BOOST_CHECK_THROW((sp::graph{on, [&] { a.apply_transpose(x, y); }}), sp::state_error);
}

BOOST_AUTO_TEST_CASE(cg_in_one_kernel_takes_the_same_path_as_in_three) {
  const auto given = grid(brief() ? 40 : 300).triplets<double>();
  const auto b = vector_of<double>(on, small_numbers(given.rows));
  const auto history = [&](sp::product_policy policy) {
    const matrix<double> a{on, given, {.policy = policy}};
    vector<double> x{on, given.rows};
    return sp::cg{a, {.relative_tolerance = 1e-10, .keep_history = true}}.solve(b, x).history;
  };
  const numbers in_one = history(sp::product_policy::csr);
  BOOST_TEST(in_one.size() > 20U);
  BOOST_TEST(in_one == history(sp::product_policy::csr));
  const numbers in_three = history(sp::product_policy::sliced);
  BOOST_TEST_REQUIRE(in_one.size() == in_three.size());
  for (std::size_t k = 0; k < in_one.size(); ++k) BOOST_TEST(std::abs(in_one[k] / in_three[k] - 1) < 1e-8);
}

BOOST_AUTO_TEST_CASE(the_descriptor_is_of_the_matrix) {
  const matrix<float> a{on, oracle{2, 3, {{{1, 1}, 1}}}.triplets<float>()};
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t entries = 0;
  BOOST_TEST(cusparseSpMatGetSize(a.cusparse_descriptor(), &rows, &cols, &entries) == CUSPARSE_STATUS_SUCCESS);
  BOOST_TEST((std::tuple{rows, cols, entries} == std::tuple{2, 3, 1}));
}

// Needs 56 GB of device memory, so it runs only when named.
BOOST_AUTO_TEST_CASE(more_than_two_billion_entries, *boost::unit_test::disabled()) {
  BOOST_TEST((check_band(on, std::size_t{1} << 25, 65) == sp::product_policy::sliced));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tests
