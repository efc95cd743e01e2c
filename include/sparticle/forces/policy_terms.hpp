#pragma once

// Which terms a van der Waals model and a Coulomb policy stand for.

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>

#include <sparticle/forces/force_model.hpp>
#include <sparticle/forces/tip4p.hpp>
#include <sparticle/pair/self_term.hpp>
#include <sparticle/pair/special_pairs_term.hpp>
#include <sparticle/pair/tail_term.hpp>
#include <sparticle/pme/automatic_pme.hpp>
#include <sparticle/pme/mesh_term.hpp>

namespace sparticle {

namespace detail {

/// Adds the special pairs and the pairs, and returns the second. Those with charges act on the charges' sites.
template <summation Summation, real T, executor Executor, class Model, class Coulomb>
auto add_pairs(evaluator<T, Executor>& terms, const term_selection& part, const Model& model, const Coulomb& coulomb,
               term_stream stream) {
  using plain = pairs_term<Executor, Model, Coulomb, Summation>;
  constexpr bool charged = !std::same_as<Coulomb, no_coulomb>;
  auto pairs = std::make_shared<std::conditional_t<charged, at_charge_sites<plain>, plain>>(terms.system(), model,
                                                                                            coulomb, stream, part.cut);
  using special = special_pairs_term<plain>;
  terms.add(
      std::make_shared<std::conditional_t<charged, at_charge_sites<special>, special>>(std::shared_ptr<plain>{pairs}));
  terms.add(pairs);
  if constexpr (requires { coulomb.template terms<T>().self_potential(); }) {
    terms.add(std::make_shared<self_term>(
        self_term{coulomb.coulomb_constant() * coulomb.template terms<T>().self_potential()}));
  }
  return pairs;
}

template <summation Summation, real T, executor Executor, mesh_policy Pme>
mesh_watch<T, Executor>* add_mesh(evaluator<T, Executor>& terms, const term_selection& part, const Pme& policy,
                                  std::function<void(const pme_parameters&)> tell_pairs = {}) {
  pme_options options = policy.options();
  if (part.parameters) options.parameters = part.parameters;
  if (options.parameters && options.parameters->cutoff > 0) options.cutoff = options.parameters->cutoff;
  const auto mesh = std::make_shared<mesh_term<Executor, Pme, Summation>>(terms, Pme{options, policy.freedom()},
                                                                          std::move(tell_pairs), part.coulomb_link);
  mesh->watch().shift_grid(part.grid_shift);
  terms.add(mesh);
  return &mesh->watch();
}

/// Adds all terms of the charges, and those of `model` on the same list.
template <summation Summation, real T, executor Executor, class Model, class Coulomb>
mesh_watch<T, Executor>* add_charges(evaluator<T, Executor>& terms, const term_selection& part, const Model& model,
                                     const Coulomb& coulomb) {
  if constexpr (mesh_policy<Coulomb>) {
    std::function<void(const pme_parameters&)> tell_pairs;
    if (part.pairs) {
      // Any β will do until the mesh has chosen one.
      const pme_parameters first =
          part.parameters.value_or(coulomb.options().parameters.value_or(pme_parameters{.beta = 3 / coulomb.cutoff()}));
      tell_pairs = [coulomb,
                    pairs = add_pairs<Summation>(terms, part, model, coulomb.pair_part(first), term_stream::main)](
                       const pme_parameters& chosen) { pairs->set_coulomb(coulomb.pair_part(chosen)); };
    }
    if (part.mesh) return add_mesh<Summation>(terms, part, coulomb, tell_pairs);
  } else if (part.pairs) {
    add_pairs<Summation>(terms, part, model, coulomb, term_stream::main);
  }
  return nullptr;
}

/// With TIP4P the charges and the van der Waals atoms have a list each, so two waters cost nine Coulomb terms and one
/// van der Waals term.
template <summation Summation, real T, executor Executor, class Model, class Coulomb>
mesh_watch<T, Executor>* add_charges(evaluator<T, Executor>& terms, const term_selection& part, const Model& model,
                                     const tip4p<Coulomb>& coulomb) {
  if constexpr (!std::same_as<Model, no_van_der_waals<T>>) {
    if (part.pairs) add_pairs<Summation>(terms, part, model, no_coulomb{}, term_stream::filler);
  }
  return add_charges<Summation>(terms, part, no_van_der_waals<T>{}, coulomb.coulomb());
}

/// Whether a van der Waals model has a mesh of its own.
template <class Model>
concept has_mesh = requires { typename Model::template mesh_type<host_executor, fast_sums>; };

/// The policy inside a `tip4p`, or any other itself.
const auto& charges_of(const auto& coulomb) {
  if constexpr (requires { coulomb.geometry(); }) {
    return coulomb.coulomb();
  } else {
    return coulomb;
  }
}

/// A model with all that a Coulomb policy says, and no terms yet.
template <real T, executor Executor, class Coulomb>
force_model<T, Executor> outline(const Coulomb& coulomb) {
  force_model<T, Executor> model{coulomb.cutoff()};
  if constexpr (requires { coulomb.geometry(); }) model.tip4p = coulomb.geometry();
  if constexpr (requires { charges_of(coulomb).options().parameters; }) {
    model.mesh = charges_of(coulomb).options();
    model.choose_mesh = [policy = charges_of(coulomb)](const mesh_task& task, const trial_forces<T>& forces_with) {
      return choose_mesh(policy, task, rates_of<Executor>, forces_with);
    };
  }
  return model;
}

/// The sum of the pairs' energies at half the cut-off. Of thousands of types, only near ones are paired.
template <van_der_waals_model Model>
double sampled_energy(const Model& model) {
  const auto r2 = static_cast<typename Model::potential_type::value_type>(square(model.cutoff() / 2));
  double sum = 0;
  for (int first = 0; first < model.type_count(); ++first) {
    for (int second = first; second < std::min(first + 64, model.type_count()); ++second) {
      sum += std::abs(model.potential()(r2, model.parameters(first, second)).energy);
    }
  }
  return sum;
}

/// A number that depends on the form of the charges' pair energy. PME's parameters are not in it.
template <real T, class Coulomb>
double sampled_form(const Coulomb& coulomb) {
  if constexpr (mesh_policy<Coulomb>) {
    return coulomb.options().shifted ? 1 : 0;
  } else {
    const auto terms = coulomb.template terms<T>();
    const auto r2 = static_cast<T>(square(coulomb.cutoff() / 2));
    return std::abs(terms(r2).energy) + std::abs(terms.excluded(r2).energy);
  }
}

}  // namespace detail

/// The force model of these policies. This is where their kernels are compiled.
template <executor Executor, van_der_waals_model Model, coulomb_policy Coulomb = no_coulomb,
          summation Summation = fast_sums>
[[nodiscard]] auto model_of(const Model& van_der_waals, const Coulomb& coulomb = {}, Summation /*summation*/ = {}) {
  using T = typename Model::potential_type::value_type;
  force_model<T, Executor> model = detail::outline<T, Executor>(coulomb);
  model.cutoff = detail::checked_cutoff(std::max(van_der_waals.cutoff(), coulomb.cutoff()));
  model.type_count = van_der_waals.type_count();
  model.signature = {van_der_waals.cutoff(),
                     detail::sampled_energy(van_der_waals),
                     coulomb.cutoff(),
                     coulomb.coulomb_constant(),
                     model.tip4p.value_or(water_geometry{}).site_offset,
                     detail::sampled_form<T>(detail::charges_of(coulomb))};
  if constexpr (detail::may_have_tail<Model>) model.signature.back() = van_der_waals.has_tail() ? 1 : 0;
  model.van_der_waals = any_van_der_waals::of(van_der_waals);
  model.has_dispersion_mesh = detail::has_mesh<Model>;
  model.add_terms = [van_der_waals, coulomb](evaluator<T, Executor>& terms, const term_selection& part) {
    if constexpr (detail::may_have_tail<Model>) {
      if (part.pairs && van_der_waals.has_tail()) {
        terms.add(std::make_shared<tail_term<Executor, Model>>(terms.system(), van_der_waals, part.whole_counts));
      }
    }
    if constexpr (detail::has_mesh<Model>) {
      using mesh_type = typename Model::template mesh_type<Executor, Summation>;
      if (part.mesh) terms.add(std::make_shared<mesh_type>(terms.system(), van_der_waals, part.dispersion_link));
    }
    return detail::add_charges<Summation>(terms, part, van_der_waals, coulomb);
  };
  return model;
}

/// The same with an `automatic_pme`, which first turns into the policy that it stands for.
template <executor Executor, van_der_waals_model Model, real T, summation Summation = fast_sums>
[[nodiscard]] auto model_of(const Model& van_der_waals, const automatic_pme<T>& coulomb, Summation summation = {}) {
  return model_of<Executor>(van_der_waals, coulomb.resolve(van_der_waals.cutoff()), summation);
}

template <executor Executor, van_der_waals_model Model, real T, summation Summation = fast_sums>
[[nodiscard]] auto model_of(const Model& van_der_waals, const tip4p<automatic_pme<T>>& coulomb,
                            Summation summation = {}) {
  return model_of<Executor>(van_der_waals, tip4p{coulomb.coulomb().resolve(van_der_waals.cutoff()), coulomb.geometry()},
                            summation);
}

}  // namespace sparticle
