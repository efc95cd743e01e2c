#pragma once

// The library's policies for each of OpenMM's models.

#include <cmath>
#include <concepts>
#include <memory>

#include <sparticle/forces/host.hpp>
#include <sparticle/pme/automatic_pme.hpp>

#include "model_choice.hpp"
#include "smooth_pme_window.hpp"

namespace sparticle_openmm {

template <class T, class Executor, class Summation>
sp::force_model<T, Executor> models<T, Executor, Summation>::main(const settings& given, const type_table& types,
                                                                  const sp::pme_options& coulomb) {
  const auto model_of = [](const auto& van_der_waals, const auto& charges) {
    return sp::model_of<Executor>(van_der_waals, charges, Summation{});
  };
  const auto automatic = [&] { return sp::automatic_pme<T>{coulomb}; };

  if (given.method == nonbonded_method::lj_pme) {
    // Our tolerance is the share of the attraction that pairs keep at the cut-off. This one gives OpenMM's own split,
    // on which the shift of the energy depends.
    const double u = std::pow(given.dispersion.alpha * given.cutoff, 2);
    const sp::lennard_jones_pme_options options{
        .cutoff = given.cutoff, .shifted = true, .tolerance = std::exp(-u) * (1 + u + u * u / 2)};
    return model_of(sp::lennard_jones_pme<T>{types.sigma, types.epsilon, options}, automatic());
  }

  const auto with_coulomb = [&](const auto& van_der_waals) {
    if (given.method == nonbonded_method::reaction_field) {
      return model_of(van_der_waals, sp::reaction_field<T>{{.cutoff = given.cutoff,
                                                            .coulomb_constant = sp::units::kj_nm,
                                                            .permittivity = given.permittivity,
                                                            .on_excluded = false}});
    }
    if (!given.same_split) return model_of(van_der_waals, automatic());
    return model_of(
        van_der_waals,
        sp::ewald<T>{{.cutoff = given.cutoff, .coulomb_constant = sp::units::kj_nm, .beta = given.coulomb.alpha}});
  };
  const sp::lennard_jones_options options{.cutoff = given.cutoff, .switch_start = given.switch_start.value_or(0)};
  // A table in the GPU's shared memory is faster. Only the usual case gets one, since each model lengthens the build.
  if constexpr (!std::same_as<Executor, sp::host_executor> && std::same_as<T, float> &&
                std::same_as<Summation, sp::fast_sums>) {
    constexpr auto shared = sp::parameter_storage::shared;
    if (given.method == nonbonded_method::pme && !given.same_split && !given.switch_start && types.sigma.size() <= 60)
      return model_of(sp::lennard_jones<T, sp::switching::none, shared>{types.sigma, types.epsilon, options},
                      automatic());
  }
  // With no table of pairs of types, each particle may have a type of its own.
  constexpr auto by_rule = sp::parameter_storage::by_rule;
  if (given.switch_start)
    return with_coulomb(sp::lennard_jones<T, sp::switching::potential, by_rule>{types.sigma, types.epsilon, options});
  return with_coulomb(sp::lennard_jones<T, sp::switching::none, by_rule>{types.sigma, types.epsilon, options});
}

template <class T, class Executor, class Summation>
std::shared_ptr<sp::calculator<T, Executor>> models<T, Executor, Summation>::mesh(const Executor& executor,
                                                                                  const settings& given,
                                                                                  const sp::topology& atoms) {
  using policy = sp::pme<T, sp::ewald_evaluation::computed, sp::gaussian_split, smooth_pme_window>;
  const sp::pme_parameters parameters{given.coulomb.alpha, given.coulomb.grid, smooth_pme_window::order};
  return std::make_shared<sp::mesh_calculator<Executor, policy, Summation>>(
      executor, atoms,
      policy{{.cutoff = given.cutoff, .coulomb_constant = sp::units::kj_nm, .parameters = parameters}});
}

}  // namespace sparticle_openmm
