#pragma once

#include <filesystem>

#include <sparticle/io/detail/lammps_reader.hpp>
#include <sparticle/io/detail/scanner.hpp>
#include <sparticle/io/system_file.hpp>

namespace sparticle {

/// Reads a LAMMPS data file of atom style atomic, charge, molecular or full. Throws `file_error`.
[[nodiscard]] inline system_file read_lammps_data(const std::filesystem::path& path,
                                                  const system_file_options& options = {}) {
  detail::scanner in{path};
  return detail::read_lammps_data(in, options);
}

}  // namespace sparticle
