#pragma once

#include <openmm/common/ComputeForceInfo.h>

#include <algorithm>
#include <vector>

#include "../description.hpp"

namespace sparticle_openmm {

/// Tells the CUDA platform which particles an exception ties together, and which are alike for any values of the global
/// parameters. The platform wraps whole molecules into the box, and swaps those that are alike.
///
/// The platform deletes it through a base that has no virtual destructor, so it must own nothing.
class molecule_info : public OpenMM::ComputeForceInfo {
 public:
  explicit molecule_info(const force_data& data) : data_{&data} {}

  bool areParticlesIdentical(int a, int b) override {
    return data_->plain.particles[a] == data_->plain.particles[b] && alike(data_->particle_offsets, a, b);
  }

  int getNumParticleGroups() override { return static_cast<int>(data_->plain.exceptions.size()); }

  void getParticlesInGroup(int index, std::vector<int>& particles) override {
    particles = {data_->plain.exceptions[index].first, data_->plain.exceptions[index].second};
  }

  bool areGroupsIdentical(int a, int b) override {
    return data_->plain.exceptions[a].own == data_->plain.exceptions[b].own && alike(data_->exception_offsets, a, b);
  }

 private:
  static bool alike(const offset_table& offsets, int a, int b) {
    const auto [first, end] = offsets.equal_range(a);
    const auto [other, other_end] = offsets.equal_range(b);
    return std::equal(first, end, other, other_end, [](const auto& x, const auto& y) { return x.second == y.second; });
  }

  const force_data* data_;
};

}  // namespace sparticle_openmm
