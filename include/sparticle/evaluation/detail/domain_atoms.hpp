#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <sparticle/core/copy.hpp>
#include <sparticle/core/detail/fingerprint.hpp>
#include <sparticle/core/detail/loops.hpp>
#include <sparticle/core/detail/scan.hpp>
#include <sparticle/evaluation/detail/atom_places.hpp>
#if defined(__CUDACC__)
#include <sparticle/core/detail/loops.cuh>
#include <sparticle/core/detail/scan.cuh>
#endif

namespace sparticle::detail {

/// Something that a domain has twice: for its owned atoms alone, and for its shell.
template <class Part>
struct domain_parts {
  Part local{};
  Part nonlocal{};
};

/// A list of the molecules' entries, such as bonds, sorted by the first atom that each names.
template <executor Executor>
struct entry_index {
  entry_list all{};
  const char* kind = "";
  std::uint64_t whole_count = 0;  ///< With all copies of the molecules.
  executor_buffer<int, Executor> starts{};
  executor_buffer<int, Executor> order{};
};

/// The offsets of an entry that starts with so many atoms.
inline std::vector<std::size_t> leading_atoms(int atoms) {
  std::vector<std::size_t> offsets(atoms);
  for (int k = 0; k < atoms; ++k) offsets[k] = k * sizeof(int);
  return offsets;
}

/// The atoms of one domain, the owned ones before the ghosts. It takes the domain's share from the lists of the
/// system's molecules. That happens in the executor's memory, with work and memory in proportion to the domain's atoms.
template <real T, executor Executor>
class domain_atoms {
  using space = typename Executor::space;
  template <class Element>
  using array = executor_buffer<Element, Executor>;

 public:
  /// Adds up numbers over all domains.
  using summation_type = std::function<std::vector<std::uint64_t>(std::vector<std::uint64_t>)>;

  /// `pattern` must outlive this object.
  domain_atoms(Executor executor, const id_pattern<Executor>& pattern, summation_type sum)
      : executor_{std::move(executor)}, pattern_{pattern}, sum_{std::move(sum)} {}

  /// Takes the ids of the atoms, with the owned ones first. With several domains it also needs their `positions`,
  /// which must stay valid while shares are taken, and the axes that are `cut`. The atoms of an entry must then be
  /// within `reach` of each other. Does not wait.
  void assign(view<const std::int64_t, space> ids, const shell_map& shell, const vec3<T>* positions, const box& cell,
              vec3<bool> cut, double reach) {
    size_ = ids.size();
    cell_ = cell;
    reserve(executor_, ids_, size_, size_ / 8);
    sparticle::copy(executor_, ids, ids_.view().slice(0, size_));
    places_ = {table_.fill(executor_, this->ids()),
               pattern_.resident(),
               positions,
               shell,
               lattice<double>{reduced(opened(cell, cut))},
               reach};
  }

  [[nodiscard]] const Executor& executor() const noexcept { return executor_; }
  [[nodiscard]] const id_pattern<Executor>& pattern() const noexcept { return pattern_; }
  [[nodiscard]] view<const std::int64_t, space> ids() const { return ids_.view().slice(0, size_); }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] std::size_t owned() const noexcept { return places_.shell.owned; }
  [[nodiscard]] std::size_t shell_size() const noexcept { return places_.shell.border + (size_ - owned()); }
  [[nodiscard]] const box& cell() const noexcept { return cell_; }
  [[nodiscard]] const atom_places<T>& places() const noexcept { return places_; }

  /// The values of the first `count` atoms. Does not wait.
  template <class Value>
  [[nodiscard]] array<Value> gather(const array<Value>& by_prototype, std::size_t count) const {
    auto found = executor_.template allocate<Value>(count);
    for_each(executor_, count, gather_by_prototype<T, Value>{places_, by_prototype.data(), found.data()});
    return found;
  }

  /// The shell's values, from those of all atoms. Does not wait.
  template <class Value>
  [[nodiscard]] array<Value> of_shell(const array<Value>& by_atom) const {
    auto found = executor_.template allocate<Value>(shell_size());
    for_each(executor_, found.size(), gather_shell<Value>{places_.shell, by_atom.data(), found.data()});
    return found;
  }

  /// Throws unless all domains have this hash of their entries of a `kind`. The call is collective.
  void require_same(std::uint64_t print, const char* kind) const {
    const std::uint64_t half = print >> 32;  // So that its sum does not overflow.
    const std::vector<std::uint64_t> sums = sum_({half, 1});
    require(sums[0] == half * sums[1], "the ranks' ", kind, "s differ; every rank must give those of the whole system");
  }

  /// Checks and sorts a list in the executor's memory, which must outlive the result. An entry has its atoms'
  /// prototypes as `int`s, so many bytes from its start as `offsets` says. Errors name it as a `kind`. The call is
  /// collective, and waits.
  template <class Entry>
  [[nodiscard]] entry_index<Executor> index(const Entry* entries, std::size_t count,
                                            const std::vector<std::size_t>& offsets, const char* kind) const {
    constexpr int bytes = sizeof(Entry);
    static_assert(std::is_trivially_copyable_v<Entry> && bytes % sizeof(int) == 0);
    entry_list all{reinterpret_cast<const int*>(entries), bytes / sizeof(int), static_cast<int>(offsets.size()), {}};
    for (int k = 0; k < all.atoms; ++k) all.offsets[k] = static_cast<int>(offsets[k] / sizeof(int));
    return sort(all, count, kind);
  }

