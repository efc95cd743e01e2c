#pragma once

// Makes one domain's topology from that of the whole system, which every rank has and which names atoms by id.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include <sparticle/core/detail/sort.hpp>
#include <sparticle/evaluation/detail/topology_check.hpp>
#include <sparticle/evaluation/detail/water_links.hpp>
#include <sparticle/evaluation/domain_atoms.hpp>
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

/// Lists the water of each oxygen, in any order. A molecule's ghosts come together, so its hydrogens are near.
template <real T>
struct list_water {
  const std::int64_t* ids;
  std::size_t first;
  const water_links* links;  ///< By id.
  atom_places<T> places;
  vec3<int>* waters;
  int* count;

  SPARTICLE_HD void operator()(std::size_t index) const {
    const auto atom = static_cast<int>(first + index);
    const water_links linked = links[ids[atom]];
    if (!linked.of_oxygen()) return;
    waters[atomic_add(count, 1)] = {atom, places.near(linked.first - 1, atom), places.near(linked.second - 1, atom)};
  }
};

/// The arrays of a domain's two topologies.
template <executor Executor>
struct domain_topology {
  template <class Element>
  using array = executor_buffer<Element, Executor>;
  using view_type = topology_view<typename Executor::space>;

  std::size_t owned = 0;
  array<int> types;
  array<double> charges;
  domain_parts<array<index_pair>> exclusions;
  domain_parts<array<scaled_index_pair>> scaled_pairs;
  array<vec3<int>> waters{};  ///< Those of the owned atoms come first.
  domain_parts<std::size_t> water_counts{};

  /// The owned atoms.
  [[nodiscard]] view_type local() const {
    return {.types = types.view().slice(0, owned),
            .charges = charges.view().slice(0, owned),
            .exclusions = exclusions.local,
            .scaled_pairs = scaled_pairs.local,
            .waters = waters.view().slice(0, water_counts.local),
            .scope = pair_scope::local};
  }

  /// The owned atoms and then the ghosts.
  [[nodiscard]] view_type nonlocal() const {
    return {.types = types,
            .charges = charges,
            .exclusions = exclusions.nonlocal,
            .scaled_pairs = scaled_pairs.nonlocal,
            .waters = waters.view().slice(0, water_counts.nonlocal),
            .ghosts = types.size() - owned,
            .scope = pair_scope::nonlocal};
  }
};

template <executor Executor>
class shared_topology {
  template <class Element>
  using array = executor_buffer<Element, Executor>;

 public:
  /// The domains' topologies have waters only if the model has charge sites.
  shared_topology(const Executor& executor, const topology& given, int type_count, bool charge_sites)
      : executor_{executor},
        whole_{checked(in_order(given), type_count)},
        types_{to_buffer(executor, whole_.types)},
        charges_{to_buffer(executor, whole_.charges)},
        exclusions_{upload_as<index_pair>(executor, whole_.exclusions)},
        scaled_pairs_{upload_as<scaled_index_pair>(executor, whole_.scaled_pairs)} {
    if (charge_sites) links_ = to_buffer(executor, link_waters(whole_.waters, size()));
  }

  [[nodiscard]] const topology& whole() const noexcept { return whole_; }
  [[nodiscard]] std::size_t size() const noexcept { return whole_.size(); }

  /// The call is collective, and waits for the executor.
  template <real T>
  [[nodiscard]] domain_topology<Executor> share(domain_atoms<T, Executor>& atoms) {
    domain_topology<Executor> result{atoms.owned(), atoms.gather(types_, atoms.size()),
                                     atoms.gather(charges_, atoms.size()), share_pairs(atoms, exclusions_),
                                     share_pairs(atoms, scaled_pairs_)};
    if (!links_.empty()) {
      result.waters = executor_.template allocate<vec3<int>>(atoms.size() / 3);
      auto count = allocate_zeros<int>(executor_, 1);
      list_water<T> list{atoms.ids().data(), 0, links_.data(), atoms.places(), result.waters.data(), count.data()};
      for_each(executor_, atoms.owned(), list);
      result.water_counts.local = fetch(executor_, count.data());
      list.first = atoms.owned();
      for_each(executor_, atoms.size() - atoms.owned(), list);
      result.water_counts.nonlocal = fetch(executor_, count.data());
    }
    executor_.synchronize();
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

  template <real T, class Pair>
  domain_parts<array<Pair>> share_pairs(domain_atoms<T, Executor>& atoms, const array<Pair>& all) {
    auto parts = atoms.share(all.data(), all.size(), atoms.leading(2), "excluded or scaled pair");
    for (array<Pair>* const pairs : {&parts.local, &parts.nonlocal}) sort(*pairs, atoms.size());
    return parts;
  }

  /// Brings pairs into the order that a `topology_view` needs.
  template <class Pair>
  void sort(array<Pair>& pairs, std::size_t atoms) {
    const std::size_t count = pairs.size();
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
  topology whole_;
  array<int> types_;
  array<double> charges_;
  array<index_pair> exclusions_;
  array<scaled_index_pair> scaled_pairs_;
  array<water_links> links_;
  array<char> scratch_;
};

}  // namespace sparticle::detail
