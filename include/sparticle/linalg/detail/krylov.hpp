#pragma once

// What the solvers share: their work vectors, and the host's loop around their iterations.

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <limits>
#include <type_traits>
#include <utility>
#include <vector>

#include <sparticle/core/buffer.hpp>
#include <sparticle/core/copy.hpp>
#include <sparticle/core/error.hpp>
#include <sparticle/core/math.hpp>
#include <sparticle/core/portable.hpp>
#include <sparticle/linalg/detail/krylov_state.hpp>
#include <sparticle/linalg/detail/matrix_access.hpp>
#include <sparticle/linalg/detail/step.hpp>
#include <sparticle/linalg/detail/vector_steps.hpp>
#include <sparticle/linalg/linear_operator.hpp>
#include <sparticle/linalg/solvers/result.hpp>

namespace sparticle::detail {

/// Iterations to queue with no wait between them.
struct iteration_batch {
  int first;  ///< Counted from the start of the solve.
  int first_in_cycle;
  int count;
};

/// Makes a function of a batch from a function of one iteration's number in its cycle.
template <class Iterate>
auto one_by_one(Iterate iterate) {
  return [iterate](iteration_batch batch) {
    for (int k = 0; k < batch.count; ++k) iterate(batch.first_in_cycle + k);
  };
}

template <class Preconditioner, class Operator>
concept optional_preconditioner = std::same_as<std::remove_cvref_t<Preconditioner>, no_preconditioner> ||
                                  preconditioner_for<Preconditioner, Operator>;

/// The base of the solvers. `Operator` and `Preconditioner` are references unless the solver owns them.
template <class Operator, class Preconditioner>
class krylov {
 protected:
  using scalar = scalar_of<Operator>;
  using executor_type = executor_of<Operator>;
  using input = input_of<Operator>;
  using output = output_of<Operator>;
  static constexpr bool is_preconditioned = !std::same_as<std::remove_cvref_t<Preconditioner>, no_preconditioner>;
  static constexpr bool on_gpu = std::same_as<typename executor_type::space, device_space>;
  static constexpr bool is_gpu_matrix = on_gpu && is_csr_matrix<std::remove_cvref_t<Operator>>;

 public:
  krylov(Operator a, Preconditioner m, const solver_options& options = {})
      : a_(std::forward<Operator>(a)), m_(std::forward<Preconditioner>(m)), options_{options} {
    for (const double tolerance : {relative_tolerance(), options.absolute_tolerance}) {
      require(tolerance >= 0 && is_finite(tolerance), "the solver's relative or absolute tolerance is ", tolerance,
              "; it must be finite and 0 or more");
    }
    require(options.max_iterations >= 0, "max_iterations is ", options.max_iterations, "; it must be 0 or more");
    require(options.restart >= 1, "restart is ", options.restart, "; it must be 1 or more");
  }

  explicit krylov(Operator a, const solver_options& options = {})
    requires(!is_preconditioned)
      : krylov{std::forward<Operator>(a), no_preconditioner{}, options} {}

 protected:
  [[nodiscard]] decltype(auto) executor() const { return a_.executor(); }
  [[nodiscard]] const solver_options& options() const { return options_; }
  [[nodiscard]] const auto& preconditioner() const { return m_; }
  [[nodiscard]] auto& matrix() const { return matrix_access::state(a_); }
  [[nodiscard]] krylov_state* state() { return state_.data(); }

  /// Work vector `index`. Each cycle starts with the true residual in vector 0.
  [[nodiscard]] scalar* work(int index) { return work_.data() + static_cast<std::size_t>(index) * stride(); }
  [[nodiscard]] std::size_t stride() const { return (size_ + 31) / 32 * 32; }

  template <class Step>
  void run(const Step& pass) {
    static_assert(Step::count <= most_solver_sums);
    run_step(executor(), size_, pass, memory_.scratch());
  }

  /// For a step that is all in its `finish`.
  template <class Step>
  void run_once(const Step& pass) {
    run_step(executor(), 0, pass, memory_.scratch());
  }

  void multiply(const scalar* x, scalar* y) { a_.apply(input{x, size_}, output{y, size_}); }

  /// y = A x, and `product_dot` = weights · y: with no pass of its own if A is one of the library's.
  void multiply_and_dot(const scalar* x, scalar* y, const scalar* weights) {
    if constexpr (is_csr_matrix<std::remove_cvref_t<Operator>>) {
      matrix().multiply({x, y, 1, 0, weights, &state()->product_dot});
    } else if constexpr (requires { a_.multiply_and_dot(x, y, weights, state()); }) {
      a_.multiply_and_dot(x, y, weights, state());
    } else {
      multiply(x, y);
      run(dot_step<scalar, double>{{}, weights, y, &state()->product_dot});
    }
  }

  /// M⁻¹ r: in `z`, or r itself if there is no preconditioner.
  const scalar* precondition(const scalar* r, [[maybe_unused]] scalar* z) {
    if constexpr (is_preconditioned) {
      m_.apply(input{r, size_}, output{z, size_});
      return z;
    } else {
      return r;
    }
  }

