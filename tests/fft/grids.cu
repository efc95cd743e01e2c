// The GPU's default FFT against cuFFT.

#include <array>
#include <cmath>
#include <cstddef>
#include <random>
#include <vector>

#include <sparticle/pme/cufft.cuh>

#include "tests/support/backend.hpp"

namespace {

template <class T>
std::vector<T> random_numbers(std::array<int, 3> grid) {
  std::mt19937 random{1};
  std::normal_distribution<T> normal;
  std::vector<T> numbers(std::size_t{1} * grid[0] * grid[1] * grid[2]);
  for (T& number : numbers) number = normal(random);
  return numbers;
}

/// The transform of some numbers, and then its transform back.
template <class Fft, class T>
std::array<std::vector<T>, 2> there_and_back(std::array<int, 3> grid, const std::vector<T>& given) {
  const sp::cuda_executor gpu;
  auto numbers = gpu.allocate<T>(given.size());
  auto waves = gpu.allocate<T>(std::size_t{2} * grid[0] * grid[1] * (grid[2] / 2 + 1));
  typename Fft::template plan<T> plan{gpu, grid, numbers.data(), waves.data()};
  sp::copy(gpu, given, numbers);
  plan.forward(gpu);
  const std::vector<T> there = sp::to_vector(gpu, waves);
  plan.backward(gpu);
  return {there, sp::to_vector(gpu, numbers)};
}

template <class T>
double relative_difference(const std::vector<T>& found, const std::vector<T>& expected) {
  double miss = 0;
  double size = 0;
  for (std::size_t k = 0; k < found.size(); ++k) {
    miss += std::pow(found[k] - expected[k], 2);
    size += std::pow(expected[k], 2);
  }
  return std::sqrt(miss / size);
}

}  // namespace

BOOST_AUTO_TEST_CASE_TEMPLATE(the_default_fft_agrees_with_cufft, T, tests::precisions) {
  // Every radix, odd lengths, the longest lines, and two grids that are left to cuFFT.
  const std::vector<std::array<int, 3>> grids{{4, 6, 8},     {36, 36, 36}, {12, 45, 35},  {144, 10, 84},
                                              {14, 96, 144}, {25, 120, 9}, {70, 64, 100}, {128, 6, 192},
                                              {4, 112, 8},   {9, 15, 10},  {26, 8, 8}};
  for (const std::array<int, 3>& grid : grids) {
    const std::vector<T> given = random_numbers<T>(grid);
    const auto found = there_and_back<sp::detail::gpu_fft>(grid, given);
    const auto expected = there_and_back<sp::cufft>(grid, given);
    BOOST_TEST_INFO_SCOPE(grid[0] << " x " << grid[1] << " x " << grid[2]);
    BOOST_TEST(relative_difference(found[0], expected[0]) < 8 * sp::detail::epsilon<T>);
    BOOST_TEST(relative_difference(found[1], expected[1]) < 8 * sp::detail::epsilon<T>);
  }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_convolution_with_cosines_adds_up_neighbours, T, tests::precisions) {
  const sp::cuda_executor gpu;
  for (const std::array<int, 3> grid : {std::array{42, 10, 15}, std::array{128, 9, 8}}) {
    // The factor 2 cos(2π k / n) along an axis adds the two neighbours along it.
    const auto cosine = [&](int wave, int axis) { return 2 * std::cos(2 * sp::detail::pi * wave / grid[axis]); };
    const std::vector<T> given = random_numbers<T>(grid);
    const auto at = [&](int x, int y, int z) {
      return given[((x + grid[0]) % grid[0] * grid[1] + y) * grid[2] + (z + grid[2]) % grid[2]];
    };
    std::vector<T> factors;
    std::vector<T> expected;
    for (int x = 0; x < grid[0]; ++x) {
      for (int y = 0; y < grid[1]; ++y) {
        for (int z = 0; z < grid[2]; ++z) {
          if (2 * z <= grid[2]) factors.push_back(static_cast<T>((cosine(x, 0) + cosine(z, 2)) / given.size()));
          expected.push_back(at(x - 1, y, z) + at(x + 1, y, z) + at(x, y, z - 1) + at(x, y, z + 1));
        }
      }
    }
    auto numbers = sp::to_buffer(gpu, given);
    auto waves = gpu.allocate<T>(2 * factors.size());
    const auto stored = sp::to_buffer(gpu, factors);
    const sp::detail::line_fft<T> plan{gpu, grid, numbers.data(), waves.data()};
    plan.convolve(gpu, stored.data());
    BOOST_TEST(relative_difference(sp::to_vector(gpu, numbers), expected) < 8 * sp::detail::epsilon<T>);
  }
}
