#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <sparticle/core/copy.hpp>
#include <sparticle/core/detail/loops.hpp>
#include <sparticle/core/detail/scan.hpp>
#include <sparticle/evaluation/detail/atom_places.hpp>
#if defined(__CUDACC__)
#include <sparticle/core/detail/loops.cuh>
#include <sparticle/core/detail/scan.cuh>
#endif

namespace sparticle {

/// Something that a domain has twice: for its owned atoms alone, and for all that involves a ghost.
template <class Part>
struct domain_parts {
  Part local{};
  Part nonlocal{};
};

/// The atoms of one domain, the owned ones before the ghosts. It takes the domain's share from lists of the whole
/// system, which name atoms by id. All that happens in the executor's memory.
template <real T, executor Executor>
class domain_atoms {
  using space = typename Executor::space;
  template <class Element>
  using array = executor_buffer<Element, Executor>;

 public:
  /// Adds up numbers over all domains.
  using summation_type = std::function<std::vector<std::uint64_t>(std::vector<std::uint64_t>)>;

  /// For a system of so many atoms.
  domain_atoms(const Executor& executor, std::size_t whole_size, summation_type sum)
      : executor_{executor}, sum_{std::move(sum)}, last_copy_{executor.template allocate<int>(whole_size)} {}

  /// Takes the atoms' ids. They come in `runs` of so many, with the owned atoms first and no id twice in a run. With
  /// several domains it also needs their `positions`, which must stay valid while shares are taken, and the axes that
  /// are `cut`. The atoms of an entry must then be within `reach` of each other. Does not wait.
  void assign(array<std::int64_t> ids, const std::vector<std::size_t>& runs, const vec3<T>* positions, const box& cell,
              vec3<bool> cut, double reach) {
    ids_ = std::move(ids);
    cell_ = cell;
    detail::reserve(executor_, earlier_copy_, ids_.size(), ids_.size() / 8);
    executor_.zero_bytes(last_copy_.data(), last_copy_.size() * sizeof(int));
    detail::note_copy note{ids_.data(), 0, last_copy_.data(), earlier_copy_.data()};
    for (const std::size_t run : runs) {
      for_each(executor_, run, note);
      note.first += run;
    }
    places_ = {last_copy_.data(),
               earlier_copy_.data(),
               positions,
               static_cast<int>(runs.front()),
               detail::lattice<double>{detail::reduced(detail::opened(cell, cut))},
               reach};
  }

  [[nodiscard]] const Executor& executor() const noexcept { return executor_; }
  [[nodiscard]] view<const std::int64_t, space> ids() const noexcept { return ids_.view(); }
  [[nodiscard]] std::size_t size() const noexcept { return ids_.size(); }
  [[nodiscard]] std::size_t owned() const noexcept { return places_.owned; }
  [[nodiscard]] const box& cell() const noexcept { return cell_; }
  [[nodiscard]] const detail::atom_places<T>& places() const noexcept { return places_; }

  /// The values of the first `count` atoms, from an array by id. Does not wait.
  template <class Value>
  [[nodiscard]] array<Value> gather(const array<Value>& by_id, std::size_t count) const {
    auto found = executor_.template allocate<Value>(count);
    for_each(executor_, count, detail::gather_by_id<Value>{ids_.data(), by_id.data(), found.data()});
    return found;
  }

  /// This domain's entries of a list, in their order and with its own indices for their atoms. An entry has the ids as
  /// `int`s, so many bytes from its start as `offsets` says. It throws unless each entry falls to one domain, and names
  /// it as a `kind`. The call is collective, and waits.
  template <class Entry>
  [[nodiscard]] domain_parts<array<Entry>> share(const Entry* entries, std::size_t count,
                                                 const std::vector<int>& offsets, const char* kind) {
    static_assert(std::is_trivially_copyable_v<Entry>);
    detail::entry_list all{
        reinterpret_cast<const std::byte*>(entries), count, sizeof(Entry), static_cast<int>(offsets.size()), {}};
    std::ranges::copy(offsets, all.offsets.elements);
    detail::reserve(executor_, marks_, count);
    detail::take_entry<T> take{all, places_, static_cast<int>(last_copy_.size()), marks_.data()};
    const domain_parts<std::size_t> counts = mark(take, kind);
    domain_parts<array<Entry>> parts{executor_.template allocate<Entry>(counts.local),
                                     executor_.template allocate<Entry>(counts.nonlocal)};
    take.copies = true;
    take.local = reinterpret_cast<std::byte*>(parts.local.data());
    take.nonlocal = reinterpret_cast<std::byte*>(parts.nonlocal.data());
    for_each(executor_, count, take);
    executor_.synchronize();
    return parts;
  }

  /// The offsets of an entry that starts with so many ids.
  [[nodiscard]] static std::vector<int> leading(int atoms) {
    std::vector<int> offsets(atoms);
    for (int k = 0; k < atoms; ++k) offsets[k] = k * static_cast<int>(sizeof(int));
    return offsets;
  }

 private:
  /// Marks this domain's entries, counts them, and checks that the domains together have all.
  domain_parts<std::size_t> mark(const detail::take_entry<T>& take, const char* kind) {
    const std::size_t count = take.all.count;
    for_each(executor_, count, take);
    running_sum(executor_, scratch_, marks_.data(), count);
    const detail::word64 last = count > 0 ? detail::fetch(executor_, marks_.data() + count - 1) : 0;
    const domain_parts<std::size_t> own{last % take.with_ghosts, last / take.with_ghosts};
    const std::vector<std::uint64_t> sums = sum_({own.local + own.nonlocal, count, 1});
    detail::require(sums[1] == count * sums[2], "the ranks' lists differ in their number of entries of the kind ",
                    kind);
    if (sums[0] != count) refuse(take.all, kind);
    return own;
  }

  [[noreturn]] void refuse(const detail::entry_list& all, const char* kind) const {
    const auto marks = to_vector(executor_, marks_.view().slice(0, all.count));
    std::vector<std::uint64_t> times(all.count);
    for (std::size_t k = 0; k < all.count; ++k) times[k] = marks[k] != (k > 0 ? marks[k - 1] : 0) ? 1 : 0;
    times = sum_(std::move(times));
    const auto entry = std::ranges::find_if(times, [](std::uint64_t found) { return found != 1; }) - times.begin();
    std::string atoms;
    for (int k = 0; k < all.atoms; ++k) {
      const int id =
          detail::fetch(executor_, reinterpret_cast<const int*>(all.entries + entry * all.bytes + all.offsets[k]));
      detail::require(static_cast<std::size_t>(id) < last_copy_.size(), "a ", kind, " names atom ", id,
                      ", but there are ", last_copy_.size());
      atoms += detail::text(k > 0 ? ", " : "", id);
    }
    throw invalid_argument{detail::text("the atoms of the ", kind, " (", atoms,
                                        ") are too far apart; with several domains the limit is the cut-off plus the "
                                        "lists' outer buffer, ",
                                        places_.reach)};
  }

  Executor executor_;
  summation_type sum_;
  box cell_;
  array<std::int64_t> ids_;
  array<int> last_copy_;
  array<int> earlier_copy_;
  array<detail::word64> marks_;
  array<char> scratch_;
  detail::atom_places<T> places_{};
};

}  // namespace sparticle
