#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <sparticle/core/detail/small_array.hpp>
#include <sparticle/core/math.hpp>
#include <sparticle/core/portable.hpp>
#include <sparticle/core/vec3.hpp>
#include <sparticle/core/view.hpp>
#include <sparticle/evaluation/work_rates.hpp>
#include <sparticle/particles/arrays.hpp>

namespace sparticle {

/// The six independent elements of a symmetric 3 × 3 tensor, such as the virial or the pressure.
struct symmetric_tensor {
  double xx = 0;
  double yy = 0;
  double zz = 0;
  double xy = 0;
  double xz = 0;
  double yz = 0;

  [[nodiscard]] SPARTICLE_HD double trace() const { return xx + yy + zz; }

  SPARTICLE_HD symmetric_tensor& operator+=(const symmetric_tensor& other) {
    return *this = {xx + other.xx, yy + other.yy, zz + other.zz, xy + other.xy, xz + other.xz, yz + other.yz};
  }
};

/// What one evaluation delivers. What is left out costs nothing.
template <memory_space Space>
struct force_outputs {
  output_vectors<Space> forces{};
  bool add = false;                              ///< Add to the per-atom arrays instead of overwriting them.
  bool energies = false;                         ///< Also sum the energy terms and the virial, for `energies()`.
  output_scalars<Space> atom_energies{};         ///< Each atom's share of the total energy.
  output_scalars<Space> potentials{};            ///< The electrostatic potential ∂E/∂q at each charge.
  view<symmetric_tensor, Space> atom_virials{};  ///< Each atom's share of the virial.
};

/// How much an evaluation computes. Each level includes the one before.
enum class output_level : std::uint8_t {
  forces,
  totals,        ///< Also the energies and the virial.
  per_atom,      ///< Also each atom's energy and potential.
  atom_virials,  ///< Also each atom's virial.
};

/// The energy, term by term, and the virial. A term that the model does not have is 0.
struct energy_terms {
  double van_der_waals = 0;
  double tail = 0;              ///< The van der Waals energy beyond the cut-off, if asked for.
  double coulomb_pair = 0;      ///< Pairs within the cut-off.
  double coulomb_excluded = 0;  ///< The correction for excluded and scaled pairs.
  double coulomb_self = 0;
  double coulomb_mesh = 0;
  double coulomb_net_charge = 0;  ///< The uniform background that neutralises a charged box.
  double coulomb_slab = 0;
  double van_der_waals_mesh = 0;  ///< That of a `lennard_jones_pme`, without each atom's attraction to itself.
  double added = 0;               ///< The terms that were given to `add_term`.
  symmetric_tensor virial{};      ///< Σ r ⊗ f, so that the pressure tensor is (Σ m v ⊗ v + virial) / volume.

