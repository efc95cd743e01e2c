#pragma once

// Makes one domain's topology from that of the system's molecules, which every rank has.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include <sparticle/core/detail/sort.hpp>
#include <sparticle/evaluation/detail/domain_atoms.hpp>
#include <sparticle/evaluation/detail/topology_check.hpp>
#include <sparticle/evaluation/detail/water_links.hpp>
#if defined(__CUDACC__)
#include <sparticle/core/detail/sort.cuh>
#endif

namespace sparticle::detail {

/// Gives each atom its leader, whose position decides which rank owns it. That is the oxygen for the atoms of a water,
/// and else the atom itself.
inline std::vector<int> leaders_of(const std::vector<water_molecule>& waters, std::size_t atoms) {
  static_cast<void>(link_waters(waters, atoms));
  std::vector<int> leaders(atoms);
  std::iota(leaders.begin(), leaders.end(), 0);
  for (const auto& [oxygen, hydrogens] : waters) leaders[hydrogens[0]] = leaders[hydrogens[1]] = oxygen;
  return leaders;
}

SPARTICLE_HD inline index_pair& atoms_of(index_pair& pair) { return pair; }
SPARTICLE_HD inline index_pair& atoms_of(scaled_index_pair& pair) { return pair.atoms; }

/// Puts a pair's smaller index first, and makes the key by which it is sorted.
template <class Pair>
struct key_pair {
  Pair* pairs;
  int index_bits;
  std::uint64_t* keys;
  std::uint32_t* order;

  SPARTICLE_HD void operator()(std::size_t k) const {
    index_pair& atoms = atoms_of(pairs[k]);
    if (atoms.second < atoms.first) atoms = {atoms.second, atoms.first};
    keys[k] = static_cast<std::uint64_t>(atoms.first) << index_bits | static_cast<std::uint64_t>(atoms.second);
    order[k] = static_cast<std::uint32_t>(k);
  }
};

template <class Pair>
struct reorder_pair {
  const Pair* from;
  const std::uint32_t* order;
  Pair* to;

  SPARTICLE_HD void operator()(std::size_t k) const { to[k] = from[order[k]]; }
};

/// Lists the water of each oxygen among the owned atoms or in the shell, in any order. A molecule is whole in both.
template <real T>
struct list_water {
  const water_links* links;  ///< By prototype.
  atom_places<T> places;
  bool of_shell;
  vec3<int>* waters;
  int* count;

  SPARTICLE_HD void operator()(std::size_t index) const {
    const auto oxygen = static_cast<int>(index);
    const int atom = of_shell ? places.shell.atom_at(oxygen) : oxygen;
    const water_links linked = links[places.prototype(atom)];
    if (!linked.of_oxygen()) return;
    const auto hydrogen = [&](int link) {
      const int found = places.near(places.id(atom) - places.prototype(atom) + link - 1, atom);
      return of_shell && found >= 0 ? places.shell.index_of(found) : found;
    };
    waters[atomic_add(count, 1)] = {oxygen, hydrogen(linked.first), hydrogen(linked.second)};
  }
};

/// The arrays of a domain's two topologies.
template <executor Executor>
struct domain_topology {
  template <class Element>
  using array = executor_buffer<Element, Executor>;
  using view_type = topology_view<typename Executor::space>;

  std::size_t owned = 0;
  domain_parts<array<int>> types{};  ///< The local ones of these two go on with the ghosts'.
  domain_parts<array<double>> charges{};
  domain_parts<array<index_pair>> exclusions{};
  domain_parts<array<scaled_index_pair>> scaled_pairs{};
  domain_parts<array<vec3<int>>> waters{};

  /// The owned atoms.
  [[nodiscard]] view_type local() const {
    return {.types = types.local.view().slice(0, owned),
            .charges = charges.local.view().slice(0, owned),
            .exclusions = exclusions.local,
            .scaled_pairs = scaled_pairs.local,
            .waters = waters.local,
            .scope = pair_scope::local};
  }

  /// The shell.
  [[nodiscard]] view_type nonlocal() const {
    return {.types = types.nonlocal,
            .charges = charges.nonlocal,
            .exclusions = exclusions.nonlocal,
            .scaled_pairs = scaled_pairs.nonlocal,
            .waters = waters.nonlocal,
            .ghosts = types.local.size() - owned,
            .scope = pair_scope::nonlocal};
  }
};

template <executor Executor, real T>
class shared_topology {
  template <class Element>
  using array = executor_buffer<Element, Executor>;

