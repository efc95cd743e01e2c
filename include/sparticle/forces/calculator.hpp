#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <typeindex>
#include <utility>
#include <vector>

#include <sparticle/core/detail/graph_cache.hpp>
#include <sparticle/evaluation/detail/topology_upload.hpp>
#include <sparticle/forces/detail/list_schedule.hpp>
#include <sparticle/forces/force_model.hpp>
#if defined(__CUDACC__)
#include <sparticle/core/detail/graph_cache.cuh>
#endif

namespace sparticle {

/// How an evaluation differs from the usual one.
struct compute_options {
  atom_frame frame{};  ///< For added terms, if the positions have been wrapped or reordered.
  list_use use = list_use::counted;
  bool delivers = true;  ///< If not, the outputs are not written, and the forces wait in `terms().summed()`.
  output_level least_level = output_level::forces;  ///< The terms compute this much, even if the outputs need less.
};

namespace detail {

/// All that the kernels of an evaluation take from its arguments.
template <class Space>
graph_key key_of(input_vectors<Space> positions, const force_outputs<Space>& outputs, const compute_options& options) {
  const auto address = [](const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); };
  const auto layout = [](const auto& numbers) -> std::uint64_t {
    return 4 * numbers.stride + 2 * numbers.wide + numbers.given;
  };
  const auto bits = [&](int axis) { return std::bit_cast<std::uint64_t>(options.frame.shift[axis]); };
  return {address(positions.x.data),
          address(positions.y.data),
          address(positions.z.data),
          layout(positions.x),
          address(outputs.forces.x.data),
          address(outputs.forces.y.data),
          address(outputs.forces.z.data),
          layout(outputs.forces.x),
          address(outputs.atom_energies.data),
          layout(outputs.atom_energies),
          address(outputs.potentials.data),
          layout(outputs.potentials),
          address(outputs.atom_virials.data()),
          address(options.frame.images),
          address(options.frame.ids),
          address(options.frame.step),
          static_cast<std::uint64_t>(options.frame.steps_ahead),
          bits(0),
          bits(1),
          bits(2),
          outputs.add,
          outputs.energies,
          options.delivers,
          static_cast<std::uint64_t>(options.use) << 8 | static_cast<std::uint64_t>(options.least_level)};
}

}  // namespace detail

/// Forces, energies and the virial of a list of terms, from and to the caller's arrays in the caller's order. It is
/// made from a `force_field`, or as a `force_calculator` from policies. One thread at a time may use it.
///
/// Trouble that a kernel finds makes the results NaN, and throws from `check()` or the next call that waits.
template <real T, executor Executor>
class calculator {
 public:
  using value_type = T;
  using space = typename Executor::space;

  /// Makes the model's terms, and gives them the topology. Waits.
  calculator(const Executor& executor, const topology& atoms, const force_model<T, Executor>& model,
             const list_options& lists = {}, const term_selection& part = {});

  /// Adds a term of the caller's own, whose energy is `energy_terms::added`. It may allocate, and changes
  /// `generation()`.
  template <force_term<T, Executor> Term>
  void add_term(Term term) {
    ++revision_;
    terms_->add(std::make_shared<Term>(std::move(term)));
  }

  /// Evaluates all terms. A call that recurs with the same arrays is replayed as a graph. With checked lists it waits
  /// for its first kernel, which looks at the atoms' motion, and for all if it rebuilds the lists or reviews PME's
  /// mesh. With scheduled lists it waits only to review a mesh that was chosen for other charges or a smaller box.
  ///
  /// It can be captured once the lists are built. A replay uses the calculator's box as it is then. It prunes a checked
  /// list, but cannot rebuild one: that is an error.
  void compute(input_vectors<space> positions, const box& cell, const force_outputs<space>& outputs,
               const compute_options& options = {}) {
    take_box(cell);
    compute(positions, outputs, options);
  }

  /// The same in the box that the calculator has.
  void compute(input_vectors<space> positions, const force_outputs<space>& outputs,
               const compute_options& options = {}) {
    count_capturable_call();
    evaluate(positions, outputs, options, nullptr);
  }

  /// Replaces the box by the one element of a view, which the caller's kernels may have written. It must be periodic
  /// along the same axes as the last. Does not wait, and can be captured: each replay reads the element again. If
  /// scheduled lists or PME's mesh cannot serve that box, evaluations are errors until the next `rebuild`.
  void set_box(view<const box, space> cell);

  /// Replaces the box from the host, as `compute` with a box does. Does not wait.
  void set_box(const box& cell) {
    ++revision_;
    take_box(cell);
  }

