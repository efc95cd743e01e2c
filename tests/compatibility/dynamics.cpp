#include <vector>

#include <sparticle/dynamics/choose_lists.hpp>
#include <sparticle/forces/water_models.hpp>
#if defined(__CUDACC__)
#include <sparticle/dynamics/cuda.cuh>
#include <sparticle/forces/cuda.cuh>
#else
#include <sparticle/dynamics/host.hpp>
#include <sparticle/forces/host.hpp>
#endif

#include "client.hpp"

void use_whole_steps(const backend& executor) {
  const sp::topology atoms{.types = {0, 0}};
  const sp::body_description moving{.masses = {40, 40}};
  sp::force_calculator calculator{executor, atoms,
                                  sp::lennard_jones<double>{{0.34}, {1.0}, {.cutoff = 1, .shifted = true}}};
  const sp::initial_state start{.box = sp::box::cubic(3), .positions = {{0, 0, 0}, {0.4, 0, 0}}, .velocities = {}};
  const sp::simulation_options options{.time_step = 0.002,
                                       .temperature = 20,
                                       .boltzmann_constant = sp::units::boltzmann_kj,
                                       .relaxation_time = 1.0,
                                       .thermostat_interval = 10,
                                       .center_of_mass_interval = 20,
                                       .drift = 1e-4,
                                       .lists = {},
                                       .seed = 1,
                                       .first_step = 100};
  int measurements = 0;
  sp::simulation run{executor,
                     calculator,
                     atoms,
                     moving,
                     start,
                     options,
                     [&](sp::xyz_view<const double, space>, sp::xyz_view<double, space>, sp::extra_terms* terms) {
                       measurements += terms != nullptr ? 1 : 0;
                     }};
  const sp::observables before = run.measure();
  run.run(50);
  run.check();
  const sp::observables after = run.measure();
  EXPECT(after.step == 150 && run.step() == 150 && measurements == 2 && near(after.conserved, before.conserved, 1e-4));
  EXPECT(after.potential == after.nonbonded.total() &&
         near(after.kinetic, 1.5 * after.temperature * options.boltzmann_constant));
  EXPECT(near(after.pressure.trace() * 27, 2 * after.kinetic + after.nonbonded.virial.trace()));
  EXPECT(run.positions().size() == 2 && run.velocities().size() == 2 && run.forces().size() == 2 &&
         run.lists().rebuild_interval > 0);
  const sp::list_options lists = sp::choose_lists(calculator.describe_pairs(), atoms, moving,
                                                  {.time_step = 0.002, .thermal_energy = 1, .drift = 1e-4});
  EXPECT(lists.lifetime == sp::list_lifetime::scheduled);
}

void use_pieces(const backend& executor) {
  const sp::water_geometry shape = sp::find_water_model("spce").geometry;
  const sp::box cell = sp::box::cubic(3);
  sp::bodies<double, backend> water{
      executor, {.masses = {16, 1, 1}, .waters = {{0, {1, 2}}}, .geometry = shape}, sp::no_reduction{}};
  auto positions = sp::to_buffer(executor, std::vector<sp::vec3<double>>{{0, 0, 0}, {0.08, 0.06, 0}, {-0.08, 0.06, 0}});
  auto velocities = executor.allocate<double>(9);
  const auto forces = sp::to_buffer(executor, std::vector<double>(9));
  const auto x = sp::xyz(positions);
  const auto v = sp::xyz(velocities);
  const auto f = sp::xyz(forces);
  water.constrain_positions(x, x, cell);
  water.draw_velocities(x, v, cell, 2.5, 7);
  water.constrain_velocities(x, v, cell);
  water.remove_center_of_mass_motion(v);
  EXPECT(water.size() == 3 && water.degrees_of_freedom() == 3);
  const double twice_kinetic = water.kinetic_tensor(v).trace();
  EXPECT(near(water.constraint_virial(x, v, f, cell).trace(), -twice_kinetic, 1e-6));

  sp::verlet integrator{water, {.time_step = 0.001, .longest_move = 0.5}};
  integrator.begin_step(x, v, f, cell);
  integrator.next_step(x, v, f, cell);
  integrator.end_step(x, v, f, cell);
  integrator.check();
  const auto moved = sp::to_vector(executor, positions);
  EXPECT(near(norm(moved[1] - moved[0]), shape.bond));
  sp::velocity_rescaling thermostat{water, {.thermal_energy = 2.5, .relaxation_time = 0.1, .seed = 3}};
  thermostat.apply(v, 0.1);
  EXPECT(near(water.kinetic_tensor(v).trace() - 2 * thermostat.heat(), twice_kinetic, 1e-3));

  sp::verlet hasty{water, {.time_step = 0.001, .longest_move = 1e-9}};
  hasty.begin_step(x, v, f, cell);
  EXPECT(thrown<sp::unstable_error>([&] { hasty.check(); }).step() == 1);
}

int main() {
  return run([](const backend& executor) {
    use_whole_steps(executor);
    use_pieces(executor);
  });
}
