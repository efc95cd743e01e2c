#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <vector>

#include <sparticle/io/extended_xyz.hpp>
#include <sparticle/io/gro.hpp>
#include <sparticle/io/lammps_data.hpp>
#include <sparticle/io/matrix_market.hpp>
#include <sparticle/io/read_system.hpp>
#if defined(__CUDACC__)
#include <sparticle/linalg/csr_matrix.cuh>
#endif

#include "client.hpp"

void use_files(const backend& executor) {
  const auto path = std::filesystem::temp_directory_path() / ("sparticle-" + std::to_string(std::random_device{}()));
  std::ofstream{path} << "units = real\n2 atoms\n1 bonds\n1 atom types\n1 5 xlo xhi\n0 4 ylo yhi\n0 4 zlo zhi\n"
                         "Masses\n1 12\nPair Coeffs # lj/cut\n1 0.1 3\nAtoms\n4 9 1 0.5 1 2 3\n6 9 1 -0.5 2 2 3\n"
                         "Bonds\n1 1 4 6\n";
  const sp::system_file data = sp::read_lammps_data(path, {.atom_style = sp::atom_style::full, .decimal_comma = false});
  EXPECT(data.format == sp::system_format::lammps && data.title == "units = real" && data.units == "real");
  EXPECT(data.box == sp::box::cubic(4) && data.origin.x == 1 && data.positions[1].x == 2 && data.velocities.empty());
  EXPECT(data.charges[1] == -0.5 && data.types[1] == 0 && data.ids[1] == 6 && data.molecules[1] == 9);
  EXPECT(data.type_count == 1 && data.masses[0] == 12 && data.bonds[0][1] == 1 && data.pair_style == "lj/cut");
  const sp::pair_coefficients& line = data.pair_coefficients[0];
  EXPECT(line.types[1] == 0 && line.values[1] == 3 && line.words.empty());
  EXPECT(data.angle_count + data.dihedral_count + data.improper_count == 0);
  using enum sp::atom_style;
  for (const sp::atom_style wrong : {atomic, charge, molecular}) {
    EXPECT(thrown<sp::file_error>([&] { return sp::read_system(path, {.atom_style = wrong}); }).line() == 13);
  }

  std::ofstream{path} << "one ion\n1\n    1NA      NA    1   0.100   0.200   0.300\n2 2 2\n";
  const sp::system_file gro = sp::read_gro(path);
  EXPECT(sp::read_system(path, {.atom_style = automatic}).format == sp::system_format::gro);
  EXPECT(gro.residue_names[0] == "NA" && gro.type_names[0] == "NA");
  const std::string frame =
      sp::extended_xyz_frame(gro.positions, gro.box, gro.types, {"Na"}, {.step = 1, .time = 0.5, .length_scale = 10});
  EXPECT(frame.ends_with("\nNa 1 2 3\n"));

  std::ofstream{path} << "%%MatrixMarket matrix coordinate real symmetric\n2 2 1\n2 1 1,5\n";
  sp::write_matrix_market(path,
                          sp::csr_matrix{executor, sp::read_matrix_market<double>(path, {.decimal_comma = true})});
  EXPECT(sp::read_matrix_market<float, std::int64_t>(path).values == std::vector{1.5F, 1.5F});
  sp::write_matrix_market(path, sp::vector{executor, 2, 3.0});
  EXPECT(sp::read_matrix_market_vector<double>(path, 2) == std::vector{3.0, 3.0});
  std::filesystem::remove(path);
}

int main() { return run(use_files); }
