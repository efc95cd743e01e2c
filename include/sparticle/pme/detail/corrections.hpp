#pragma once

// The terms of an Ewald sum that need no grid: the self term, the background that neutralises a net charge, and the
// slab correction of Yeh and Berkowitz (1999) with the terms for a net charge of Ballenegger, Arnold and Cerdà (2009).

#include <cstddef>

#include <sparticle/core/detail/pass.hpp>
#include <sparticle/evaluation/detail/virial_sums.hpp>
#include <sparticle/evaluation/results.hpp>
#include <sparticle/pme/detail/mesh_job.hpp>

namespace sparticle::detail {

/// Totals over the atoms, with z the height along a slab's normal. They are in the order that a `mesh_link` needs.
struct slab_moments {
  double below;    ///< How far the atoms reach below z = 0,
  double above;    ///< and above it.
  double net;      ///< Σ q
  double dipole;   ///< Σ q z
  double spread;   ///< Σ q z²
  double squares;  ///< Σ q²
};
static_assert(sizeof(slab_moments) == mesh_link::total_count * sizeof(double));

template <real T, class Space>
struct ewald_corrections {
  gate status;
  input_vectors<Space> positions;
  const T* charges;
  const mesh_geometry<T>* geometry;
  slab_moments* moments;
  double coulomb_constant;
  double self_potential;  ///< Per unit of charge.
  double background;      ///< The mean of the pair potential, times the volume.
  bool slab;
  bool has_middle;  ///< Heights count from `middle` over ranks, and else from atom 0.
  vec3<double> middle;

  /// The potential that an atom gets from the self term and the background.
  [[nodiscard]] SPARTICLE_DETAIL_INLINE double uniform_potential(std::size_t atom, double net) const {
    return coulomb_constant * (self_potential * charges[atom] - background * net / geometry->cell.volume());
  }

  [[nodiscard]] SPARTICLE_HD double period() const { return geometry->cell.height(geometry->open_axis); }
  [[nodiscard]] SPARTICLE_HD vec3<double> normal() const { return period() * geometry->cell.dual(geometry->open_axis); }
  [[nodiscard]] SPARTICLE_HD double slab_strength() const {
    return 2 * pi * coulomb_constant / geometry->cell.volume();
  }

  /// No result depends on the origin of the heights, and one within the slab keeps the sums small.
  [[nodiscard]] SPARTICLE_HD double height(std::size_t atom) const {
    return slab ? dot(normal(), positions.load(atom) - (has_middle ? middle : positions.load(0))) : 0;
  }
};

template <real T, class Space>
struct find_moments : pass<6, 2> {
  ewald_corrections<T, Space> of;

  [[nodiscard]] SPARTICLE_HD bool start() const { return of.status.open(); }

  SPARTICLE_HD void operator()(std::size_t atom, totals& sums) const {
    const double charge = of.charges[atom];
    const double z = of.height(atom);
    if (is_finite(z)) {
      sums[0] = larger(sums[0], -z);
      sums[1] = larger(sums[1], z);
    }
    sums[2] += charge;
    sums[3] += charge * z;
    sums[4] += charge * z * z;
    sums[5] += charge * charge;
  }

  SPARTICLE_HD void finish(const totals& sums) const { *of.moments = same_bits<slab_moments>(sums); }
};

/// Finds the three energies from the whole system's moments.
template <real T, class Space>
struct report_corrections {
  ewald_corrections<T, Space> of;
  energy_terms* energies;

  SPARTICLE_HD void operator()(std::size_t /*index*/) const {
    if (!of.status.open()) return;
    const slab_moments found = *of.moments;
    energies->coulomb_self = of.coulomb_constant * of.self_potential * found.squares / 2;
    energies->coulomb_net_charge =
        0 - of.coulomb_constant * of.background * square(found.net) / (2 * of.geometry->cell.volume());
    small_array<double, 6> along_normal{};
    if (of.slab) {
      energies->coulomb_slab =
          of.slab_strength() * (square(found.dipole) - found.net * found.spread - square(found.net * of.period()) / 12);
      add_outer_product(along_normal, -2 * energies->coulomb_slab * of.normal(), of.normal());
    }
    add_virial(energies->virial, along_normal.elements, energies->coulomb_net_charge + energies->coulomb_slab);
  }
};

/// Adds the corrections to an atom's force and potential. It also names the atom at the farther end of a slab that is
/// thicker than its box.
template <real T, class Space>
struct correct_atom {
  ewald_corrections<T, Space> of;
  vec4<T>* results;
  virial_sums virials;

  SPARTICLE_HD void operator()(std::size_t atom) const {
    if (!of.status.open()) return;
    const slab_moments sums = *of.moments;
    vec3<double> force{};
    double of_slab = 0;
    if (of.slab) {
      const double z = of.height(atom);
      force = -2 * of.slab_strength() * of.charges[atom] * (sums.dipole - sums.net * z) * of.normal();
      of_slab = of.slab_strength() * (2 * sums.dipole * z - sums.spread - sums.net * (z * z + square(of.period()) / 6));
      const bool outermost = std::abs(z) >= 0.999999 * larger(sums.below, sums.above);
      if (outermost && sums.below + sums.above > of.geometry->slab_height) of.status.report(fault::outside_slab, atom);
    }
    results[atom] = join(results[atom].xyz() + force.as<T>(),
                         results[atom].w + static_cast<T>(of.uniform_potential(atom, sums.net) + of_slab));
    if (virials.exist()) share_virial(atom, sums.net, of_slab);
  }

  /// An atom has the same share of these virials as of their energies.
  SPARTICLE_HD void share_virial(std::size_t atom, double net, double of_slab) const {
    const double of_background = -of.coulomb_constant * of.background * net / of.geometry->cell.volume();
    small_array<double, 6> tensor{};
    if (of.slab) add_outer_product(tensor, -2 * of_slab * of.normal(), of.normal());
    for (int axis = 0; axis < 3; ++axis) tensor[axis] += of_background + of_slab;
    virials.add(atom, tensor.elements, 0.5 * of.charges[atom]);
  }
};

/// Reads each atom's whole potential after an evaluation of the forces alone, which corrects only a slab's.
template <real T, class Space>
struct mesh_potentials {
  ewald_corrections<T, Space> of;
  const vec4<T>* results;
  const double* net_charge;

  SPARTICLE_HD T operator()(std::size_t atom) const {
    if (of.status.failed()) return not_a_number<T>();
    return results[atom].w + (of.slab ? 0 : static_cast<T>(of.uniform_potential(atom, *net_charge)));
  }
};

}  // namespace sparticle::detail
