#include "support/calculators/erase.hpp"
#include "support/calculators/split.hpp"

namespace support {

namespace {

template <sp::real T, class Use>
auto with_standard_policies(const model& chosen, const Use& use) {
  const auto van_der_waals = lennard_jones_of<T>(chosen);
  if (chosen.kind == electrostatics::none) return use(van_der_waals, sp::no_coulomb{});
  sp::detail::require(chosen.kind == electrostatics::pme, "this program has no electrostatics but PME");
  const sp::pme<T> coulomb{chosen.coulomb};
  if (chosen.tip4p) return use(van_der_waals, sp::tip4p{coulomb, *chosen.tip4p});
  return use(van_der_waals, coulomb);
}

}  // namespace

template <sp::real T, class Executor>
calculator_ptr<Executor> make_standard(const Executor& executor, const system& given) {
  return with_standard_policies<T>(given.model, [&](const auto& van_der_waals, const auto& coulomb) {
    return erase(executor, given, van_der_waals, coulomb);
  });
}

template <sp::real T, class Executor>
sp::detail::split_model<Executor> split_standard(const model& chosen) {
  return with_standard_policies<T>(chosen, [](const auto& van_der_waals, const auto& coulomb) {
    return sp::detail::split<Executor>(van_der_waals, coulomb);
  });
}

template calculator_ptr<compiled_executor> make_standard<SUPPORT_REAL>(const compiled_executor&, const system&);
template sp::detail::split_model<compiled_executor> split_standard<SUPPORT_REAL, compiled_executor>(const model&);

}  // namespace support
