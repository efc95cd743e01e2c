#pragma once

// The last stage of an evaluation over ranks. It adds up what a rank's calculators and its neighbours have found.

#include <cstddef>

#include <sparticle/core/detail/pass.hpp>
#include <sparticle/distributed/detail/halo.hpp>
#include <sparticle/evaluation/detail/delivery.hpp>
#include <sparticle/pme/mesh_choice.hpp>

namespace sparticle::detail {

template <real T>
struct domain_results {
  summed_results<T> local;
  summed_results<T> mesh;
  bool has_mesh;
  halo_results<T> nonlocal{};

  [[nodiscard]] SPARTICLE_DETAIL_INLINE atom_result<T> read(std::size_t atom, bool per_atom) const {
    atom_result<T> sum{};
    if (nonlocal.forces != nullptr) {
      const int place = nonlocal.place_of[atom];
      sum.force = nonlocal.forces[place];
      if (per_atom) sum = {sum.force, nonlocal.potentials[place], nonlocal.energies[place]};
    }
    sum = sum + local.read(atom, per_atom);
    return has_mesh ? sum + mesh.read(atom, per_atom) : sum;
  }
};

/// The atoms' virials must already hold the local and the mesh's parts.
template <real T, class Space>
struct deliver_owned {
  static constexpr std::size_t host_grain = 512;

  domain_results<T> results;
  force_outputs<Space> outputs;

  SPARTICLE_HD void operator()(std::size_t atom) const {
    const atom_result<T> sum = results.read(atom, outputs.atom_energies.given || outputs.potentials.given);
    if (outputs.forces.x.given) outputs.forces.store(atom, sum.force, outputs.add);
    if (outputs.atom_energies.given) outputs.atom_energies.store(atom, sum.van_der_waals, outputs.add);
    if (outputs.potentials.given) outputs.potentials.store(atom, sum.potential, outputs.add);
    if (outputs.atom_virials.data() != nullptr && results.nonlocal.virials != nullptr)
      outputs.atom_virials[atom] += results.nonlocal.virials[results.nonlocal.place_of[atom]];
  }
};

/// Also adds one number up for each atom.
template <real T>
struct add_force_squared : pass<2> {
  domain_results<T> results;
  double limit;
  const double* each;

  SPARTICLE_HD void operator()(std::size_t atom, totals& sums) const {
    sums[0] += limited_square(results.read(atom, false).force, limit);
    sums[1] += *each;
  }
};

}  // namespace sparticle::detail
