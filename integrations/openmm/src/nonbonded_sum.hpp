#pragma once

#include <algorithm>
#include <array>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "exceptions_term.hpp"
#include "mesh_plan.hpp"
#include "model_choice.hpp"

namespace sparticle_openmm {

/// A NonbondedForce on the library's calculators, without its dispersion correction. Calls throw the library's errors.
template <class T, class Executor>
class nonbonded_sum {
  using space = typename Executor::space;
  using calculator = sp::calculator<T, Executor>;

 public:
  /// The mesh is chosen for these parameters and this box, as long as that serves the present ones.
  nonbonded_sum(const Executor& executor, const settings& given, parameters first, const sp::box& cell)
      : executor_{executor},
        settings_{given},
        parameters_{std::move(first)},
        atoms_{.charges = charges_of(parameters_)},
        carriers_{carriers_of(parameters_.particles)},
        usual_particles_{parameters_.particles},
        usual_box_{cell},
        particles_{sp::to_buffer(executor, parameters_.particles)},
        charges_{sp::to_buffer(executor, atoms_.charges)},
        exceptions_{sp::to_buffer(executor, parameters_.exceptions)},
        forces_{executor.template allocate<sp::vec3<T>>(particles_.size())} {
    require_usable(parameters_);
    for (const exception_pair& pair : parameters_.exceptions) atoms_.exclusions.push_back({pair.first, pair.second});
    take_types();
    // The mesh is planned at the first evaluation. Whether the library takes the model must be known now.
    chooses_mesh() ? static_cast<void>(model()) : make_calculators();
  }

  /// Takes new parameters for the same particles and exceptions, and keeps the pair lists if it can. After an error the
  /// sum is of no more use.
  void set_parameters(const parameters& changed) {
    require_usable(changed);
    replace(changed.exceptions, changed.first_exception, parameters_.exceptions, exceptions_);
    const auto same_type = [](interaction a, interaction b) { return a.sigma == b.sigma && a.epsilon == b.epsilon; };
    const bool same_types = std::equal(changed.particles.begin(), changed.particles.end(),
                                       parameters_.particles.begin() + changed.first_particle, same_type);
    if (!replace(changed.particles, changed.first_particle, parameters_.particles, particles_)) return;
    if (replace(charges_of(changed), changed.first_particle, atoms_.charges, charges_)) {
      carriers_ = carriers_of(parameters_.particles);
      for (calculator* part : parts({})) {
        if (part != nullptr) part->set_charges(charges_);
      }
    }
    if (same_types) return;
    const auto table = table_of(parameters_.particles, atoms_.types, table_.sigma.size());
    if (!table) return take_types();
    if (std::exchange(table_, *table) != *table && main_ != nullptr) main_->set_van_der_waals(model());
  }

  /// Queues an evaluation, and returns whether the force has any of the parts that are wanted.
  bool evaluate(sp::input_vectors<space> positions, const sp::box& cell, request wanted) {
    if (chooses_mesh() && !(plan_ && plan_->serves(cell, carriers_))) {
      main_.reset();
      plan_.emplace(settings_, usual_particles_, usual_box_, carriers_, cell,
                    [&](const mesh_trial& trial) { return choose_mesh(trial); });
    }
    if (main_ == nullptr) make_calculators();

    bool started = false;
    for (calculator* part : parts(wanted)) {
      if (part == nullptr) continue;
      part->compute(positions, cell,
                    {.forces = sp::xyz(forces_), .add = std::exchange(started, true), .energies = wanted.energy});
    }
    return started;
  }

  /// Waits for the evaluation, throws what it or an earlier one has found, and returns the energy if that was wanted.
  double finish(request wanted) {
    std::exception_ptr trouble;
    for (calculator* part : parts({})) {
      try {
        if (part != nullptr) part->check();
      } catch (const sp::error&) {
        trouble = std::current_exception();  // The other part must forget its own too.
      }
    }
    if (trouble) std::rethrow_exception(trouble);
    double energy = 0;
    for (calculator* part : parts(wanted)) energy += wanted.energy && part != nullptr ? part->energies().total() : 0;
    return energy;
  }

