#include "examples/input.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <map>
#include <set>

#include <sparticle/core/units.hpp>
#include <sparticle/forces/water_models.hpp>
#include <sparticle/io/read_system.hpp>

namespace examples {

namespace {

namespace sp = sparticle;
using sp::detail::require;
using sp::detail::text;

constexpr double bar = 16.60539067;  // In one kJ/mol/nm³.

/// What a .gro file may hold beside water, in nm and kJ/mol. The ions are Joung and Cheatham's (2008) for SPC/E.
struct free_atom {
  const char* element;
  double mass;
  double charge;
  sp::sigma_epsilon lennard_jones;
};

const std::map<std::string, free_atom>& free_atoms() {
  static const std::map<std::string, free_atom> known{{"NA", {"Na", 22.98977, 1, {0.2159538, 1.4754533}}},
                                                      {"K", {"K", 39.0983, 1, {0.2838403, 1.7978874}}},
                                                      {"CL", {"Cl", 35.453, -1, {0.4830453, 0.0534924}}},
                                                      {"AR", {"Ar", 39.948, 0, {0.3405, 0.996}}}};
  return known;
}

std::string letters_of(const std::string& name) {
  std::string letters;
  for (const char each : name) {
    if (std::isalpha(static_cast<unsigned char>(each)) != 0) letters += static_cast<char>(std::toupper(each));
  }
  return letters;
}

double mean_bond(const support::system& system) {
  double sum = 0;
  for (const auto& [oxygen, hydrogens] : system.topology.waters) {
    for (const int hydrogen : hydrogens)
      sum += norm(system.box.wrap(system.positions[hydrogen] - system.positions[oxygen]));
  }
  return sum / (2 * static_cast<double>(system.topology.waters.size()));
}

/// The longest of the models' names that a title holds.
std::optional<std::string> model_in(const std::string& title) {
  const auto plain = [](std::string_view words) {
    std::string kept;
    for (const unsigned char each : words) {
      if (std::isalnum(each) != 0) kept += static_cast<char>(std::tolower(each));
    }
    return kept;
  };
  std::string_view best;
  for (const sp::water_model& water : sp::water_models) {
    if (plain(title).find(plain(water.name)) != std::string::npos && water.name.size() > best.size()) best = water.name;
  }
  return best.empty() ? std::nullopt : std::optional<std::string>{best};
}

/// Gives the topology's waters two types of their own, with the model's parameters in the file's units.
void apply_water_model(input& result, const std::string& name) {
  const sp::water_model& water = sp::find_water_model(name);
  const unit_system& units = result.units;
  require(units.nanometres > 0, "--water cannot be used with reduced units");
  support::system& system = result.system;
  support::model& model = system.model;
  const auto oxygen_type = static_cast<int>(model.sigma.size());
  const double sigma = water.sigma / units.nanometres;
  const double epsilon = water.epsilon / units.kilojoules;
  if (!model.table.empty()) {
    // A table keeps its entries between water and other atoms.
    const auto& types = system.topology.types;
    const int own = types[system.topology.waters.front().oxygen];
    model.table[own][own] = {sigma, epsilon};
  } else {
    model.sigma.insert(model.sigma.end(), {sigma, 0});
    model.epsilon.insert(model.epsilon.end(), {epsilon, 0});
    result.species.insert(result.species.end(), {"O", "H"});
  }
  for (const auto& [oxygen, hydrogens] : system.topology.waters) {
    auto& excluded = system.topology.exclusions;
    excluded.insert(excluded.end(), {{oxygen, hydrogens[0]}, {oxygen, hydrogens[1]}, hydrogens});
    system.topology.charges[oxygen] = -2 * water.hydrogen_charge;
    for (const int hydrogen : hydrogens) system.topology.charges[hydrogen] = water.hydrogen_charge;
    if (!model.table.empty()) continue;
    system.topology.types[oxygen] = oxygen_type;
    for (const int hydrogen : hydrogens) system.topology.types[hydrogen] = oxygen_type + 1;
  }
  const sp::water_geometry& shape = water.geometry;
  system.water = {shape.bond / units.nanometres, shape.angle, shape.site_offset / units.nanometres};
  if (shape.site_offset != 0) model.tip4p = system.water;
  result.notes.push_back(text(system.topology.waters.size(), " waters have the model ", water.name, " (--water)"));
  const double bond = mean_bond(system);
  if (std::abs(bond / system.water.bond - 1) > 0.01) {
    result.notes.push_back(
        text("their O-H bonds are ", bond, ' ', units.length, " long, but that model's are ", system.water.bond));
  }
}

void from_gro(const sp::system_file& file, const std::string& path, const input_options& options, input& result) {
  support::system& system = result.system;
  sp::topology& atoms = system.topology;
  std::map<std::string, int> types;
  const auto name_at = [&](std::size_t line) {
    return line < file.types.size() ? letters_of(file.type_names[file.types[line]]) : "";
  };
  const auto keep = [&](std::size_t line, int type, double charge, double mass) {
    system.positions.push_back(file.positions[line]);
    if (!file.velocities.empty()) system.velocities.push_back(file.velocities[line]);
    atoms.types.push_back(type);
    atoms.charges.push_back(charge);
    system.masses.push_back(mass);
  };
  const std::set<std::string> solvents{"SOL", "HOH", "WAT", "TIP", "SPC", "SPCE"};
  std::size_t sites = 0;
  for (std::size_t line = 0; line < file.positions.size(); ++line) {
    const std::string name = name_at(line);
    const bool solvent = solvents.contains(letters_of(file.residue_names[line]));
    if (solvent && name.starts_with('O') && name_at(line + 1).starts_with('H') && name_at(line + 2).starts_with('H')) {
      const auto oxygen = static_cast<int>(atoms.size());
      for (const double mass : {15.9994, 1.008, 1.008}) keep(line++, 0, 0, mass);
      atoms.waters.push_back({oxygen, {oxygen + 1, oxygen + 2}});
      const bool has_site = name_at(line) == "MW" || name_at(line) == "EPW" || name_at(line) == "M";
      sites += has_site ? 1 : 0;
      line -= has_site ? 0 : 1;
      continue;
    }
    const auto known = free_atoms().find(name);
    if (known == free_atoms().end() || letters_of(file.residue_names[line]) != name) {
      throw sp::file_error{
          path, line + 3,
          text("a .gro file has no force field, and there is none here for atom ", file.type_names[file.types[line]],
               " of residue ", file.residue_names[line], "; there is for water (O, H, H), NA, K, CL and AR")};
    }
    const auto [entry, added] = types.emplace(name, static_cast<int>(types.size()));
    if (added) {
      system.model.sigma.push_back(known->second.lennard_jones.sigma);
      system.model.epsilon.push_back(known->second.lennard_jones.epsilon);
      result.species.emplace_back(known->second.element);
    }
    keep(line, entry->second, known->second.charge, known->second.mass);
  }
  require(!system.positions.empty(), path, " has no atoms");
  if (!atoms.waters.empty())
    apply_water_model(result, options.water.value_or(model_in(file.title).value_or(sites > 0 ? "tip4p/2005" : "spce")));
  if (sites > 0)
    result.notes.push_back(text("the ", sites, " massless sites are left out, and atoms are numbered without them"));
}

/// The atoms of mass 16 that have two bonds, both to atoms of mass 1 with no other.
std::vector<sp::water_molecule> find_waters(const sp::system_file& file, const std::vector<double>& masses) {
  const sp::detail::adjacency bonded{file.positions.size(), file.bonds};
  const auto is = [&](int atom, double mass, int bonds) {
    return std::abs(masses[atom] - mass) < 0.1 && bonded.offsets[atom + 1] - bonded.offsets[atom] == bonds;
  };
  std::vector<sp::water_molecule> waters;
  for (int atom = 0; atom < std::ssize(masses); ++atom) {
    if (!is(atom, 16, 2)) continue;
    const std::array ends{bonded.partners[bonded.offsets[atom]], bonded.partners[bonded.offsets[atom] + 1]};
    if (is(ends[0], 1, 1) && is(ends[1], 1, 1)) waters.push_back({atom, ends});
  }
  return waters;
}

void read_coefficients(const sp::system_file& file, const std::string& path, input& result) {
  support::model& model = result.system.model;
  const auto types = static_cast<std::size_t>(std::max(file.type_count, 1));
  model.sigma = model.epsilon = std::vector<double>(types);
  const std::string& style = file.pair_style;
  const bool twelve_six =
      style.empty() || style.starts_with("lj/cut") || style.starts_with("lj/charmm") || style.starts_with("lj/long");

  if (!twelve_six)
    throw sp::file_error{path, 0, "its pair style is " + style + ", and this program has only 12-6 Lennard-Jones"};
  for (const auto& [pair, values, words] : file.pair_coefficients) {
    if (values.size() < 2 || !words.empty()) {
      throw sp::file_error{
          path, 0,
          text("the coefficients of types ", pair[0] + 1, " and ", pair[1] + 1, " are not an epsilon and a sigma")};
    }
    if (pair[0] != pair[1]) model.table.resize(types, std::vector<sp::sigma_epsilon>(types));
    if (pair[0] == pair[1]) std::tie(model.epsilon[pair[0]], model.sigma[pair[0]]) = std::pair{values[0], values[1]};
  }
  if (style.starts_with("lj/charmm"))
    result.notes.emplace_back("Lennard-Jones is cut off plainly, without CHARMM's switch");
  if (model.table.empty()) return;
  for (const auto& [pair, values, words] : file.pair_coefficients) {
    model.table[pair[0]][pair[1]] = model.table[pair[1]][pair[0]] = {values[1], values[0]};
  }
}

void from_lammps(const sp::system_file& file, const std::string& path, const input_options& options, input& result) {
  support::system& system = result.system;
  system.positions = file.positions;
  system.velocities = file.velocities;
  system.topology = {.types = file.types,
                     .charges = file.charges,
                     .exclusions = sp::exclude_bonded(file.bonds, options.excluded_bonds)};
  system.topology.charges.resize(file.positions.size());
  for (const int type : file.types) {
    if (!file.masses.empty()) system.masses.push_back(file.masses[type]);
  }
  for (int type = 0; type < std::max(file.type_count, 1); ++type) {
    const bool named = type < std::ssize(file.type_names) && !file.type_names[type].empty();
    result.species.push_back(named ? file.type_names[type] : text('T', type + 1));
  }
  read_coefficients(file, path, result);
  if (!file.pair_style.starts_with("lj/charmm")) system.model.lennard_jones.rule = sp::combination_rule::geometric;
  if (options.water) {
    system.topology.waters = find_waters(file, system.masses);
    require(!system.topology.waters.empty(), "--water: by its masses and bonds, ", path, " has no water");
    apply_water_model(result, *options.water);
  }
  const std::size_t waters = system.topology.waters.size();
  result.bare_atoms = file.pair_coefficients.empty() ? file.positions.size() - 3 * waters : 0;
  if (result.bare_atoms > 0) {
    result.notes.push_back(
        text("the file has no Pair Coeffs, so ", result.bare_atoms, " atoms have no Lennard-Jones term"));
  }
  result.has_bonded_terms =
      file.bonds.size() > 2 * waters || file.angle_count > waters || file.dihedral_count + file.improper_count > 0;
  if (result.has_bonded_terms) {
    result.notes.push_back(text("bonded terms are not computed: the file has ", file.bonds.size(), " bonds, ",
                                file.angle_count, " angles, ", file.dihedral_count, " dihedrals and ",
                                file.improper_count, " impropers"));
  }
  if (!file.bonds.empty())
    result.notes.push_back(text("pairs up to ", options.excluded_bonds, " bonds apart are excluded"));
}

}  // namespace

unit_system units_named(const std::string& name) {
  namespace u = sp::units;
  constexpr double electron_volt = 96.48533212;
  if (name == "gromacs") return {name, "nm", "kJ/mol", "bar", 1, 1, 1, u::kj_nm, u::boltzmann_kj, bar};
  if (name == "real")
    return {name, "A", "kcal/mol", "atm", 0.1, 4.184, 1e-3, u::kcal_angstrom, u::boltzmann_kcal, 4184 * bar / 1.01325};
  if (name == "metal")
    return {name, "A", "eV", "bar", 0.1, electron_volt, 1, u::ev_angstrom, u::boltzmann_ev, 1000 * electron_volt * bar};
  require(name == "lj", "there are no units \"", name, "\" here; --units takes gromacs, real, metal or lj");
  return {name, "sigma", "epsilon", "epsilon/sigma^3", 0};
}

void input_options::add_to(support::command_line& line) {
  line.option("--units", units,
              "gromacs, real, metal or lj; by default gromacs for .gro, else as the title says, else real");
  file.add_to(line);
  line.option("--water", water, "spce, tip3p, tip4p, tip4p/2005, tip4p-ew, tip4p/ice or opc");
  line.option("--cutoff", cutoff, "In the file's unit; by default 1 nm, or 2.5 in reduced units");
  line.option("--coulomb-cutoff", coulomb_cutoff, "By default the same");
  line.choice("--rule", rule, {"auto", "arithmetic", "geometric"}, "For sigma; auto follows the file's own program");
  line.option("--exclude-bonds", excluded_bonds, "Exclude pairs up to so many bonds apart");
  line.option("--tolerance", tolerance, "PME's relative RMS force error");
  line.flag("--tail", tail, "Add the Lennard-Jones tail correction");
}

void choose_methods(input& given, const input_options& options) {
  support::model& model = given.system.model;
  const double usual = given.units.nanometres > 0 ? 1 / given.units.nanometres : 2.5;
  const double cutoff = options.cutoff.value_or(model.lennard_jones.cutoff > 0 ? model.lennard_jones.cutoff : usual);
  model.lennard_jones.cutoff = cutoff;
  model.lennard_jones.tail_correction = options.tail;
  if (options.rule == "arithmetic") model.lennard_jones.rule = sp::combination_rule::lorentz_berthelot;
  if (options.rule == "geometric") model.lennard_jones.rule = sp::combination_rule::geometric;
  if (!model.sigma.empty() && cutoff > 0 && cutoff < *std::max_element(model.sigma.begin(), model.sigma.end())) {
    given.notes.push_back(
        text("the cut-off of ", cutoff, ' ', given.units.length, " is below a sigma; is it in the file's unit?"));
  }
  const auto& charges = given.system.topology.charges;
  const bool charged = std::any_of(charges.begin(), charges.end(), [](double charge) { return charge != 0; });
  model.kind = charged ? support::electrostatics::pme : support::electrostatics::none;
  model.coulomb = {options.coulomb_cutoff.value_or(cutoff), given.units.coulomb_constant, options.tolerance};
}

input read_input(const std::string& path, const input_options& options) {
  require(options.excluded_bonds >= 0, "--exclude-bonds is ", options.excluded_bonds, "; it must be 0 or more");
  const sp::system_file file = sp::read_system(path, options.file.value());
  const bool gro = file.format == sp::system_format::gro;
  input result{.system = {.box = file.box},
               .units = units_named(options.units.value_or(gro                  ? "gromacs"
                                                           : file.units.empty() ? "real"
                                                                                : file.units)),
               .species = {},
               .notes = {}};
  require(!gro || result.units.name == "gromacs", "--units ", result.units.name, ": a .gro file is always in nm");
  if (!gro && !options.units && file.units.empty())
    result.notes.emplace_back("the title has no \"units = ...\", so they are taken as real (--units)");
  (gro ? from_gro : from_lammps)(file, path, options, result);
  choose_methods(result, options);
  return result;
}

}  // namespace examples
