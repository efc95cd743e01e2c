#pragma once

// Checks that all ranks were given the same. Each is collective.

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <sparticle/core/detail/fingerprint.hpp>
#include <sparticle/distributed/detail/network.hpp>
#include <sparticle/dynamics/body_description.hpp>
#include <sparticle/dynamics/simulation_options.hpp>
#include <sparticle/particles/repeated_topology.hpp>

namespace sparticle::detail {

/// Refuses a value that is not the same as rank 0's.
template <class T>
void require_agreement(network& ranks, const T& value, const char* what) {
  require(ranks.broadcast(value, 0) == value, what, " differs from that of rank 0");
}

/// The same for results of a computation, which two processors may round differently.
template <std::size_t Count>
void require_near_agreement(network& ranks, const std::array<double, Count>& values, const char* what) {
  const std::array<double, Count> first = ranks.broadcast(values, 0);
  for (std::size_t k = 0; k < Count; ++k) {
    require(!(std::abs(values[k] - first[k]) > 1e-6 * std::abs(first[k])), what, " differs from that of rank 0");
  }
}

inline std::uint64_t waters_fingerprint(const std::vector<water_molecule>& waters) {
  return set_fingerprint(waters, [](const water_molecule& one) { return fingerprint(one.oxygen, one.hydrogens); });
}

/// `atoms` must be `in_order`.
inline void require_same_topology(network& ranks, const topology& atoms, const std::vector<molecule_kind>& kinds) {
  std::uint64_t print = fingerprint(atoms.types, atoms.charges, atoms.exclusions, waters_fingerprint(atoms.waters));
  for (const auto& [size, count] : kinds) print = fingerprint(print, size, count);
  for (const auto& [pair, van_der_waals, coulomb] : atoms.scaled_pairs)
    print = fingerprint(print, pair, van_der_waals, coulomb);
  require_agreement(ranks, print, "the topology");
}

/// Only the seeds may differ.
inline void require_same_dynamics(network& ranks, const body_description& moving, const simulation_options& options,
                                  bool has_own_forces) {
  const auto same = [&](const char* what, const auto&... values) {
    require_agreement(ranks, fingerprint(values...), what);
  };
  const water_geometry shape = moving.waters.empty() ? water_geometry{} : moving.geometry;
  same("the list of masses", moving.masses);
  same("the list of rigid waters, or their geometry,", waters_fingerprint(moving.waters), shape.bond, shape.angle);
  same("the list of constraints", set_fingerprint(moving.constraints, [](const bond_constraint& one) {
         return fingerprint(one.atoms, one.length);
       }));

  const barostat_options barostat = options.barostat.value_or(barostat_options{});
  const list_options lists = options.lists.value_or(list_options{});
  same("time_step", options.time_step);
  same("temperature", options.temperature);
  same("boltzmann_constant", options.boltzmann_constant);
  same("the thermostat", options.thermostat, options.relaxation_time, options.thermostat_interval);
  same("the barostat", options.barostat.has_value(), barostat.pressure, barostat.compressibility,
       barostat.relaxation_time, barostat.coupling, barostat.interval);
  same("center_of_mass_interval", options.center_of_mass_interval);
  same("first_step", options.first_step);
  same("drift", options.drift);
  same("the choice of lists", options.lists.has_value(), lists.lifetime, lists.outer_buffer, lists.inner_buffer,
       lists.rebuild_interval, lists.prune_interval, lists.farthest_move);
  same("the choice to add forces of your own", has_own_forces);
}

}  // namespace sparticle::detail
