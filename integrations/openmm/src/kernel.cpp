#include "kernel.hpp"

#include <openmm/OpenMMException.h>
#include <openmm/internal/NonbondedForceImpl.h>

#include <array>
#include <tuple>
#include <utility>

#include "read_force.hpp"

namespace sparticle_openmm {

namespace {

using base = OpenMM::CalcNonbondedForceKernel;

std::array<OpenMM::Vec3, 3> edges_of(OpenMM::ContextImpl& context) {
  std::array<OpenMM::Vec3, 3> edges;
  context.getPeriodicBoxVectors(edges[0], edges[1], edges[2]);
  return edges;
}

sparticle::box box_of(const std::array<OpenMM::Vec3, 3>& edges) {
  const auto edge = [&](int axis) { return sparticle::vec3<double>{edges[axis][0], edges[axis][1], edges[axis][2]}; };
  return {edge(0), edge(1), edge(2)};
}

OpenMM::OpenMMException as_openmms(const sparticle::error& failure) {
  return OpenMM::OpenMMException{std::string{"sparticle: "} + failure.what()};
}

}  // namespace

nonbonded_kernel::nonbonded_kernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
    : base{Name(), platform}, context_{&context}, link_{link_to(context)} {}

void nonbonded_kernel::initialize(const OpenMM::System& system, const OpenMM::NonbondedForce& force) {
  if (dynamic_cast<const stock_force*>(&force) != nullptr) return fall_back(system, force);
  try {
    settings_ = read_settings(system, force, *link_);
    data_ = read_data(force);
    force_ = force;
    force_.setUseDispersionCorrection(false);  // We add it ourselves, also to the stand-in's energy.
    force_.setUseSwitchingFunction(settings_.switch_start.has_value());
    for (int i = 0; i < force.getNumGlobalParameters(); ++i)
      globals_[force.getGlobalParameterName(i)] = force.getGlobalParameterDefaultValue(i);
    default_box_ = box_of(edges_of(*context_));
    current_sum();
    take_dispersion_correction(force);
    link_->join(force, data_);
  } catch (const sparticle::invalid_argument& refusal) {
    cause_ = refusal.what();
    fall_back(system, force);
  } catch (const sparticle::error& failure) {
    throw as_openmms(failure);
  }
  publish();
}

void nonbonded_kernel::fall_back(const OpenMM::System& system, const OpenMM::NonbondedForce& force) {
  fallback_.emplace(make_stock_kernel(getPlatform(), *context_));
  fallback_->getAs<base>().initialize(system, force);
}

double nonbonded_kernel::execute(OpenMM::ContextImpl& context, bool forces, bool energy, bool direct, bool reciprocal) {
  if (fallback_) return fallback_->getAs<base>().execute(context, forces, energy, direct, reciprocal);
  if (!direct && !reciprocal) return 0;
  return link_->schedule([this, wanted = request{energy, direct, reciprocal}] { return evaluate(wanted); });
}

double nonbonded_kernel::evaluate(request wanted) {
  for (auto& [parameter, value] : globals_) {
    const double now = context_->getParameter(parameter);
    if (std::exchange(value, now) != now) globals_changed_ = true;
  }
  const std::array<OpenMM::Vec3, 3> edges = edges_of(*context_);
  for (int axis = 0; axis < 3; ++axis) {
    // OpenMM's own limit, with its allowance for rounding.
    if (edges[axis][axis] < 1.999999 * settings_.cutoff)
      throw OpenMM::OpenMMException{"The periodic box has become less than twice the nonbonded cutoff."};
  }

  const sparticle::box cell = box_of(edges);
  const double correction = wanted.direct ? dispersion_correction_ / cell.volume() : 0;
  try {
    const bool news = globals_changed_ || force_changed_ || sum_ == nullptr || cell != published_box_;
    const double found = current_sum().add_forces(cell, wanted);
    link_->follow_evaluation();
    if (news) publish();
    published_box_ = cell;
    return found + correction;
  } catch (const sparticle::out_of_memory& failure) {
    throw as_openmms(failure);
  } catch (const sparticle::vendor_error& failure) {
    throw as_openmms(failure);
  } catch (const sparticle::atom_error& refusal) {
    cause_ = "the force on particle " + std::to_string(link_->particle_at(static_cast<int>(refusal.atom()))) +
             ", or its position, is out of range";
  } catch (const sparticle::error& refusal) {
    cause_ = refusal.what();
  }
  ++handed_over_;
  publish();
  if (!stand_in_) stand_in_.emplace(context_->getSystem(), force_, *link_);
  return stand_in_->add_forces(edges, globals_, wanted) + correction;
}

context_sum& nonbonded_kernel::current_sum() {
  const bool all = std::exchange(force_changed_, false);
  if ((std::exchange(globals_changed_, false) || all) && sum_) {
    try {
      sum_->set_parameters(all ? data_.at(globals_) : data_.offset_part_at(globals_));
    } catch (...) {
      sum_.reset();
      throw;
    }
  }
  if (!sum_) sum_ = link_->make_sum(settings_, data_.at(globals_), default_box_);
  return *sum_;
}

void nonbonded_kernel::copyParametersToContext(OpenMM::ContextImpl& context, const OpenMM::NonbondedForce& force,
                                               int first_particle, int last_particle, int first_exception,
                                               int last_exception) {
  if (fallback_) {
    return fallback_->getAs<base>().copyParametersToContext(context, force, first_particle, last_particle,
                                                            first_exception, last_exception);
  }
  copy_parameters(force, force_);
  data_ = read_data(force_);
  force_changed_ = true;
  stand_in_.reset();
  take_dispersion_correction(force);  // From the user's force, as OpenMM does: its defaults of global parameters count.
  link_->follow_update();
}

void nonbonded_kernel::take_dispersion_correction(const OpenMM::NonbondedForce& force) {
  if (force.getUseDispersionCorrection() && settings_.method != nonbonded_method::lj_pme)
    dispersion_correction_ = OpenMM::NonbondedForceImpl::calcDispersionCorrection(context_->getSystem(), force);
}

void nonbonded_kernel::getPMEParameters(double& alpha, int& nx, int& ny, int& nz) const {
  if (fallback_) return fallback_->getAs<const base>().getPMEParameters(alpha, nx, ny, nz);
  if (settings_.method == nonbonded_method::reaction_field)
    throw OpenMM::OpenMMException{"getPMEParametersInContext: the nonbonded method is neither PME nor LJPME"};
  alpha = settings_.coulomb.alpha;
  std::tie(nx, ny, nz) = std::tuple_cat(settings_.coulomb.grid);
}

void nonbonded_kernel::getLJPMEParameters(double& alpha, int& nx, int& ny, int& nz) const {
  if (fallback_) return fallback_->getAs<const base>().getLJPMEParameters(alpha, nx, ny, nz);
  if (settings_.method != nonbonded_method::lj_pme)
    throw OpenMM::OpenMMException{"getLJPMEParametersInContext: the nonbonded method is not LJPME"};
  alpha = settings_.dispersion.alpha;
  std::tie(nx, ny, nz) = std::tuple_cat(settings_.dispersion.grid);
}

void nonbonded_kernel::publish() {
  std::string text = fallback_ ? "OpenMM's kernel: " + cause_ : "sparticle's kernel";
  if (!fallback_ && sum_) text += ": " + sum_->describe();
  if (handed_over_ > 0) {
    text += ". Evaluations that went to OpenMM's kernel: " + std::to_string(handed_over_) +
            ". The cause of the last: " + cause_;
  }
  const std::scoped_lock lock{status_mutex_};
  status_ = {!fallback_, text + ".", handed_over_};
}

report nonbonded_kernel::status() const {
  const std::scoped_lock lock{status_mutex_};
  return status_;
}

}  // namespace sparticle_openmm
