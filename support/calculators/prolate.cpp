#include <sparticle/pme/prolate.hpp>

#include "support/calculators/erase.hpp"

namespace support {

template <sp::real T, class Executor>
calculator_ptr<Executor> make_prolate(const Executor& executor, const system& given) {
  const model& chosen = given.model;
  if (chosen.kind != electrostatics::pme) return make_standard<T>(executor, given);
  const auto van_der_waals = lennard_jones_of<T, sp::switching::none, sp::parameter_storage::shared>(chosen);
  const sp::prolate_pme<T> coulomb{chosen.coulomb};
  if (chosen.tip4p) return erase(executor, given, van_der_waals, sp::tip4p{coulomb, *chosen.tip4p});
  return erase(executor, given, van_der_waals, coulomb);
}

template calculator_ptr<compiled_executor> make_prolate<SUPPORT_REAL>(const compiled_executor&, const system&);

}  // namespace support
