#pragma once

#include <algorithm>
#include <concepts>

#include <sparticle/core/error.hpp>
#include <sparticle/core/math.hpp>
#include <sparticle/ewald/parameters.hpp>
#include <sparticle/ewald/split.hpp>
#include <sparticle/pair/coulomb/ewald.hpp>
#include <sparticle/pme/detail/error_model.hpp>
#include <sparticle/pme/fft.hpp>
#include <sparticle/pme/pme_options.hpp>
#include <sparticle/pme/window.hpp>

namespace sparticle {

namespace detail {

/// What an `automatic_pme` leaves to the `pme` that stands for it.
struct cutoff_freedom {
  bool automatic = false;           ///< The parameters then name the cut-off.
  double van_der_waals_cutoff = 0;  ///< 0 unless the Coulomb cut-off is to be chosen.
};

/// The Coulomb cut-off over the van der Waals one that is tried first. It is the fastest in water.
inline constexpr double usual_cutoff_share = 0.7;

}  // namespace detail

/// Smooth particle-mesh Ewald, with conducting boundaries.
template <real T, ewald_evaluation Evaluation = ewald_evaluation::computed, ewald_split Split = gaussian_split,
          mesh_window Window = b_spline, class Fft = default_fft>
class pme : public detail::coulomb_base {
 public:
  using value_type = T;
  using split_type = Split;
  using window_type = Window;
  using fft_type = Fft;
  using pair_type = ewald<T, Evaluation, Split>;

  explicit pme(const pme_options& options, detail::cutoff_freedom freedom = {})
      : coulomb_base{options.cutoff, options.coulomb_constant}, options_{options}, freedom_{freedom} {
    constexpr double tightest = std::same_as<T, float> ? 5e-6 : 1e-10;
    if (options.parameters) {
      check(*options.parameters);
    } else {
      detail::require(detail::is_finite(options.tolerance) && options.tolerance >= tightest && options.tolerance <= 0.1,
                      "PME's tolerance is ", options.tolerance, "; in this precision it must lie between ", tightest,
                      " and 0.1");
    }
    detail::require(detail::is_positive(options.reference_force.value_or(1)), "reference_force is ",
                    options.reference_force.value_or(1), "; it must be positive and finite");
    const double factor = options.slab_factor.value_or(2);
    detail::require(detail::is_finite(factor) && factor >= 2, "slab_factor is ", factor, "; it must be 2 or more");
  }

  [[nodiscard]] const pme_options& options() const noexcept { return options_; }

  [[nodiscard]] const detail::cutoff_freedom& freedom() const noexcept { return freedom_; }

  /// The pair part that goes with these parameters.
  [[nodiscard]] pair_type pair_part(const pme_parameters& parameters) const {
    return pair_type{{parameters.cutoff > 0 ? parameters.cutoff : cutoff(), coulomb_constant(), parameters.beta,
                      options_.shifted, parameters.pair_tolerance}};
  }

 private:
  void check(const pme_parameters& given) const {
    static_cast<void>(pair_part(given));
    detail::require(given.cutoff == 0 || freedom_.automatic,
                    "these parameters were chosen by automatic_pme, and fit no other policy");
    detail::require(given.order >= pme_parameters::lowest_order && given.order <= pme_parameters::highest_order,
                    "PME's order is ", given.order, "; it must lie between ", pme_parameters::lowest_order, " and ",
                    pme_parameters::highest_order);
    detail::require(detail::is_finite(given.slab_factor), "the parameters' slab_factor is ", given.slab_factor,
                    "; it must be finite");
    const auto [x, y, z] = given.grid;
    detail::require(std::min({x, y, z}) >= given.order && 1.0 * x * y * z <= detail::most_grid_points, "PME's grid is ",
                    x, " x ", y, " x ", z, "; each size must be at least the order, ", given.order,
                    ", and their product below 2^31");
  }

  pme_options options_;
  detail::cutoff_freedom freedom_;
};

template <class Coulomb>
concept mesh_policy = coulomb_policy<Coulomb> && requires { typename Coulomb::window_type; };

}  // namespace sparticle
