#include "examples/md_state.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <nlohmann/json.hpp>
#include <vector>

namespace sparticle {

// NOLINTBEGIN(misc-use-internal-linkage): found by argument-dependent lookup
void to_json(nlohmann::json& to, const vec3<double>& from) { to = {from.x, from.y, from.z}; }
void from_json(const nlohmann::json& from, vec3<double>& to) { to = {from.at(0), from.at(1), from.at(2)}; }
void to_json(nlohmann::json& to, const water_molecule& from) {
  to = {from.oxygen, from.hydrogens[0], from.hydrogens[1]};
}
void from_json(const nlohmann::json& from, water_molecule& to) { to = {from.at(0), {from.at(1), from.at(2)}}; }
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(sigma_epsilon, sigma, epsilon)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(water_geometry, bond, angle, site_offset)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(pme_parameters, beta, grid, order, pair_tolerance)
// NOLINTEND(misc-use-internal-linkage)

}  // namespace sparticle

namespace examples {

// NOLINTBEGIN(misc-use-internal-linkage): found by argument-dependent lookup
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(file_mark, bytes, checksum)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(file_marks, log, trajectory)
// NOLINTEND(misc-use-internal-linkage)

namespace {

namespace sp = sparticle;
using sp::detail::require;

constexpr const char* format_name = "sparticle md state";
constexpr int format_version = 1;

/// Calls `visit(key, member)` for all that is stored as it is.
template <class State, class Visit>
void each_field(State& state, const Visit& visit) {
  auto& system = state.given.system;
  visit("step", state.step);
  visit("time", state.time);
  visit("heat", state.heat);
  visit("time_step", state.time_step);
  visit("temperature", state.temperature);
  visit("relaxation_time", state.relaxation_time);
  visit("drift", state.drift);
  visit("seed", state.seed);
  visit("species", state.given.species);
  visit("sigma", system.model.sigma);
  visit("epsilon", system.model.epsilon);
  visit("pair_table", system.model.table);
  visit("cutoff", system.model.lennard_jones.cutoff);
  visit("tail", system.model.lennard_jones.tail_correction);
  visit("coulomb_cutoff", system.model.coulomb.cutoff);
  visit("tolerance", system.model.coulomb.tolerance);
  visit("water", system.water);
  visit("waters", system.topology.waters);
  visit("exclusions", system.topology.exclusions);
  visit("types", system.topology.types);
  visit("charges", system.topology.charges);
  visit("masses", system.masses);
  visit("positions", system.positions);
  visit("velocities", system.velocities);
}

/// The same for the keys that a state may lack.
template <class State, class Visit>
void each_optional_field(State& state, const Visit& visit) {
  visit("precision", state.precision);
  visit("log_every", state.log_interval);
  visit("trajectory_every", state.trajectory_interval);
  visit("checkpoint_seconds", state.checkpoint_seconds);
  visit("last_step", state.last_step);
}

/// The same for those that may also be null.
template <class State, class Visit>
void each_nullable_field(State& state, const Visit& visit) {
  visit("pme", state.mesh);
  visit("potential", state.potential);
  visit("files", state.files);
}

/// A run in float writes velocities that a float holds exactly, and one in double does not.
std::string precision_of(const support::vectors& velocities) {
  const auto fits_float = [](const sp::vec3<double>& each) {
    return each.x == static_cast<float>(each.x) && each.y == static_cast<float>(each.y) &&
           each.z == static_cast<float>(each.z);
  };
  return std::all_of(velocities.begin(), velocities.end(), fits_float) ? "float" : "double";
}

md_state from_json(const nlohmann::json& file) {
  if (file.at("format") != format_name) throw sp::error{"its format is " + file.at("format").dump()};
  if (file.at("version") != format_version)
    throw sp::error{"its version is " + file.at("version").dump() + ", and this program reads version 1"};
  md_state state;
  support::system& system = state.given.system;
  each_field(state, [&](const char* key, auto& member) { file.at(key).get_to(member); });
  state.precision = precision_of(system.velocities);
  each_optional_field(state, [&](const char* key, auto& member) { member = file.value(key, member); });
  each_nullable_field(state, [&]<class T>(const char* key, std::optional<T>& member) {
    if (file.contains(key) && !file.at(key).is_null()) member = file.at(key).get<T>();
  });
  state.given.units = units_named(file.at("units"));
  system.box = {file.at("box").at(0), file.at("box").at(1), file.at("box").at(2)};
  if (system.water.site_offset != 0) system.model.tip4p = system.water;
  require(state.precision == "float" || state.precision == "double", "its precision is ", state.precision);
  require(state.given.species.size() == system.model.sigma.size(), "it needs one species for each type");
  input_options options;
  options.coulomb_cutoff = system.model.coulomb.cutoff;
  options.rule = file.at("rule");
  options.tolerance = system.model.coulomb.tolerance;
  options.tail = system.model.lennard_jones.tail_correction;
  require(options.rule == "geometric" || options.rule == "arithmetic", "its rule is ", options.rule);
  choose_methods(state.given, options);
  return state;
}

}  // namespace

std::string to_json(const md_state& state) {
  const support::system& system = state.given.system;
  nlohmann::json file{
      {"format", format_name},
      {"version", format_version},
      {"units", state.given.units.name},
      {"box", {system.box.edge(0), system.box.edge(1), system.box.edge(2)}},
      {"rule", system.model.lennard_jones.rule == sp::combination_rule::geometric ? "geometric" : "arithmetic"}};
  const auto store = [&](const char* key, const auto& member) { file[key] = member; };
  each_field(state, store);
  each_optional_field(state, store);
  each_nullable_field(state, [&](const char* key, const auto& member) {
    store(key, member ? nlohmann::json(*member) : nlohmann::json(nullptr));
  });
  return file.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

md_state read_state(const std::string& path) {
  std::ifstream in{path};
  if (!in) throw sp::file_error{path, 0, "cannot be opened"};
  try {
    return from_json(nlohmann::json::parse(in));
  } catch (const std::exception& cause) {
    throw sp::file_error{path, 0, std::string{"is no state that md can continue from: "} + cause.what()};
  }
}

}  // namespace examples
