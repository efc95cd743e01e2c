#pragma once

#include <sstream>

#include <sparticle/linalg/matrix_products.hpp>
#include <sparticle/linalg/print.hpp>

#include "tests/linalg/fixtures.hpp"

BOOST_FIXTURE_TEST_SUITE(matrices, tests::poisoned_executor)

using namespace tests;

static_assert(!std::is_copy_constructible_v<matrix<float>> && std::is_nothrow_move_assignable_v<matrix<float>>);

// A view of a temporary that owns its elements does not compile. `Owner` is a reference or not.
template <class Owner>
concept gives_arrays = requires { std::declval<Owner>().arrays(); };
template <class Owner>
concept gives_view = requires { std::declval<Owner>().view(); };
template <class Values>
concept can_be_borrowed = requires(std::size_t size, sp::executor_buffer<int, executor>& indices) {
  sp::csr_view<float, int, executor::space>{size, size, indices, indices, std::declval<Values>()};
};
template <class Values>
concept makes_rows =
    requires(std::vector<int>& indices) { sp::csr_view{1, 1, indices, indices, std::declval<Values>()}; };
template <class Values>
concept makes_triplets =
    requires(std::vector<int>& indices) { sp::triplet_view{1, 1, indices, indices, std::declval<Values>()}; };
static_assert(gives_arrays<const matrix<float>&> && !gives_arrays<matrix<float>> && !gives_arrays<const matrix<float>>);
static_assert(gives_view<vector<float>&> && !gives_view<vector<float>>);
static_assert(gives_view<sp::triplets<float>&> && !gives_view<sp::triplets<float>>);
static_assert(can_be_borrowed<vector<float>&> && can_be_borrowed<vector<float>::const_view> &&
              !can_be_borrowed<vector<float>>);
static_assert(makes_rows<numbers&> && makes_rows<sp::host_view<double>> && !makes_rows<numbers>);
static_assert(makes_triplets<const numbers&> && !makes_triplets<numbers>);

template <class T>
matrix<T> from_rows(const executor& on, std::size_t cols, const std::vector<index_for<T>>& offsets,
                    const std::vector<index_for<T>>& columns, const std::vector<T>& values) {
  return sp::csr_matrix{on, sp::csr_view{offsets.size() - 1, cols, offsets, columns, values}};
}