  [[nodiscard]] SPARTICLE_HD double coulomb() const {
    return coulomb_pair + coulomb_excluded + coulomb_self + coulomb_mesh + coulomb_net_charge + coulomb_slab;
  }
  [[nodiscard]] SPARTICLE_HD double total() const;
};

using energy_member = double energy_terms::*;

/// One energy in `energy_terms`.
struct energy_row {
  const char* name;
  energy_member value;
};

/// Every energy in `energy_terms`. The library adds them up, spoils them after an error and sums them over ranks by
/// this table, so a new energy needs a member above and a row here, and nothing else.
inline constexpr std::array energy_table{
    energy_row{"van_der_waals", &energy_terms::van_der_waals},
    energy_row{"tail", &energy_terms::tail},
    energy_row{"coulomb_pair", &energy_terms::coulomb_pair},
    energy_row{"coulomb_excluded", &energy_terms::coulomb_excluded},
    energy_row{"coulomb_self", &energy_terms::coulomb_self},
    energy_row{"coulomb_mesh", &energy_terms::coulomb_mesh},
    energy_row{"coulomb_net_charge", &energy_terms::coulomb_net_charge},
    energy_row{"coulomb_slab", &energy_terms::coulomb_slab},
    energy_row{"van_der_waals_mesh", &energy_terms::van_der_waals_mesh},
    energy_row{"added", &energy_terms::added},
};

namespace detail {

inline constexpr int energy_rows = energy_table.size();

/// An `energy_terms` as plain numbers: the table's rows, and then the virial.
using energy_numbers = small_array<double, energy_rows + 6>;
static_assert(sizeof(energy_numbers) == sizeof(energy_terms), "each energy needs a row in energy_table");

SPARTICLE_HD inline energy_numbers numbers_of(const energy_terms& terms) { return same_bits<energy_numbers>(terms); }

}  // namespace detail

SPARTICLE_HD inline double energy_terms::total() const {
  const detail::energy_numbers numbers = detail::numbers_of(*this);
  double sum = 0;
  for (int row = 0; row < detail::energy_rows; ++row) sum += numbers[row];
  return sum;
}

/// A calculator's pair terms as functions on the host, for planning its lists. They do not end at their cut-offs.
struct pair_description {
  double van_der_waals_cutoff = 0;                          ///< 0 if there is no van der Waals term.
  double coulomb_cutoff = 0;                                ///< 0 if there is no Coulomb term.
  std::function<double(double, int, int)> van_der_waals{};  ///< The energy at a distance, for two types.
  std::function<double(double)> coulomb{};                  ///< The same for two unit charges.
  double density = 0;                                       ///< Around the atoms, at the last rebuild.
  std::vector<int> types{};                                 ///< The calculator's type for each atom.
  std::vector<double> charges{};                            ///< Its charge for each atom.
  work_rates rates = detail::gpu_rates;                     ///< Those of its back end.
};

/// One row of a calculator's `profile`.
struct stage_time {
  std::string stage;
  double milliseconds = 0;
};

namespace detail {

inline constexpr std::array tensor_parts{&symmetric_tensor::xx, &symmetric_tensor::yy, &symmetric_tensor::zz,
                                         &symmetric_tensor::xy, &symmetric_tensor::xz, &symmetric_tensor::yz};

/// Adds a ⊗ b to the first six of `sums`, in the order of `symmetric_tensor`.
template <class Sum, int Count, class T>
SPARTICLE_DETAIL_INLINE void add_outer_product(small_array<Sum, Count>& sums, vec3<T> a, vec3<T> b) {
  sums[0] += a.x * b.x;
  sums[1] += a.y * b.y;
  sums[2] += a.z * b.z;
  sums[3] += a.x * b.y;
  sums[4] += a.x * b.z;
  sums[5] += a.y * b.z;
}

/// Adds six such sums, and `diagonal` times the unit tensor.
SPARTICLE_HD inline void add_virial(symmetric_tensor& virial, const double* sums, double diagonal = 0) {
  virial.xx += sums[0] + diagonal;
  virial.yy += sums[1] + diagonal;
  virial.zz += sums[2] + diagonal;
  virial.xy += sums[3];
  virial.xz += sums[4];
  virial.yz += sums[5];
}

template <memory_space Space>
output_level checked_level(const force_outputs<Space>& outputs, std::size_t atoms) {
  if (outputs.forces.x.given) outputs.forces.x.require_size(atoms, "forces");
  if (outputs.atom_energies.given) outputs.atom_energies.require_size(atoms, "atom energies");
  if (outputs.potentials.given) outputs.potentials.require_size(atoms, "potentials");
  if (outputs.atom_virials.data() != nullptr) {
    require(outputs.atom_virials.size() == atoms, "there are ", atoms, " atoms, but room for ",
            outputs.atom_virials.size(), " atom virials");
    return output_level::atom_virials;
  }
  if (outputs.atom_energies.given || outputs.potentials.given) return output_level::per_atom;
  return outputs.energies ? output_level::totals : output_level::forces;
}

}  // namespace detail

}  // namespace sparticle
