// The link to OpenMM's CUDA platform.

#include <openmm/ConstantPotentialForce.h>
#include <openmm/CustomGBForce.h>
#include <openmm/CustomNonbondedForce.h>
#include <openmm/DPDIntegrator.h>
#include <openmm/GBSAOBCForce.h>
#include <openmm/NonbondedForce.h>
#include <openmm/common/ContextSelector.h>
#include <openmm/cuda/CudaKernelFactory.h>
#include <openmm/kernels.h>

#include <functional>
#include <utility>

#include <sparticle/core/error.hpp>

#include "device_sum.hpp"
#include "molecule_info.hpp"

namespace sparticle_openmm {

namespace {

template <class... Kinds>
bool is_any(const OpenMM::Force& force) {
  return ((dynamic_cast<const Kinds*>(&force) != nullptr) || ...);
}

/// Whether anything but one NonbondedForce may use the platform's neighbour list.
bool shares_list(OpenMM::ContextImpl& context) {
  const OpenMM::System& system = context.getSystem();
  int users = dynamic_cast<OpenMM::DPDIntegrator*>(&context.getIntegrator()) != nullptr ? 1 : 0;
  for (int i = 0; i < system.getNumForces(); ++i) {
    users += is_any<OpenMM::NonbondedForce, OpenMM::CustomNonbondedForce, OpenMM::CustomGBForce, OpenMM::GBSAOBCForce,
                    OpenMM::ConstantPotentialForce>(system.getForce(i))
                 ? 1
                 : 0;
  }
  return users > 1;
}

/// A force with interaction groups renews a list of its own when the platform's is rebuilt, but does not ask for that
/// one. OpenMM's kernel does so, above 3,000 particles.
bool relies_on_list(const OpenMM::System& system) {
  for (int i = 0; i < system.getNumForces(); ++i) {
    const auto* const custom = dynamic_cast<const OpenMM::CustomNonbondedForce*>(&system.getForce(i));
    if (custom != nullptr && custom->getNumInteractionGroups() > 0) return system.getNumParticles() > 3000;
  }
  return false;
}

template <class Quad>
std::vector<OpenMM::Vec3> download_positions(OpenMM::CudaContext& device) {
  const OpenMM::ContextSelector current{device};
  std::vector<Quad> padded;
  device.getPosq().download(padded);
  std::vector<OpenMM::Vec3> positions(device.getNumAtoms());
  for (int i = 0; i < device.getNumAtoms(); ++i) positions[i] = {padded[i].x, padded[i].y, padded[i].z};
  return positions;
}

/// Does an evaluation after the platform has queued its own kernels. The platform owns it.
class late_evaluation : public OpenMM::ComputeContext::ForcePostComputation {
 public:
  explicit late_evaluation(OpenMM::CudaContext& device) : device_{&device} {}

  void set(const std::function<double()>& evaluation) {
    evaluation_ = evaluation;
    due_ = device_->getComputeForceCount();
  }

  double computeForceAndEnergy(bool /*forces*/, bool /*energy*/, int /*groups*/) override {
    const auto evaluation = std::exchange(evaluation_, {});
    // Another force's error may have left one behind.
    return evaluation && due_ == device_->getComputeForceCount() ? evaluation() : 0;
  }

 private:
  OpenMM::CudaContext* device_;
  std::function<double()> evaluation_;
  int due_ = 0;
};

class cuda_link : public platform_link {
 public:
  explicit cuda_link(OpenMM::ContextImpl& context)
      : data_{static_cast<OpenMM::CudaPlatform::PlatformData*>(context.getPlatformData())},
        device_{data_->contexts[0]},
        alone_{!shares_list(context)} {}

  ~cuda_link() override {
    const OpenMM::ContextSelector current{*device_};
    queue_.reset();
    positions_ready_.reset();
  }

  void require_covered() const override {
    if (data_->contexts.size() > 1) throw sparticle::invalid_argument{"the Context has several GPUs"};
  }

  [[nodiscard]] std::map<std::string, std::string> properties() const override {
    return {{"DeviceIndex", std::to_string(device_->getDeviceIndex())},
            {"Precision", data_->propertyValues.at("Precision")},
            {"DeterministicForces", data_->deterministicForces ? "true" : "false"}};
  }

  [[nodiscard]] int grid_size(int least) const override { return device_->findLegalFFTDimension(least); }

  [[nodiscard]] std::unique_ptr<context_sum> make_sum(const settings& given, parameters first,
                                                      const sparticle::box& cell) override {
    const OpenMM::ContextSelector current{*device_};
    if (!queue_) queue_ = device_->createQueue();
    return make_device_sum(*device_, static_cast<OpenMM::CudaQueue&>(*queue_).getStream(), given, std::move(first),
                           cell);
  }

  /// The platform wraps molecules into the box only if it has an interaction with a cut-off. Ours has no code.
  void join(const OpenMM::NonbondedForce& force, const force_data& data) override {
    if (force.getIncludeDirectSpace()) {
      device_->getNonbondedUtilities().addInteraction(true, true, false, force.getCutoffDistance(), {}, "",
                                                      force.getForceGroup(),
                                                      relies_on_list(data_->context->getSystem()), true);
    }
    info_ = new molecule_info{data};
    device_->addForce(info_);  // The platform owns it.
    late_ = new late_evaluation{*device_};
    device_->addPostComputation(late_);
    const OpenMM::ContextSelector current{*device_};
    positions_ready_ = device_->createEvent();
  }

  /// Our first kernels leave most of the GPU free. So we queue them after the platform's bonded kernel, on a stream
  /// that does not wait for that.
  double schedule(const std::function<double()>& evaluation) override {
    const OpenMM::ContextSelector current{*device_};
    positions_ready_->enqueue();
    positions_ready_->queueWait(queue_);
    late_->set(evaluation);
    return 0;
  }

  void follow_update() override {
    const OpenMM::ContextSelector current{*device_};
    device_->invalidateMolecules(info_);
  }

  /// The platform sorts and wraps the molecules on the host, once it has counted 250 steps. Only its own neighbour list
  /// gains by the sorting. Where that is not in use, we let it count only at the end of every 5,000 steps.
  void follow_evaluation() override {
    if (alone_ && device_->getStepCount() % 5000 < 4700) device_->setStepsSinceReorder(0);
  }

  [[nodiscard]] int particle_at(int place) const override { return device_->getAtomIndex()[place]; }

  [[nodiscard]] std::vector<OpenMM::Vec3> positions() const override {
    return device_->getUseDoublePrecision() ? download_positions<OpenMM::mm_double4>(*device_)
                                            : download_positions<OpenMM::mm_float4>(*device_);
  }

  void add_forces(const std::vector<OpenMM::Vec3>& forces) override { add_host_forces(*device_, forces); }

 private:
  OpenMM::CudaPlatform::PlatformData* data_;
  OpenMM::CudaContext* device_;
  bool alone_;
  molecule_info* info_ = nullptr;
  late_evaluation* late_ = nullptr;
  OpenMM::ComputeQueue queue_;
  OpenMM::ComputeEvent positions_ready_;
};

}  // namespace

const char* platform_name() { return "CUDA"; }

std::unique_ptr<platform_link> link_to(OpenMM::ContextImpl& context) { return std::make_unique<cuda_link>(context); }

OpenMM::KernelImpl* make_stock_kernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context) {
  return OpenMM::CudaKernelFactory{}.createKernelImpl(OpenMM::CalcNonbondedForceKernel::Name(), platform, context);
}

}  // namespace sparticle_openmm
