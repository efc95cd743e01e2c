#pragma once

// Bonds, angles and torsions of a form that the user writes.

#include <array>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include <sparticle/bonded/bonded_topology.hpp>
#include <sparticle/bonded/detail/interactions.hpp>
#include <sparticle/bonded/detail/lean_loop.hpp>
#include <sparticle/bonded/forms.hpp>
#include <sparticle/core/copy.hpp>
#include <sparticle/evaluation/detail/domain_atoms.hpp>
#include <sparticle/evaluation/term.hpp>
#if defined(__CUDACC__)
#include <sparticle/core/detail/pass.cuh>
#endif

namespace sparticle {

/// A `bonded_form` on the distance of two atoms, the angle of three, or the dihedral angle of four.
template <int Atoms, class Form>
  requires(Atoms >= 2 && Atoms <= 4)
struct form_entry {
  std::array<int, Atoms> atoms{};
  Form form{};
};

template <class Form>
using bond_of = form_entry<2, Form>;
template <class Form>
using angle_of = form_entry<3, Form>;
template <class Form>
using torsion_of = form_entry<4, Form>;

namespace detail {

template <class Interaction>
struct form_loop {
  const Interaction* interactions;

  SPARTICLE_DETAIL_INLINE void operator()(std::size_t index, const auto& atoms, auto& sums) const {
    const Interaction mine = interactions[index];
    mine.add_to(atoms, sums);
  }
};

/// All interactions of a `form_term`, or a part of one domain's.
template <executor Executor, class Interaction>
struct form_list {
  executor_buffer<Interaction, Executor> interactions{};

  void evaluate(const auto& /*input*/, const auto& output) const {
    add_interactions(output, interactions.size(), form_loop<Interaction>{interactions.data()});
  }
};

}  // namespace detail

/// A list of interactions of one form, as a term for `calculator::add_term`. It computes in the calculator's precision.
template <executor Executor, int Atoms, class Form>
class form_term {
 public:
  /// Checks the atoms, and copies the entries to the executor's memory. Waits.
  form_term(const Executor& executor, const std::vector<form_entry<Atoms, Form>>& entries) {
    std::vector<interaction> converted;
    converted.reserve(entries.size());
    detail::check_each("entries", entries, [&](const form_entry<Atoms, Form>& entry) {
      detail::check_atoms(entry.atoms);
      converted.push_back({detail::atom_chain<Atoms>::of(entry.atoms), entry.form});
    });
    list_ = std::make_shared<list>(list{to_buffer(executor, converted)});
  }

  [[nodiscard]] static term_traits traits() {
    return {.recordable = true, .stage = "bonded", .stream = term_stream::filler, .internal = true};
  }

  template <real T>
  void evaluate(const term_input<T, Executor>& input, const term_output<T, Executor>& output) const {
    static_assert(bonded_form<Form, T>,
                  "a form is trivially copyable, and its const call operator takes the calculator's T and returns an "
                  "energy_and_slope<T>");
    list_->evaluate(input, output);
  }

  // With these two, a `distributed_calculator` takes a domain's interactions.

  template <real T>
  [[nodiscard]] detail::entry_index<Executor> index(const detail::domain_atoms<T, Executor>& atoms) const {
    return atoms.index(list_->interactions.data(), list_->interactions.size(), detail::leading_atoms(Atoms),
                       "bonded term");
  }

  template <real T>
  [[nodiscard]] auto share(const detail::entry_index<Executor>& index, detail::domain_atoms<T, Executor>& atoms) const {
    auto found = atoms.template share<interaction>(index);
    return detail::domain_parts<list>{{std::move(found.local)}, {std::move(found.nonlocal)}};
  }

 private:
  using interaction = detail::form_interaction<Atoms, Form>;
  using list = detail::form_list<Executor, interaction>;

  std::shared_ptr<const list> list_;
};

}  // namespace sparticle
