// Equilibrates the charges of a LAMMPS data file, in Å and eV.

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <numeric>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include <sparticle/core/units.hpp>
#include <sparticle/io/lammps_data.hpp>

#include "examples/output_file.hpp"
#include "support/backend.hpp"
#include "support/evaluation.hpp"
#include "support/file_options.hpp"
#include "support/operators.hpp"

namespace {

namespace sp = sparticle;
using sp::detail::text;

struct site {
  std::string name;
  double electronegativity = 0;
  double hardness = 0;
  double width = 0;
};

/// Values to try the program with, not a fitted force field.
std::vector<site> sites_by_mass(const sp::system_file& file, const std::string& path) {
  const std::array<std::pair<double, site>, 4> known{{{1.008, {"H", 4.528, 13.890, 0.31}},
                                                      {12.011, {"C", 5.343, 10.126, 0.76}},
                                                      {14.007, {"N", 6.899, 11.760, 0.71}},
                                                      {15.999, {"O", 8.741, 13.364, 0.66}}}};
  if (file.masses.empty()) throw sp::file_error{path, 0, "there are no masses to tell the elements by; give --table"};
  std::vector<site> sites;
  for (const double mass : file.masses) {
    // Narrow enough to leave out united atoms: CH2 weighs 14.027.
    const auto* const found = std::find_if(known.begin(), known.end(),
                                           [&](const auto& entry) { return std::abs(entry.first - mass) < 0.015; });
    if (found == known.end()) {
      throw sp::file_error{
          path, 0, text("type ", sites.size() + 1, " has the mass ", mass, ", not that of H, C, N or O; give --table")};
    }
    sites.push_back(found->second);
  }
  return sites;
}

std::vector<site> read_table(const std::string& path, const sp::system_file& file) {
  sp::detail::scanner in{std::filesystem::path{path}};
  in.comments_start_with('#');
  std::vector<site> sites(file.type_count);
  while (in.next_record()) {
    in.expect_words(4, "type electronegativity hardness width");
    const auto& words = in.words();
    const auto label = std::find(file.type_names.begin(), file.type_names.end(), words[0]);
    site& entry = sites[label != file.type_names.end() ? label - file.type_names.begin()
                                                       : in.integer(words[0], "the type", 1, file.type_count) - 1];
    if (!entry.name.empty()) in.fail("type ", words[0], " is listed twice");
    entry = {std::string{words[0]}, in.number(words[1], "the electronegativity"), in.number(words[2], "the hardness"),
             in.number(words[3], "the width")};
    if (entry.width < 0) in.fail("the width is ", entry.width, "; it must be 0 or more");
  }
  for (const int type : file.types) {
    if (sites[type].name.empty()) in.fail_at(0, "there is no line for type ", type + 1);
  }
  return sites;
}

struct settings {
  sp::pme_options mesh{.cutoff = 8, .coulomb_constant = sp::units::ev_angstrom};
  sp::equilibration_options solver;
  bool points = false;
};

struct equilibrium {
  sp::equilibration_result result;
  std::vector<double> charges;
  support::vectors forces;
};

template <sp::real T, class Executor>
equilibrium equilibrate(const Executor& executor, const sp::system_file& file, const std::vector<site>& sites,
                        const settings& chosen) {
  sp::charge_model model;
  for (const int type : file.types) {
    model.electronegativities.push_back(sites[type].electronegativity);
    model.hardnesses.push_back(sites[type].hardness);
    model.widths.push_back(chosen.points ? 0 : sites[type].width);
  }
  sp::charge_equilibrator equilibrator{executor, model, sp::pme<T>{chosen.mesh}, chosen.solver};

  const auto positions = sp::to_buffer(executor, file.positions);
  auto charges = executor.template allocate<double>(positions.size());
  auto forces = executor.template allocate<sp::vec3<double>>(positions.size());
  const auto result =
      equilibrator.compute(sp::xyz(positions), file.box, {.charges = charges, .forces = sp::xyz(forces)});

  std::cout << positions.size() << " atoms; " << support::describe(executor) << ", "
            << support::precision_name<T> << "; cut-off " << chosen.mesh.cutoff << " Å\n";
  if (const auto mesh = equilibrator.parameters()) {
    std::cout << "PME for a tolerance of " << chosen.mesh.tolerance << ": beta " << mesh->beta << " /Å, grid "
              << mesh->grid[0] << " x " << mesh->grid[1] << " x " << mesh->grid[2] << ", order " << mesh->order << '\n';
  }
  std::cout << result.status << " after " << result.iterations << " iterations\n";
  return {result, sp::to_vector(executor, charges), sp::to_vector(executor, forces)};
}

void print(const equilibrium& found, const sp::system_file& file, const std::vector<site>& sites) {
  constexpr double bar_in_ev_per_cubic_angstrom = 1602176.634;
  const auto row = [](const char* name, double value, const char* unit) {
    std::cout << std::left << std::setw(20) << name << std::right << std::setw(16) << value << ' ' << unit << '\n';
  };
  std::cout << '\n' << std::fixed << std::setprecision(6);
  row("energy", found.result.energy, "eV");
  row("Coulomb part", found.result.coulomb_energy, "eV");
  row("chemical potential", found.result.chemical_potential, "eV/e");
  row("RMS force", support::rms(found.forces), "eV/Å");
  row("pressure", bar_in_ev_per_cubic_angstrom * found.result.virial.trace() / (3 * file.box.volume()), "bar");

  std::cout << "\ntype  name     atoms  mean charge      lowest     highest\n";
  std::vector<std::vector<double>> by_type(sites.size());
  for (std::size_t atom = 0; atom < file.types.size(); ++atom) by_type[file.types[atom]].push_back(found.charges[atom]);
  for (std::size_t type = 0; type < sites.size(); ++type) {
    const std::vector<double>& charges = by_type[type];
    if (charges.empty()) continue;
    const auto [lowest, highest] = std::minmax_element(charges.begin(), charges.end());
    std::cout << std::left << std::setw(6) << type + 1 << std::setw(6) << sites[type].name << std::right << std::setw(8)
              << charges.size() << std::setw(13)
              << std::accumulate(charges.begin(), charges.end(), 0.0) / static_cast<double>(charges.size())
              << std::setw(12) << *lowest << std::setw(12) << *highest << '\n';
  }
}

std::string atom_table(const equilibrium& found, const sp::system_file& file) {
  std::ostringstream table;
  table << "# id, charge in e, fx fy fz in eV/Å\n" << std::setprecision(12);
  for (std::size_t atom = 0; atom < file.ids.size(); ++atom) {
    const auto [x, y, z] = found.forces[atom];
    table << file.ids[atom] << ' ' << found.charges[atom] << ' ' << x << ' ' << y << ' ' << z << '\n';
  }
  return table.str();
}

}  // namespace

