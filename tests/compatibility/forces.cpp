#include <vector>

#include <sparticle/forces/water_models.hpp>
#include <sparticle/pair/potentials/buckingham.hpp>
#include <sparticle/pair/potentials/morse.hpp>
#include <sparticle/pair/potentials/tabulated.hpp>
#include <sparticle/pair/potentials/yukawa.hpp>
#include <sparticle/pme/prolate.hpp>
#if defined(__CUDACC__)
#include <sparticle/forces/cuda.cuh>
#else
#include <sparticle/forces/host.hpp>
#include <sparticle/pme/fftw.hpp>
#endif

#include "client.hpp"

struct spring {
  using value_type = double;
  struct parameters {
    double stiffness;
  };
  SPARTICLE_HD sp::pair_term<double> operator()(double r2, parameters p) const {
    return {.force_over_r = -p.stiffness, .energy = p.stiffness * r2 / 2};
  }
  static bool vanishes(parameters p) { return p.stiffness == 0; }
};

static_assert(sp::pair_potential<spring> && sp::summation<sp::fast_sums> && sp::mesh_policy<sp::prolate_pme<float>>);
static_assert(sp::ewald_split<sp::gaussian_split> && sp::ewald_split<sp::prolate_split>);
static_assert(sp::mesh_window<sp::b_spline> && sp::mesh_window<sp::prolate_window>);

/// Caesium chloride, whose energy is Madelung's constant over the distance of its ions.
void use_pme(const backend& executor) {
  const sp::topology ions{.types = {0, 0}, .charges = {1, -1}};
  const auto x = sp::to_buffer(executor, std::vector{0.0, 0.0, 0.0, 0.5, 0.5, 0.5});
  const sp::box cell = sp::box::cubic(1);
  const double madelung = -1.762675 / std::sqrt(0.75);
  sp::force_calculator calculator{
      executor, ions, sp::lennard_jones<double>{{0.1}, {0.0}, {.cutoff = 0.9}},
      sp::pme<double>{
          {.cutoff = 0.9, .coulomb_constant = 1, .tolerance = 1e-4, .reference_force = 1, .shifted = false}}};
  auto f = executor.allocate<float>(6);
  auto shares = executor.allocate<double>(2);
  auto potentials = executor.allocate<double>(2);
  calculator.compute(
      sp::xyz(x), cell,
      {.forces = sp::xyz(f), .add = false, .energies = true, .atom_energies = shares, .potentials = potentials});
  calculator.check();
  const sp::energy_terms terms = calculator.energies();
  EXPECT(near(terms.total(), madelung, 1e-3) && near(terms.virial.trace(), madelung, 1e-2) &&
         terms.van_der_waals + terms.tail == 0);
  EXPECT(near(terms.coulomb(), terms.coulomb_pair + terms.coulomb_excluded + terms.coulomb_self + terms.coulomb_mesh +
                                   terms.coulomb_net_charge + terms.coulomb_slab));
  EXPECT(near(sp::to_vector(executor, potentials)[0], madelung, 1e-3) &&
         near(sp::to_vector(executor, shares)[0], madelung / 2, 1e-3));
  EXPECT(sp::to_vector(executor, calculator.energies_view())[0].total() == terms.total() && calculator.size() == 2);

  const sp::pme_parameters chosen = calculator.parameters().value_or(sp::pme_parameters{});
  EXPECT(chosen.beta > 0 && chosen.grid[0] >= chosen.order && chosen.order >= sp::pme_parameters::lowest_order);
  sp::mesh_calculator mesh{executor, ions,
                           sp::pme<double>{{.cutoff = 0.9, .coulomb_constant = 1, .parameters = chosen}}};
  const auto doubled = sp::to_buffer(executor, std::vector{2.0, -2.0});
  mesh.set_topology(ions);
  mesh.set_charges(doubled);
  mesh.compute(sp::xyz(x), cell, {.energies = true});
  mesh.check();
  EXPECT(near(mesh.energies().coulomb_mesh, 4 * terms.coulomb_mesh, 1e-6) &&
         mesh.size() == mesh.energies_view().size() + 1);

  const unsigned generation = calculator.generation();
  calculator.retune();
  calculator.set_charges(doubled);
  const std::vector<sp::stage_time> stages = calculator.profile(sp::xyz(x), cell, {.energies = true});
  EXPECT(near(calculator.energies().total(), 4 * madelung, 4e-3) && calculator.generation() != generation);
  EXPECT(!stages.at(0).stage.empty() && stages.at(0).milliseconds >= 0);
}

