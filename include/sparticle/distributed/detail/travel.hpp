#pragma once

// Whether atoms have gone so far since the ghosts were chosen that a pair between two domains could be missed.

#include <cstddef>
#include <optional>

#include <sparticle/core/copy.hpp>
#include <sparticle/core/detail/lattice.hpp>
#include <sparticle/distributed/detail/halo.hpp>

namespace sparticle::detail {

template <real T, class Space>
struct note_traveller {
  input_vectors<Space> positions;
  const vec3<T>* references;
  box from;
  box to;
  double allowed;
  word64* lowest;  ///< The complement of the lowest index of an atom that has gone too far.

  SPARTICLE_HD void operator()(std::size_t atom) const {
    const vec3<double> reference = to.to_cartesian(from.to_fractional(references[atom].template as<double>()));
    if (norm(positions.load(atom) - reference) > allowed) atomic_max(lowest, ~word64{atom});
  }
};

template <executor Executor, real T>
class travel_watch {
  using space = typename Executor::space;

 public:
  explicit travel_watch(const Executor& executor)
      : executor_{executor}, lowest_{executor.template allocate<word64>(1)} {}

  void start(input_vectors<space> positions, const box& cell) {
    reserve(executor_, references_, positions.x.size, positions.x.size / 8);
    for_each(executor_, positions.x.size, copy_position<T, space>{positions, references_.data()});
    cell_ = cell;
  }

  [[nodiscard]] const box& first_box() const noexcept { return cell_; }

  /// Returns the lowest index of an atom that has moved by more than half the buffer, if there is one. Waits for the
  /// executor.
  [[nodiscard]] std::optional<std::size_t> too_far(input_vectors<space> positions, const box& cell, double cutoff,
                                                   double buffer) {
    const double rounding = 2 * epsilon<T> * (norm(cell.edge(0)) + norm(cell.edge(1)) + norm(cell.edge(2)));
    executor_.zero_bytes(lowest_.data(), sizeof(word64));
    for_each(executor_, positions.x.size,
             note_traveller<T, space>{positions, references_.data(), cell_, cell,
                                      smaller(remaining_buffer(cell_, cell, cutoff, buffer), buffer) / 2 + rounding,
                                      lowest_.data()});
    const word64 found = fetch(executor_, lowest_.data());
    return found != 0 ? std::optional<std::size_t>{~found} : std::nullopt;
  }

 private:
  Executor executor_;
  box cell_;
  executor_buffer<vec3<T>, Executor> references_;
  executor_buffer<word64, Executor> lowest_;
};

}  // namespace sparticle::detail
