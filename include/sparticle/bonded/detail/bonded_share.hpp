#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include <sparticle/bonded/detail/bonded_loop.hpp>
#include <sparticle/bonded/detail/lean_loop.hpp>
#include <sparticle/evaluation/detail/domain_atoms.hpp>

namespace sparticle::detail {

/// A part of one domain's bonded terms.
template <real T>
struct bonded_share {
  bonded_loop<T> loop{};
  std::size_t size = 0;
  std::vector<std::shared_ptr<void>> arrays{};  ///< Those that `loop` points to, but for the whole's CMAP splines.

  void evaluate(const auto& /*input*/, const auto& output) const {
    if (size > 0) add_interactions(output, size, loop);
  }

  template <class Interaction, class Array>
  void append(interaction_run<Interaction> bonded_loop<T>::* run, Array interactions) {
    if (interactions.empty()) return;
    size = (loop.*run).place_after(size, interactions.data(), interactions.size());
    arrays.push_back(std::make_shared<Array>(std::move(interactions)));
  }
};

/// Calls `visit(run, offsets, kind)` for each kind of term, with the offsets of its atoms.
template <real T, class Visit>
void each_bonded_kind(const Visit& visit) {
  using loop = bonded_loop<T>;
  visit(&loop::cmap, leading_atoms(5), "CMAP term");
  visit(&loop::torsions, leading_atoms(4), "torsion");
  visit(&loop::ryckaert_bellemans, leading_atoms(4), "torsion");
  visit(&loop::impropers, leading_atoms(4), "harmonic improper");
  visit(&loop::angles, leading_atoms(3), "bond angle");
  visit(&loop::springs, leading_atoms(2), "bond");
  visit(&loop::restraints, std::vector{offsetof(restraint_interaction<T>, atom)}, "restraint");
  visit(&loop::pairs, leading_atoms(2), "pair");
}

/// Takes a domain's share of the molecules' bonded terms. Its calls are collective, and wait.
template <real T, executor Executor>
class bonded_index {
 public:
  bonded_index(const bonded_loop<T>& whole, const domain_atoms<T, Executor>& atoms) {
    each_bonded_kind<T>([&](auto run, const std::vector<std::size_t>& offsets, const char* kind) {
      kinds_.push_back(atoms.index((whole.*run).interactions, (whole.*run).count, offsets, kind));
      require(kinds_.back().all.atoms > 1 || kinds_.back().whole_count <= (whole.*run).count,
              "a restraint has one anchor, so its molecule must have a count of 1");
    });
  }

  [[nodiscard]] domain_parts<bonded_share<T>> share(const bonded_loop<T>& whole,
                                                    domain_atoms<T, Executor>& atoms) const {
    domain_parts<bonded_share<T>> parts;
    auto index = kinds_.begin();
    each_bonded_kind<T>([&]<class Interaction>(interaction_run<Interaction> bonded_loop<T>::* run, const auto&...) {
      auto found = atoms.template share<Interaction>(*index++);
      parts.local.append(run, std::move(found.local));
      parts.nonlocal.append(run, std::move(found.nonlocal));
    });
    parts.local.loop.anchor_box = whole.anchor_box;
    return parts;
  }

 private:
  std::vector<entry_index<Executor>> kinds_;
};

}  // namespace sparticle::detail
