#pragma once

// The kernels that take a domain's share from the lists of a system's molecules.

#include <cstddef>
#include <cstdint>

#include <sparticle/core/detail/atomics.hpp>
#include <sparticle/core/detail/lattice.hpp>
#include <sparticle/core/detail/small_array.hpp>
#include <sparticle/evaluation/detail/id_pattern.hpp>
#include <sparticle/evaluation/detail/id_table.hpp>

namespace sparticle::detail {

/// Numbers the shell of a domain: the owned atoms of its border, and then the ghosts. Only those have nonlocal terms.
struct shell_map {
  const int* before = nullptr;   ///< By owned atom, and one more: how many of the border come before it.
  const int* members = nullptr;  ///< The border's atoms.
  int border = 0;
  int owned = 0;

  /// −1 for an atom that is not in the shell.
  [[nodiscard]] SPARTICLE_HD int index_of(int atom) const {
    return atom >= owned ? atom - owned + border : before[atom + 1] > before[atom] ? before[atom] : -1;
  }
  [[nodiscard]] SPARTICLE_HD int atom_at(int index) const {
    return index < border ? members[index] : index - border + owned;
  }
};

template <class Value>
struct gather_shell {
  shell_map shell;
  const Value* by_atom;
  Value* by_index;

  SPARTICLE_HD void operator()(std::size_t k) const { by_index[k] = by_atom[shell.atom_at(static_cast<int>(k))]; }
};

/// Finds a domain's atoms by id. An atom is owned, or has one ghost for each of its periodic images that is near the
/// domain.
template <real T>
struct atom_places {
  id_chains table;
  id_blocks pattern;
  const vec3<T>* positions;  ///< Null if there is one domain, in which any two atoms count as near.
  shell_map shell;
  lattice<double> images;  ///< Along the axes that are not cut into domains.
  double reach;

  [[nodiscard]] SPARTICLE_HD int id(std::size_t atom) const { return static_cast<int>(table.ids[atom]); }
  [[nodiscard]] SPARTICLE_HD int prototype(std::size_t atom) const { return pattern.prototype_of(id(atom)); }

  /// The index of an owned atom, or −1.
  [[nodiscard]] SPARTICLE_HD int own(std::int64_t id) const {
    return table.find(id, [&](int copy) { return copy < shell.owned; });
  }

  /// The index of the copy that is within reach of another, or −1. There is at most one, since a domain is thicker than
  /// the reach.
  [[nodiscard]] SPARTICLE_HD int near(int id, int other) const {
    return table.find(id, [&](int copy) {
      if (positions == nullptr || copy == other) return true;
      const vec3<double> offset = positions[copy].template as<double>() - positions[other].template as<double>();
      return dot(offset, offset) < reach * reach || norm(images.nearest_image(offset)) < reach;
    });
  }
};

template <real T, class Value>
struct gather_by_prototype {
  atom_places<T> places;
  const Value* by_prototype;
  Value* by_atom;

  SPARTICLE_HD void operator()(std::size_t atom) const { by_atom[atom] = by_prototype[places.prototype(atom)]; }
};

/// The entries of a list as plain words, so that one kernel serves all lists.
struct entry_list {
  static constexpr int most_atoms = 5;

  const int* entries;
  int words;
  int atoms;
  small_array<int, most_atoms> offsets;  ///< The words in which an entry has the prototypes of its atoms.

  [[nodiscard]] SPARTICLE_HD const int* at(std::size_t entry) const { return entries + entry * words; }
  [[nodiscard]] SPARTICLE_HD int prototype(std::size_t entry, int k) const { return at(entry)[offsets[k]]; }
};

/// A thread takes one atom or ghost, and the entries that name it first. A domain takes an entry if it owns one of its
/// atoms, and has all the others near that one.
///
/// Only one domain does. The ghosts come from a half shell: the neighbours whose direction is positive in lexicographic
/// order. So of the domains that own an entry's atoms, only the first in that order sees all the others.
///
/// A first round counts the entries. A second, after a running sum over the counts, copies them with their atoms'
/// indices, which are the shell's if one is a ghost.
template <real T>
struct take_entries {
  static constexpr word64 with_ghosts = word64{1} << 32;

  entry_list all;
  const int* starts;  ///< By prototype, and one more: where its entries start in `order`.
  int prototypes;     ///< Those from this one on have none.
  const int* order;
  atom_places<T> places;
  word64* counts;  ///< By atom. The low half counts entries of owned atoms alone, and the high half the others.
  word64* times = nullptr;  ///< If given, the first round also counts how often each entry is taken.
  bool copies = false;
  int* local = nullptr;
  int* nonlocal = nullptr;

  SPARTICLE_HD void operator()(std::size_t atom) const {
    word64 count = copies && atom > 0 ? counts[atom - 1] : 0;
    if (copies && count == counts[atom]) return;
    const int prototype = places.prototype(atom);
    const int end = prototype < prototypes ? starts[prototype + 1] : 0;
    for (int place = end > 0 ? starts[prototype] : 0; place < end; ++place) {
      const int entry = order[place];
      small_array<int, entry_list::most_atoms> atoms{};
      const word64 mark = locate(entry, static_cast<int>(atom), places.id(atom) - prototype, atoms);
      if (mark == 0) continue;
      if (times != nullptr) atomic_add(times + entry, word64{1});
      if (copies) {
        int* const to =
            mark == with_ghosts ? nonlocal + count / with_ghosts * all.words : local + count % with_ghosts * all.words;
        for (int word = 0; word < all.words; ++word) to[word] = all.at(entry)[word];
        for (int k = 0; k < all.atoms; ++k) to[all.offsets[k]] = atoms[k];
      }
      count += mark;
    }
    if (!copies) counts[atom] = count;
  }

 private:
  /// Returns 0 unless the domain takes the entry, with `first` as its first atom. The ids in this copy of the molecule
  /// are the prototypes plus `shift`.
  [[nodiscard]] SPARTICLE_HD word64 locate(int entry, int first, int shift,
                                           small_array<int, entry_list::most_atoms>& atoms) const {
    int anchor = -1;
    for (int k = 0; k < all.atoms && anchor < 0; ++k) anchor = places.own(all.prototype(entry, k) + shift);
    if (anchor < 0) return 0;
    word64 mark = 1;
    for (int k = 0; k < all.atoms; ++k) {
      atoms[k] = places.near(all.prototype(entry, k) + shift, anchor);
      if (atoms[k] < 0) return 0;
      if (atoms[k] >= places.shell.owned) mark = with_ghosts;
    }
    if (atoms[0] != first) return 0;
    for (int k = 0; k < all.atoms && mark == with_ghosts; ++k) {
      atoms[k] = places.shell.index_of(atoms[k]);
      if (atoms[k] < 0) return 0;
    }
    return mark;
  }
};

}  // namespace sparticle::detail