  /// Those of the last evaluation, in the executor's memory.
  [[nodiscard]] sp::view<const sp::vec3<T>, space> forces() const { return forces_.view(); }

  /// The method in a few words, with the mesh once that is chosen.
  [[nodiscard]] std::string describe() const {
    const calculator* owner = mesh_ != nullptr ? mesh_.get() : main_.get();
    return description_of(settings_, owner != nullptr ? owner->parameters() : std::nullopt);
  }

 private:
  template <class Element>
  using array = sp::executor_buffer<Element, Executor>;

  [[nodiscard]] std::array<calculator*, 2> parts(request wanted) const {
    return {wanted.direct ? main_.get() : nullptr, wanted.reciprocal ? mesh_.get() : nullptr};
  }

  [[nodiscard]] bool chooses_mesh() const {
    return settings_.method != nonbonded_method::reaction_field && !settings_.same_split;
  }

  /// Of Lennard-Jones, only the cost matters here.
  [[nodiscard]] sp::pme_parameters choose_mesh(const mesh_trial& trial) const {
    const settings plain{.cutoff = settings_.cutoff, .deterministic = settings_.deterministic};
    calculator chooser{executor_, trial.atoms, model_of<T, Executor>(plain, {{0, 0.01}, {0, 1}}, trial.coulomb)};
    const auto positions = sp::to_buffer(executor_, trial.positions);
    chooser.rebuild(sp::xyz(positions), trial.cell);
    return chooser.parameters().value_or(sp::pme_parameters{});
  }

  /// Puts a stretch into an array on the host and into its copy, which stays where it is, since the term of the
  /// exceptions points to it. Returns whether anything has changed.
  template <class Element>
  bool replace(const std::vector<Element>& stretch, int first, std::vector<Element>& all, array<Element>& copy) {
    if (std::equal(stretch.begin(), stretch.end(), all.begin() + first)) return false;
    std::ranges::copy(stretch, all.begin() + first);
    sp::copy(executor_, stretch, sp::view<Element, space>{copy.data() + first, stretch.size()});
    executor_.synchronize();
    return true;
  }

  static std::vector<double> charges_of(const parameters& given) {
    std::vector<double> charges(given.particles.size());
    std::ranges::transform(given.particles, charges.begin(), &interaction::charge);
    return charges;
  }

  /// Sorts the particles into types anew, which takes new calculators.
  void take_types() {
    main_.reset();
    table_ = assign_types(parameters_.particles, atoms_.types);
    // With more, its table of all pairs of types makes it slower than OpenMM's kernel.
    if (settings_.method == nonbonded_method::lj_pme && table_.sigma.size() > 256)
      throw sp::invalid_argument{"LJPME has more than 256 distinct pairs of sigma and epsilon"};
  }

  [[nodiscard]] sp::force_model<T, Executor> model() const {
    sp::pme_options coulomb{.coulomb_constant = sp::units::kj_nm};
    if (plan_) coulomb.parameters = plan_->parameters();
    return model_of<T, Executor>(settings_, table_, coulomb);
  }

  void make_calculators() {
    if (settings_.same_split) mesh_ = mesh_of<T>(executor_, settings_, {.charges = atoms_.charges});
    auto made = std::make_shared<calculator>(executor_, atoms_, model());
    made->add_term(exceptions_term{exceptions_.data(), exceptions_.size(), particles_.data(), settings_.cutoff,
                                   settings_.coulomb.alpha, settings_.dispersion.alpha, settings_.periodic_exceptions});
    main_ = std::move(made);
  }

  Executor executor_;
  settings settings_;
  parameters parameters_;
  sp::topology atoms_;
  type_table table_;
  double carriers_;
  std::vector<interaction> usual_particles_;
  sp::box usual_box_;
  std::optional<mesh_plan> plan_;
  array<interaction> particles_;
  array<double> charges_;
  array<exception_pair> exceptions_;
  array<sp::vec3<T>> forces_;
  std::shared_ptr<calculator> main_;  ///< Null until it is needed, after a change that it could not take.
  std::shared_ptr<calculator> mesh_;  ///< Null unless the sum is split as OpenMM's.
};

}  // namespace sparticle_openmm
