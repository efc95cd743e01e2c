#pragma once

#include <cstdint>

#include <sparticle/bonded/bonded_topology.hpp>
#include <sparticle/core/detail/fingerprint.hpp>

namespace sparticle::detail {

/// A hash of all terms' atoms and parameters. The order within each kind does not matter.
inline std::uint64_t bonded_fingerprint(const bonded_topology& given) {
  const auto spring = [](const harmonic_bond& one) { return fingerprint(one.atoms, one.stiffness, one.length); };
  const auto bend = [](const auto& one) { return fingerprint(one.atoms, one.stiffness, one.angle); };
  const auto torsion = [](const periodic_torsion& one) {
    return fingerprint(one.atoms, one.amplitude, one.periodicity, one.phase);
  };
  const auto series = [](const ryckaert_bellemans_torsion& one) { return fingerprint(one.atoms, one.coefficients); };
  const auto cmap = [&](const cmap_torsions& one) {
    return fingerprint(one.atoms, given.cmap_grids[one.grid].energies);
  };
  const auto tether = [](const position_restraint& one) { return fingerprint(one.atom, one.anchor, one.stiffness); };
  const auto pair = [&](const explicit_pair& one) {
    return fingerprint(one.atoms, one.charge_product != 0 ? given.coulomb_constant * one.charge_product : 0, one.sigma,
                       one.epsilon);
  };
  const box anchors = given.anchor_box.value_or(box{});
  return fingerprint(set_fingerprint(given.bonds, spring), set_fingerprint(given.urey_bradley, spring),
                     set_fingerprint(given.angles, bend), set_fingerprint(given.impropers, bend),
                     set_fingerprint(given.torsions, torsion), set_fingerprint(given.ryckaert_bellemans, series),
                     set_fingerprint(given.cmap, cmap), set_fingerprint(given.restraints, tether),
                     set_fingerprint(given.pairs, pair), anchors.edge(0), anchors.edge(1), anchors.edge(2));
}

}  // namespace sparticle::detail
