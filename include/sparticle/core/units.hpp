#pragma once

/// The Coulomb constant 1 / (4π ε₀) for charges in units of e (CODATA 2018). The library has no units of its own.
namespace sparticle::units {

inline constexpr double kj_nm = 138.935457644382;             ///< kJ/mol and nm, as GROMACS and OpenMM.
inline constexpr double kcal_angstrom = kj_nm * 10 / 4.184;   ///< kcal/mol and Å, as LAMMPS's `real`.
inline constexpr double ev_angstrom = 14.3996454784;          ///< eV and Å, as LAMMPS's `metal`.

}  // namespace sparticle::units
