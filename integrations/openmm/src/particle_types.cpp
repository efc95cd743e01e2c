#include "particle_types.hpp"

#include <cmath>
#include <map>
#include <string>
#include <tuple>
#include <utility>

#include <sparticle/core/error.hpp>

namespace sparticle_openmm {

namespace {

/// A particle with no Lennard-Jones term may have any σ. They all count as one type.
std::pair<double, double> type_of(const interaction& particle) {
  return {particle.epsilon == 0 ? 0 : particle.sigma, particle.epsilon};
}

}  // namespace

void require_usable(const parameters& given) {
  for (std::size_t i = 0; i < given.particles.size(); ++i) {
    const auto [charge, sigma, epsilon] = given.particles[i];
    if (!std::isfinite(charge + sigma + epsilon) || sigma < 0 || epsilon < 0) {
      throw sparticle::invalid_argument{"particle " + std::to_string(given.first_particle + i) +
                                        " was given a negative sigma or epsilon, or a parameter that is not finite"};
    }
  }
}

type_table assign_types(const std::vector<interaction>& particles, std::vector<int>& types) {
  std::map<std::pair<double, double>, int> known;
  types.clear();
  for (const interaction& particle : particles)
    types.push_back(known.try_emplace(type_of(particle), known.size()).first->second);
  return table_of(particles, types, known.size()).value_or(type_table{});
}

std::optional<type_table> table_of(const std::vector<interaction>& particles, const std::vector<int>& types,
                                   std::size_t count) {
  type_table table{std::vector<double>(count), std::vector<double>(count)};
  for (std::size_t i = 0; i < types.size(); ++i)
    std::tie(table.sigma[types[i]], table.epsilon[types[i]]) = type_of(particles[i]);
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (type_of(particles[i]) != std::pair{table.sigma[types[i]], table.epsilon[types[i]]}) return std::nullopt;
  }
  return table;
}

}  // namespace sparticle_openmm
