// The link to OpenMM's CPU platform.

#include <openmm/cpu/CpuKernelFactory.h>
#include <openmm/cpu/CpuPlatform.h>
#include <openmm/kernels.h>

#include <cstddef>
#include <utility>

#include <sparticle/forces/host.hpp>

#include "../nonbonded_sum.hpp"
#include "../platform_link.hpp"
#include "borrowed_threads.hpp"

namespace sparticle_openmm {

namespace {

/// The CPU platform keeps the positions and the forces where the Reference platform does.
using host_arrays = OpenMM::ReferencePlatform::PlatformData;

class host_sum : public context_sum {
 public:
  host_sum(const host_arrays& arrays, borrowed_threads& threads, const settings& given, parameters first,
           const sp::box& cell)
      : arrays_{&arrays}, sum_{sp::host_executor{{.pool = &threads}}, given, std::move(first), cell} {}

  void set_parameters(const parameters& changed) override { sum_.set_parameters(changed); }

  double add_forces(const sp::box& cell, request wanted) override {
    static_assert(sizeof(OpenMM::Vec3) == 3 * sizeof(double));
    std::vector<OpenMM::Vec3>& positions = *arrays_->positions;
    if (!sum_.evaluate(sp::host_xyz(&positions[0][0], positions.size()), cell, wanted)) return 0;
    const double energy = sum_.finish(wanted);
    const auto found = sum_.forces();
    for (std::size_t i = 0; i < found.size(); ++i) (*arrays_->forces)[i] += {found[i].x, found[i].y, found[i].z};
    return energy;
  }

  [[nodiscard]] std::string describe() const override { return sum_.describe(); }

 private:
  const host_arrays* arrays_;
  nonbonded_sum<float, sp::host_executor> sum_;
};

class cpu_link : public platform_link {
 public:
  explicit cpu_link(OpenMM::ContextImpl& context)
      : arrays_{static_cast<host_arrays*>(context.getPlatformData())},
        deterministic_{OpenMM::CpuPlatform::getPlatformData(context).deterministicForces},
        threads_{OpenMM::CpuPlatform::getPlatformData(context).threads} {}

  [[nodiscard]] std::map<std::string, std::string> properties() const override {
    return {{"Threads", std::to_string(threads_.size())}, {"DeterministicForces", deterministic_ ? "true" : "false"}};
  }

  /// It has no prime factor above 7, but for one of 11.
  [[nodiscard]] int grid_size(int least) const override {
    int rest = least;
    for (const int factor : {2, 3, 5, 7}) {
      while (rest > 1 && rest % factor == 0) rest /= factor;
    }
    return rest <= 1 || rest == 11 ? least : grid_size(least + 1);
  }

  [[nodiscard]] std::unique_ptr<context_sum> make_sum(const settings& given, parameters first,
                                                      const sp::box& cell) override {
    return std::make_unique<host_sum>(*arrays_, threads_, given, std::move(first), cell);
  }

  [[nodiscard]] std::vector<OpenMM::Vec3> positions() const override { return *arrays_->positions; }

  void add_forces(const std::vector<OpenMM::Vec3>& forces) override {
    for (std::size_t i = 0; i < forces.size(); ++i) (*arrays_->forces)[i] += forces[i];
  }

 private:
  host_arrays* arrays_;
  bool deterministic_;
  borrowed_threads threads_;
};

}  // namespace

const char* platform_name() { return "CPU"; }

std::unique_ptr<platform_link> link_to(OpenMM::ContextImpl& context) { return std::make_unique<cpu_link>(context); }

OpenMM::KernelImpl* make_stock_kernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context) {
  return OpenMM::CpuKernelFactory{}.createKernelImpl(OpenMM::CalcNonbondedForceKernel::Name(), platform, context);
}

}  // namespace sparticle_openmm
