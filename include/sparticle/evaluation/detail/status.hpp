#pragma once

// How kernels report trouble, and how a captured graph learns that it is out of date.

#include <cstddef>
#include <cstdint>
#include <utility>

#include <sparticle/core/buffer.hpp>
#include <sparticle/core/copy.hpp>
#include <sparticle/core/detail/atomics.hpp>
#include <sparticle/core/detail/loops.hpp>
#include <sparticle/core/error.hpp>
#include <sparticle/core/portable.hpp>

namespace sparticle::detail {

/// Of several faults, the kind that comes last here is reported, for its lowest atom. So a cause stands after the
/// faults that it leads to.
enum class fault : std::uint8_t {
  none,
  energy,
  force,
  overflow,
  coarse_mesh,
  outgrown_mesh,
  spent_list,
  left_brick,
  ran_away,
  outside_slab,
  broken_water,
  charge,
  position,
  no_such_atom,
  prune_overdue,
  rebuild_overdue,
  outgrown_list,
  box,
  stale_graph,
};

[[noreturn]] inline void throw_fault(word64 word) {
  const std::size_t atom = ~static_cast<std::uint32_t>(word);
  switch (static_cast<fault>(word >> 32)) {
    case fault::energy:
      throw state_error{"the energy or the virial of an added term is not finite"};
    case fault::no_such_atom:
      throw invalid_argument{text("an added term names atom ", static_cast<int>(atom), ", and there is no such atom")};
    case fault::force:
      throw atom_error{atom,
                       "its force is not finite; is it too near another atom, below a table's start, or outside the "
                       "range of an added term?"};
    case fault::overflow:
      throw atom_error{atom, "its force or energy overflows the fixed-point sums; is it too near another atom?"};
    case fault::coarse_mesh:
      throw state_error{
          "PME's mesh is too coarse for the new charges, and a graph cannot choose another; call rebuild(), and "
          "capture again"};
    case fault::outgrown_mesh:
      throw state_error{"the box has outgrown PME's mesh; call rebuild(), and capture any graph again"};
    case fault::spent_list:
      throw state_error{
          "atoms have moved too far for the checked list, and a graph cannot rebuild it; call rebuild() between "
          "replays"};
    case fault::outgrown_list:
      throw state_error{"the box has changed by more than the list's buffer; call rebuild()"};
    case fault::box:
      throw invalid_argument{
          "the box in the executor's memory spans no finite volume, or is periodic along other axes than before"};
    case fault::left_brick:
      throw atom_error{atom,
                       "it has moved beyond its rank's part of PME's mesh; give lists with a longer farthest_move, or "
                       "repartition more often"};
    case fault::ran_away:
      throw atom_error{atom, "it has moved by more than twice the cut-off since the pair list was rebuilt"};
    case fault::outside_slab:
      throw atom_error{atom, "along the open axis, it is more than the box's height away from another atom"};
    case fault::broken_water:
      throw atom_error{atom, "a hydrogen of this oxygen's water is more than twice the bond length away"};
    case fault::charge:
      throw atom_error{atom, "its charge is not finite"};
    case fault::position:
      throw atom_error{atom, "its position is not finite, or is over 1e9 cut-offs from the origin"};
    case fault::prune_overdue:
      throw state_error{
          "the pair list was used more often than prune_interval allows, or the box has shrunk by more than its "
          "inner buffer; call prune() in time"};
    case fault::rebuild_overdue:
      throw state_error{
          "the pair list was used more often than rebuild_interval allows; call rebuild() in time, or over MPI "
          "repartition()"};
    default:
      throw state_error{"a graph was replayed after generation() had changed; capture it again"};
  }
}

/// One calculator's state in the executor's memory. It never moves, so even a stale graph can read it.
struct status_block {
  word64 fault;
  unsigned generation;
  unsigned met_uncharged;  ///< Whether a list has ever loaded an atom with no charge.
  bool list_spent;         ///< Whether a checked list may miss a pair, or was loaded with bad input.
  bool has_energies;       ///< Whether the last evaluation summed them.
  bool mesh_too_coarse;    ///< Whether the charges have changed by more than PME's mesh allows for.
  bool mesh_outgrown;      ///< Whether a box that only the executor has seen has done so.
};

/// A kernel's access to the status block. The gate is open if the kernel was queued in the present generation. A kernel
/// of an older graph finds it closed and must return at once, since its other pointers may dangle.
struct gate {
  status_block* shared;
  unsigned generation;

  [[nodiscard]] SPARTICLE_DETAIL_INLINE bool open() const { return shared->generation == generation; }
  [[nodiscard]] SPARTICLE_DETAIL_INLINE bool failed() const { return shared->fault != 0; }

  /// `open()`, for the kernels of a call that can be captured without an evaluation, which would report a stale graph.
  [[nodiscard]] SPARTICLE_DETAIL_INLINE bool open_or_report() const {
    if (!open()) report(fault::stale_graph);
    return open();
  }

  SPARTICLE_DETAIL_INLINE void report(fault kind, std::size_t atom = 0) const {
    atomic_max(&shared->fault, (static_cast<word64>(kind) << 32) | ~static_cast<std::uint32_t>(atom));
  }
};

/// Sets one value unless the gate is closed, so that a graph may hold the assignment.
template <class T>
struct gated_assignment {
  gate status;
  T* target;
  T value;

  SPARTICLE_HD void operator()(std::size_t /*index*/) const {
    if (status.open_or_report()) *target = value;
  }
};

/// Owns a calculator's executor and status block.
template <executor Executor>
class monitor {
 public:
  explicit monitor(Executor executor)
      : executor_{std::move(executor)}, status_{allocate_zeros<status_block>(executor_, 1)} {}

  [[nodiscard]] const Executor& executor() const noexcept { return executor_; }
  [[nodiscard]] unsigned generation() const noexcept { return generation_; }
  [[nodiscard]] detail::gate gate() noexcept { return {status_.data(), generation_}; }

  /// Closes the gate of every graph captured so far. Comes before any change to what their kernels were given.
  void advance() {
    assign(executor_, &status_.data()->generation, generation_ + 1);
    ++generation_;
  }

  /// Makes room as `reserve` does, in storage that a graph may point to. If the storage moves, older graphs become
  /// stale.
  template <class T>
  void grow(executor_buffer<T, Executor>& storage, std::size_t size, std::size_t spare = 0) {
    if (storage.size() >= size) return;
    advance();
    reserve(executor_, storage, size, spare);
  }

  /// Copies the block to the host, and leaves any fault set. Waits.
  [[nodiscard]] status_block read() const { return fetch(executor_, status_.data()); }

  void clear_spent() { assign(executor_, &status_.data()->list_spent, false); }

  /// Throws the fault that the kernels have reported, if there is one, and clears it. Waits for the executor.
  void check() {
    refuse_capture("check()");
    const word64 word = read().fault;
    if (word == 0) return;
    executor_.zero_bytes(&status_.data()->fault, sizeof(word64));
    throw_fault(word);
  }

  void refuse_capture(const char* what) const {
    if (executor_.capturing()) throw state_error{text(what, " cannot be captured in a graph")};
  }

 private:
  Executor executor_;
  executor_buffer<status_block, Executor> status_;
  unsigned generation_ = 0;
};

}  // namespace sparticle::detail
