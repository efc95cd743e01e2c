#pragma once

#include <cstdint>

#include <algorithm>

#include <sparticle/core/box.hpp>
#include <sparticle/core/math.hpp>
#include <sparticle/evaluation/detail/list_costs.hpp>
#include <sparticle/evaluation/list_options.hpp>
#include <sparticle/evaluation/results.hpp>

namespace sparticle {

namespace detail {

/// Evaluations since the last rebuild and since the last prune.
struct list_age {
  int rebuild;
  int prune;
};

/// `list_options` with the defaults filled in.
struct list_settings {
  bool checked;
  double outer;
  double inner;
  double farthest_move;
  list_age lifetime{};  ///< Zeros for a checked list.

  list_settings(const list_options& options, double cutoff)
      : checked{options.lifetime == list_lifetime::checked},
        outer{options.outer_buffer.value_or(std::max(0.2 * cutoff, options.inner_buffer.value_or(0)))},
        inner{options.inner_buffer.value_or(0.3 * outer)},
        farthest_move{checked ? outer / 2 : options.farthest_move.value_or(2 * cutoff)} {
    require(is_finite(outer) && is_finite(inner) && inner >= 0 && inner <= outer, "the list's inner buffer is ", inner,
            " and its outer buffer ", outer, "; they must be finite, with 0 <= inner <= outer");
    if (checked) return;
    require(is_finite(farthest_move) && farthest_move >= 0, "the list's farthest_move is ", farthest_move,
            "; it must be finite and 0 or more");
    lifetime = {options.rebuild_interval, two_lists() ? options.prune_interval : options.rebuild_interval};
    require(lifetime.rebuild > 0, "a scheduled list's rebuild_interval is ", lifetime.rebuild,
            "; it must be 1 or more");
    require(lifetime.prune > 0, "a scheduled list's prune_interval is ", lifetime.prune,
            "; it must be 1 or more, unless the two buffers are equal");
  }

  [[nodiscard]] bool two_lists() const noexcept { return inner < outer; }
};

/// The bits by which a checked list tells the host what a counted load has found.
struct list_news {
  static constexpr unsigned loaded = 1;
  static constexpr unsigned pruned = 2;        ///< The inner list was spent, and has been made again.
  static constexpr unsigned nearly_spent = 4;  ///< The outer list will hardly serve another call.
  static constexpr unsigned spent = 8;
  static constexpr unsigned fault = 16;
};

}  // namespace detail

/// What a load means for a list's lifetime.
enum class list_use : std::uint8_t {
  uncounted,  ///< The list grows no older, which is right only if no atom has moved.
  counted,
  pruned,  ///< The same, and a scheduled list is pruned first.
};

/// A term's pair list, as a calculator's schedule sees it. It keeps its own sorted copy of the atoms. Only `rebuild`
/// and `await_news` wait.
template <executor Executor>
class scheduled_list : detail::pinned {
 public:
  using positions_type = input_vectors<typename Executor::space>;

  virtual ~scheduled_list() = default;

  /// Replaces the buffers and the lifetime. The list must be rebuilt afterwards.
  virtual void set_settings(const detail::list_settings& settings) = 0;
  [[nodiscard]] virtual bool built() const = 0;

  /// Whether the list is built, and its buffer covers the change to this box.
  [[nodiscard]] virtual bool serves(const box& cell) const = 0;

  /// For the atoms as they were at the last rebuild.
  [[nodiscard]] virtual detail::list_costs costs() const = 0;

  /// Copies the atoms, and clears the sums of this level. If the call is counted, a scheduled list grows older. A
  /// checked one then looks at how far atoms have moved, prunes itself if that is enough, and else marks itself as
  /// spent.
  virtual void load(const Executor& executor, positions_type positions, output_level level, list_use use) = 0;

  /// These two stand around a counted load of a checked list, unless it is captured. The second waits for its
  /// `list_news`.
  virtual void expect_news() = 0;
  [[nodiscard]] virtual unsigned await_news() = 0;

  /// Sorts and loads the atoms, searches for the outer list, and prunes that to the inner one. Waits for the executor.
  virtual void rebuild(positions_type positions, output_level level) = 0;

  /// Makes the inner list for the atoms as last loaded.
  virtual void prune() = 0;

  /// Writes the mean square of how far the atoms are from where they were last loaded, to the executor's memory.
  virtual void measure_movement(positions_type positions, double* mean_square) = 0;
};

}  // namespace sparticle