  /// The box in the executor's memory, for `verlet` and `bodies`. The calculator must have been given one.
  [[nodiscard]] box_input<space> cell() const { return {system().known_box.value_or(box{}), system().cell.data()}; }

  /// The terms of the last evaluation, which must have asked for them. Waits.
  [[nodiscard]] energy_terms energies() { return terms_->energies(); }

  /// The same as one element in the executor's memory, for the caller's kernels. The address never changes.
  [[nodiscard]] view<const energy_terms, space> energies_view() const& noexcept { return terms_->energies_view(); }
  void energies_view() const&& = delete;  ///< The view would outlive a temporary.

  /// Throws what the kernels have found since the last check. Waits.
  void check() { system().status.check(); }

  /// Sorts the atoms and makes both lists. A scheduled list needs it first, and after `set_topology`,
  /// `set_list_options` and `retune`. It chooses PME's parameters again if they no longer meet the tolerance. Waits,
  /// and may allocate.
  void rebuild(input_vectors<space> positions, const box& cell) {
    terms_->set_box(cell);
    rebuild(positions);
  }
  void rebuild(input_vectors<space> positions);

  /// Makes a scheduled inner list again. Neither waits nor allocates, and can be captured.
  void prune(input_vectors<space> positions, const box& cell) {
    take_box(cell);
    prune(positions);
  }
  void prune(input_vectors<space> positions);

  /// Replaces the atoms' count, order, types, charges and special pairs. Waits.
  void set_topology(const topology& atoms) {
    system().status.refuse_capture("set_topology()");
    detail::with_uploaded(executor(), detail::in_order(atoms),
                          [&](const topology_view<space>& copy) { take_topology(copy); });
  }

  /// The same from the executor's memory, through which no array passes the host. The view is needed only for the call.
  template <std::same_as<space> Space>
  void set_topology(const topology_view<Space>& atoms) {
    take_topology(atoms);
  }

  /// Copies new charges from the executor's memory. The lists stay valid. Does not wait, and can be captured.
  /// If PME's mesh cannot serve them, the next direct evaluation chooses another, and one in a graph is an error.
  void set_charges(input_scalars<space> charges);

  /// Replaces the van der Waals parameters by those of a model of the same type, with the same cut-off and number of
  /// types. The lists stay valid, unless a type that had no such term gets one. Changes `generation()`, and waits.
  template <class Model>
    requires requires { typename Model::potential_type; }
  void set_van_der_waals(const Model& model) {
    replace(any_van_der_waals::of(model));
  }

  /// The same with the parameters of a `force_field`, for a calculator that was made from one.
  void set_van_der_waals(const force_model<T, Executor>& model) { replace(model.van_der_waals); }

  void set_list_options(const list_options& lists) {
    ++revision_;
    schedule_.set_options(lists);
  }

  /// Has the next evaluation or rebuild choose PME's parameters again, unless they were given.
  void retune() {
    system().status.refuse_capture("retune()");
    ++revision_;
    system().status.advance();
    if (mesh_ != nullptr && !schedule_.empty()) mesh_->forget();
  }

  /// The present buffers and intervals. A checked list that was given no buffers adjusts its own.
  [[nodiscard]] list_options lists() const {
    const detail::list_settings& now = schedule_.settings();
    return {now.checked ? list_lifetime::checked : list_lifetime::scheduled, now.outer, now.inner, now.lifetime.rebuild,
            now.lifetime.prune};
  }

  /// PME's present parameters, once they are given or chosen.
  [[nodiscard]] std::optional<pme_parameters> parameters() const {
    return mesh_ != nullptr ? mesh_->parameters() : std::nullopt;
  }

  /// What `choose_lists` needs to know. An evaluation or a rebuild must have come first. Waits.
  [[nodiscard]] pair_description describe_pairs() const {
    if (!ready()) throw state_error{"describe_pairs() needs rebuild() first"};
    const auto charges = to_vector(executor(), view<const T, space>{system().charges.view().values, size()});
    pair_description pairs{.types = to_vector(executor(), system().types),
                           .charges = {charges.begin(), charges.end()},
                           .rates = detail::rates_of<Executor>};
    terms_->describe(pairs);
    return pairs;
  }

  /// `compute`, with its stages timed one after the other instead of side by side. Waits.
  [[nodiscard]] std::vector<stage_time> profile(input_vectors<space> positions, const box& cell,
                                                const force_outputs<space>& outputs) {
    system().status.refuse_capture("profile()");
    ++revision_;
    take_box(cell);
    detail::stage_clock<Executor> clock;
    evaluate(positions, outputs, {}, &clock);
    check();
    return clock.times();
  }

