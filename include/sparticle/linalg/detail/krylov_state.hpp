#pragma once

// What a solver keeps in the executor's memory between its steps.

#include <cmath>
#include <cstddef>

#include <sparticle/core/detail/small_array.hpp>
#include <sparticle/core/math.hpp>
#include <sparticle/core/portable.hpp>
#include <sparticle/linalg/detail/step.hpp>
#include <sparticle/linalg/solvers/result.hpp>

namespace sparticle::detail {

inline constexpr int longest_batch = 64;  ///< The most iterations queued between two looks at the state.
inline constexpr int most_solver_sums = 8;

/// Once `running` is false, steps skip themselves, so the result does not depend on how many more were queued.
struct krylov_state {
  bool running;
  solver_status status;
  int iterations;
  int limit;
  double target;
  double residual;
  double b_norm;
  double product_dot;
  double rho;
  double alpha;
  double beta;
  double omega;
  small_array<double, longest_batch> recent;  ///< The last residuals, by iteration modulo their number.

  SPARTICLE_HD void stop(solver_status why) {
    running = false;
    status = why;
  }

  /// Stops as `not_finite` if `value` is so, and else as `why` unless it is `usable`.
  SPARTICLE_HD void stop_unless(bool usable, double value, solver_status why) {
    if (!running || (usable && is_finite(value))) return;
    stop(is_finite(value) ? why : solver_status::not_finite);
  }

  SPARTICLE_HD void end_iteration(double norm) {
    const int done = iterations;
    const double goal = target;
    const int most = limit;
    recent[done % longest_batch] = residual = norm;
    iterations = done + 1;
    if (!is_finite(norm)) {
      stop(solver_status::not_finite);
    } else if (norm <= goal) {
      stop(solver_status::converged);
    } else if (done + 1 >= most) {
      stop(solver_status::iteration_limit);
    }
  }
};

/// The base of a step that runs only while the solver does.
template <int Count = 0>
struct solver_step : step<Count> {
  krylov_state* state;
  [[nodiscard]] SPARTICLE_HD bool start() const { return state->running; }
};

struct begin_cycle : step<1> {
  krylov_state* state;
  int iterations;
  int limit;
  double target;

  SPARTICLE_HD void operator()(std::size_t /*i*/, totals& /*sums*/) const {}
  SPARTICLE_HD void finish(const totals& /*sums*/) const {
    state->running = true;
    state->iterations = iterations;
    state->limit = limit;
    state->target = target;
  }
};

}  // namespace sparticle::detail
