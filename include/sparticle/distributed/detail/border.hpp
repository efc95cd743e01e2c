#pragma once

// The owned atoms that can meet a ghost, and the way back from the halo's results to the owned atoms.
//
// An array of those results has the border's, then the ghosts', then what the neighbours have returned for each atom
// that was sent, and last a zero. An atom may have several. They are chained, and added up in the chain's first.

#include <cstddef>
#include <limits>
#include <utility>

#include <sparticle/distributed/domain_grid.hpp>
#include <sparticle/evaluation/detail/atom_places.hpp>
#include <sparticle/particles/send_lists.hpp>

namespace sparticle::detail {

template <real T>
struct mark_border {
  const vec3<T>* anchors;
  domain inner;  ///< Only its upper faces count, since a half shell has a ghost only beyond one of those.
  int* marks;

  SPARTICLE_HD void operator()(std::size_t atom) const {
    const vec3<double> at = inner.box.to_fractional(anchors[atom].template as<double>() - inner.origin);
    marks[atom + 1] = at.x >= inner.high.x || at.y >= inner.high.y || at.z >= inner.high.z ? 1 : 0;
  }
};

struct list_border {
  const int* before;
  int zero;
  int* members;
  int* first_result;

  SPARTICLE_HD void operator()(std::size_t atom) const {
    const bool member = before[atom + 1] > before[atom];
    if (member) members[before[atom]] = static_cast<int>(atom);
    first_result[atom] = member ? before[atom] : zero;
  }
};

struct result_chains {
  const int* sent;  ///< The atoms of all send lists.
  int* first_result;
  int* next_result;  ///< By sent atom.
  int returned;      ///< Where their results start,
  int zero;          ///< and end.
};

/// Chains the results of one message, in which no atom stands twice.
struct chain_result {
  result_chains chains;
  std::size_t skipped;

  SPARTICLE_HD void operator()(std::size_t index) const {
    const std::size_t k = skipped + index;
    int& first = chains.first_result[chains.sent[k]];
    chains.next_result[k] = first;
    first = chains.returned + static_cast<int>(k);
  }
};

template <class Value>
struct add_chain {
  result_chains chains;
  Value* results;

  SPARTICLE_HD void operator()(std::size_t k) const {
    const int first = chains.returned + static_cast<int>(k);
    if (chains.first_result[chains.sent[k]] != first) return;
    Value sum = results[first];
    int next = chains.next_result[k];
    for (; next >= chains.returned && next < chains.zero; next = chains.next_result[next - chains.returned])
      sum += results[next];
    sum += results[next];
    results[first] = sum;
  }
};

/// All its work is on one stream.
template <executor Executor>
class border {
 public:
  explicit border(Executor stream) : stream_{std::move(stream)} {}

  /// Marks the molecules whose anchors are within `depth` of a face that has ghosts. Does not wait.
  template <real T>
  void mark(view<vec3<T>, typename Executor::space> anchors, const domain_grid& grid, const box& cell, double depth) {
    owned_ = anchors.size();
    domain inner = grid.home(cell);
    for (int axis = 0; axis < 3; ++axis) {
      const bool has_ghosts = grid.shape()[axis] > 1 && (cell.periodic()[axis] || inner.high[axis] < 1);
      inner.high[axis] = has_ghosts ? inner.high[axis] - depth / cell.height(axis) : std::numeric_limits<double>::max();
    }
    reserve(stream_, before_, owned_ + 1, owned_ / 8);
    stream_.zero_bytes(before_.data(), sizeof(int));
    for_each(stream_, owned_, mark_border<T>{anchors.data(), inner, before_.data()});
    running_sum(stream_, scratch_, before_.data(), owned_ + 1);
  }

  /// Lists the marked atoms, and chains the results. `sent` must not change while this object is used. Waits.
  void connect(std::size_t ghosts, const send_lists<Executor>& sent) {
    size_ = fetch(stream_, before_.data() + owned_);
    sent_ = sent.size();
    reserve(stream_, members_, size_, size_ / 8);
    reserve(stream_, first_result_, owned_, owned_ / 8);
    reserve(stream_, next_result_, sent_, sent_ / 8);
    chains_ = {sent.indices().data(), first_result_.data(), next_result_.data(), static_cast<int>(size_ + ghosts),
               static_cast<int>(size_ + ghosts + sent_)};
    for_each(stream_, owned_, list_border{before_.data(), chains_.zero, members_.data(), first_result_.data()});
    chain_result chain{chains_, 0};
    for (const std::size_t count : sent.counts()) {
      for_each(stream_, count, chain);
      chain.skipped += count;
    }
  }

  /// Adds up each owned atom's results, and leaves the sum at its `first_result`. Does not wait.
  template <class Value>
  void add_up(Value* results) const {
    for_each(stream_, sent_, add_chain<Value>{chains_, results});
  }

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] const int* first_result() const noexcept { return first_result_.data(); }
  [[nodiscard]] shell_map map() const noexcept {
    return {before_.data(), members_.data(), static_cast<int>(size_), static_cast<int>(owned_)};
  }

 private:
  Executor stream_;
  std::size_t owned_ = 0;
  std::size_t size_ = 0;
  std::size_t sent_ = 0;
  executor_buffer<int, Executor> before_;
  executor_buffer<int, Executor> members_;
  executor_buffer<int, Executor> first_result_;
  executor_buffer<int, Executor> next_result_;
  executor_buffer<char, Executor> scratch_;
  result_chains chains_{};
};

}  // namespace sparticle::detail
