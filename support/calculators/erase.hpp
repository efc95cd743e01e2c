#pragma once

// For the sources that instantiate calculators: on the GPU when nvcc compiles them, and else on the host.

#include <memory>
#include <utility>

#if defined(__CUDACC__)
#include <sparticle/forces/cuda.cuh>
#else
#include <sparticle/forces/host.hpp>
#include <sparticle/pme/fftw.hpp>
#endif

#include "support/calculators/any_calculator.hpp"

namespace support {

#if defined(__CUDACC__)
using compiled_executor = sp::cuda_executor;
#else
using compiled_executor = sp::host_executor;
#endif

template <class Executor, class Calculator>
class erased final : public any_calculator<Executor> {
  using base = any_calculator<Executor>;
  using positions = typename base::positions;
  using outputs = typename base::outputs;

 public:
  explicit erased(Calculator calculator) : inner_{std::move(calculator)} {}

  void compute(positions at, const sp::box& cell, const outputs& to) override { inner_.compute(at, cell, to); }
  std::vector<sp::stage_time> profile(positions at, const sp::box& cell, const outputs& to) override {
    return inner_.profile(at, cell, to);
  }
  void rebuild(positions at, const sp::box& cell) override { inner_.rebuild(at, cell); }
  void prune(positions at, const sp::box& cell) override { inner_.prune(at, cell); }
  sp::energy_terms energies() override { return inner_.energies(); }
  void check() override { inner_.check(); }
  void set_topology(const sp::topology& atoms) override { inner_.set_topology(atoms); }
  void set_charges(sp::input_scalars<typename base::space> charges) override { inner_.set_charges(charges); }
  void set_list_options(const sp::list_options& lists) override { inner_.set_list_options(lists); }
  void retune() override { inner_.retune(); }
  [[nodiscard]] sp::pair_description describe_pairs() const override { return inner_.describe_pairs(); }
  [[nodiscard]] const Executor& executor() const override { return inner_.executor(); }
  [[nodiscard]] bool recordable() const override { return inner_.recordable(); }
  [[nodiscard]] unsigned generation() const override { return inner_.generation(); }
  [[nodiscard]] std::uint64_t revision() const override { return inner_.revision(); }
  [[nodiscard]] std::optional<sp::pme_parameters> parameters() const override { return inner_.parameters(); }

 private:
  Calculator inner_;
};

template <class Executor, class Model, class Coulomb, class Summation = sp::fast_sums>
calculator_ptr<Executor> erase(const Executor& executor, const system& given, const Model& van_der_waals,
                               const Coulomb& coulomb, Summation summation = {}) {
  sp::force_calculator calculator{executor, given.topology, van_der_waals, coulomb, given.model.lists, summation};
  return std::make_unique<erased<Executor, decltype(calculator)>>(std::move(calculator));
}

template <sp::real T, sp::switching Switch = sp::switching::none,
          sp::parameter_storage Storage = sp::parameter_storage::automatic>
sp::lennard_jones<T, Switch, Storage> lennard_jones_of(const model& given) {
  if constexpr (Storage != sp::parameter_storage::by_rule) {
    if (!given.table.empty()) return {given.table, given.lennard_jones};
  }
  return {given.sigma, given.epsilon, given.lennard_jones};
}

template <sp::real T>
sp::reaction_field<T> reaction_field_of(const model& given) {
  return sp::reaction_field<T>{
      {given.coulomb.cutoff, given.coulomb.coulomb_constant, given.permittivity, given.coulomb.shifted}};
}

}  // namespace support
