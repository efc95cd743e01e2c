#include "tests/operators/dense.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace dense {

namespace {

using std::numbers::pi;

/// Calls `visit(a, b, c)` for whole numbers within `reach` of `middle`.
template <class Visit>
void each_triple(point middle, point reach, const Visit& visit) {
  const auto first = [&](int axis) { return static_cast<int>(std::floor(middle[axis] - reach[axis])); };
  const auto last = [&](int axis) { return static_cast<int>(std::ceil(middle[axis] + reach[axis])); };
  for (int a = first(0); a <= last(0); ++a) {
    for (int b = first(1); b <= last(1); ++b) {
      for (int c = first(2); c <= last(2); ++c) visit(a, b, c);
    }
  }
}

}  // namespace

point displacement(const points& positions, const sparticle::box& cell, const pair& listed) {
  const auto [i, j, a, b, c] = listed;
  return positions[j] - positions[i] + cell.to_cartesian(sparticle::vec3<int>{a, b, c}.as<double>());
}

std::vector<pair> pairs(const points& positions, const sparticle::box& cell, double cutoff) {
  std::vector<pair> found;
  for (int i = 0; i < std::ssize(positions); ++i) {
    for (int j = 0; j < std::ssize(positions); ++j) {
      point middle{};
      point reach{};
      for (int axis = 0; axis < 3; ++axis) {
        if (!cell.periodic()[axis]) continue;
        middle[axis] = dot(cell.dual(axis), positions[i] - positions[j]);
        reach[axis] = cutoff / cell.height(axis);
      }
      each_triple(middle, reach, [&](int a, int b, int c) {
        const point offset = displacement(positions, cell, {i, j, a, b, c});
        if (dot(offset, offset) < cutoff * cutoff && (i != j || a != 0 || b != 0 || c != 0)) {
          found.push_back({i, j, a, b, c});
        }
      });
    }
  }
  return found;
}

matrix coulomb_matrix(const points& positions, const sparticle::box& cell, const numbers& widths, double constant) {
  const std::size_t size = positions.size();
  const double widest = 2 * *std::max_element(widths.begin(), widths.end());
  const double alpha = 3 / std::cbrt(cell.volume());
  matrix a(size, numbers(size, -pi / (cell.volume() * alpha * alpha)));
  for (std::size_t i = 0; i < size; ++i) {
    a[i][i] += ((widths[i] > 0 ? 1 / widths[i] : 0) - 2 * alpha) / std::sqrt(pi);
  }
  for (const pair& listed : pairs(positions, cell, 6 * std::max(1 / alpha, widest))) {
    const double r = norm(displacement(positions, cell, listed));
    const double gamma = std::sqrt(2.0) * std::hypot(widths[listed[0]], widths[listed[1]]);
    a[listed[0]][listed[1]] += r > 0 ? (std::erfc(alpha * r) - (gamma > 0 ? std::erfc(r / gamma) : 0)) / r
                                     : 2 / std::sqrt(pi) * (1 / gamma - alpha);
  }
  const double highest = 12 * alpha;
  const point turns = highest / (2 * pi) * point{norm(cell.edge(0)), norm(cell.edge(1)), norm(cell.edge(2))};
  numbers sines(size);
  numbers cosines(size);
  each_triple({}, turns, [&](double h, double k, double l) {
    const point wave = 2 * pi * (h * cell.dual(0) + k * cell.dual(1) + l * cell.dual(2));
    const double k2 = dot(wave, wave);
    if (k2 == 0 || k2 > highest * highest) return;
    const double green = 4 * pi / cell.volume() * std::exp(-k2 / (4 * alpha * alpha)) / k2;
    for (std::size_t i = 0; i < size; ++i) {
      sines[i] = std::sin(dot(wave, positions[i]));
      cosines[i] = std::cos(dot(wave, positions[i]));
    }
    for (std::size_t i = 0; i < size; ++i) {
      for (std::size_t j = 0; j < size; ++j) a[i][j] += green * (cosines[i] * cosines[j] + sines[i] * sines[j]);
    }
  });
  for (numbers& row : a) {
    for (double& entry : row) entry *= constant;
  }
  return a;
}

numbers times(const matrix& a, const numbers& x) {
  numbers y;
  for (const numbers& row : a) y.push_back(std::inner_product(row.begin(), row.end(), x.begin(), 0.0));
  return y;
}

stationary_point equilibrate(const points& positions, const sparticle::box& cell, const sparticle::charge_model& model,
                             double constant, double total_charge) {
  const std::size_t size = positions.size();
  const std::size_t last = size - 1;
  const numbers& chi = model.electronegativities;
  matrix h = coulomb_matrix(positions, cell, model.widths.empty() ? numbers(size) : model.widths, constant);
  for (std::size_t i = 0; i < size; ++i) h[i][i] += model.hardnesses[i];

  // The last charge is what the others leave. The pivots of what remains have the signs of its eigenvalues.
  matrix rows(last, numbers(size));
  for (std::size_t i = 0; i < last; ++i) {
    for (std::size_t j = 0; j < last; ++j) rows[i][j] = h[i][j] - h[i][last] - h[last][j] + h[last][last];
    rows[i][last] = chi[last] - chi[i] + (h[last][last] - h[i][last]) * total_charge;
  }
  stationary_point found{numbers(size, total_charge), 0, 0, true};
  for (std::size_t k = 0; k < last; ++k) {
    found.is_minimum = found.is_minimum && rows[k][k] > 0;
    for (std::size_t i = 0; i < last; ++i) {
      const double factor = i == k ? 0 : rows[i][k] / rows[k][k];
      for (std::size_t j = k; j < size; ++j) rows[i][j] -= factor * rows[k][j];
    }
  }
  for (std::size_t i = 0; i < last; ++i) found.charges[last] -= found.charges[i] = rows[i][last] / rows[i][i];
  const numbers potentials = times(h, found.charges);
  found.chemical_potential = chi[0] + potentials[0];
  for (std::size_t i = 0; i < size; ++i) found.energy += found.charges[i] * (chi[i] + potentials[i] / 2);
  return found;
}

}  // namespace dense
