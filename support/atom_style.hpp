#pragma once

#include <string>

#include <sparticle/io/system_file.hpp>

#include "support/command_line.hpp"

namespace support {

/// The option `--atom-style`, which the LAMMPS reader's messages point to.
class atom_style_option {
 public:
  explicit atom_style_option(command_line& options) {
    options.choice("--atom-style", name_, {"auto", "atomic", "charge", "molecular", "full"},
                   "The columns of a LAMMPS data file's Atoms section");
  }

  [[nodiscard]] sparticle::atom_style value() const {
    if (name_ == "atomic") return sparticle::atom_style::atomic;
    if (name_ == "charge") return sparticle::atom_style::charge;
    if (name_ == "molecular") return sparticle::atom_style::molecular;
    return name_ == "full" ? sparticle::atom_style::full : sparticle::atom_style::automatic;
  }

 private:
  std::string name_ = "auto";
};

}  // namespace support
