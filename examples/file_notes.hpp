#pragma once

// What every program says about how a file was read.

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include <sparticle/core/error.hpp>
#include <sparticle/io/system_file.hpp>

namespace examples {

template <class Words>
std::string joined(const Words& words) {
  std::string result;
  for (const auto& word : words) result.append(result.empty() ? "" : ", ").append(word);
  return result;
}

/// Masses of exactly 1 are the mark of reduced units.
inline bool has_unit_masses(const sparticle::system_file& file) {
  return !file.masses.empty() && std::ranges::all_of(file.masses, [](double mass) { return mass == 1; });
}

inline std::vector<std::string> reading_notes(const sparticle::system_file& file) {
  using sparticle::detail::text;
  std::vector<std::string> notes;
  if (file.atom_style_inferred) {
    constexpr std::array names{"auto", "atomic", "charge", "molecular", "full"};
    notes.push_back(text("the file names no atom style; its columns fit ",
                         names.at(static_cast<std::size_t>(file.atom_style)), " (--atom-style)"));
  }
  if (!file.skipped.empty()) notes.push_back("these parts of the file are ignored: " + joined(file.skipped));
  if (file.missing_velocities > 0) {
    notes.push_back(text(file.missing_velocities, " atoms have no velocity in the file, and are at rest"));
  }
  notes.emplace_back("the box is periodic in all three directions");
  return notes;
}

}  // namespace examples
