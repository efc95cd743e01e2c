#include "mesh_plan.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <random>
#include <sstream>

#include <sparticle/core/units.hpp>

namespace sparticle_openmm {

namespace sp = sparticle;

namespace {

/// How much each edge may grow before the mesh is chosen again.
constexpr sp::vec3<double> room{1.04, 1.04, 1.04};

bool fits(const sp::box& cell, const sp::box& widest) {
  return std::ranges::all_of(std::array{0, 1, 2},
                             [&](int axis) { return norm(cell.edge(axis)) <= norm(widest.edge(axis)); });
}

/// Each particle at a random place near the middle of a random cell of a lattice, so that none clash.
std::vector<sp::vec3<double>> scattered(std::size_t count, const sp::box& cell, std::mt19937& random) {
  const double spacing = std::cbrt(cell.volume() / static_cast<double>(count));
  const auto along = [&](int axis) { return static_cast<std::size_t>(cell.edge(axis)[axis] / spacing) + 1; };
  const sp::vec3<std::size_t> cells{along(0), along(1), along(2)};
  std::vector<std::size_t> order(cells.x * cells.y * cells.z);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);

  std::uniform_real_distribution<double> within{0.2, 0.8};
  const auto place = [&](std::size_t index, std::size_t size) {
    return (static_cast<double>(index % size) + within(random)) / static_cast<double>(size);
  };
  std::vector<sp::vec3<double>> positions(count);
  for (std::size_t i = 0; i < count; ++i) {
    positions[i] = cell.to_cartesian(
        {place(order[i], cells.x), place(order[i] / cells.x, cells.y), place(order[i] / cells.x / cells.y, cells.z)});
  }
  return positions;
}

}  // namespace

double carriers_of(const std::vector<interaction>& particles) {
  double squares = 0;
  double fourths = 0;
  for (const interaction& particle : particles) {
    const double square = particle.charge * particle.charge;
    squares += square;
    fourths += square * square;
  }
  return fourths > 0 ? squares * squares / fourths : static_cast<double>(particles.size());
}

std::string description_of(const settings& given, const std::optional<sp::pme_parameters>& mesh) {
  if (given.method == nonbonded_method::reaction_field) return "a reaction field";
  std::ostringstream text;
  text << (given.method == nonbonded_method::lj_pme ? "LJ-PME" : "PME");
  if (given.same_split) text << " with OpenMM's split";
  if (mesh) {
    text << " on a grid of " << mesh->grid[0] << " x " << mesh->grid[1] << " x " << mesh->grid[2] << ", of order "
         << mesh->order << ", with a Coulomb cut-off of " << (mesh->cutoff > 0 ? mesh->cutoff : given.cutoff) << " nm";
  }
  return text.str();
}

mesh_plan::mesh_plan(const settings& given, const std::vector<interaction>& usual_particles, const sp::box& usual_box,
                     double carriers, const sp::box& cell,
                     const std::function<sp::pme_parameters(const mesh_trial&)>& choose)
    : widest_{usual_box.scaled(room)}, carriers_{carriers_of(usual_particles)} {
  if (!fits(cell, widest_) || cell.volume() < usual_box.volume() / 2) widest_ = cell.scaled(room);
  if (!serves(cell, carriers)) carriers_ = carriers;

  // Unit charges of random sign stand for the real ones.
  std::mt19937 random{1};
  const auto count = static_cast<double>(usual_particles.size());
  const double charged = std::min(std::ceil(carriers_), count);
  sp::topology trial;
  for (const interaction& particle : usual_particles) {
    trial.charges.push_back(static_cast<double>(trial.types.size()) >= charged ? 0 : random() % 2 == 0 ? 1 : -1);
    trial.types.push_back(particle.epsilon > 0 ? 1 : 0);
  }
  const auto positions = scattered(usual_particles.size(), widest_, random);

  // OpenMM's α leaves an RMS error of 4 k Σq² / √(N V rc) times the tolerance in the direct sum alone (Kolafa and
  // Perram 1992). We allow the whole sum half of that.
  const sp::pme_options coulomb{
      .coulomb_constant = sp::units::kj_nm,
      .tolerance = given.tolerance,
      .reference_force = 2 * sp::units::kj_nm * charged / std::sqrt(count * widest_.volume() * given.cutoff)};
  try {
    parameters_ = choose({trial, positions, widest_, coulomb});
  } catch (const sp::invalid_argument&) {
    refusal_ = std::current_exception();
  }
}

bool mesh_plan::serves(const sp::box& cell, double carriers) const {
  return fits(cell, widest_) && carriers > carriers_ / 4;
}

const sp::pme_parameters& mesh_plan::parameters() const {
  if (refusal_) std::rethrow_exception(refusal_);
  return parameters_;
}

}  // namespace sparticle_openmm
