#pragma once

#include <numeric>

#include <sparticle/linalg/vector.hpp>

#include "tests/linalg/fixtures.hpp"
#if defined(__CUDACC__)
#include <thrust/execution_policy.h>
#include <thrust/sequence.h>
#endif

BOOST_FIXTURE_TEST_SUITE(vectors, tests::poisoned_executor)

using namespace tests;

BOOST_AUTO_TEST_CASE_TEMPLATE(updates, T, precisions) {
  const auto x = vector_of<T>(on, {1, 2, 3});
  const auto z = vector_of<T>(on, {-1, 0, 2});
  sp::vector y{on, 3, not_a_number<T>};
  y.scale_and_add(0, 2, x);
  BOOST_TEST(numbers_of(y) == (numbers{2, 4, 6}));
  y.add(-1, z);
  y.add(1);
  BOOST_TEST(numbers_of(y) == (numbers{4, 5, 5}));
  y.add(1, x, 2, z);
  BOOST_TEST(numbers_of(y) == (numbers{3, 7, 12}));
  y.scale_and_add(2, -1, y, 3, z);
  y.multiply(x);
  y.scale(0.5);
  BOOST_TEST(numbers_of(y) == (numbers{0, 7, 27}));
  y.fill(4);
  BOOST_TEST(y.add_and_dot(-1, x, y) == 14);
  BOOST_TEST(y.add_and_dot(1, z, x) == 15);
  BOOST_CHECK_EXCEPTION(y.add(1, x.view().slice(0, 2)), sp::invalid_argument, says("has 2 elements; it must have 3"));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(reductions_of_any_size, T, precisions) {
  for (const std::size_t size : {1, 255, 257, 5000, 1'100'003}) {
    numbers values = small_numbers(size);
    values.back() = -9;
    const numbers others = small_numbers(size, 2);
    const auto x = vector_of<T>(on, values);
    double l1 = 0;
    for (const double each : values) l1 += std::abs(each);
    BOOST_TEST(x.dot(vector_of<T>(on, others)) == inner(values, others));
    BOOST_TEST(x.l1_norm() == l1);
    BOOST_TEST(x.l2_norm() == static_cast<T>(std::sqrt(inner(values, values))));
    BOOST_TEST(x.linf_norm() == 9);
    BOOST_TEST(x.mean() == static_cast<T>(inner(values, numbers(size, 1)) / static_cast<double>(size)));
  }
  const vector<T> empty{on, 0};
  BOOST_TEST(empty.l2_norm() == 0);
  BOOST_CHECK_THROW(std::ignore = empty.mean(), sp::invalid_argument);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(results_can_stay_in_the_executors_memory, T, precisions) {
  const auto x = vector_of<T>(on, {3, -4});
  vector<T> results{on, 5};
  const int allocations = memory->allocations;
  x.dot(x, results.view().slice(0, 1));
  x.mean(results.view().slice(1, 1));
  x.l1_norm(results.view().slice(2, 1));
  x.l2_norm(results.view().slice(3, 1));
  x.linf_norm(results.view().slice(4, 1));
  BOOST_TEST(memory->allocations == allocations);
  BOOST_TEST(numbers_of(results) == (numbers{25, -0.5, 7, 5, 4}));
  BOOST_CHECK_THROW(x.l1_norm(results), sp::invalid_argument);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(norms_survive_extremes_and_show_nan, T, precisions) {
  for (const double unit : {std::numeric_limits<T>::max() / 8, std::numeric_limits<T>::min()}) {
    BOOST_TEST(std::abs(vector_of<T>(on, {3 * unit, 4 * unit}).l2_norm() / unit - 5) < 8 * rounding<T>);
  }
  const auto spoilt = vector_of<T>(on, {1, not_a_number<double>, 2});
  BOOST_TEST(sp::detail::is_nan(spoilt.linf_norm()));
  BOOST_TEST(sp::detail::is_nan(spoilt.l2_norm()));
}

BOOST_AUTO_TEST_CASE(algorithms_work_on_the_iterators) {
  vector<double> x{on, 3};
#if defined(__CUDACC__)
  thrust::sequence(thrust::cuda::par.on(on.stream()), x.begin(), x.end(), 1.0);
#else
  std::iota(x.begin(), x.end(), 1.0);
#endif
  BOOST_TEST(numbers_of(x) == (numbers{1, 2, 3}));
}

BOOST_AUTO_TEST_SUITE_END()
