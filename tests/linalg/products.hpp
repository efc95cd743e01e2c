#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include <sparticle/io/matrix_market.hpp>

#include "tests/linalg/fixtures.hpp"

BOOST_FIXTURE_TEST_SUITE(products, tests::poisoned_executor)

using namespace tests;

/// Calls `test(options)` for each way of multiplying.
template <class Test>
void for_every_policy(const Test& test) {
  for (std::size_t k = 0; k < every_policy.size(); ++k) {
    BOOST_TEST_CONTEXT("options " << k) { test(every_policy[k]); }
  }
}

/// Checks both products on views that start at element 1: into NaN, and added to earlier values.
template <class T>
void check_products(const matrix<T>& a, const oracle& expected, const oracle& transposed) {
  for (const bool transpose : {false, true}) {
    const oracle& reference = transpose ? transposed : expected;
    const numbers x = small_numbers(reference.cols + 1);
    const auto padded_x = vector_of<T>(a.executor(), x);
    vector<T> padded_y{a.executor(), reference.rows + 2, not_a_number<T>};
    const auto y = padded_y.view().slice(1, reference.rows);
    const auto apply = [&](T alpha, T beta) {
      const auto in = padded_x.view().slice(1, reference.cols);
      transpose ? a.apply_transpose(in, y, alpha, beta) : a.apply(in, y, alpha, beta);
      const numbers all = numbers_of(padded_y);
      BOOST_TEST((sp::detail::is_nan(all.front()) && sp::detail::is_nan(all.back())));
      return numbers(all.begin() + 1, all.end() - 1);
    };
    const numbers product = reference.times({x.begin() + 1, x.end()});
    BOOST_TEST((apply(1, 0) == product), reference.rows << " x " << reference.cols << ", transposed: " << transpose);
    BOOST_TEST((apply(2, -3) == combined(-1, product, 0, product)));
  }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(every_shape_with_every_policy, T, precisions) {
  const std::vector<oracle> shapes{
      {0, 0},
      {1, 0},
      {0, 3},
      {70, 70},
      scattered(1, 1, [](std::size_t) { return 1; }),
      scattered(2000, 50, [](std::size_t row) { return row % 700 == 699 ? 2 : 0; }),
      scattered(97, 200'000, [](std::size_t row) { return row % 19; }),
      scattered(65, 400, [](std::size_t) { return 300; }),
      scattered(1000, 9000, [](std::size_t row) { return row % 333 == 0 ? 8000 : row % 4; }),
      grid(40, 2, true)};
  for (const oracle& shape : shapes) {
    const oracle transposed = shape.transposed();
    const numbers left = small_numbers(shape.rows, 5);
    const numbers right = small_numbers(shape.cols, 6);
    const double form = inner(left, shape.times(right));
    const auto given = shape.triplets<T>();
    for_every_policy([&](const sp::product_options& options) {
      const matrix<T> a{on, given, options};
      check_products(a, shape, transposed);
      BOOST_TEST(a.bilinear_form(vector_of<T>(on, left), vector_of<T>(on, right)) == form);
    });
  }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(an_infinity_reaches_only_the_rows_that_use_it, T, precisions) {
  const oracle shape = scattered(100, 40, [](std::size_t row) { return row % 7; });
  numbers x = small_numbers(40);
  x[0] = std::numeric_limits<double>::infinity();
  for_every_policy([&](const sp::product_options& options) {
    if (options.policy == sp::product_policy::cusparse) return;  // The vendor promises no such thing.
    vector<T> y{on, 100};
    matrix<T>{on, shape.triplets<T>(), options}.apply(vector_of<T>(on, x), y);
    BOOST_TEST(numbers_of(y) == shape.times(x));
  });
}

BOOST_AUTO_TEST_CASE_TEMPLATE(new_values_reach_every_copy, T, precisions) {
  const oracle first = grid(12, 2);
  oracle doubled = first;
  for (auto& entry : doubled.entries) entry.second *= 2;
  const auto check = [](const matrix<T>& a, const oracle& expected) {
    check_products(a, expected, expected.transposed());
  };
  for_every_policy([&](const sp::product_options& options) {
    matrix<T> a{on, first.triplets<T>(), options};
    check(a, first);
    a.scale(2);
    check(a, doubled);
    a.set_values(first.triplets<T>().values);
    check(a, first);
    {
      const auto values = a.modify_values();
      sp::copy(on, sp::to_buffer(on, doubled.triplets<T>().values), values);
      BOOST_CHECK_THROW(check(a, doubled), sp::state_error);
    }
    check(a, doubled);

    auto borrowed = matrix<T>::borrow(on, a.arrays(), options);
    BOOST_TEST(borrowed.arrays().values.data() == a.arrays().values.data());
    check(borrowed, doubled);
    a.scale(0.5);
    if (options.policy == sp::product_policy::sliced) borrowed.values_changed();
    check(borrowed, first);
    BOOST_CHECK_THROW(borrowed.scale(2), sp::state_error);
  });
}

BOOST_AUTO_TEST_CASE(a_borrowed_matrix_must_be_sorted) {
  const auto offsets = sp::to_buffer(on, std::vector{0, 2});
  const auto columns = sp::to_buffer(on, std::vector{1, 0});
  const vector<float> values{on, 2};
  BOOST_CHECK_EXCEPTION(std::ignore = matrix<float>::borrow(on, {1, 2, offsets, columns, values}), sp::invalid_argument,
                        says("ascending"));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(the_same_bits_every_time_with_no_allocation, T, precisions) {
  auto given = scattered(3000, 3000, [](std::size_t row) { return row % 500 == 0 ? 2000 : 9; }).template triplets<T>();
  for (std::size_t k = 0; k < given.values.size(); ++k)
    given.values[k] = static_cast<T>(std::sin(static_cast<double>(k)));
  const auto x = vector_of<T>(on, small_numbers(3000));
  vector<T> y{on, 3000};
  for_every_policy([&](const sp::product_options& options) {
    const matrix<T> a{on, given, options};
    for (const bool transpose : {false, true}) {
      const auto product = [&] {
        transpose ? a.apply_transpose(x, y) : a.apply(x, y);
        return numbers_of(y);
      };
      const numbers first = product();
      const int allocations = memory->allocations;
      int different = 0;
      for (int run = 0; run < (brief() ? 2 : 50); ++run) different += product() == first ? 0 : 1;
      BOOST_TEST((different == 0 || !options.deterministic));
      BOOST_TEST(memory->allocations == allocations);
    }
  });
}

inline const char* reference_data() { return std::getenv("SPARTICLE_REFERENCE_DATA"); }

inline boost::test_tools::assertion_result has_reference_data(boost::unit_test::test_unit_id /*test*/) {
  return reference_data() != nullptr && std::filesystem::exists(reference_data());
}

BOOST_AUTO_TEST_CASE(norms_of_products_match_scipy, *boost::unit_test::precondition(has_reference_data)) {
  const auto folder = std::filesystem::path{reference_data()} / "data/matrices";
  std::ifstream table{folder / "expected.tsv"};
  std::vector<std::string> names;
  int checked = 0;
  for (std::string line; std::getline(table, line);) {
    std::vector<std::string> cells;
    std::istringstream in{line};
    for (std::string cell; std::getline(in, cell, '\t');) cells.push_back(cell);
    if (names.empty()) names = cells;
    const auto cell = [&](const char* name) {
      return cells.at(std::find(names.begin(), names.end(), name) - names.begin());
    };
    if (cells == names || cell("kind") == "complex") continue;
    const auto given = sp::read_matrix_market<double, std::int64_t>(folder / cell("file"));
    const auto sines = [&](std::size_t size) {
      numbers x(size);
      for (std::size_t i = 0; i < size; ++i) x[i] = std::sin(static_cast<double>(i + 1));
      return vector_of<double>(on, x);
    };
    for_every_policy([&](const sp::product_options& options) {
      const matrix<double> a{on, given, options};
      vector<double> ax{on, a.rows()};
      vector<double> atx{on, a.cols()};
      a.apply(sines(a.cols()), ax);
      a.apply_transpose(sines(a.rows()), atx);
      BOOST_TEST(std::abs(ax.l2_norm() - std::stod(cell("norm_Ax"))) <= 1e-12 * ax.l2_norm(), cell("file"));
      BOOST_TEST(std::abs(atx.l2_norm() - std::stod(cell("norm_ATx"))) <= 1e-12 * atx.l2_norm(), cell("file"));
    });
    ++checked;
  }
  BOOST_TEST(checked > 0);
}

BOOST_AUTO_TEST_SUITE_END()