  /// This domain's entries, with its own indices for their atoms. It throws unless each entry of the whole system falls
  /// to one domain. The call is collective, and waits.
  template <class Entry>
  [[nodiscard]] domain_parts<array<Entry>> share(const entry_index<Executor>& list) {
    if (list.whole_count == 0) return {};
    reserve(executor_, counts_, size_, size_ / 8);
    take_entries<T> take{list.all, list.starts.data(), static_cast<int>(list.starts.size()) - 1, list.order.data(),
                         places_,  counts_.data()};
    const domain_parts<std::size_t> counts = count(take, list);
    domain_parts<array<Entry>> parts{executor_.template allocate<Entry>(counts.local),
                                     executor_.template allocate<Entry>(counts.nonlocal)};
    take.copies = true;
    take.local = reinterpret_cast<int*>(parts.local.data());
    take.nonlocal = reinterpret_cast<int*>(parts.nonlocal.data());
    for_each(executor_, size_, take);
    return parts;
  }

 private:
  [[nodiscard]] entry_index<Executor> sort(const entry_list& resident, std::size_t count, const char* kind) const {
    const std::vector<int> words =
        to_vector(executor_, view<const int, space>{resident.entries, count * resident.words});
    entry_list all = resident;
    all.entries = words.data();
    std::uint64_t whole_count = 0;
    std::uint64_t print = 0;
    std::vector<int> starts;
    for (std::size_t entry = 0; entry < count; ++entry) {
      const int first = all.prototype(entry, 0);
      std::uint64_t of_entry = 0;
      for (int k = 0; k < all.atoms; ++k) {
        of_entry = hash_of(of_entry + all.prototype(entry, k));
        require(static_cast<std::size_t>(all.prototype(entry, k)) < pattern_.prototypes(), "a ", kind, " names atom ",
                all.prototype(entry, k), ", but there are ", pattern_.prototypes());
        pattern_.require_together(first, all.prototype(entry, k), kind);
      }
      print += of_entry;
      whole_count += pattern_.block_of(first).count;
      starts.resize(std::max(starts.size(), first + std::size_t{2}));
      ++starts[first];
    }
    require_same(print, kind);
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    std::vector<int> order(count);
    for (std::size_t entry = count; entry-- > 0;) order[--starts[all.prototype(entry, 0)]] = static_cast<int>(entry);
    return {resident, kind, whole_count, to_buffer(executor_, starts), to_buffer(executor_, order)};
  }

  /// Counts this domain's entries, and checks that the domains together have all.
  domain_parts<std::size_t> count(const take_entries<T>& take, const entry_index<Executor>& list) {
    for_each(executor_, size_, take);
    running_sum(executor_, scratch_, counts_.data(), size_);
    const word64 last = size_ > 0 ? fetch(executor_, counts_.data() + size_ - 1) : 0;
    const domain_parts<std::size_t> own{last % take.with_ghosts, last / take.with_ghosts};
    if (sum_({own.local + own.nonlocal})[0] != list.whole_count) refuse(take, list);
    return own;
  }

  [[noreturn]] void refuse(take_entries<T> take, const entry_index<Executor>& list) const {
    auto counted = allocate_zeros<word64>(executor_, list.order.size());
    take.times = counted.data();
    for_each(executor_, size_, take);
    const std::vector<word64> own = to_vector(executor_, counted);
    const std::vector<std::uint64_t> times = sum_({own.begin(), own.end()});
    const auto words = to_vector(executor_, view<const int, space>{list.all.entries, times.size() * list.all.words});
    take.all.entries = words.data();
    const auto copies_of = [&](std::size_t entry) -> std::uint64_t {
      return pattern_.block_of(take.all.prototype(entry, 0)).count;
    };
    std::size_t entry = 0;
    while (entry + 1 < times.size() && times[entry] == copies_of(entry)) ++entry;
    std::string atoms;
    for (int k = 0; k < take.all.atoms; ++k) atoms += text(k > 0 ? ", " : "", take.all.prototype(entry, k));
    throw invalid_argument{text("the atoms of the ", list.kind, " (", atoms, ") are too far apart",
                                copies_of(entry) > 1 ? " in a copy of their molecule" : "",
                                "; with several domains the limit is the cut-off plus the lists' outer buffer, ",
                                places_.reach)};
  }

  Executor executor_;
  const id_pattern<Executor>& pattern_;
  summation_type sum_;
  box cell_;
  std::size_t size_ = 0;
  array<std::int64_t> ids_;
  id_table<Executor> table_;
  array<word64> counts_;
  array<char> scratch_;
  atom_places<T> places_{};
};

}  // namespace sparticle::detail
