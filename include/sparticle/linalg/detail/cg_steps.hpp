#pragma once

#include <cmath>
#include <cstddef>

#include <sparticle/core/math.hpp>
#include <sparticle/core/portable.hpp>
#include <sparticle/linalg/detail/krylov_state.hpp>
#include <sparticle/linalg/detail/vector_steps.hpp>
#include <sparticle/linalg/solvers/result.hpp>

namespace sparticle::detail {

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
    if (!(curvature > 0) || !is_finite(curvature))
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

}  // namespace sparticle::detail
