#pragma once

// The library's force models for a NonbondedForce. Their kernels take long to compile, so models.hpp defines them
// apart.

#include <memory>

#include <sparticle/forces/calculator.hpp>

#include "description.hpp"
#include "particle_types.hpp"

namespace sparticle_openmm {

namespace sp = sparticle;

template <class T, class Executor, class Summation>
struct models {
  /// All but the exceptions, and with `same_split` but the mesh. `coulomb` is for a mesh of our own choice.
  static sp::force_model<T, Executor> main(const settings& given, const type_table& types,
                                           const sp::pme_options& coulomb);

  /// The mesh of a force with `same_split`.
  static std::shared_ptr<sp::calculator<T, Executor>> mesh(const Executor& executor, const settings& given,
                                                           const sp::topology& atoms);
};

template <class T, class Executor>
sp::force_model<T, Executor> model_of(const settings& given, const type_table& types, const sp::pme_options& coulomb) {
  return given.deterministic ? models<T, Executor, sp::deterministic>::main(given, types, coulomb)
                             : models<T, Executor, sp::fast_sums>::main(given, types, coulomb);
}

template <class T, class Executor>
std::shared_ptr<sp::calculator<T, Executor>> mesh_of(const Executor& executor, const settings& given,
                                                     const sp::topology& atoms) {
  return given.deterministic ? models<T, Executor, sp::deterministic>::mesh(executor, given, atoms)
                             : models<T, Executor, sp::fast_sums>::mesh(executor, given, atoms);
}

}  // namespace sparticle_openmm