  /// A captured graph is valid until this number changes. Replaying it after that is an error.
  [[nodiscard]] unsigned generation() const noexcept { return system().status.generation(); }

  /// Changes with every call that gives the calculator positions, atoms, charges or settings, so that one of its users
  /// can tell whether another has been at it. Once a graph of the caller's holds such a call, it changes at each
  /// reading, since replays cannot be counted.
  [[nodiscard]] std::uint64_t revision() const noexcept { return captured_ ? ++revision_ : revision_; }

  [[nodiscard]] const Executor& executor() const noexcept { return terms_->executor(); }

  /// The longest of the terms' cut-offs. It may grow when `automatic_pme` makes its choice.
  [[nodiscard]] double cutoff() const noexcept {
    return std::max(schedule_.cutoff(), parameters().value_or(pme_parameters{}).cutoff);
  }

  /// Whether any term has a pair list. If none has, `rebuild`, `prune` and the list options have nothing to do.
  [[nodiscard]] bool has_lists() const noexcept { return !schedule_.empty(); }

  /// The number of atoms, ghosts included.
  [[nodiscard]] std::size_t size() const noexcept { return system().size(); }

  /// The parts of the calculator, for code that drives it as a simulation does. `mesh` is null without PME.
  [[nodiscard]] evaluator<T, Executor>& terms() noexcept { return *terms_; }
  [[nodiscard]] const mesh_watch<T, Executor>* mesh() const noexcept { return mesh_; }

 private:
  [[nodiscard]] system_state<T, Executor>& system() const noexcept { return terms_->system(); }

  [[nodiscard]] bool ready() const { return schedule_.built() && (mesh_ == nullptr || mesh_->ready()); }

  void count_capturable_call() {
    ++revision_;
    captured_ = captured_ || in_callers_graph(executor());
    if (captured_) schedule_.stop_tuning();
  }

  /// A list that cannot be rebuilt now refuses a box that it does not serve, before anything has changed.
  void take_box(const box& cell) {
    terms_->require_topology();
    const bool fixed = !schedule_.checked() || executor().capturing();
    if (fixed) {
      require_ready();
      if (!schedule_.serves(cell))
        throw state_error{"the box has changed by more than the list's buffer; call rebuild()"};
    }
    terms_->set_box(cell);
    if (mesh_ != nullptr && fixed) mesh_->note_box(cell);
  }

  void take_topology(const topology_view<space>& atoms);

  void replace(const any_van_der_waals& given) {
    const any_van_der_waals& own = van_der_waals_;
    detail::require(van_der_waals_type_ != typeid(void), "this calculator has no van der Waals model to replace");
    detail::require(van_der_waals_type_ == given.model.type() && given.has_tail == own.has_tail,
                    "the new van der Waals model is of another kind than the calculator's; only parameters can change");
    detail::require(given.type_count == own.type_count && given.cutoff == own.cutoff,
                    "the new van der Waals model has ", given.type_count, " types and a cut-off of ", given.cutoff,
                    ", but the calculator's has ", own.type_count, " and ", own.cutoff);
    ++revision_;
    terms_->set_van_der_waals(given);
    if (mesh_ != nullptr) mesh_->note_rebuild();
  }

  void require_ready() const {
    if (!ready()) throw state_error{"a scheduled list, or one in a graph, needs rebuild() first"};
  }

  void evaluate(input_vectors<space> positions, const force_outputs<space>& outputs, const compute_options& options,
                detail::stage_clock<Executor>* clock);

  std::unique_ptr<evaluator<T, Executor>> terms_;
  mesh_watch<T, Executor>* mesh_;
  detail::list_schedule<T, Executor> schedule_;
  any_van_der_waals van_der_waals_;  ///< Without its model, which the terms have.
  std::type_index van_der_waals_type_;
  detail::graph_cache<Executor> graphs_;
  mutable std::uint64_t revision_ = 0;
  bool captured_ = false;
};

// The members that launch kernels are defined apart from the class, so that `extern template` spares a source file
// those.

template <real T, executor Executor>
calculator<T, Executor>::calculator(const Executor& executor, const topology& atoms,
                                    const force_model<T, Executor>& model, const list_options& lists,
                                    const term_selection& part)
    : terms_{std::make_unique<evaluator<T, Executor>>(executor, model.type_count, model.tip4p)},
      mesh_{model.add_terms(*terms_, part)},
      schedule_{*terms_, model.cutoff, lists},
      van_der_waals_{{}, model.van_der_waals.type_count, model.van_der_waals.cutoff, model.van_der_waals.has_tail},
      van_der_waals_type_{model.van_der_waals.model.type()} {
  set_topology(atoms);
}

