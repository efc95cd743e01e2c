#pragma once

// The kernels that take a domain's share from lists of the whole system.

#include <cstddef>
#include <cstdint>

#include <sparticle/core/detail/atomics.hpp>
#include <sparticle/core/detail/lattice.hpp>
#include <sparticle/core/detail/small_array.hpp>

namespace sparticle::detail {

/// Finds a domain's atoms by id. An atom is owned, or has one ghost for each of its periodic images that is near the
/// domain. The two tables count from 1, so that 0 means none.
template <real T>
struct atom_places {
  const int* last_copy;      ///< By id.
  const int* earlier_copy;   ///< By copy, another of the same atom.
  const vec3<T>* positions;  ///< Null if there is one domain, in which any two atoms count as near.
  int owned;
  lattice<double> images;  ///< Along the axes that are not cut into domains.
  double reach;

  /// The index of an owned atom, or −1.
  [[nodiscard]] SPARTICLE_HD int own(int id) const { return last_copy[id] <= owned ? last_copy[id] - 1 : -1; }

  /// The index of the copy that is within reach of another, or −1. There is at most one, since a domain is thicker than
  /// the reach.
  [[nodiscard]] SPARTICLE_HD int near(int id, int other) const {
    for (int copy = last_copy[id] - 1; copy >= 0; copy = earlier_copy[copy] - 1) {
      if (positions == nullptr) return copy;
      const vec3<double> offset = positions[copy].template as<double>() - positions[other].template as<double>();
      if (dot(offset, offset) < reach * reach || norm(images.nearest_image(offset)) < reach) return copy;
    }
    return -1;
  }
};

/// Enters a run of atoms in which no id stands twice.
struct note_copy {
  const std::int64_t* ids;
  std::size_t first;
  int* last_copy;
  int* earlier_copy;

  SPARTICLE_HD void operator()(std::size_t index) const {
    const std::size_t copy = first + index;
    earlier_copy[copy] = last_copy[ids[copy]];
    last_copy[ids[copy]] = static_cast<int>(copy) + 1;
  }
};

template <class Value>
struct gather_by_id {
  const std::int64_t* ids;
  const Value* by_id;
  Value* by_atom;

  SPARTICLE_HD void operator()(std::size_t atom) const { by_atom[atom] = by_id[ids[atom]]; }
};

/// The entries of a list as plain bytes, so that one kernel serves all lists.
struct entry_list {
  static constexpr int most_atoms = 5;

  const std::byte* entries;
  std::size_t count;
  int bytes;
  int atoms;
  small_array<int, most_atoms> offsets;  ///< Where an entry has the ids of its atoms, in bytes.

  [[nodiscard]] SPARTICLE_HD int id(std::size_t entry, int k) const {
    return *reinterpret_cast<const int*>(entries + entry * bytes + offsets[k]);
  }
};

/// A domain takes an entry if it owns one of its atoms, and has all the others near that one.
///
/// Only one domain does. The ghosts come from a half shell: the neighbours whose direction is positive in lexicographic
/// order. So of the domains that own an entry's atoms, only the first in that order sees all the others.
///
/// A first round marks the entries. A second, after a running sum over the marks, copies them with their atoms'
/// indices.
template <real T>
struct take_entry {
  static constexpr word64 with_ghosts = word64{1} << 32;

  entry_list all;
  atom_places<T> places;
  int ids;
  word64* marks;  ///< The low half counts entries of owned atoms alone, and the high half the others.
  bool copies = false;
  std::byte* local = nullptr;
  std::byte* nonlocal = nullptr;

  SPARTICLE_HD void operator()(std::size_t entry) const {
    if (copies && marks[entry] == (entry > 0 ? marks[entry - 1] : 0)) return;
    small_array<int, entry_list::most_atoms> atoms{};
    const word64 mark = locate(entry, atoms);
    if (!copies) {
      marks[entry] = mark;
      return;
    }
    std::byte* const to = mark == with_ghosts ? nonlocal + ((marks[entry] >> 32) - 1) * all.bytes
                                              : local + (marks[entry] % with_ghosts - 1) * all.bytes;
    for (int byte = 0; byte < all.bytes; ++byte) to[byte] = all.entries[entry * all.bytes + byte];
    for (int k = 0; k < all.atoms; ++k) *reinterpret_cast<int*>(to + all.offsets[k]) = atoms[k];
  }

 private:
  [[nodiscard]] SPARTICLE_HD word64 locate(std::size_t entry, small_array<int, entry_list::most_atoms>& atoms) const {
    int anchor = -1;
    for (int k = 0; k < all.atoms; ++k) {
      if (all.id(entry, k) >= ids) return 0;
      if (anchor < 0) anchor = places.own(all.id(entry, k));
    }
    if (anchor < 0) return 0;
    word64 mark = 1;
    for (int k = 0; k < all.atoms; ++k) {
      atoms[k] = places.near(all.id(entry, k), anchor);
      if (atoms[k] < 0) return 0;
      if (atoms[k] >= places.owned) mark = with_ghosts;
    }
    return mark;
  }
};

}  // namespace sparticle::detail
