#pragma once

// Slow and obvious: a search through all images, a direct Ewald matrix and Gaussian elimination. They share no
// arithmetic with the library.

#include <array>
#include <cstddef>
#include <vector>

#include <sparticle/core/box.hpp>
#include <sparticle/operators/equilibration.hpp>

namespace dense {

using point = sparticle::vec3<double>;
using points = std::vector<point>;
using numbers = std::vector<double>;
using matrix = std::vector<numbers>;

/// i, j and the three shifts.
using pair = std::array<int, 5>;

point displacement(const points& positions, const sparticle::box& cell, const pair& listed);

/// The full list, in ascending order.
std::vector<pair> pairs(const points& positions, const sparticle::box& cell, double cutoff);

/// The potentials of unit charges, with a uniform background that sees them as points.
matrix coulomb_matrix(const points& positions, const sparticle::box& cell, const numbers& widths, double constant);

numbers times(const matrix& a, const numbers& x);

struct stationary_point {
  numbers charges;
  double chemical_potential;
  double energy;
  bool is_minimum;
};

stationary_point equilibrate(const points& positions, const sparticle::box& cell, const sparticle::charge_model& model,
                             double constant, double total_charge);

}  // namespace dense
