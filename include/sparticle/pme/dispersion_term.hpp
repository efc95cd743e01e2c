#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <utility>
#include <vector>

#include <sparticle/evaluation/any_van_der_waals.hpp>
#include <sparticle/pme/automatic_pme.hpp>
#include <sparticle/pme/detail/dispersion_split.hpp>
#include <sparticle/pme/detail/mesh_pipeline.hpp>

namespace sparticle {

namespace detail {

/// Finds the grid and the order of a mesh for dispersion. For atoms at random places, the error of the mesh's forces
/// over their size depends only on the order, and on the spacing times β. So no trial is needed.
class dispersion_grids {
 public:
  explicit dispersion_grids(double tolerance) {
    const aliasing_error aliasing{as_coulomb{}, 1};
    const double whole = aliasing(b_spline{4}, 1e3) / std::sqrt(3.0);  // Such a grid loses all waves, on each axis.
    for (int order = pme_parameters::lowest_order; order <= pme_parameters::highest_order; ++order) {
      const automatic_window window{order};
      widest_.at(order) =
          bisect(0.01, 1.5, [&](double trial) { return aliasing(window, trial) < margin * tolerance * whole; });
    }
  }

  /// The spacing up to which an order meets the tolerance.
  [[nodiscard]] double widest(int order, double beta) const { return widest_.at(order) / beta; }

  /// The cheapest parameters that let the box grow by 2%.
  [[nodiscard]] pme_parameters choose(const box& cell, double beta, std::size_t atoms, const work_rates& rates) const {
    const error_model<gaussian_split, automatic_window> costs{cell, 1, static_cast<double>(atoms), rates};
    pme_parameters best;
    for (int order = pme_parameters::highest_order; order >= pme_parameters::lowest_order; --order) {
      if (best.order > 0 && widest_.at(order) < widest_.at(best.order) / 4) continue;
      const pme_parameters trial{beta, costs.grid_for(widest(order, beta) / 1.02, order), order};
      if (best.order == 0 || costs.cost(trial) < costs.cost(best)) best = trial;
    }
    require(point_count(best.grid) <= most_grid_points, "the mesh for dispersion needs a grid of ", best.grid[0], " x ",
            best.grid[1], " x ", best.grid[2], " points; the limit is 2^31 - 1 in all");
    return best;
  }

 private:
  /// The pairs take back much of the mesh's force, so in a thin fluid the whole force is several times smaller.
  static constexpr double margin = 0.15;

  /// The Green function for a β of 1, as a multiple of that of 1/r.
  struct as_coulomb {
    [[nodiscard]] static spectrum<double> fourier(double k2) {
      return {-dispersion_split<double>{1}(k2).value * k2 / (4 * pi), 0};
    }
  };

  std::array<double, pme_parameters::highest_order + 1> widest_{};
};

template <real T>
struct follow_dispersion_box {
  gate status;
  const box_state* resident;
  mesh_geometry<T>* geometry;

  SPARTICLE_HD void operator()(std::size_t /*index*/) const {
    if (status.open()) *geometry = geometry_of<T>(resident->given, 0);
  }
};

struct look_up_root {
  const int* types;
  const double* by_type;
  double* by_atom;

  SPARTICLE_HD void operator()(std::size_t atom) const { by_atom[atom] = by_type[types[atom]]; }
};

/// Adds an atom's results from the mesh, less what it sees of itself there.
template <real T>
struct add_dispersion {
  const vec4<T>* results;
  const T* roots;
  double self_potential;
  vec3<int> points;
  double widest;

  SPARTICLE_HD void operator()(std::size_t atom, const auto& atoms, auto& sums) const {
    for (int axis = 0; axis < 3 && atom == 0; ++axis) {
      if (norm(atoms.cell().edge(axis)) > widest * points[axis]) atoms.status.report(fault::outgrown_mesh);
    }
    const double root = roots[atom];
    if (root == 0) return;
    sums.add_force(atom, results[atom].xyz().template as<double>());
    sums.add_energy(atom, root * (results[atom].w + root * self_potential) / 2);
  }
};

}  // namespace detail

/// The mesh of a `lennard_jones_pme`. It spreads each atom's √C₆ as the mesh of the charges spreads a charge, and
/// chooses its grid again whenever the host sees a box that needs another.
template <executor Executor, class Model, summation Summation>
class dispersion_term : detail::pinned {
  using T = typename Model::potential_type::value_type;

 public:
  /// `system` and `link` must outlive the term. With a link, the term has only one rank's atoms.
  dispersion_term(system_state<T, Executor>& system, Model model, detail::mesh_link* link)
      : system_{system},
        model_{std::move(model)},
        grids_{model_.tolerance()},
        roots_{system.executor()},
        pipeline_{system, detail::farthest_position * model_.cutoff(), link} {
    system.shared_force_error = model_.tolerance();
  }

