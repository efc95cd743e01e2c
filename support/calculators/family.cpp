#include "support/calculators/erase.hpp"

namespace support {

namespace {

template <sp::real T>
sp::cutoff_coulomb<T> cutoff_coulomb_of(const model& given) {
  return sp::cutoff_coulomb<T>{{given.coulomb.cutoff, given.coulomb.coulomb_constant, given.coulomb.shifted}};
}

/// To keep the build short, these have one storage.
template <sp::real T, sp::switching Switch, class Executor>
calculator_ptr<Executor> make_switched(const Executor& executor, const system& given) {
  const model& chosen = given.model;
  const auto van_der_waals = lennard_jones_of<T, Switch, sp::parameter_storage::cached>(chosen);
  switch (chosen.kind) {
    case electrostatics::none:
      return erase(executor, given, van_der_waals, sp::no_coulomb{});
    case electrostatics::cutoff:
      return erase(executor, given, van_der_waals, cutoff_coulomb_of<T>(chosen));
    case electrostatics::reaction_field:
      return erase(executor, given, van_der_waals, reaction_field_of<T>(chosen));
    case electrostatics::pme:
      return erase(executor, given, van_der_waals, sp::pme<T>{chosen.coulomb});
    default:
      throw sp::invalid_argument{"this program has no switch with ewald alone"};
  }
}

}  // namespace

template <sp::real T, class Executor>
calculator_ptr<Executor> make_calculator(const Executor& executor, const system& given) {
  const model& chosen = given.model;
  const bool plain = chosen.switching == sp::switching::none;
  if (plain && (chosen.kind == electrostatics::none || chosen.kind == electrostatics::pme)) {
    return make_standard<T>(executor, given);
  }
  sp::detail::require(!chosen.tip4p, "this program has TIP4P only with PME and no switch");
  if (chosen.switching == sp::switching::force) return make_switched<T, sp::switching::force>(executor, given);
  if (chosen.switching == sp::switching::potential) return make_switched<T, sp::switching::potential>(executor, given);

  const sp::pme_options& options = chosen.coulomb;
  if (chosen.kind == electrostatics::reaction_field) {
    return erase(executor, given, lennard_jones_of<T>(chosen), reaction_field_of<T>(chosen));
  }
  const auto van_der_waals = lennard_jones_of<T, sp::switching::none, sp::parameter_storage::cached>(chosen);
  if (chosen.kind == electrostatics::cutoff) {
    return erase(executor, given, van_der_waals, cutoff_coulomb_of<T>(chosen));
  }
  const double beta = options.parameters.value_or(sp::pme_parameters{}).beta;
  return erase(
      executor, given, van_der_waals,
      sp::ewald<T, sp::ewald_evaluation::table>{{options.cutoff, options.coulomb_constant, beta, options.shifted}});
}

namespace {

/// Lennard-Jones as a user would write it.
template <sp::real T>
struct twelve_six {
  using value_type = T;
  struct parameters {
    T c6;
    T c12;
  };

  SPARTICLE_HD sp::pair_term<T> operator()(T r2, parameters p) const {
    const T inverse_r = sp::inverse_sqrt(r2);
    const T inverse_2 = inverse_r * inverse_r;
    const T inverse_6 = inverse_2 * inverse_2 * inverse_2;
    return {(12 * p.c12 * inverse_6 - 6 * p.c6) * inverse_6 * inverse_2, (p.c12 * inverse_6 - p.c6) * inverse_6};
  }

  static bool vanishes(parameters p) { return p.c6 == 0 && p.c12 == 0; }
};

template <sp::real T>
sp::pair_table<twelve_six<T>> user_written(const model& chosen) {
  const auto built_in = lennard_jones_of<T>(chosen);
  typename sp::pair_table<twelve_six<T>>::table_type table(built_in.type_count());
  for (int first = 0; first < built_in.type_count(); ++first) {
    for (int second = 0; second < built_in.type_count(); ++second) {
      const auto pair = built_in.parameters(first, second);
      table[first].push_back({pair.attraction / 6, pair.repulsion / 12});
    }
  }
  return {{}, table, {.cutoff = built_in.cutoff()}};
}

template <sp::real T, sp::parameter_storage Storage, class Executor>
calculator_ptr<Executor> make_stored(const Executor& executor, const system& given) {
  return erase(executor, given, lennard_jones_of<T, sp::switching::none, Storage>(given.model),
               reaction_field_of<T>(given.model));
}

}  // namespace

template <sp::real T, class Executor>
calculator_ptr<Executor> make_variant(const Executor& executor, const system& given, variant chosen) {
  using enum sp::parameter_storage;
  switch (chosen) {
    case variant::deterministic:
      return erase(executor, given, lennard_jones_of<T, sp::switching::none, shared>(given.model),
                   sp::pme<T>{given.model.coulomb}, sp::deterministic{});
    case variant::ewald_table:
      return erase(executor, given, lennard_jones_of<T, sp::switching::none, cached>(given.model),
                   sp::pme<T, sp::ewald_evaluation::table>{given.model.coulomb});
    case variant::by_rule:
      return make_stored<T, by_rule>(executor, given);
    case variant::shared:
      return make_stored<T, shared>(executor, given);
    case variant::cached:
      return make_stored<T, cached>(executor, given);
    case variant::texture:
      return make_stored<T, texture>(executor, given);
    default:
      return erase(executor, given, user_written<T>(given.model), reaction_field_of<T>(given.model));
  }
}

template calculator_ptr<compiled_executor> make_calculator<SUPPORT_REAL>(const compiled_executor&, const system&);
template calculator_ptr<compiled_executor> make_variant<SUPPORT_REAL>(const compiled_executor&, const system&, variant);

}  // namespace support
