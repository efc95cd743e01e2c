#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include <sparticle/bonded/bonded_topology.hpp>
#include <sparticle/bonded/detail/bonded_fingerprint.hpp>
#include <sparticle/bonded/detail/bonded_share.hpp>
#include <sparticle/core/copy.hpp>
#include <sparticle/evaluation/term.hpp>
#if defined(__CUDACC__)
#include <sparticle/core/detail/pass.cuh>
#endif

namespace sparticle {

namespace detail {

/// A `bonded_topology` in the executor's memory.
template <real T, executor Executor>
class bonded_tables {
 public:
  bonded_tables(const Executor& executor, const bonded_topology& given)
      : executor_{executor}, print_{checked_print(given)} {
    if (given.anchor_box) note_box(*given.anchor_box);
    // The kinds that take longest come first, so that they start first.
    append_cmap(given);
    append(loop_.torsions, given.torsions, [](const periodic_torsion& each) {
      return with_form(each.atoms, periodic_form<T>{T(each.amplitude), T(each.periodicity), T(each.phase)});
    });
    append(loop_.ryckaert_bellemans, given.ryckaert_bellemans, [](const ryckaert_bellemans_torsion& each) {
      ryckaert_bellemans_form<T> form{};
      for (int power = 0; power < 6; ++power) form.coefficients[power] = T(each.coefficients[power]);
      return with_form(each.atoms, form);
    });
    append(loop_.impropers, given.impropers, [](const harmonic_improper& each) {
      return with_form(each.atoms, improper_form<T>{T(each.stiffness), T(each.angle)});
    });
    append(loop_.angles, given.angles, [](const harmonic_angle& each) {
      return with_form(each.atoms, harmonic_form<T>{T(each.stiffness), T(each.angle)});
    });
    std::vector<harmonic_bond> springs = given.bonds;
    springs.insert(springs.end(), given.urey_bradley.begin(), given.urey_bradley.end());
    append(loop_.springs, springs, [](const harmonic_bond& each) {
      return with_form(each.atoms, harmonic_form<T>{T(each.stiffness), T(each.length)});
    });
    append(loop_.restraints, given.restraints, [](const position_restraint& each) {
      return restraint_interaction<T>{each.anchor, each.stiffness.as<T>(), each.atom};
    });
    append(loop_.pairs, given.pairs, [&](const explicit_pair& each) {
      return pair_interaction<T>{atom_chain<2>::of(each.atoms),
                                 T(each.charge_product != 0 ? given.coulomb_constant * each.charge_product : 0),
                                 T(square(each.sigma)), T(4 * each.epsilon)};
    });

    const index_run bonds{loop_.springs.first, given.bonds.size()};
    kinds_ = {{bonds, loop_.angles, index_run{bonds.end(), given.urey_bradley.size()}, loop_.torsions,
               loop_.ryckaert_bellemans, loop_.impropers, loop_.cmap, loop_.restraints, loop_.pairs,
               index_run{size_, loop_.pairs.count}}};
    energies_ = allocate_zeros<T>(executor, size_ + loop_.pairs.count);
    memory_ = pass_memory<Executor>{executor, energies_.size(), bonded_kinds};
    executor.synchronize();
  }

  [[nodiscard]] bool has_restraints() const noexcept { return loop_.restraints.count > 0; }

  [[nodiscard]] const bonded_loop<T>& loop() const noexcept { return loop_; }
  [[nodiscard]] std::uint64_t print() const noexcept { return print_; }

  void note_box(const box& cell) {
    if (!std::exchange(has_box_, true)) loop_.anchor_box = cell;
  }

  void evaluate(const term_output<T, Executor>& output) {
    bonded_loop<T> loop = loop_;
    if (output.energies != nullptr) {
      loop.energies = energies_.data();
      has_energies_ = true;
    }
    if (size_ > 0) add_interactions(output, size_, loop);
  }

  [[nodiscard]] bonded_energies energies() {
    if (!has_energies_) throw state_error{"no compute() with this bonded_term has asked for .energies"};
    if (executor_.capturing()) throw state_error{"energies() waits, so it cannot be captured"};
    const sum_by_kind<T> body{{}, energies_.data(), kinds_};
    const auto sums = fetch(executor_, memory_.sum(executor_, energies_.size(), body));
    return {sums[0], sums[1], sums[2], sums[3], sums[4], sums[5], sums[6], sums[7], sums[8], sums[9]};
  }