  [[nodiscard]] term_traits traits() const {
    return {.recordable = pipeline_.recordable(),
            .stage = "dispersion mesh",
            .stream = pipeline_.link() != nullptr ? term_stream::main : term_stream::filler,
            .internal = true};
  }

  void check(const topology_view<typename Executor::space>& atoms) const {
    if (pipeline_.link() == nullptr) detail::require_whole(atoms, "PME for dispersion");
  }

  void check(const box& cell) const {
    detail::require(cell.periodic() == vec3<bool>{true, true, true},
                    "PME for dispersion needs a box that is periodic along all three axes");
    static_cast<void>(best_for(cell));
  }

  void set_topology(const Executor& /*executor*/, const topology_view<typename Executor::space>& /*atoms*/) {
    start_afresh();
  }

  void check_van_der_waals(const any_van_der_waals& given) const {
    given.visit<Model>([&](const auto& model) {
      detail::require(model.tolerance() == model_.tolerance(), "the new van der Waals model has a tolerance of ",
                      model.tolerance(), ", but the calculator's has ", model_.tolerance());
    });
  }

  void set_van_der_waals(const Executor& /*executor*/, const any_van_der_waals& given) {
    given.visit<Model>([&](const auto& model) {
      model_ = model;
      start_afresh();
    });
  }

  void follow_box(const box& known) {
    if (!system_.box_is_unseen) {
      const pme_parameters best = best_for(known);
      if (!pipeline_.configured() || stale_ || detail::widest_spacing(known, parameters_.grid) > widest() ||
          detail::point_count(best.grid) < 0.6 * detail::point_count(parameters_.grid))
        configure(best);
    }
    for_each(executor(), 1,
             detail::follow_dispersion_box<T>{system_.status.gate(), system_.cell.data(), pipeline_.geometry()});
    pipeline_.tabulate(split());
  }

  void evaluate(const term_input<T, Executor>& input, const term_output<T, Executor>& output) {
    if (!pipeline_.configured()) throw state_error{"call set_topology(): the mesh for dispersion could not be made"};
    term_input<T, Executor> one_stage = input;
    one_stage.clock = nullptr;
    pipeline_.run(one_stage, roots_.view(), split(), nullptr,
                  output.energies != nullptr ? &output.energies->virial : nullptr);
    output.add_each(system_.size(),
                    detail::add_dispersion<T>{pipeline_.results(), roots_.view().values,
                                              detail::cube(detail::square(model_.beta())) / 6,
                                              detail::points_of(parameters_.grid), widest()},
                    &energy_terms::van_der_waals_mesh);
  }

 private:
  [[nodiscard]] const Executor& executor() const noexcept { return system_.executor(); }
  [[nodiscard]] detail::dispersion_split<T> split() const { return {static_cast<T>(model_.beta())}; }
  [[nodiscard]] double widest() const { return grids_.widest(parameters_.order, model_.beta()); }

  [[nodiscard]] pme_parameters best_for(const box& cell) const {
    const std::size_t atoms = pipeline_.link() != nullptr ? pipeline_.link()->whole_size() : system_.size();
    return grids_.choose(cell, model_.beta(), atoms, detail::rates_of<Executor>);
  }

  void configure(const pme_parameters& chosen) {
    system_.status.advance();
    pipeline_.configure(chosen.grid, chosen.order, 0, 0);
    parameters_ = chosen;
    stale_ = false;
  }

  /// Takes the coefficients of the system's atoms, and sets the mesh up for them. Waits.
  void start_afresh() {
    std::vector<double> by_type(model_.type_count());
    for (int type = 0; type < model_.type_count(); ++type) by_type[type] = model_.dispersion_root(type);
    const auto table = to_buffer(executor(), by_type);
    auto roots = executor().template allocate<double>(system_.size());
    for_each(executor(), roots.size(), detail::look_up_root{system_.types.data(), table.data(), roots.data()});
    roots_.reset(system_.status, roots.size(), roots);
    stale_ = true;
    if (!system_.known_box) return;
    const box known = *system_.known_box;
    configure(best_for(known));
    follow_box(known);
  }

  system_state<T, Executor>& system_;
  Model model_;
  detail::dispersion_grids grids_;
  detail::charge_store<Executor, T> roots_;
  detail::mesh_pipeline<Executor, T, detail::automatic_window, default_fft, Summation> pipeline_;
  pme_parameters parameters_;
  bool stale_ = true;
};

}  // namespace sparticle
