#pragma once

// The Lennard-Jones potential as the pair loop evaluates it, with each way of ending it at the cut-off.

#include <sparticle/core/math.hpp>
#include <sparticle/core/portable.hpp>

namespace sparticle::detail {

/// The force is `repulsion` / r¹³ − `attraction` / r⁷.
template <real T>
struct alignas(2 * sizeof(T)) lennard_jones_pair {
  T attraction;
  T repulsion;
};

/// What a type brings to a combination rule: √(24ε), and σ/2 or √σ.
template <real T>
struct alignas(2 * sizeof(T)) lennard_jones_type {
  T depth;
  T size;
};

template <real T>
struct lennard_jones_terms {
  using value_type = T;
  using parameters = lennard_jones_pair<T>;
  using type_parameters = lennard_jones_type<T>;

  bool geometric;
  T shift_6;  ///< Taken from r⁻⁶ / 6 in the energy.
  T shift_12;

  SPARTICLE_DETAIL_INLINE pair_term<T> operator()(T r2, parameters pair) const {
    const T inverse_2 = square(inverse_sqrt(r2));
    const T inverse_6 = cube(inverse_2);
    const T repulsion = pair.repulsion * inverse_6;
    return {(repulsion - pair.attraction) * inverse_6 * inverse_2,
            (repulsion * T(1.0 / 12) - pair.attraction * T(1.0 / 6)) * inverse_6 -
                (pair.repulsion * shift_12 - pair.attraction * shift_6)};
  }

  static bool vanishes(parameters pair) { return pair.attraction == 0 && pair.repulsion == 0; }

  /// Both rules in one expression, whose choices depend on the second type alone and so leave the inner loop.
  [[nodiscard]] SPARTICLE_DETAIL_INLINE parameters combine(type_parameters first, type_parameters second) const {
    const T sigma = first.size * (geometric ? second.size : 1) + (geometric ? 0 : second.size);
    const T sigma_6 = cube(square(sigma));
    const T attraction = first.depth * second.depth * sigma_6;
    return {attraction, 2 * attraction * sigma_6};
  }
};

/// How far a distance is past the start of a switch.
template <real T>
SPARTICLE_DETAIL_INLINE T past(T start, T r2) {
  return larger(r2 * inverse_sqrt(r2) - start, T{0});
}

/// GROMACS's force switch: the force r⁻⁽ⁿ⁺¹⁾ gains a s² + b s³, so that it ends flat at zero.
template <real T>
struct force_switched_terms : lennard_jones_terms<T> {
  T start;
  T a_6;
  T b_6;
  T a_12;
  T b_12;

  SPARTICLE_DETAIL_INLINE pair_term<T> operator()(T r2, lennard_jones_pair<T> pair) const {
    const pair_term<T> plain = lennard_jones_terms<T>::operator()(r2, pair);
    const T s = past(start, r2);
    const T a = pair.repulsion * a_12 - pair.attraction * a_6;
    const T b = pair.repulsion * b_12 - pair.attraction * b_6;
    return {plain.force_over_r + (a + b * s) * s * s * inverse_sqrt(r2),
            plain.energy - (a * T(1.0 / 3) + b * T(0.25) * s) * s * s * s};
  }
};

/// The energy times 1 − 10t³ + 15t⁴ − 6t⁵, as t goes from 0 at the start of the switch to 1 at the cut-off.
template <real T>
struct potential_switched_terms : lennard_jones_terms<T> {
  T start;
  T inverse_width;

  SPARTICLE_DETAIL_INLINE pair_term<T> operator()(T r2, lennard_jones_pair<T> pair) const {
    const pair_term<T> plain = lennard_jones_terms<T>::operator()(r2, pair);
    const T t = past(start, r2) * inverse_width;
    const T factor = 1 - t * t * t * (10 + t * (6 * t - 15));
    const T descent = 30 * inverse_width * square(t - t * t);
    return {plain.force_over_r * factor + plain.energy * descent * inverse_sqrt(r2), plain.energy * factor};
  }
};

}  // namespace sparticle::detail
