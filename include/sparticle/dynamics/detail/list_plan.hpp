#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <sparticle/dynamics/detail/list_planner.hpp>
#include <sparticle/dynamics/detail/travel_meter.hpp>
#include <sparticle/dynamics/detail/velocity_control.hpp>

namespace sparticle::detail {

/// Chooses the lists that keep a run within its energy drift, and chooses again as it learns how the atoms move. Over
/// ranks its calls are collective, and the first rank decides for all.
template <executor Executor, real T>
class list_plan {
 public:
  /// `moving` and `options` must outlive the plan. `copies` is as for `body_counts`.
  list_plan(const body_description& moving, const std::vector<int>& copies, const simulation_options& options)
      : moving_{moving}, options_{options}, energy_{thermal_energy(options)}, meter_{moving, {moving, copies}} {}

  [[nodiscard]] travel_meter<Executor, T>& meter() noexcept { return meter_; }

  /// Notes that the calculator may have other charges or types, since stronger forces need wider buffers. How far
  /// an atom may then move is unknown until the next review.
  void note_new_forces() noexcept {
    stale_ = true;
    travel_.longest.reset();
  }

  /// Notes a measured k T. Atoms that are a tenth hotter than was planned for need wider buffers.
  void note_thermal_energy(double energy) noexcept {
    if (energy <= 1.1 * energy_ || !is_finite(energy)) return;
    energy_ = energy;
    stale_ = true;
  }

  /// Measures how far the atoms went in a list's whole lifetime of so many steps. Returns other lists if that is much
  /// more or much less than was planned for. Waits for the executor.
  template <class Domain, class Bodies>
  [[nodiscard]] std::optional<list_options> review(Domain& domain, Bodies& moving,
                                                   view<const vec3<T>, typename Executor::space> positions, int steps) {
    constexpr double margin = 1.25;
    const double share =
        meter_.share(moving, domain.cell(), positions, planned_energy_ * square(steps * options_.time_step));
    const bool outrun = Domain::spread && (!travel_.longest || meter_.longest() > margin * *travel_.longest);
    if (!outrun && steps == travel_.steps && share < travel_.share && share > travel_.share / square(margin))
      return std::nullopt;
    travel_ = {steps, margin * share, meter_.longest()};
    return choose(domain);
  }

  /// Returns new lists if the forces or the temperature have changed since the last plan. Call it after a rebuild. A
  /// plan takes milliseconds, so after the first two it follows changes only every 1,000 steps. Waits for the executor
  /// if it makes a plan.
  template <class Domain>
  [[nodiscard]] std::optional<list_options> renew(Domain& domain, std::int64_t step) {
    if (!stale_ || step < next_plan_) return std::nullopt;
    if (planned_energy_ > 0) next_plan_ = step + 1000;
    stale_ = false;
    planned_energy_ = energy_;
    const pair_description pairs = domain.describe_pairs();
    if (domain.leads())
      planner_.emplace(pairs, topology{pairs.types, pairs.charges}, moving_, options_.time_step, energy_,
                       options_.drift, domain.copies());
    return choose(domain);
  }

 private:
  template <class Domain>
  [[nodiscard]] list_options choose(Domain& domain) const {
    const list_limits limits{domain.widest_buffer(), domain.rebuild_cost_per_atom()};
    return domain.from_leader(planner_ ? planner_->choose(travel_, limits) : list_options{});
  }

  const body_description& moving_;
  const simulation_options& options_;
  double energy_;              ///< The highest k T that is known.
  double planned_energy_ = 0;  ///< The k T that the planner was made for.
  travel_meter<Executor, T> meter_;
  std::optional<list_planner> planner_;  ///< Only the leading rank has one.
  measured_travel travel_;
  bool stale_ = true;
  std::int64_t next_plan_ = 0;
};

}  // namespace sparticle::detail