 private:
  static std::uint64_t checked_print(const bonded_topology& given) {
    check(given);
    return bonded_fingerprint(given);
  }

  template <std::size_t Atoms, class Form>
  static form_interaction<static_cast<int>(Atoms), Form> with_form(const std::array<int, Atoms>& atoms, Form form) {
    return {atom_chain<static_cast<int>(Atoms)>::of(atoms), form};
  }

  template <class Element>
  const Element* upload(const std::vector<Element>& elements) {
    const std::size_t bytes = elements.size() * sizeof(Element);
    auto& array = arrays_.emplace_back(executor_.template allocate<std::byte>(bytes));
    executor_.copy_bytes(elements.data(), array.data(), bytes);
    executor_.synchronize();
    return reinterpret_cast<const Element*>(array.data());
  }

  template <class Interaction, class Entry, class Convert>
  void append(interaction_run<Interaction>& run, const std::vector<Entry>& entries, const Convert& convert) {
    if (entries.empty()) return;
    std::vector<Interaction> converted;
    converted.reserve(entries.size());
    for (const Entry& entry : entries) converted.push_back(convert(entry));
    size_ = run.place_after(size_, upload(converted), converted.size());
  }

  void append_cmap(const bonded_topology& given) {
    std::vector<const T*> splines;
    splines.reserve(given.cmap_grids.size());
    for (const cmap_grid& grid : given.cmap_grids) {
      const std::vector<double> wide = spline_coefficients(grid);
      splines.push_back(upload(std::vector<T>(wide.begin(), wide.end())));
    }
    append(loop_.cmap, given.cmap, [&](const cmap_torsions& each) {
      return cmap_interaction<T>{atom_chain<5>::of(each.atoms), static_cast<int>(given.cmap_grids[each.grid].side()),
                                 splines[each.grid]};
    });
  }

  Executor executor_;
  std::uint64_t print_;                                       ///< By this, ranks compare their terms.
  std::vector<executor_buffer<std::byte, Executor>> arrays_;  ///< All that `loop_` points to.
  bonded_loop<T> loop_{};
  std::size_t size_ = 0;
  small_array<index_run, bonded_kinds> kinds_{};
  executor_buffer<T, Executor> energies_;
  pass_memory<Executor> memory_;
  bool has_energies_ = false;
  bool has_box_ = false;
};

}  // namespace detail

/// All terms of a `bonded_topology`, as one term for `calculator::add_term` that runs as one kernel. `T` and the
/// executor must be the calculator's. Copies share their memory, so keep one to read the energy of each kind.
template <real T, executor Executor>
class bonded_term {
 public:
  /// Checks the terms, and copies them to the executor's memory. Waits.
  bonded_term(const Executor& executor, const bonded_topology& terms)
      : tables_{std::make_shared<detail::bonded_tables<T, Executor>>(executor, terms)} {}

  /// The energies of the last evaluation that asked for energies, whose sum went to `energy_terms::added`. They mean
  /// nothing if that evaluation failed, so call the calculator's `energies()` or `check()` first. Waits.
  [[nodiscard]] bonded_energies energies() const { return tables_->energies(); }

  [[nodiscard]] term_traits traits() const {
    return {
        .recordable = true, .stage = "bonded", .stream = term_stream::filler, .internal = !tables_->has_restraints()};
  }

  void follow_box(const box& known) { tables_->note_box(known); }

  void evaluate(const term_input<T, Executor>& /*input*/, const term_output<T, Executor>& output) const {
    tables_->evaluate(output);
  }

  // With these two, a `distributed_calculator` takes a domain's terms.

  [[nodiscard]] detail::bonded_index<T, Executor> index(const detail::domain_atoms<T, Executor>& atoms) const {
    atoms.require_same(tables_->print(), "bonded term");
    return {tables_->loop(), atoms};
  }

  [[nodiscard]] auto share(const detail::bonded_index<T, Executor>& index,
                           detail::domain_atoms<T, Executor>& atoms) const {
    tables_->note_box(atoms.cell());
    return index.share(tables_->loop(), atoms);
  }

 private:
  std::shared_ptr<detail::bonded_tables<T, Executor>> tables_;
};

}  // namespace sparticle
