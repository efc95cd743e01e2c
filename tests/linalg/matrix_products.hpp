#pragma once

// Products of a sparse matrix with a dense one and with another sparse one. With --log_level=message, the large cases
// tell their times and their memory.

#include <sparticle/linalg/matrix_products.hpp>

#include "tests/linalg/fixtures.hpp"

namespace tests {

inline oracle product_of(const oracle& left, const oracle& right) {
  oracle product{left.rows, right.cols};
  for (const auto& [ik, first] : left.entries) {
    for (auto kj = right.entries.lower_bound({ik.second, 0}); kj != right.entries.end() && kj->first.first == ik.second;
         ++kj) {
      product(ik.first, kj->first.second) += first * kj->second;
    }
  }
  return product;
}

/// A square matrix with an entry at each of the ascending `shifts` from the diagonal. `value(k)` gives entry k.
template <class T, class Value>
matrix<T> banded(const executor& on, int rows, const std::vector<int>& shifts, const Value& value,
                 const sp::product_options& options = {}) {
  std::vector<index_for<T>> offsets{0};
  std::vector<index_for<T>> columns;
  std::vector<T> values;
  for (int row = 0; row < rows; ++row) {
    for (const int shift : shifts) {
      if (row + shift < 0 || row + shift >= rows) continue;
      values.push_back(static_cast<T>(value(columns.size())));
      columns.push_back(row + shift);
    }
    offsets.push_back(static_cast<index_for<T>>(columns.size()));
  }
  const auto size = static_cast<std::size_t>(rows);
  return {on, sp::csr_view{size, size, offsets, columns, values}, options};
}

/// The shifts of a box of points on a grid that is `side` points wide and deep.
inline std::vector<int> box_shifts(int width, int depth, int height, int side) {
  std::vector<int> shifts(static_cast<std::size_t>(width) * depth * height);
  for (int k = 0; k < width * depth * height; ++k) {
    shifts[k] =
        k % width - width / 2 + side * (k / width % depth - depth / 2 + side * (k / width / depth - height / 2));
  }
  return shifts;
}

inline double whole_value(std::size_t k) { return static_cast<double>(k % 7) - 3; }
inline double rounded_value(std::size_t k) { return 1 / static_cast<double>(1 + k % 97) - 0.1; }

#if defined(__CUDACC__)
inline constexpr bool on_gpu = true;
#else
inline constexpr bool on_gpu = false;
#endif

BOOST_FIXTURE_TEST_SUITE(matrix_products, measured_executor)

BOOST_AUTO_TEST_CASE_TEMPLATE(rows_of_every_length_in_a_sparse_product, T, precisions) {
  // The rows of the product lie on both sides of each table's limit, and some have too many factors for any table.
  const auto length = [](std::size_t row) { return std::array{0, 1, 8, 12, 70, 100, 600, 900, 30'000}[row % 9]; };
  const oracle left = scattered(brief() ? 9 : 20, 12'000, length);
  for (const std::size_t cols : {20, 5000, 1'000'000}) {
    const oracle right = scattered(12'000, cols, [](std::size_t row) { return row % 7; });
    const auto product = multiply(matrix<T>{on, left.triplets<T>()}, matrix<T>{on, right.triplets<T>()});
    BOOST_TEST((oracle_of(product) == product_of(left, right)), cols << " columns");
  }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_large_square_takes_a_few_times_its_memory, T, precisions) {
  if (brief()) return;
  struct shape {
    int rows;
    std::vector<int> shifts;
  };
  // The last has rows too long for a table.
  const std::vector<shape> shapes = on_gpu ? std::vector<shape>{{500'000, box_shifts(3, 3, 3, 79)},
                                                                {50'000, box_shifts(220, 1, 1, 0)},
                                                                {50'000, box_shifts(11, 5, 4, 37)},
                                                                {8000, box_shifts(8, 8, 8, 16)}}
                                           : std::vector<shape>{{2000, box_shifts(3, 3, 3, 12)}};
  for (const auto& [rows, shifts] : shapes) {
    const matrix<T> a = banded<T>(on, rows, shifts, whole_value);
    const std::size_t before = memory->peak = memory->held;
    sp::timer clock{on};
    const matrix<T> square = multiply(a, a);
    clock.stop();
    const std::size_t used = memory->peak - before;
    const std::size_t result = square.nonzeros() * (sizeof(T) + sizeof(index_for<T>));
    BOOST_TEST_MESSAGE(rows << " rows of " << shifts.size() << ": " << clock.milliseconds() << " ms, "
                            << used / 1'000'000 << " MB for a result of " << result / 1'000'000);
    BOOST_TEST(used < 4 * result);

    const auto x = vector_of<T>(on, small_numbers(a.rows()));
    vector<T> once{on, a.rows()};
    vector<T> twice{on, a.rows()};
    a.apply(x, once);
    a.apply(once, twice);
    square.apply(x, twice, -1, 1);
    BOOST_TEST(twice.linf_norm() == 0);
  }
}

BOOST_AUTO_TEST_CASE(long_rows_are_sorted_a_range_at_a_time, *boost::unit_test::precondition(not_brief)) {
  // Each row has 300,000 terms in 3,000 columns, and a range holds about a million terms.
  const auto filled = [&](int rows, int cols) {
    sp::triplets<float> entries{static_cast<std::size_t>(rows), static_cast<std::size_t>(cols)};
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < cols; ++column) entries.add(row, column, static_cast<float>(row + 1));
    }
    return matrix<float>{on, entries};
  };
  const auto product = multiply(filled(5, 100), filled(100, 3000));
  std::vector<float> expected;
  for (int row = 1; row <= 5; ++row) expected.insert(expected.end(), 3000, static_cast<float>(row * 5050));
  BOOST_TEST((sp::to_vector(on, product.arrays().values) == expected));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(dense_factors_of_every_width, T, precisions) {
  const oracle uneven = scattered(70, 300, [](std::size_t row) { return row == 5 ? 900 : row % 3; });
  for (const oracle& left : {uneven, scattered(37, 300, [](std::size_t row) { return 20 + row; })}) {
    for (const bool deterministic : {true, false}) {
      const matrix<T> a{on, left.triplets<T>(), {.deterministic = deterministic}};
      for (const std::size_t width : {1, 2, 5, 33, 130}) {
        const numbers b = small_numbers(left.cols * width);
        for (const bool by_rows : {true, false}) {
          const auto at = [&](std::size_t i, std::size_t j, std::size_t height) {
            return by_rows ? i * width + j : j * height + i;
          };
          numbers expected(left.rows * width, 3);
          for (const auto& [ik, value] : left.entries) {
            for (std::size_t j = 0; j < width; ++j)
              expected[at(ik.first, j, left.rows)] += 2 * value * b[at(ik.second, j, left.cols)];
          }
          vector<T> c{on, expected.size(), 1};
          multiply(a, vector_of<T>(on, b), c, width,
                   by_rows ? sp::dense_layout::row_major : sp::dense_layout::column_major, 2, 3);
          BOOST_TEST((numbers_of(c) == expected), "width " << width << ", by rows: " << by_rows);
        }
      }
    }
  }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(the_same_bits_every_time, T, precisions) {
  if (brief()) return;
  constexpr std::size_t width = 8;
  const int repeats = on_gpu ? 50 : 1;
  const int rows = on_gpu ? 2000 : 100;
  for (const bool deterministic : {true, false}) {
    const matrix<T> a =
        banded<T>(on, rows, box_shifts(2 * rows, 1, 1, 0), rounded_value, {.deterministic = deterministic});
    const auto b = vector_of<T>(on, small_numbers(a.cols() * width));
    vector<T> c{on, b.size()};
    for (const auto layout : {sp::dense_layout::row_major, sp::dense_layout::column_major}) {
      multiply(a, b, c, width, layout);
      const numbers first = numbers_of(c);
      int different = 0;
      double fastest = 1e9;
      for (int run = 0; run < repeats; ++run) {
        sp::timer clock{on};
        multiply(a, b, c, width, layout);
        clock.stop();
        fastest = std::min<double>(fastest, clock.milliseconds());
        different += numbers_of(c) == first ? 0 : 1;
      }
      BOOST_TEST_MESSAGE("layout " << static_cast<int>(layout) << ", deterministic " << deterministic << ": " << fastest
                                   << " ms");
      BOOST_TEST((different == 0 || !deterministic));
    }
  }
  const matrix<T> a = banded<T>(on, rows, box_shifts(5, 3, 3, 12), rounded_value);
  const auto square = [&] {
    const auto product = multiply(a, a);
    return sp::to_vector(on, product.arrays().values);
  };
  const auto first = square();
  for (int run = 0; run < repeats; run += 10) BOOST_TEST((square() == first));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tests
