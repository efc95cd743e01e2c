#pragma once

#include <limits>
#include <map>
#include <utility>

#include "tests/operators/fixtures.hpp"

namespace tests {

template <class T>
using list = sp::neighbor_list<T, executor>;

/// The pairs in the list's own order, which must be that of the atoms.
template <class T>
std::vector<dense::pair> pairs_of(const list<T>& found) {
  const auto offsets = sp::to_vector(found.executor(), found.offsets());
  const auto neighbors = sp::to_vector(found.executor(), found.neighbors());
  const auto shifts = sp::to_vector(found.executor(), found.shifts());
  BOOST_REQUIRE(offsets.size() == found.atom_count() + 1);
  BOOST_REQUIRE(offsets.front() == 0 && offsets.back() == std::ssize(neighbors));
  std::vector<dense::pair> pairs;
  bool ascending = true;
  for (int i = 0; i + 1 < std::ssize(offsets); ++i) {
    ascending = ascending && std::is_sorted(neighbors.begin() + offsets[i], neighbors.begin() + offsets[i + 1]);
    for (auto p = offsets[i]; p < offsets[i + 1]; ++p) {
      pairs.push_back({i, neighbors[p], shifts[p].x, shifts[p].y, shifts[p].z});
    }
  }
  BOOST_TEST(ascending);
  return pairs;
}

inline std::vector<dense::pair> sorted(std::vector<dense::pair> pairs) {
  std::sort(pairs.begin(), pairs.end());
  return pairs;
}

struct list_fixture : poisoned_executor {
  /// Compares the full and the half list with a search through all images, and returns the size of the full one.
  template <class T>
  std::size_t expect_exact(const points& given, const sp::box& cell, double cutoff) {
    const auto narrowed = support::converted<T>(given);
    const points positions = support::converted<double>(narrowed);
    const auto at = sp::to_buffer(on, narrowed);
    const auto exact = dense::pairs(positions, cell, cutoff);
    for (const bool half : {false, true}) {
      list<T> found{on, {.cutoff = cutoff, .half = half, .displacements = true}};
      found.build(sp::xyz(at), cell);
      auto pairs = pairs_of(found);
      found.build(sp::xyz(at), cell);  // Now with room to keep the rows that it counts.
      BOOST_TEST((pairs_of(found) == pairs));
      list<T> plain{on, {.cutoff = cutoff, .half = half}};  // The GPU has other kernels for it.
      plain.build(sp::xyz(at), cell);
      BOOST_TEST((pairs_of(plain) == pairs));
      const auto displacements = sp::to_vector(on, found.displacements());
      double error = 0;
      bool upper = true;
      for (std::size_t p = 0; p < found.pair_count(); ++p) {
        const auto [i, j, a, b, c] = pairs[p];
        const point miss = displacements[p].template as<double>() - dense::displacement(positions, cell, pairs[p]);
        const double scale = norm(positions[i]) + norm(positions[j]) + cutoff;
        error = sp::detail::larger_or_nan(error, norm(miss) / (sp::detail::epsilon<T> * cutoff + 1e-14 * scale));
        upper = upper && i <= j;
        if (half) pairs.push_back({j, i, -a, -b, -c});
      }
      BOOST_TEST(error <= 1);
      BOOST_TEST((upper || !half));
      BOOST_TEST(pairs.size() == exact.size());
      BOOST_TEST((sorted(pairs) == exact));
    }
    return exact.size();
  }
};

/// Skewed, of either handedness, and open along the axes that the seed's low bits name.
inline sp::box random_cell(unsigned seed, double size) {
  dice random{seed};
  const auto edge = [&](point along) { return size * random.between(0.5, 1.5) * (along + random.vector(0.3)); };
  const point a = edge({seed % 3 == 0 ? -1.0 : 1.0, 0, 0});
  const point b = edge({0, 1, 0});
  const point c = edge({0, 0, 1});
  const unsigned open = seed % 16 < 8 ? seed % 8 : 0;
  return {a, b + 2.0 * a, c - (seed % 4) * 1.0 * b, {(open & 1) == 0, (open & 2) == 0, (open & 4) == 0}};
}

BOOST_FIXTURE_TEST_SUITE(neighbors, list_fixture)

BOOST_AUTO_TEST_CASE_TEMPLATE(random_cells_match_a_search_through_all_images, T, precisions) {
  std::size_t pairs = 0;
  for (unsigned seed = 0; seed < 48; ++seed) {
    BOOST_TEST_CONTEXT("seed " << seed) {
      const sp::box cell = random_cell(seed, numbers{0.4, 1.3, 4.5}[seed / 16]);
      pairs += expect_exact<T>(dice{seed}.positions(cell, 2 + static_cast<int>(cell.volume() + seed), 2), cell, 1);
    }
  }
  BOOST_TEST(pairs > 50000U);
}

BOOST_AUTO_TEST_CASE(rows_of_every_length) {
  // Each way in which the GPU sorts a row.
  for (const int atoms : {65, 66, 129, 130, 258, 513, 514}) {
    const sp::box cell = sp::box::cubic(5);
    const std::size_t pairs = expect_exact<float>(dice{7}.positions(cell, atoms, 0.1), cell, 1);
    BOOST_TEST(pairs == std::size_t{1} * atoms * (atoms - 1));
  }
  // A few long rows among many short ones are too long to keep.
  const sp::box cell = sp::box::cubic(12);
  points mixed = dice{7}.positions(cell, 140, 0.04);
  for (const point loner : dice{8}.positions(cell, 400)) mixed.push_back(loner);
  expect_exact<float>(mixed, cell, 1);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(two_atoms_see_every_image_of_both, T, precisions) {
  const points atoms{{0, 0, 0}, {0.5, 0.5, 0.5}};
  // The first shells of bcc have 8, 6, 12, 24, 8 and 6 atoms.
  BOOST_TEST(expect_exact<T>(atoms, sp::box::cubic(1), 2.1) == 2U * 64);
  expect_exact<T>(atoms, sp::box::cubic(1), 9.3);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(an_open_axis_is_not_wrapped, T, precisions) {
  const sp::box slab = sp::box::orthorhombic({4, 4, 4}, {true, true, false});
  BOOST_TEST(expect_exact<T>({{0, 0, 0.1}, {0, 0, 3.9}, {0, 0, 4.2}, {3.9, 0, -300}, {0, 0, -300.5}}, slab, 1) == 4U);
  expect_exact<T>(dice{1}.positions(slab, 300, 5), slab, 1);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(the_cutoff_itself_is_outside_and_the_next_number_decides, T, precisions) {
  points lattice;
  for (int site = 0; site < 216; ++site)
    lattice.push_back(sp::vec3<int>{site / 36, site / 6 % 6, site % 6}.as<double>());
  const sp::box tilted{{6, 0, 0}, {3, 6, 0}, {3, 3, 6}};
  BOOST_TEST(expect_exact<T>(lattice, tilted, 1) == 0U);
  BOOST_TEST(expect_exact<T>(lattice, tilted, std::nextafter(1.0, 2.0)) == 6U * 216);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(coordinates_at_the_boundary_and_far_outside, T, precisions) {
  const sp::box cell = sp::box::cubic(3);
  points atoms = dice{2}.positions(cell, 80);
  const T edge = 3;
  const numbers special{-1e-50, 0, edge, std::nextafter(edge, T{0}), std::nextafter(edge, T{4}), 1.5, -1.5};
  for (int k = 0; k < 21; ++k) atoms[k][k % 3] = special[k / 3];
  expect_exact<T>(atoms, cell, 1.5);
  for (int k = 0; k < 80; ++k) atoms[k][k % 3] += 3 * numbers{2, -1000, 1000, 1e8}[k % 4];
  expect_exact<T>(atoms, cell, 1.1);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(droplets_in_a_box_two_thousand_cutoffs_wide, T, precisions) {
  const sp::box cell = sp::box::cubic(2000);
  points atoms = dice{4}.positions(cell, 400, 0.003);
  for (int k = 0; k < 200; ++k) atoms[k] += point{1000, -1000, 1000};
  BOOST_TEST(expect_exact<T>(atoms, cell, 1) > 1000U);
}

BOOST_AUTO_TEST_CASE(a_batch_is_its_systems_end_to_end) {
  std::vector<sp::box> cells;
  std::vector<int> sizes;
  points all;
  std::vector<dense::pair> exact;
  for (unsigned seed = 0; seed < 70; ++seed) {
    cells.push_back(random_cell(seed, 0.7 + 0.05 * seed));
    sizes.push_back(static_cast<int>(seed * 7 % 23));
    const points own = dice{seed}.positions(cells.back(), sizes.back(), 1.5);
    const auto first = static_cast<int>(all.size());
    for (const auto& [i, j, a, b, c] : dense::pairs(own, cells.back(), 1.2))
      exact.push_back({first + i, first + j, a, b, c});
    all.insert(all.end(), own.begin(), own.end());
  }
  const auto at = sp::to_buffer(on, all);
  list<float> found{on, {.cutoff = 1.2}};
  found.build(sp::xyz(at), cells, sizes);
  const int allocations = memory->allocations;
  const auto first = pairs_of(found);
  BOOST_TEST((sorted(first) == exact));
  for (int again = 0; again < 5; ++again) {
    found.build(sp::xyz(at), cells, sizes);
    BOOST_TEST((pairs_of(found) == first));
  }
  BOOST_TEST(memory->allocations == allocations);
}

BOOST_AUTO_TEST_CASE(a_list_shrinks_to_nothing_and_grows_again) {
  const sp::box cell = sp::box::cubic(6);
  list<double> found{on, {.cutoff = 1}};
  for (const auto& [atoms, width] :
       {std::pair{200, 1.0}, std::pair{0, 1.0}, std::pair{1, 1.0}, std::pair{200, 0.15}, std::pair{300, 1.0}}) {
    const points positions = dice{5}.positions(cell, atoms, width);
    found.build(sp::xyz(named(sp::to_buffer(on, positions))), cell);
    BOOST_TEST((sorted(pairs_of(found)) == dense::pairs(positions, cell, 1)));
    BOOST_TEST(found.displacements().empty());
  }
}

BOOST_AUTO_TEST_CASE(bad_input_is_named_and_leaves_the_list_usable) {
  BOOST_CHECK_EXCEPTION((list<float>{on, {}}), sp::invalid_argument, says("the cut-off is 0"));
  const sp::box cell = sp::box::cubic(3);
  points positions = dice{6}.positions(cell, 50);
  const auto good = sp::to_buffer(on, positions);
  list<float> found{on, {.cutoff = 1}};
  for (const double bad : {std::nan(""), std::numeric_limits<double>::infinity(), -1e30}) {
    found.build(sp::xyz(good), cell);
    positions[41].x = positions[17].z = bad;
    BOOST_CHECK_EXCEPTION(found.build(sp::xyz(named(sp::to_buffer(on, positions))), cell), sp::atom_error,
                          says("atom 17: its position is not finite"));
    BOOST_TEST(found.pair_count() == 0U);
  }
  positions[41].x = positions[17].z = 0.9e9;
  BOOST_CHECK_EXCEPTION(found.build(sp::xyz(named(sp::to_buffer(on, positions))), sp::box::cubic(1)), sp::atom_error,
                        says("atom 17: wrapping it"));
  const auto batch = [&](const std::vector<sp::box>& cells, const std::vector<int>& sizes) {
    found.build(sp::xyz(good), cells, sizes);
  };
  BOOST_CHECK_EXCEPTION(batch({cell, cell}, {50}), sp::invalid_argument, says("2 boxes but 1 sizes"));
  BOOST_CHECK_EXCEPTION(batch({cell, cell}, {20, 20}), sp::invalid_argument, says("40 atoms in all"));
  BOOST_CHECK_EXCEPTION(batch({cell, cell}, {51, -1}), sp::invalid_argument, says("system 1 has -1"));
  BOOST_CHECK_EXCEPTION(batch({cell, sp::box::cubic(1e-3)}, {20, 30}), sp::invalid_argument,
                        says("system 1 has too many images"));
  BOOST_CHECK_EXCEPTION(batch({sp::box::cubic(1e10)}, {50}), sp::invalid_argument, says("too large or too skewed"));
  found.build(sp::xyz(good), cell);
  BOOST_TEST((sorted(pairs_of(found)) == dense::pairs(sp::to_vector(on, good), cell, 1)));
}

/// Not symmetric, so that a swap of the atoms or a wrong sign would show.
struct lopsided {
  template <class T>
  SPARTICLE_HD T operator()(int i, int j, sp::vec3<T> offset) const {
    return T(0.01) * static_cast<T>(i - 2 * j) + offset.x + dot(offset, offset);
  }
  SPARTICLE_HD double operator()(int i) const { return 100.0 + i; }
};

BOOST_AUTO_TEST_CASE(a_cell_as_thin_as_its_rounding_is_refused_at_once) {
  for (const sp::box& cell :
       {sp::box{{1e-7, 0, 0}, {3.70000005, 1, 0}, {0, 0, 1}}, sp::box{{1e-17, 0, 0}, {0.37, 1, 0}, {0, 0, 1}}}) {
    list<double> found{on, {.cutoff = 1}};
    BOOST_CHECK_EXCEPTION(found.build(sp::xyz(named(sp::to_buffer(on, points(1)))), cell), sp::invalid_argument,
                          says("images"));
  }
}

BOOST_AUTO_TEST_CASE(a_matrix_sums_the_images_of_each_pair) {
  using T = float;  // The Coulomb operator's tests assemble in double too.
  for (const auto& [cell, half] :
       {std::pair{sp::box::orthorhombic({0.7, 1.6, 30}), false}, std::pair{sp::box::orthorhombic({0.7, 4, 4}), true}}) {
    const points positions = dice{8}.positions(cell, 40);
    list<T> found{on, {.cutoff = 1, .half = half, .displacements = true}};
    found.build(sp::xyz(named(sp::to_buffer(on, positions))), cell);
    std::map<std::pair<int, int>, double> exact;
    for (const dense::pair& each : dense::pairs(positions, cell, 1)) {
      const int i = each[0];
      const int j = each[1];
      if (!half || i <= j) exact[{i, j}] += lopsided{}(i, j, dense::displacement(positions, cell, each));
    }
    const auto expect = [&](const sp::csr_matrix<T, int, executor>& a) {
      BOOST_REQUIRE(a.nonzeros() == exact.size());
      const auto offsets = sp::to_vector(on, a.arrays().offsets);
      const auto columns = sp::to_vector(on, a.arrays().columns);
      const auto values = sp::to_vector(on, a.arrays().values);
      for (int i = 0; i < 40; ++i) {
        for (int k = offsets[i]; k < offsets[i + 1]; ++k) {
          const double value = exact.at({i, columns[k]});
          BOOST_TEST(std::abs(values[k] - value) < 20 * sp::detail::epsilon<T> * (3 + std::abs(value)));
        }
      }
    };
    expect(sp::pair_matrix(found, lopsided{}));
    for (int i = 0; i < 40; ++i) exact[{i, i}] += lopsided{}(i);
    expect(sp::pair_matrix(found, lopsided{}, lopsided{}));
  }
  BOOST_CHECK_EXCEPTION(static_cast<void>(sp::pair_matrix(list<T>{on, {.cutoff = 1}}, lopsided{})),
                        sp::invalid_argument, says(".displacements"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tests
