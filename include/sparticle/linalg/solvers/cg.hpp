#pragma once

#include <cmath>
#include <cstddef>
#include <limits>

#include <sparticle/core/portable.hpp>
#include <sparticle/linalg/detail/krylov.hpp>
#include <sparticle/linalg/linear_operator.hpp>
#include <sparticle/linalg/solvers/result.hpp>

namespace sparticle {

namespace detail {

/// The preconditioned residual: z = d r where M⁻¹ is a diagonal d, which saves storing z; else `z` itself.
template <class T>
struct preconditioned {
  const T* z;
  const T* diagonal;
  SPARTICLE_HD T operator[](std::size_t i) const { return diagonal != nullptr ? diagonal[i] * z[i] : z[i]; }
};

/// β = ρ_new / ρ, with ρ = r · z
SPARTICLE_HD inline void cg_new_rho(krylov_state& state, double rho, double old_rho) {
  state.beta = rho / old_rho;
  state.rho = rho;
  state.stop_unless(rho > 0, rho, rho < 0 ? solver_status::indefinite : solver_status::breakdown);
}

/// ρ = r · z; and p = z, if p is not null.
template <class T>
struct cg_rho : solver_step<1> {
  const T* r;
  preconditioned<T> z;
  T* p;

  SPARTICLE_HD void operator()(std::size_t i, totals& sums) const {
    const T value = z[i];
    sums[0] += wide_product(r[i], value);
    if (p != nullptr) p[i] = value;
  }
  SPARTICLE_HD void finish(const totals& sums) const { cg_new_rho(*state, sums[0], p != nullptr ? 1 : state->rho); }
};

/// α = ρ / (p · q);  r -= α q;  and the next ρ, if M⁻¹ is `diagonal` or the identity.
template <class T>
struct cg_residual : solver_step<2> {
  T* r;
  const T* q;
  const T* diagonal;
  bool finds_rho;
  double rho = 0;
  double curvature = 0;
  T alpha = 0;

  SPARTICLE_HD bool start() {
    rho = state->rho;
    curvature = state->product_dot;
    alpha = static_cast<T>(rho / curvature);
    return state->running;
  }
  SPARTICLE_HD void operator()(std::size_t i, totals& sums) const {
    const T weight = diagonal != nullptr ? diagonal[i] : 1;
    const T value = r[i] - alpha * q[i];
    if (curvature > 0) r[i] = value;
    sums[0] += wide_product(value, value);
    sums[1] += wide_product(value, weight * value);
  }
  SPARTICLE_HD void finish(const totals& sums) const {
    if (!(curvature > 0) || !std::isfinite(curvature))
      return state->stop_unless(false, curvature, solver_status::indefinite);
    state->end_iteration(std::sqrt(sums[0]));
    state->alpha = alpha;
    if (finds_rho) cg_new_rho(*state, sums[1], rho);
  }
};

/// x += α p;  p = z + β p. Moving x here saves a pass over p. It runs for the last iteration too.
template <class T>
struct cg_direction : solver_step<> {
  int iteration;
  T* x;
  T* p;
  preconditioned<T> z;
  T alpha = 0;
  T beta = 0;
  bool goes_on = false;

  SPARTICLE_HD bool start() {
    alpha = static_cast<T>(state->alpha);
    beta = static_cast<T>(state->beta);
    goes_on = state->running;
    return state->iterations == iteration + 1;
  }
  SPARTICLE_HD void operator()(std::size_t i, totals& /*sums*/) const {
    const T old = p[i];
    const T moved = x[i] + alpha * old;
    const T next = z[i] + beta * old;
    x[i] = moved;
    if (goes_on) p[i] = next;
  }
};

}  // namespace detail

/// Conjugate gradients, for a symmetric positive definite operator and preconditioner.
///
/// Made as `cg{a, m, options}`, where m and the options may be left out. It refers to `a` and `m`, or owns them if they
/// are temporaries.
template <linear_operator Operator, detail::optional_preconditioner<Operator> Preconditioner = no_preconditioner>
class cg : detail::krylov<Operator, Preconditioner> {
  using base = detail::krylov<Operator, Preconditioner>;
  using scalar = typename base::scalar;

 public:
  using base::base;

  /// Improves x, which holds the first guess. Waits. Only the first solve allocates.
  [[nodiscard]] solver_result solve(typename base::input b, typename base::output x) {
    constexpr bool is_diagonal = requires(Preconditioner& m) { m.inverse_diagonal(); };
    constexpr bool stores_z = base::is_preconditioned && !is_diagonal;
    this->prepare(b, x, stores_z ? 4 : 3);
    scalar* r = this->work(0);
    scalar* p = this->work(1);
    scalar* q = this->work(2);
    scalar* stored_z = stores_z ? this->work(3) : r;
    detail::preconditioned<scalar> z{stored_z, nullptr};
    if constexpr (is_diagonal) {
      const typename base::input diagonal = this->preconditioner().inverse_diagonal();
      detail::require_size("the preconditioner's diagonal", diagonal.size(), b.size());
      z.diagonal = diagonal.data();
    }
    detail::krylov_state* state = this->state();

    const auto find_rho = [&](scalar* first_direction) {
      if constexpr (stores_z) this->precondition(r, stored_z);
      this->run(detail::cg_rho<scalar>{{{}, state}, r, z, first_direction});
    };
    const auto iterate = [&](int iteration, int /*in_cycle*/) {
      this->multiply_and_dot(p, q, p);
      this->run(detail::cg_residual<scalar>{{{}, state}, r, q, z.diagonal, !stores_z});
      if constexpr (stores_z) find_rho(nullptr);
      this->run(detail::cg_direction<scalar>{{{}, state}, iteration, x.data(), p, z});
    };
    return this->run_cycles(b, x, std::numeric_limits<int>::max(), [&] { find_rho(p); }, iterate, [](int) {});
  }
};

template <linear_operator Operator>
cg(Operator&&, const solver_options& = {}) -> cg<Operator>;

template <linear_operator Operator, detail::optional_preconditioner<Operator> Preconditioner>
cg(Operator&&, Preconditioner&&, const solver_options& = {}) -> cg<Operator, Preconditioner>;

}  // namespace sparticle
