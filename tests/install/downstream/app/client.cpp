// A force evaluation and a solve, with the models that compile fastest. Under nvcc it exits with 77 if there is no GPU.

#include <cmath>
#include <exception>
#include <iostream>
#include <vector>

#include <sparticle/linalg/solvers/cg.hpp>
#include <sparticle/version.hpp>
#if defined(__CUDACC__)
#include <sparticle/forces/cuda.cuh>
#include <sparticle/linalg/csr_matrix.cuh>
#else
#include <sparticle/forces/host.hpp>
#include <sparticle/linalg/csr_matrix.hpp>
#endif

namespace sp = sparticle;

int main() try {
#if defined(__CUDACC__)
  if (!sp::cuda_available()) return 77;
  const sp::cuda_executor executor;
#else
  const sp::host_executor executor;
#endif
  sp::force_calculator calculator{executor, {.types = {0, 0}}, sp::lennard_jones<float>{{1.0}, {0.5}, {.cutoff = 2.5}}};
  const auto positions = sp::to_buffer(executor, std::vector<float>{0, 0, 0, 1, 0, 0});
  auto forces = executor.allocate<float>(6);
  calculator.compute(sp::xyz(positions), sp::box::cubic(8), {.forces = sp::xyz(forces)});
  std::cout << "force " << std::round(1000 * sp::to_vector(executor, forces)[3]) / 1000 << '\n';

  const auto offsets = sp::to_buffer(executor, std::vector{0, 2, 4});
  const auto columns = sp::to_buffer(executor, std::vector{0, 1, 0, 1});
  const auto values = sp::to_buffer(executor, std::vector{2.0, -1.0, -1.0, 2.0});
  const auto a = sp::csr_matrix<double, int, std::remove_const_t<decltype(executor)>>::borrow(
      executor, {2, 2, offsets, columns, values});
  const sp::vector b{executor, std::vector{1.0, 4.0}};
  sp::vector x{executor, 2, 0.0};
  std::cout << sp::cg{a}.solve(b, x).status << ' ' << sp::to_vector(executor, x)[0] << ' '
            << sp::to_vector(executor, x)[1] << '\n';

  std::cout << "version " << SPARTICLE_VERSION_MAJOR << '.' << SPARTICLE_VERSION_MINOR << '.' << SPARTICLE_VERSION_PATCH
            << '\n';
#if defined(VERSION_IN_CMAKE)
  std::cout << "in CMake " << VERSION_IN_CMAKE << '\n';
#endif
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
