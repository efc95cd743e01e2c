#pragma once

#include <cmath>
#include <cstddef>
#include <limits>

#include <sparticle/core/math.hpp>
#include <sparticle/core/portable.hpp>
#include <sparticle/linalg/detail/krylov.hpp>
#include <sparticle/linalg/linear_operator.hpp>
#include <sparticle/linalg/solvers/result.hpp>

namespace sparticle {

namespace detail {

/// r₀ = p = r;  ρ = r₀ · r
template <class T>
struct bicgstab_begin : solver_step<1> {
  const T* r;
  T* shadow;
  T* p;

  SPARTICLE_HD void operator()(std::size_t i, totals& sums) const {
    const T value = r[i];
    shadow[i] = p[i] = value;
    sums[0] += wide_product(value, value);
  }
  SPARTICLE_HD void finish(const totals& sums) const {
    state->rho = sums[0];
    state->stop_unless(sums[0] > 0, sums[0], solver_status::breakdown);
  }
};

/// α = ρ / (r₀ · v);  x += α M⁻¹p;  s = r - α v, in place of r. A small s ends the iteration here.
template <class T>
struct bicgstab_half : solver_step<1> {
  T* x;
  T* r;
  const T* direction;
  const T* v;
  T alpha = 0;

  SPARTICLE_HD bool start() {
    alpha = static_cast<T>(state->rho / state->product_dot);
    return state->running;
  }
  SPARTICLE_HD void operator()(std::size_t i, totals& sums) const {
    if (!is_finite(alpha)) return;
    const T moved = x[i] + alpha * direction[i];
    const T s = r[i] - alpha * v[i];
    x[i] = moved;
    r[i] = s;
    sums[0] += wide_product(s, s);
  }
  SPARTICLE_HD void finish(const totals& sums) const {
    state->stop_unless(is_finite(alpha), state->product_dot, solver_status::breakdown);
    state->alpha = alpha;
    if (state->running && !(std::sqrt(sums[0]) > state->target)) state->end_iteration(std::sqrt(sums[0]));
  }
};

/// ω = (t · s) / (t · t)
template <class T>
struct bicgstab_omega : solver_step<2> {
  const T* s;
  const T* t;

  SPARTICLE_HD void operator()(std::size_t i, totals& sums) const {
    sums[0] += wide_product(t[i], s[i]);
    sums[1] += wide_product(t[i], t[i]);
  }
  SPARTICLE_HD void finish(const totals& sums) const { state->omega = sums[1] == 0 ? 0 : sums[0] / sums[1]; }
};

/// x += ω M⁻¹s;  r = s - ω t;  β = (ρ_new / ρ) (α / ω)
template <class T>
struct bicgstab_residual : solver_step<3> {
  T* x;
  T* r;
  const T* direction;
  const T* t;
  const T* shadow;
  T omega = 0;

  SPARTICLE_HD bool start() {
    omega = static_cast<T>(state->omega);
    return state->running;
  }
  SPARTICLE_HD void operator()(std::size_t i, totals& sums) const {
    const T moved = x[i] + omega * direction[i];
    const T value = r[i] - omega * t[i];
    const double term = wide_product(shadow[i], value);
    x[i] = moved;
    r[i] = value;
    sums[0] += wide_product(value, value);
    sums[1] += term;
    sums[2] += std::abs(term);
  }
  SPARTICLE_HD void finish(const totals& sums) const {
    state->end_iteration(std::sqrt(sums[0]));
    const bool rho_is_only_rounding = std::abs(sums[1]) <= 0x1p-52 * sums[2];
    state->stop_unless(omega != 0 && !rho_is_only_rounding, sums[1], solver_status::breakdown);
    state->beta = sums[1] / state->rho * (state->alpha / omega);
    state->rho = sums[1];
  }
};

/// p = r + β (p - ω v)
template <class T>
struct bicgstab_direction : solver_step<> {
  T* p;
  const T* r;
  const T* v;
  T beta = 0;
  T omega = 0;

  SPARTICLE_HD bool start() {
    beta = static_cast<T>(state->beta);
    omega = static_cast<T>(state->omega);
    return state->running;
  }
  SPARTICLE_HD void operator()(std::size_t i, totals& /*sums*/) const { p[i] = r[i] + beta * (p[i] - omega * v[i]); }
};

}  // namespace detail

/// Van der Vorst's BiCGStab, preconditioned from the right, for any nonsingular operator. An iteration is two
/// products. After a breakdown it starts again from the true residual, and gives up if that breaks down at once.
///
/// Made as `bicgstab{a, m, options}`, where m and the options may be left out. It refers to `a` and `m`, or owns them
/// if they are temporaries.
template <linear_operator Operator, detail::optional_preconditioner<Operator> Preconditioner = no_preconditioner>
class bicgstab : detail::krylov<Operator, Preconditioner> {
  using base = detail::krylov<Operator, Preconditioner>;
  using scalar = typename base::scalar;

 public:
  using base::base;

  /// Improves x, which holds the first guess. Waits. Only the first solve allocates.
  [[nodiscard]] solver_result solve(typename base::input b, typename base::output x) {
    this->prepare(b, x, base::is_preconditioned ? 6 : 5);
    scalar* r = this->work(0);
    scalar* shadow = this->work(1);
    scalar* p = this->work(2);
    scalar* v = this->work(3);
    scalar* t = this->work(4);
    scalar* z = this->work(5);
    detail::krylov_state* state = this->state();

    const auto begin = [&] { this->run(detail::bicgstab_begin<scalar>{{{}, state}, r, shadow, p}); };
    const auto iterate = [&](int /*iteration*/) {
      const scalar* along = this->precondition(p, z);
      this->multiply_and_dot(along, v, shadow);
      this->run(detail::bicgstab_half<scalar>{{{}, state}, x.data(), r, along, v});
      along = this->precondition(r, z);
      this->multiply(along, t);
      this->run(detail::bicgstab_omega<scalar>{{{}, state}, r, t});
      this->run(detail::bicgstab_residual<scalar>{{{}, state}, x.data(), r, along, t, shadow});
      this->run(detail::bicgstab_direction<scalar>{{{}, state}, p, r, v});
    };
    return this->run_cycles(b, x, std::numeric_limits<int>::max(), begin, detail::one_by_one(iterate), [](int) {});
  }
};

template <linear_operator Operator>
bicgstab(Operator&&, const solver_options& = {}) -> bicgstab<Operator>;

template <linear_operator Operator, detail::optional_preconditioner<Operator> Preconditioner>
bicgstab(Operator&&, Preconditioner&&, const solver_options& = {}) -> bicgstab<Operator, Preconditioner>;

}  // namespace sparticle
