#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include <sparticle/bonded/detail/bonded_loop.hpp>
#include <sparticle/bonded/detail/lean_loop.hpp>
#include <sparticle/evaluation/domain_atoms.hpp>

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

/// The call is collective, and waits.
template <real T, executor Executor>
domain_parts<bonded_share<T>> share_of(const bonded_loop<T>& whole, domain_atoms<T, Executor>& atoms) {
  domain_parts<bonded_share<T>> parts;
  const auto take = [&](auto run, const std::vector<int>& offsets, const char* kind) {
    auto found = atoms.share((whole.*run).interactions, (whole.*run).count, offsets, kind);
    parts.local.append(run, std::move(found.local));
    parts.nonlocal.append(run, std::move(found.nonlocal));
  };
  using loop = bonded_loop<T>;
  take(&loop::cmap, atoms.leading(5), "CMAP term");
  take(&loop::torsions, atoms.leading(4), "torsion");
  take(&loop::ryckaert_bellemans, atoms.leading(4), "torsion");
  take(&loop::impropers, atoms.leading(4), "harmonic improper");
  take(&loop::angles, atoms.leading(3), "bond angle");
  take(&loop::springs, atoms.leading(2), "bond");
  take(&loop::restraints, {offsetof(restraint_interaction<T>, atom)}, "restraint");
  take(&loop::pairs, atoms.leading(2), "pair");
  parts.local.loop.anchor_box = whole.anchor_box;
  return parts;
}

}  // namespace sparticle::detail