template <real T, executor Executor>
void calculator<T, Executor>::evaluate(input_vectors<space> positions, const force_outputs<space>& outputs,
                                       const compute_options& options, detail::stage_clock<Executor>* clock) {
  const detail::trace_range range{executor(), "compute"};
  const output_level level = std::max(detail::checked_level(outputs, size()), options.least_level);
  terms_->prepare(level);
  const bool direct = !executor().capturing();
  const bool checks = schedule_.checked() && direct;
  detail::run_stage(executor(), clock, "load", [&] { terms_->set_positions(positions, options.frame); });
  bool listed = true;  // Whether the lists may still hold every pair.
  if (checks) {
    const box cell = terms_->current_box();
    listed = !schedule_.due() && schedule_.serves(cell);
    if (mesh_ != nullptr) {
      mesh_->note_box(cell);
      mesh_->note_checked_call();
    }
  } else {
    require_ready();
  }

  // The usual call queues all its work at once, before it knows what a checked list will find.
  evaluation_request<Executor> request{
      .level = level, .use = schedule_.checked() ? list_use::counted : options.use, .clock = clock};
  const auto deliver = [&](bool repeatable) {
    if (options.delivers)
      detail::run_stage(executor(), clock, "deliver", [&] { terms_->deliver(outputs, {.repeatable = repeatable}); });
  };
  const bool mesh_waits = mesh_ != nullptr && direct && !mesh_->settled();
  if (listed && !mesh_waits && clock == nullptr && (!checks || schedule_.lasting())) {
    const auto work = [&] {
      terms_->run(request);
      deliver(checks);
    };
    const auto queue = [&] {
      direct && terms_->recordable()
          ? graphs_.run(executor(), detail::key_of(positions, outputs, options), generation(), work, 3)
          : work();
    };
    listed = checks ? schedule_.confirm(queue) : (queue(), true);
    if (listed && mesh_ != nullptr && direct) mesh_->note_forces();
    if (listed) return;
  }

  if (checks) {
    if (mesh_ != nullptr) mesh_->note_load();
    const auto load = [&] {
      terms_->each_list([&](auto& list, auto at) { list.load(executor(), at, level, list_use::counted); });
    };
    detail::run_stage(executor(), clock, "load", [&] {
      if (listed && schedule_.confirm(load)) return;
      if (mesh_ != nullptr) mesh_->note_rebuild();
      schedule_.rebuild(level);
    });
    request =
        evaluation_request<Executor>{.level = level, .load = mesh_ != nullptr && mesh_->prepare(), .clock = clock};
  }
  terms_->run(request);
  if (mesh_ != nullptr && mesh_->review()) terms_->run({.level = level, .clock = clock});
  deliver(false);
}

template <real T, executor Executor>
void calculator<T, Executor>::rebuild(input_vectors<space> positions) {
  system().status.refuse_capture("rebuild()");
  ++revision_;
  const box cell = terms_->current_box();
  terms_->set_positions(positions);
  if (mesh_ == nullptr) return schedule_.rebuild(output_level::forces);
  mesh_->note_box(cell);
  mesh_->around_rebuild([&] { schedule_.rebuild(output_level::forces); });
}

template <real T, executor Executor>
void calculator<T, Executor>::prune(input_vectors<space> positions) {
  if (schedule_.checked()) throw state_error{"prune() is for a scheduled list; a checked one prunes itself"};
  count_capturable_call();
  terms_->set_positions(positions);
  require_ready();
  if (schedule_.prune() && mesh_ != nullptr && !executor().capturing()) mesh_->note_load();
}

template <real T, executor Executor>
void calculator<T, Executor>::set_box(view<const box, space> cell) {
  detail::require(cell.size() == 1 && cell.data() != nullptr, "set_box() takes a view of one box, not of ",
                  cell.size());
  count_capturable_call();
  terms_->set_box(cell.data());
}

template <real T, executor Executor>
void calculator<T, Executor>::take_topology(const topology_view<space>& atoms) {
  ++revision_;
  terms_->set_topology(atoms);
  if (mesh_ != nullptr && schedule_.empty()) mesh_->prepare();  // No rebuild need come before the first evaluation.
}

template <real T, executor Executor>
void calculator<T, Executor>::set_charges(input_scalars<space> charges) {
  terms_->require_topology();
  count_capturable_call();
  system().charges.replace(system().status, charges);
  if (mesh_ != nullptr) mesh_->note_charges();
}

}  // namespace sparticle
