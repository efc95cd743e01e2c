#include <cstdint>
#include <vector>

#include <sparticle/neighbors/neighbor_list.hpp>
#include <sparticle/operators/charge_equilibrator.hpp>
#include <sparticle/operators/coulomb_operator.hpp>
#include <sparticle/operators/pair_matrix.hpp>
#if defined(__CUDACC__)
#include <sparticle/operators/cuda.cuh>
#else
#include <sparticle/pme/fftw.hpp>
#endif

#include "client.hpp"

struct squared_distance {
  SPARTICLE_HD double operator()(int /*i*/, int /*j*/, sp::vec3<double> offset) const { return dot(offset, offset); }
  SPARTICLE_HD double operator()(int i) const { return i; }
};

void use_operators(const backend& executor) {
  const auto positions = sp::to_buffer(executor, std::vector<double>{0, 0, 0, 0.5, 0.5, 0.5});
  const sp::box cube = sp::box::cubic(1);

  sp::neighbor_list<double, backend> list{executor,
                                          {.cutoff = 0.9, .half = true, .shifts = true, .displacements = true}};
  list.build(sp::xyz(positions), std::vector{cube, cube}, std::vector{1, 1});
  EXPECT(list.atom_count() == 2 && list.pair_count() == 0);
  list.build(sp::xyz(positions), cube);
  EXPECT(sp::to_vector(executor, list.offsets()) == std::vector<std::int64_t>{0, 8, 8});
  EXPECT(sp::to_vector(executor, list.neighbors()) == std::vector(8, 1));
  EXPECT(sp::to_vector(executor, list.displacements())[0].x == 0.5 + sp::to_vector(executor, list.shifts())[0].x);
  const auto matrix = sp::pair_matrix(list, squared_distance{}, squared_distance{}, {.deterministic = true});
  EXPECT(sp::to_vector(executor, matrix.arrays().values) == std::vector<double>{0, 6, 1});

  // Caesium chloride.
  const double madelung = 1.762675 / std::sqrt(0.75);
  const sp::pme<double> policy{{.cutoff = 2, .coulomb_constant = 1, .tolerance = 1e-5}};
  auto charges = sp::to_buffer(executor, std::vector<double>{1, -1});
  auto potentials = executor.allocate<double>(2);
  sp::coulomb_operator coulomb{executor, {0, 0}, policy};
  coulomb.retune(charges);
  coulomb.set_positions(sp::xyz(positions), cube);
  coulomb.apply(charges, potentials);
  coulomb.compute(charges, {.energies = true});
  coulomb.check();
  EXPECT(near(sp::to_vector(executor, potentials)[1], madelung, 1e-4));
  EXPECT(near(coulomb.energies().total(), -madelung, 1e-4));
  EXPECT(coulomb.parameters().has_value() && coulomb.real_space().rows() == coulomb.rows());

  const sp::charge_model model{.electronegativities = {0, 0}, .hardnesses = {5, 5}, .widths = {}};
  sp::charge_equilibrator equilibrator{
      executor, model, policy, {.total_charge = 0, .relative_tolerance = 1e-8, .max_iterations = 20}};
  equilibrator.set_electronegativities(sp::to_buffer(executor, std::vector<float>{1, 3}));
  equilibrator.retune();
  auto forces = executor.allocate<double>(6);
  const sp::equilibration_result result =
      equilibrator.compute(sp::xyz(positions), cube, {.charges = charges, .forces = sp::xyz(forces), .add = false});
  const double charge = 1 / (5 - madelung);
  EXPECT(result.converged() && near(sp::to_vector(executor, charges)[0], charge, 1e-4));
  EXPECT(near(result.energy, -charge, 1e-4) && near(result.chemical_potential, 2, 1e-4));
  EXPECT(near(result.virial.trace(), result.coulomb_energy, 1e-3));
  EXPECT(equilibrator.size() == 2 && equilibrator.parameters().has_value());
}

int main() { return run(use_operators); }
