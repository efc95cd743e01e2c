// What python/sparticle_openmm/__init__.py calls. Compiled once for each platform.

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include <cstdint>

#include "factory.hpp"

NB_MODULE(PLUGIN_MODULE, module) {
  module.def("set_enabled", &sparticle_openmm::set_enabled);
  module.def("reports", [](std::uintptr_t context) {
    nanobind::list found;
    for (const auto& [in_use, text, handed_over] : sparticle_openmm::reports(context))
      found.append(nanobind::make_tuple(in_use, text, handed_over));
    return found;
  });
}
