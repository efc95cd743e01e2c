#pragma once

#include <cstddef>
#include <optional>

#include <sparticle/core/box.hpp>
#include <sparticle/operators/detail/equilibration_engine.hpp>
#include <sparticle/operators/detail/opaque.hpp>
#include <sparticle/operators/equilibration.hpp>
#include <sparticle/pme/pme.hpp>

namespace sparticle {

/// Finds the charges that minimise Σ χ q + ½ Σ η q² + the energy of a `coulomb_operator` at a fixed total charge, by
/// Jacobi-preconditioned CG on that constraint.
///
/// On the host, also include pme/fftw.hpp; for the GPU, operators/cuda.cuh.
template <executor Executor, mesh_policy Pme>
class charge_equilibrator {
 public:
  using value_type = typename Pme::value_type;
  using space = typename Executor::space;

  /// Waits.
  charge_equilibrator(const Executor& executor, const charge_model& model, const Pme& policy,
                      const equilibration_options& options = {});

  /// Starts from the last call's charges. The forces and virial are derivatives of the minimised energy, with χ, η and
  /// σ held fixed. Waits. Unless the policy has parameters, the first call chooses them for the charges that it finds.
  [[nodiscard]] equilibration_result compute(input_vectors<space> positions, const box& cell,
                                             const equilibration_outputs<space>& outputs);

  /// For models whose χ depends on the configuration. Does not wait.
  void set_electronegativities(input_scalars<space> values);

  /// Has the next `compute` choose PME's parameters again.
  void retune();

  /// Empty until they are chosen.
  [[nodiscard]] std::optional<pme_parameters> parameters() const;

  [[nodiscard]] std::size_t size() const;

 private:
  [[nodiscard]] detail::equilibration_engine<Executor, Pme>& engine() const;

  detail::opaque<detail::equilibration_engine<Executor, Pme>> engine_;
};

// Defined apart from the class, so that `extern template` spares a source file the kernels.

template <executor Executor, mesh_policy Pme>
charge_equilibrator<Executor, Pme>::charge_equilibrator(const Executor& executor, const charge_model& model,
                                                        const Pme& policy, const equilibration_options& options)
    : engine_{detail::make_opaque<detail::equilibration_engine<Executor, Pme>>(
          executor, detail::site_model<value_type>{model, policy.coulomb_constant()}, policy, options)} {}

template <executor Executor, mesh_policy Pme>
detail::equilibration_engine<Executor, Pme>& charge_equilibrator<Executor, Pme>::engine() const {
  if (!engine_) throw state_error{"the charge equilibrator has been moved from"};
  return *engine_;
}

template <executor Executor, mesh_policy Pme>
equilibration_result charge_equilibrator<Executor, Pme>::compute(input_vectors<space> positions, const box& cell,
                                                                 const equilibration_outputs<space>& outputs) {
  return engine().compute(positions, cell, outputs);
}

template <executor Executor, mesh_policy Pme>
void charge_equilibrator<Executor, Pme>::set_electronegativities(input_scalars<space> values) {
  engine().set_electronegativities(values);
}

template <executor Executor, mesh_policy Pme>
void charge_equilibrator<Executor, Pme>::retune() {
  engine().retune();
}

template <executor Executor, mesh_policy Pme>
std::optional<pme_parameters> charge_equilibrator<Executor, Pme>::parameters() const {
  return engine().parameters();
}

template <executor Executor, mesh_policy Pme>
std::size_t charge_equilibrator<Executor, Pme>::size() const {
  return engine().size();
}

}  // namespace sparticle

// The GPU's loops, so that this header works alone.
#if defined(__CUDACC__)
#include <sparticle/operators/cuda.cuh>
#endif
