#pragma once

#include <limits>

#include <sparticle/core/portable.hpp>
#include <sparticle/linalg/detail/cg_steps.hpp>
#include <sparticle/linalg/detail/krylov.hpp>
#include <sparticle/linalg/linear_operator.hpp>
#include <sparticle/linalg/solvers/result.hpp>

namespace sparticle {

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
    const detail::cg_residual<scalar> residual{{{}, state}, r, q, z.diagonal, !stores_z};
    const auto iterate = [&](detail::iteration_batch batch) {
      detail::cg_direction<scalar> next_p{{{}, state}, batch.first, x.data(), p, z};
      if constexpr (base::is_gpu_matrix && !stores_z) {
        if (iterate_in_one_kernel(this->matrix(), residual, next_p, q, batch.count)) return;
      }
      for (; next_p.iteration < batch.first + batch.count; ++next_p.iteration) {
        this->multiply_and_dot(p, q, p);
        this->run(residual);
        if constexpr (stores_z) find_rho(nullptr);
        this->run(next_p);
      }
    };
    return this->run_cycles(b, x, std::numeric_limits<int>::max(), [&] { find_rho(p); }, iterate, [](int) {});
  }
};

template <linear_operator Operator>
cg(Operator&&, const solver_options& = {}) -> cg<Operator>;

template <linear_operator Operator, detail::optional_preconditioner<Operator> Preconditioner>
cg(Operator&&, Preconditioner&&, const solver_options& = {}) -> cg<Operator, Preconditioner>;

}  // namespace sparticle