 public:
  /// `given` must be `in_order`. The domains' topologies have waters only if the model has charge sites. The call is
  /// collective.
  shared_topology(const domain_atoms<T, Executor>& atoms, topology given, int type_count, bool charge_sites)
      : executor_{atoms.executor()},
        molecules_{checked(std::move(given), type_count)},
        types_{to_buffer(executor_, molecules_.types)},
        charges_{to_buffer(executor_, molecules_.charges)},
        exclusions_{upload_as<index_pair>(executor_, molecules_.exclusions)},
        scaled_pairs_{upload_as<scaled_index_pair>(executor_, molecules_.scaled_pairs)},
        exclusion_index_{atoms.index(exclusions_.data(), exclusions_.size(), leading_atoms(2), "excluded pair")},
        scaled_index_{atoms.index(scaled_pairs_.data(), scaled_pairs_.size(), leading_atoms(2), "scaled pair")} {
    for (const auto& [oxygen, hydrogens] : molecules_.waters) {
      for (const int hydrogen : hydrogens) atoms.pattern().require_together(oxygen, hydrogen, "water");
    }
    if (charge_sites) links_ = to_buffer(executor_, link_waters(molecules_.waters, molecules_.size()));
    molecules_ = {std::move(molecules_.types), std::move(molecules_.charges), {}, {}, std::move(molecules_.waters)};
  }

  /// Without its pairs, which only the executor has.
  [[nodiscard]] const topology& molecules() const noexcept { return molecules_; }

  /// The call is collective. Its last work is still queued when it returns.
  [[nodiscard]] domain_topology<Executor> share(domain_atoms<T, Executor>& atoms) {
    domain_topology<Executor> result{atoms.owned(),
                                     {atoms.gather(types_, atoms.size())},
                                     {atoms.gather(charges_, atoms.size())},
                                     share_pairs<index_pair>(atoms, exclusion_index_),
                                     share_pairs<scaled_index_pair>(atoms, scaled_index_)};
    result.types.nonlocal = atoms.of_shell(result.types.local);
    result.charges.nonlocal = atoms.of_shell(result.charges.local);
    if (!links_.empty()) result.waters = {waters_of(atoms, false), waters_of(atoms, true)};
    return result;
  }

 private:
  /// Throws unless a calculator can take the topology, and gives every atom a type and a charge.
  static topology checked(topology atoms, int type_count) {
    const host_executor host;
    with_uploaded(host, atoms, [&](const auto& copy) { check_topology(host, copy, type_count); });
    require_whole(atoms, "a distributed calculator");
    static_cast<void>(link_waters(atoms.waters, atoms.size()));
    atoms.types.resize(atoms.size());
    atoms.charges.resize(atoms.size());
    return atoms;
  }

  [[nodiscard]] array<vec3<int>> waters_of(const domain_atoms<T, Executor>& atoms, bool of_shell) const {
    const std::size_t size = of_shell ? atoms.shell_size() : atoms.owned();
    auto waters = executor_.template allocate<vec3<int>>(size / 3);
    auto count = allocate_zeros<int>(executor_, 1);
    for_each(executor_, size, list_water<T>{links_.data(), atoms.places(), of_shell, waters.data(), count.data()});
    return to_buffer(executor_, waters.view().slice(0, fetch(executor_, count.data())));
  }

  template <class Pair>
  domain_parts<array<Pair>> share_pairs(domain_atoms<T, Executor>& atoms, const entry_index<Executor>& all) {
    auto parts = atoms.template share<Pair>(all);
    for (array<Pair>* const pairs : {&parts.local, &parts.nonlocal}) sort(*pairs, atoms.size());
    return parts;
  }

  /// Brings pairs into the order that a `topology_view` needs.
  template <class Pair>
  void sort(array<Pair>& pairs, std::size_t atoms) {
    const std::size_t count = pairs.size();
    if (count == 0) return;
    const auto bits = static_cast<int>(std::bit_width(atoms));
    auto keys = executor_.template allocate<std::uint64_t>(2 * count);
    auto order = executor_.template allocate<std::uint32_t>(2 * count);
    for_each(executor_, count, key_pair<Pair>{pairs.data(), bits, keys.data(), order.data()});
    const bool in_spare = sort_pairs<std::uint64_t, std::uint32_t>(
        executor_, scratch_, {keys.data(), keys.data() + count}, {order.data(), order.data() + count},
        static_cast<int>(count), 2 * bits);
    auto sorted = executor_.template allocate<Pair>(count);
    for_each(executor_, count, reorder_pair<Pair>{pairs.data(), order.data() + (in_spare ? count : 0), sorted.data()});
    pairs = std::move(sorted);
  }

  Executor executor_;
  topology molecules_;
  array<int> types_;
  array<double> charges_;
  array<index_pair> exclusions_;
  array<scaled_index_pair> scaled_pairs_;
  entry_index<Executor> exclusion_index_;
  entry_index<Executor> scaled_index_;
  array<water_links> links_;
  array<char> scratch_;
};

}  // namespace sparticle::detail
