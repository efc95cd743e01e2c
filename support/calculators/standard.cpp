#include "support/calculators/erase.hpp"

namespace support {

template <sp::real T, class Executor>
calculator_ptr<Executor> make_standard(const Executor& executor, const system& given) {
  const model& chosen = given.model;
  const auto van_der_waals = lennard_jones_of<T>(chosen);
  if (chosen.kind == electrostatics::none) return erase(executor, given, van_der_waals, sp::no_coulomb{});
  sp::detail::require(chosen.kind == electrostatics::pme, "this program has no electrostatics but PME");
  const sp::pme<T> coulomb{chosen.coulomb};
  if (chosen.tip4p) return erase(executor, given, van_der_waals, sp::tip4p{coulomb, *chosen.tip4p});
  return erase(executor, given, van_der_waals, coulomb);
}

template calculator_ptr<compiled_executor> make_standard<SUPPORT_REAL>(const compiled_executor&, const system&);

}  // namespace support