void use_own_potential_and_lists(const backend& executor) {
  const sp::pair_table<spring, sp::parameter_storage::cached> model{{}, {{{2.0}}}, {.cutoff = 1.5, .shifted = true}};
  sp::force_calculator calculator{executor,         {.types = {0}},     model,
                                  sp::no_coulomb{}, sp::list_options{}, sp::deterministic{}};
  const std::vector<sp::atom_pair> bonds{{0, 1}, {1, 2}};
  calculator.set_topology({.types = {0, 0, 0},
                           .exclusions = sp::exclude_bonded(bonds, 1),
                           .scaled_pairs = sp::scale_bonded(bonds, 2, 0.5, 1),
                           .ghosts = 0,
                           .shell = sp::ghost_shell::full});
  calculator.set_list_options({.lifetime = sp::list_lifetime::scheduled,
                               .outer_buffer = 0.4,
                               .inner_buffer = 0.1,
                               .rebuild_interval = 10,
                               .prune_interval = 5});
  const auto x = sp::to_buffer(executor, std::vector<sp::vec3<double>>{{0, 0, 0}, {0.5, 0, 0}, {1, 0, 0}});
  const sp::box cell = sp::box::cubic(6);
  calculator.rebuild(sp::xyz(x), cell);
  calculator.prune(sp::xyz(x), cell);
  calculator.compute(sp::xyz(x), cell, {.energies = true});
  EXPECT(near(calculator.energies().van_der_waals, 0.5 * (1 - 2.25), 1e-6));
  const sp::pair_description pairs = calculator.describe_pairs();
  EXPECT(pairs.van_der_waals_cutoff == 1.5 && pairs.coulomb_cutoff == 0 &&
         near(pairs.van_der_waals(1, 0, 0), 1 - 2.25));
  const auto fault = thrown<sp::atom_error>([&] { calculator.set_topology({.types = {0, 5}}); });
  EXPECT(fault.atom() == 1 && !fault.cause().empty());
}

void use_water(const backend& executor) {
  const sp::water_model& water = sp::find_water_model("TIP4P/2005");
  EXPECT(water.name == "tip4p/2005" && water.sigma == 0.31589 && water.epsilon == 0.7749 &&
         sp::water_models.size() >= 7);
  const double q = water.hydrogen_charge;
  const sp::topology atoms{.charges = {-2 * q, q, q, 1},
                           .exclusions = {{0, 1}, {0, 2}, {1, 2}},
                           .waters = {{.oxygen = 0, .hydrogens = {1, 2}}}};
  sp::force_calculator calculator{
      executor, atoms, sp::no_van_der_waals<double>{},
      sp::tip4p{sp::cutoff_coulomb<double>{{.cutoff = 1, .coulomb_constant = 1}}, water.geometry}};
  const double half = water.geometry.hydrogen_distance() / 2;
  const double height = std::sqrt(water.geometry.bond * water.geometry.bond - half * half);
  const auto x = sp::to_buffer(
      executor, std::vector<sp::vec3<double>>{{0, 0, 0}, {half, height, 0}, {-half, height, 0}, {0, 0.5, 0}});
  calculator.compute(sp::xyz(x), sp::box::cubic(4), {.energies = true});
  EXPECT(near(calculator.energies().total(),
              2 * q / std::hypot(half, 0.5 - height) - 2 * q / (0.5 - water.geometry.site_offset)));
}

/// The other models are only made, since each calculator takes long to compile.
void use_models(const backend& executor) {
  const auto has_cutoff = [](const auto& model) {
    using type = std::remove_cvref_t<decltype(model)>;
    static_assert(sp::van_der_waals_model<type> || sp::coulomb_policy<type>);
    return model.cutoff() == 1;
  };
  using enum sp::parameter_storage;
  EXPECT(has_cutoff(sp::lennard_jones<float, sp::switching::none, by_rule>{
      {0.3}, {1.0}, {.cutoff = 1, .rule = sp::combination_rule::geometric, .shifted = true, .tail_correction = true}}));
  EXPECT(has_cutoff(sp::lennard_jones<float, sp::switching::force, shared>{
      {0.3}, {1.0}, {.cutoff = 1, .rule = sp::combination_rule::lorentz_berthelot, .switch_start = 0.8}}));
  const std::vector<std::vector<sp::sigma_epsilon>> table{{{.sigma = 0.3, .epsilon = 1}}};
  EXPECT(has_cutoff(
      sp::lennard_jones<float, sp::switching::potential, texture>{table, {.cutoff = 1, .switch_start = 0.8}}));
  EXPECT(has_cutoff(sp::pair_table{sp::buckingham<float>{}, {{{.a = 1, .b = 2, .c = 3}}}, {.cutoff = 1}}));
  EXPECT(
      has_cutoff(sp::pair_table{sp::morse<float>{}, {{{.depth = 1, .stiffness = 2, .distance = 3}}}, {.cutoff = 1}}));
  EXPECT(has_cutoff(sp::pair_table{sp::yukawa<float>{2}, {{{.strength = 1}}}, {.cutoff = 1}}));
  const sp::potential_samples samples{.energies = {1, 0}, .forces = {2, 2}};
  EXPECT(has_cutoff(
      sp::tabulated<float, backend, automatic>{executor, {{samples}}, {.cutoff = 1, .start = 0.5, .shifted = true}}));
  EXPECT(has_cutoff(
      sp::reaction_field<float>{{.cutoff = 1, .coulomb_constant = 1, .permittivity = 78, .shifted = false}}));
  EXPECT(has_cutoff(sp::ewald<float, sp::ewald_evaluation::table>{
      {.cutoff = 1, .coulomb_constant = 1, .beta = 3, .shifted = true, .pair_tolerance = 1e-5}}));
  EXPECT(has_cutoff(sp::pme<float, sp::ewald_evaluation::computed, sp::gaussian_split, sp::b_spline, sp::default_fft>{
      {.cutoff = 1, .coulomb_constant = 1, .slab_factor = 3}}));
  EXPECT(has_cutoff(
      sp::prolate_pme<float>{{.cutoff = 1,
                              .coulomb_constant = 1,
                              .parameters = {{.beta = 2, .grid = {8, 8, 8}, .order = 5, .pair_tolerance = 0}}}}));
}

int main() {
  return run([](const backend& executor) {
    use_pme(executor);
    use_own_potential_and_lists(executor);
    use_water(executor);
    use_models(executor);
  });
}