int main(int argc, char** argv) {
  support::command_line line{"Equilibrates the charges of a LAMMPS data file, in Å and eV"};
  std::string path;
  std::optional<std::string> table;
  std::optional<std::string> output;
  settings chosen;
  line.option("file", path, "A LAMMPS data file in Å");
  line.option("--table", table, "Lines of: type, electronegativity, hardness, width. Default: H, C, N and O by mass");
  line.flag("--point-charges", chosen.points, "Take all widths to be 0");
  line.option("--total-charge", chosen.solver.total_charge, "In e");
  line.option("--cutoff", chosen.mesh.cutoff, "In Å; it divides the work between the matrix and the mesh");
  line.option("--tolerance", chosen.mesh.tolerance, "PME's bound on the relative RMS force error");
  line.option("--rtol", chosen.solver.relative_tolerance, "The solver's relative tolerance");
  line.option("--max-iterations", chosen.solver.max_iterations, "The solver's limit");
  line.option("--output", output, "Write each atom's charge and force to this file");
  support::file_options reading;
  reading.add_to(line);
  return line.run(argc, argv, [&] {
    const sp::system_file file = sp::read_lammps_data(path, reading.value());
    if (!file.units.empty() && file.units != "real" && file.units != "metal") {
      throw sp::file_error{path, 1, "the units are " + file.units + "; this program takes real or metal"};
    }
    const std::vector<site> sites = table ? read_table(*table, file) : sites_by_mass(file, path);
    std::optional<examples::output_file> written;
    if (output) {
      for (const std::string& input : {path, table.value_or(path)}) {
        std::error_code unknown;
        sp::detail::require(!std::filesystem::equivalent(input, *output, unknown), "--output would replace ", input);
      }
      written.emplace(*output);
    }
    return support::with_backend(line, [&]<class T>(const auto& executor, T) {
      equilibrium found;
      try {
        found = equilibrate<T>(executor, file, sites, chosen);
      } catch (const sp::atom_error& cause) {
        throw sp::file_error{path, 0, text("the atom with id ", file.ids[cause.atom()], ": ", cause.cause())};
      }
      if (found.result.status == sp::solver_status::indefinite) {
        throw sp::error{"the problem is indefinite, so the energy has no minimum; raise the widths or hardnesses"};
      }
      if (!found.result.converged()) {
        throw sp::error{text("no convergence: the relative residual is ", found.result.relative_residual)};
      }
      print(found, file, sites);
      if (written) written->write(atom_table(found, file));
      return 0;
    });
  });
}
