#include "device_sum.hpp"

#include <openmm/common/ContextSelector.h>

#include <cstddef>
#include <string>
#include <utility>

#include <sparticle/forces/cuda.cuh>

#include "../nonbonded_sum.hpp"

namespace sparticle_openmm {

namespace {

template <class Element>
Element* data_of(OpenMM::CudaArray& array) {
  return reinterpret_cast<Element*>(array.getDevicePointer());  // NOLINT(performance-no-int-to-ptr)
}

/// OpenMM's sums have 32 bits after the point, and hold all x before all y, `padded` apart. Its own kernels may add to
/// them from another stream. They cannot hold NaN, so such a force also sets `*spoiled`, if that is given.
template <class T>
__global__ void add_fixed_point(sp::view<const sp::vec3<T>, sp::device_space> forces, unsigned long long* sums,
                                std::size_t padded, volatile int* spoiled) {
  const std::size_t atom = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (atom >= forces.size()) return;
  const sp::vec3<T> force = forces.data()[atom];
  const auto add = [&](int axis, T value) {
    atomicAdd(sums + axis * padded + atom, static_cast<unsigned long long>(static_cast<long long>(value * T{0x1p32})));
  };
  add(0, force.x);
  add(1, force.y);
  add(2, force.z);
  if (spoiled != nullptr && !isfinite(force.x + force.y + force.z)) *spoiled = 1;
}

template <class T>
void add_to_context(OpenMM::CudaContext& device, sp::view<const sp::vec3<T>, sp::device_space> forces, int* spoiled) {
  constexpr unsigned threads = 128;
  const auto blocks = static_cast<unsigned>((forces.size() + threads - 1) / threads);
  add_fixed_point<<<blocks, threads, 0, device.getCurrentStream()>>>(
      forces, data_of<unsigned long long>(device.getForce()), device.getPaddedNumAtoms(), spoiled);
  if (const cudaError_t status = cudaGetLastError(); status != cudaSuccess)
    throw OpenMM::OpenMMException{std::string{"sparticle: cannot add the forces: "} + cudaGetErrorString(status)};
}

/// Each OpenMM Context has a CUDA context of its own, which must be current in every call, the destructor included.
template <class T>
class device_sum : public context_sum {
 public:
  device_sum(OpenMM::CudaContext& device, CUstream stream, const settings& given, parameters first, const sp::box& cell)
      : device_{&device}, stream_{stream}, always_waits_{given.deterministic} {
    const OpenMM::ContextSelector current{device};
    own_ = std::make_unique<parts>(sp::cuda_executor{stream}, given, std::move(first), cell);
    *own_->spoiled.data() = 0;
  }

  ~device_sum() override {
    const OpenMM::ContextSelector current{*device_};
    cudaStreamSynchronize(device_->getCurrentStream());  // Its kernel may still be reading our forces.
    own_.reset();
    cudaStreamSynchronize(stream_);  // The memory is freed in its order.
  }

  void set_parameters(const parameters& changed) override {
    const OpenMM::ContextSelector current{*device_};
    own_->sum.set_parameters(changed);
  }

  double add_forces(const sp::box& cell, request wanted) override {
    const OpenMM::ContextSelector current{*device_};
    volatile int& spoiled = *own_->spoiled.data();
    const bool waits = wanted.energy || always_waits_ || spoiled != 0;
    const auto positions = sp::device_xyzw(data_of<const T>(device_->getPosq()), device_->getNumAtoms());
    if (!own_->sum.evaluate(positions, cell, wanted)) return 0;
    const double energy = waits ? own_->sum.finish(wanted) : 0;
    if (waits) spoiled = 0;
    own_->done.record(stream_);
    own_->done.block(device_->getCurrentStream());
    add_to_context(*device_, own_->sum.forces(), own_->spoiled.data());
    return energy;
  }

  [[nodiscard]] std::string describe() const override { return own_->sum.describe(); }

 private:
  struct parts {
    parts(const sp::cuda_executor& gpu, const settings& given, parameters first, const sp::box& cell)
        : sum{gpu, given, std::move(first), cell} {}

    nonbonded_sum<T, sp::cuda_executor> sum;
    /// Set by an evaluation that has failed while nobody waited. The calculators fail until they are checked.
    sp::pinned_buffer<int> spoiled = sp::allocate_pinned<int>(1);
    sp::event done;
  };

  OpenMM::CudaContext* device_;
  CUstream stream_;
  bool always_waits_;  ///< Deterministic sums may overflow before OpenMM's do, which must be known at once.
  std::unique_ptr<parts> own_;
};

}  // namespace

std::unique_ptr<context_sum> make_device_sum(OpenMM::CudaContext& device, CUstream stream, const settings& given,
                                             parameters first, const sp::box& cell) {
  if (device.getUseDoublePrecision())
    return std::make_unique<device_sum<double>>(device, stream, given, std::move(first), cell);
  return std::make_unique<device_sum<float>>(device, stream, given, std::move(first), cell);
}

void add_host_forces(OpenMM::CudaContext& device, const std::vector<OpenMM::Vec3>& forces) {
  std::vector<sp::vec3<double>> plain;
  plain.reserve(forces.size());
  for (const OpenMM::Vec3& force : forces) plain.push_back({force[0], force[1], force[2]});
  const OpenMM::ContextSelector current{device};
  const auto copy = sp::to_buffer(sp::cuda_executor{device.getCurrentStream()}, plain);
  add_to_context(device, copy.view(), nullptr);
}

}  // namespace sparticle_openmm