BOOST_AUTO_TEST_CASE_TEMPLATE(unsorted_and_repeated_columns_are_sorted_and_summed, T, precisions) {
  const oracle expected{3, 4, {{{0, 1}, 2}, {{0, 3}, 5}, {{2, 0}, 8}}};
  BOOST_TEST((oracle_of(from_rows<T>(on, 4, {0, 3, 3, 4}, {3, 1, 3, 0}, {1, 2, 4, 8})) == expected));
  BOOST_TEST((oracle_of(from_rows<T>(on, 4, {0, 3, 3, 4}, {1, 3, 3, 0}, {2, 1, 4, 8})) == expected));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(triplets_in_the_executors_memory, T, precisions) {
  std::mt19937 random{3};
  oracle expected{3000, 70000};
  sp::triplets<T, index_for<T>> given{expected.rows, expected.cols};
  for (int k = 0; k < 20000; ++k) {
    given.add(static_cast<int>(random() % 500 * 6), static_cast<int>(random() % 70 * 1000),
              static_cast<T>(small_number(random)));
    expected(given.row_indices.back(), given.column_indices.back()) += given.values.back();
  }
  const auto rows = sp::to_buffer(on, given.row_indices);
  const auto columns = sp::to_buffer(on, given.column_indices);
  const auto values = sp::to_buffer(on, given.values);
  const sp::csr_matrix a{on, sp::triplet_view{given.rows, given.cols, rows, columns, values}};
  BOOST_TEST((oracle_of(a) == expected));
  BOOST_TEST((oracle_of(a.transpose()) == expected.transposed()));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(bad_arrays_are_errors, T, precisions) {
  using sp::invalid_argument;
  BOOST_CHECK_EXCEPTION(from_rows<T>(on, 2, {0, 1, 2}, {0, 2}, {1, 1}), invalid_argument,
                        says("entry 1 has the column 2"));
  BOOST_CHECK_EXCEPTION(from_rows<T>(on, 2, {0, 1, 2}, {-1, 1}, {1, 1}), invalid_argument, says("column -1"));
  BOOST_CHECK_EXCEPTION(from_rows<T>(on, 2, {0, 2, 1, 2}, {0, 1}, {1, 1}), invalid_argument,
                        says("row 1 has the offset 2"));
  BOOST_CHECK_EXCEPTION(from_rows<T>(on, 2, {1, 2}, {0, 1}, {1, 1}), invalid_argument, says("start at 0"));
  BOOST_CHECK_EXCEPTION(from_rows<T>(on, 2, {0, 1}, {0, 1}, {1, 1}), invalid_argument, says("number of entries, 2"));
  BOOST_CHECK_EXCEPTION(from_rows<T>(on, 2, {0, 900000, 900001}, {0, 1}, {1, 1}), invalid_argument,
                        says("offset 900001"));
  BOOST_CHECK_EXCEPTION(from_rows<T>(on, 2, {0, 2}, {0, 1}, {1}), invalid_argument, says("values has 1"));
  BOOST_CHECK_EXCEPTION((matrix<T>{on, sp::triplets<T, index_for<T>>{2, 2, {0, 2}, {0, 1}, {1, 1}}}), invalid_argument,
                        says("triplet 1 is at (2, 1)"));
  BOOST_CHECK_EXCEPTION((matrix<float>{on, sp::triplets<float>{1, std::size_t{1} << 31}}), invalid_argument,
                        says("32-bit"));

  const matrix<T> a{on, grid(2).triplets<T>()};
  vector<T> x{on, 4};
  BOOST_CHECK_EXCEPTION(a.apply(x, x), invalid_argument, says("overlap"));
  BOOST_CHECK_EXCEPTION(a.apply(vector<T>{on, 3}, x), invalid_argument, says("has 3 elements"));
  BOOST_CHECK_EXCEPTION((matrix<T>{on, a.arrays(), {.policy = sp::product_policy::sliced, .allow_copy = false}}),
                        invalid_argument, says("allow_copy"));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(norms_forms_and_the_diagonal, T, precisions) {
  const oracle dense{5, 3, {{{0, 0}, 1}, {{0, 2}, -2}, {{1, 2}, 2}, {{4, 1}, 2}, {{4, 2}, -6}}};
  matrix<T> a{on, dense.triplets<T>()};
  BOOST_TEST(a.l1_norm() == 10);
  BOOST_TEST(a.linf_norm() == 8);
  BOOST_TEST(a.frobenius_norm() == 7);
  BOOST_TEST(numbers_of(a.diagonal()) == (numbers{1, 0, 0}));
  auto r = vector_of<T>(on, {-1, 5, 0, 4, -4});
  BOOST_TEST(a.residual(vector<T>{on, 3, 1}, r, r) == 5);
  BOOST_TEST(numbers_of(r) == (numbers{0, 3, 0, 4, 0}));

  a = matrix<T>{on, oracle{9, 9, {{{8, 7}, -3}}}.triplets<T>()};
  BOOST_TEST(a.l1_norm() == 3);
  BOOST_TEST(a.linf_norm() == 3);
  BOOST_TEST(a.quadratic_form(vector<T>{on, 9, 2}) == -12);
  a = matrix<T>{on, oracle{1, 0}.triplets<T>()};
  BOOST_TEST(a.l1_norm() + a.linf_norm() + a.frobenius_norm() == 0);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(sparse_times_dense_and_sparse, T, precisions) {
  const oracle left = scattered(40, 30, [](std::size_t row) { return row % 5; });
  const oracle right = scattered(30, 3, [](std::size_t row) { return row % 2; });
  const matrix<T> a{on, left.triplets<T>()};
  oracle expected{40, 3};
  for (const auto& [ik, first] : left.entries) {
    for (const auto& [kj, second] : right.entries) {
      if (ik.second == kj.first) expected(ik.first, kj.second) += first * second;
    }
  }
  BOOST_TEST((oracle_of(multiply(a, matrix<T>{on, right.triplets<T>()})) == expected));
  BOOST_TEST((oracle_of(multiply(a, matrix<T>{on, oracle{30, 2}.triplets<T>()})) == oracle{40, 2}));
  const matrix<T> corner{on, oracle{2, 2, {{{0, 1}, 1}}}.triplets<T>()};
  BOOST_TEST(multiply(corner, corner).nonzeros() == 0U);
  BOOST_CHECK_THROW(std::ignore = multiply(a, a), sp::invalid_argument);

  for (const auto layout : {sp::dense_layout::row_major, sp::dense_layout::column_major}) {
    const auto dense = [&](const oracle& sparse) {
      numbers result(sparse.rows * sparse.cols);
      for (const auto& [at, value] : sparse.entries) {
        result[layout == sp::dense_layout::row_major ? at.first * sparse.cols + at.second
                                                     : at.second * sparse.rows + at.first] = value;
      }
      return result;
    };
    vector<T> c{on, 120, not_a_number<T>};
    multiply(a, vector_of<T>(on, dense(right)), c, 3, layout);
    multiply(a, vector_of<T>(on, dense(right)), c, 3, layout, 3, -2);
    BOOST_TEST(numbers_of(c) == dense(expected));
  }
}

BOOST_AUTO_TEST_CASE(the_norms_of_a_very_wide_matrix_take_no_memory_for_its_columns) {
  const measured_executor measured;
  const matrix<float> a{measured.on,
                        oracle{2, 400'000'000, {{{0, 7}, 1}, {{1, 7}, -2}, {{1, 399'999'999}, 2}}}.triplets<float>()};
  BOOST_TEST(a.l1_norm() == 3);
  BOOST_TEST(a.linf_norm() == 4);
  BOOST_TEST(measured.memory->peak < 1'000'000U);
}

BOOST_AUTO_TEST_CASE(printing) {
  const matrix<double> a{on, oracle{2, 3, {{{0, 1}, -1.5}, {{1, 2}, 0}}}.triplets<double>()};
  std::ostringstream out;
  print_entries(out, a);
  print_table(out, a);
  BOOST_TEST(out.str() == "(0,1) -1.5\n(1,2) 0\n   . -1.5    .\n   .    .    0\n");
}

BOOST_AUTO_TEST_SUITE_END()
