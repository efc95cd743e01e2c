#pragma once

#include <cmath>
#include <cstddef>
#include <numbers>

#include <sparticle/core/units.hpp>
#include <sparticle/evaluation/term.hpp>
#include <sparticle/pair/potential.hpp>

#include "description.hpp"

namespace sparticle_openmm {

/// OpenMM's exceptions. The calculator excludes each pair, and this term gives it its own interaction.
///
/// The calculator takes the mesh's share from an excluded pair at the nearest image. OpenMM takes it at the image that
/// the exception uses, which is no image at all unless exceptions are periodic. Where the two differ, this term moves
/// it.
struct exceptions_term {
  using vector = sparticle::vec3<double>;

  const exception_pair* pairs;
  std::size_t count;
  const interaction* particles;
  double cutoff;  ///< At most half the box, so a pair within it is its own nearest image.
  double alpha;
  double dispersion_alpha;
  bool periodic;

  static sparticle::term_traits traits() { return {.recordable = true, .stream = sparticle::term_stream::filler}; }

  void evaluate(const auto& /*input*/, const auto& output) const { output.add_each(count, *this); }

  SPARTICLE_HD void operator()(std::size_t index, const auto& atoms, auto& sums) const {
    const exception_pair& pair = pairs[index];
    const int first = pair.first;
    const int second = pair.second;
    const auto add = [&](vector r, sparticle::pair_term<double> term, double sign) {
      sums.add_force(second, sign * term.force_over_r * r);
      sums.add_force(first, -sign * term.force_over_r * r);
      sums.add_energy(first, sign * term.energy);
    };

    vector r = atoms.position(second) - atoms.position(first);
    if (dot(r, r) > cutoff * cutoff) {
      if (periodic) r = wrapped(r, atoms.cell());
      const vector nearest = atoms.separation(first, second);
      if (alpha > 0 && norm(r - nearest) > cutoff) {
        add(nearest, mesh_share(dot(nearest, nearest), particles[first], particles[second]), 1);
        add(r, mesh_share(dot(r, r), particles[first], particles[second]), -1);
      }
    }
    if (pair.own.charge != 0 || pair.own.epsilon != 0) add(r, own_term(dot(r, r), pair.own), 1);
  }

 private:
  /// OpenMM's image, which in a skewed box may not be the nearest.
  SPARTICLE_HD static vector wrapped(vector r, const sparticle::box& cell) {
    for (int axis = 2; axis >= 0; --axis) r -= std::floor(r[axis] / cell.edge(axis)[axis] + 0.5) * cell.edge(axis);
    return r;
  }

  /// k qq / r + 4ε [(σ/r)¹² − (σ/r)⁶]
  SPARTICLE_HD static sparticle::pair_term<double> own_term(double r2, interaction own) {
    const double coulomb = sparticle::units::kj_nm * own.charge / std::sqrt(r2);
    const double second = own.sigma * own.sigma / r2;
    const double sixth = second * second * second;
    return {(coulomb + 24 * own.epsilon * sixth * (2 * sixth - 1)) / r2,
            coulomb + 4 * own.epsilon * sixth * (sixth - 1)};
  }

  /// k qq erf(αr) / r − C₆ [1 − e⁻ᵘ (1 + u + u²/2)] / r⁶, where u is the square of r times the dispersion's α.
  [[nodiscard]] SPARTICLE_HD sparticle::pair_term<double> mesh_share(double r2, interaction a, interaction b) const {
    const double r = std::sqrt(r2);
    const double charges = sparticle::units::kj_nm * a.charge * b.charge;
    const double coulomb = charges * std::erf(alpha * r) / r;
    const double peak = charges * 2 * alpha * std::numbers::inv_sqrtpi * std::exp(-alpha * alpha * r2);
    const double u = dispersion_alpha * dispersion_alpha * r2;
    const double attraction = 4 * std::sqrt(a.epsilon * b.epsilon) * std::pow(a.sigma * b.sigma / r2, 3.0);
    const double dispersion = attraction * (1 - std::exp(-u) * (1 + u + u * u / 2));
    return {(coulomb - peak - 6 * dispersion + attraction * std::exp(-u) * u * u * u) / r2, coulomb - dispersion};
  }
};

}  // namespace sparticle_openmm
