#pragma once

#include <openmm/Kernel.h>
#include <openmm/NonbondedForce.h>
#include <openmm/internal/ContextImpl.h>
#include <openmm/kernels.h>

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "platform_link.hpp"
#include "report.hpp"
#include "stand_in.hpp"

namespace sparticle_openmm {

/// The kernel of a NonbondedForce.
///
/// A force that we do not cover goes to the platform's own kernel, for good. A single evaluation that the library
/// refuses, such as one whose forces overflow, goes to a `stand_in`.
class nonbonded_kernel : public OpenMM::CalcNonbondedForceKernel {
 public:
  nonbonded_kernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context);

  void initialize(const OpenMM::System& system, const OpenMM::NonbondedForce& force) override;
  double execute(OpenMM::ContextImpl& context, bool forces, bool energy, bool direct, bool reciprocal) override;
  void copyParametersToContext(OpenMM::ContextImpl& context, const OpenMM::NonbondedForce& force, int first_particle,
                               int last_particle, int first_exception, int last_exception) override;
  void getPMEParameters(double& alpha, int& nx, int& ny, int& nz) const override;
  void getLJPMEParameters(double& alpha, int& nx, int& ny, int& nz) const override;

  /// Any thread may call this, also during a step.
  [[nodiscard]] report status() const;

 private:
  /// Adds to the Context's forces, and returns the energy.
  double evaluate(request wanted);

  /// Brings the sum up to date with the force and the Context's global parameters.
  context_sum& current_sum();

  void fall_back(const OpenMM::System& system, const OpenMM::NonbondedForce& force);
  void take_dispersion_correction(const OpenMM::NonbondedForce& force);

  /// Brings `status_` up to date. That takes microseconds, which a step on a GPU cannot spare each time.
  void publish();

  OpenMM::ContextImpl* context_;
  force_data data_;
  std::unique_ptr<platform_link> link_;
  OpenMM::NonbondedForce force_;  ///< A copy, since the user's may change and not be sent to the Context.
  settings settings_;
  sparticle::box default_box_;
  global_values globals_;
  bool globals_changed_ = false;  ///< These two count from when the sum last took its parameters.
  bool force_changed_ = false;
  double dispersion_correction_ = 0;  ///< Its energy times the volume.
  std::unique_ptr<context_sum> sum_;

  std::optional<OpenMM::Kernel> fallback_;
  std::optional<stand_in> stand_in_;
  std::string cause_;  ///< Of the fallback, or of the last evaluation that was handed over.
  long handed_over_ = 0;

  mutable std::mutex status_mutex_;
  report status_;
  sparticle::box published_box_;  ///< The mesh changes only with the box or the parameters.
};

}  // namespace sparticle_openmm