  /// Checks the operands, and allocates at the first solve and when the operator's size has changed.
  void prepare(input b, output x, int vectors) {
    if (executor().capturing()) throw state_error{"a solve waits, so it cannot be captured"};
    const std::size_t size = a_.rows();
    if constexpr (requires { a_.cols(); }) {
      require(a_.cols() == size, "the matrix is ", size, " x ", a_.cols(), "; a solver needs a square one");
    }
    if constexpr (requires { m_.rows(); }) {
      require(m_.rows() == size, "the preconditioner has ", m_.rows(), " rows, and the matrix ", size);
    }
    require_size("b", b.size(), size);
    require_size("x", x.size(), size);
    require(!share_memory(b, x), "b and x overlap");
    if (size != size_ || state_.empty()) {
      state_ = {};
      work_ = {};
      size_ = size;
      work_ = executor().template allocate<scalar>(static_cast<std::size_t>(vectors) * stride());
      memory_ = {executor(), size_, most_solver_sums};
      state_ = allocate_zeros<krylov_state>(executor(), 1);
      work_is_finite_ = false;
    }
    // Iterations queued past the end apply the caller's operator to whatever these vectors hold.
    if (!work_is_finite_) executor().zero_bytes(work_.data(), work_.size() * sizeof(scalar));
  }

  /// Runs cycles until the true residual decides. A cycle is `begin()`, then `iterate(batch)` for up to `longest_cycle`
  /// iterations in all, then `end(iterations in the cycle)`, after which x is current.
  template <class Begin, class Iterate, class End>
  solver_result run_cycles(input b, output x, int longest_cycle, const Begin& begin, const Iterate& iterate,
                           const End& end) {
    work_is_finite_ = false;
    run(l2_norm_step<scalar, double>{{}, b.data(), &state()->b_norm});
    krylov_state seen = true_residual(b, x);
    const double b_norm = seen.b_norm;
    if (b_norm == 0) {
      executor().zero_bytes(x.data(), size_ * sizeof(scalar));
      executor().synchronize();
      return {.history = std::vector<double>(options_.keep_history ? 1 : 0)};
    }
    const double target = std::max(relative_tolerance() * b_norm, options_.absolute_tolerance);
    solver_result result{.residual = seen.residual};
    if (options_.keep_history) result.history.push_back(result.residual);

    bool stuck = false;
    for (double last_false_end = std::numeric_limits<double>::infinity(); !is_over(result, b_norm, target, stuck);) {
      // An estimate that has fallen by the precision of the type says nothing more about the true residual.
      const double estimate_target = std::max(target, result.residual * std::numeric_limits<scalar>::epsilon());
      const int first = result.iterations;
      const int last = first + std::min(longest_cycle, options_.max_iterations - first);
      run_once(begin_cycle{{}, state(), first, last, estimate_target});
      begin();
      result.status = run_iterations(result, last, estimate_target, iterate);
      end(result.iterations - first);
      result.residual = true_residual(b, x).residual;

      stuck = result.iterations == first;
      if (result.status == solver_status::converged) {
        stuck = result.residual >= std::exchange(last_false_end, result.residual);
      }
    }
    result.relative_residual = result.residual / b_norm;
    work_is_finite_ = result.converged();
    return result;
  }

 private:
  [[nodiscard]] double relative_tolerance() const {
    return options_.relative_tolerance.value_or(std::same_as<scalar, float> ? 1e-4 : 1e-8);
  }

  /// Waits.
  krylov_state true_residual(input b, output x) {
    multiply(x.data(), work(0));
    run(combine_step<scalar>{{}, work(0), -1, 1, b.data()});
    run(l2_norm_step<scalar, double>{{}, work(0), &state()->residual});
    return fetch(executor(), state());
  }

  /// Turns the status of the last cycle into that of the solve, if there is to be no other.
  bool is_over(solver_result& result, double b_norm, double target, bool stuck) const {
    if (!is_finite(result.residual) || !is_finite(b_norm)) {
      result.status = solver_status::not_finite;
    } else if (result.residual <= target) {
      result.status = solver_status::converged;
    } else if (result.status == solver_status::indefinite || result.status == solver_status::not_finite) {
      return true;
    } else if (result.iterations >= options_.max_iterations) {
      result.status = solver_status::iteration_limit;
    } else {
      result.status = solver_status::breakdown;
      return stuck;
    }
    return true;
  }

  /// Queues iterations in batches, each about as long as the rate so far says is needed, and waits after each.
  template <class Iterate>
  solver_status run_iterations(solver_result& result, int last, double target, const Iterate& iterate) {
    const int first = result.iterations;
    for (int batch = 4;;) {
      batch = on_gpu ? std::min(batch, last - result.iterations) : 1;
      iterate(iteration_batch{result.iterations, result.iterations - first, batch});
      const krylov_state seen = fetch(executor(), state());
      for (int k = result.iterations; options_.keep_history && k < seen.iterations; ++k) {
        result.history.push_back(seen.recent[k % longest_batch]);
      }
      result.iterations = seen.iterations;
      if (!seen.running) return seen.status;

      const double gained = std::log(result.residual / seen.residual);
      const double needed =
          gained > 0 ? (seen.iterations - first) * std::log(seen.residual / target) / gained : longest_batch;
      batch =
          static_cast<int>(std::clamp(std::ceil(needed), 2.0, std::min<double>(longest_batch, 2.0 * seen.iterations)));
    }
  }

  Operator a_;
  Preconditioner m_;
  solver_options options_;
  std::size_t size_ = 0;
  bool work_is_finite_ = false;
  executor_buffer<scalar, executor_type> work_;
  executor_buffer<krylov_state, executor_type> state_;
  step_memory<executor_type> memory_;
};

}  // namespace sparticle::detail
