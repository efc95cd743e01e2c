#pragma once

// A half shell of ghosts: each pair of neighbouring domains is computed by one of the two, which sends forces back.

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include <sparticle/distributed/detail/border.hpp>
#include <sparticle/distributed/detail/channel.hpp>
#include <sparticle/evaluation/results.hpp>
#include <sparticle/particles/arrays.hpp>
#include <sparticle/particles/packing.hpp>

namespace sparticle::detail {

/// The directions in which this rank sends ghosts: those of a half shell that lead to another domain.
inline std::vector<direction> half_shell(const domain_grid& grid) {
  std::vector<direction> steps = all_directions();
  steps.resize(grid.has_domain() ? 13 : 0);
  const vec3<int> shape = grid.shape();
  std::erase_if(steps, [&](direction step) {
    return (step.x != 0 && shape.x == 1) || (step.y != 0 && shape.y == 1) || (step.z != 0 && shape.z == 1);
  });
  return steps;
}

/// What the pairs with a ghost have given the owned atoms, on all ranks. What was not computed is null.
template <real T>
struct halo_results {
  const int* place_of = nullptr;  ///< By atom, its place in the other arrays.
  const vec3<T>* forces = nullptr;
  const T* energies = nullptr;
  const T* potentials = nullptr;
  const symmetric_tensor* virials = nullptr;
};

struct atom_virial_field : field::holding<symmetric_tensor> {};

template <real T>
struct atom_energy_field : field::holding<T> {};

template <real T>
struct potential_field : field::holding<T> {};

/// The caller's positions of the listed atoms, as one end of a `transfer`.
template <real T, class Space>
struct listed_positions {
  input_vectors<Space> positions;
  const int* listed;

  template <class Field>
  [[nodiscard]] SPARTICLE_DETAIL_INLINE T at(const stretch& part, std::size_t /*field_offset*/, unsigned index) const {
    const int atom = listed[part.first + index / 3];
    const auto numbers = index % 3 == 0 ? positions.x : index % 3 == 1 ? positions.y : positions.z;
    return static_cast<T>(numbers.load(atom));
  }
};

template <real T, class Space>
struct copy_border {
  input_vectors<Space> from;
  const int* members;
  vec3<T>* to;

  SPARTICLE_HD void operator()(std::size_t k) const { to[k] = from.load(members[k]).template as<T>(); }
};

/// Exchanges the ghosts. The pairs with a ghost are those of the shell, which is the `border` and then the ghosts. All
/// its work is on one stream.
template <executor Executor, real T>
class halo {
  using space = typename Executor::space;
  using position = field::position<T>;
  using force = field::force<T>;
  using energy = atom_energy_field<T>;
  using potential = potential_field<T>;

 public:
  halo(const Executor& stream, const domain_grid& grid, const carriers<Executor>& choice)
      : grid_{grid},
        directions_{half_shell(grid)},
        lists_{stream},
        border_{stream},
        present_{stream},
        shell_{stream},
        forces_{stream},
        details_{stream},
        outward_{network_of(grid.ranks()), choice, stream, peers_along(grid, directions_)},
        homeward_{network_of(grid.ranks()), choice, stream, outward_.route().reversed()},
        labels_{network_of(grid.ranks()), choice, stream, outward_.route()},
        details_homeward_{network_of(grid.ranks()), choice, stream, homeward_.route()} {}

  /// Whether there is another domain to exchange with. If not, no other call may be made.
  [[nodiscard]] bool exists() const noexcept { return !directions_.empty(); }

  /// Chooses as ghosts the molecules whose anchors are within `depth` of a neighbouring domain, and fills `present` and
  /// `positions`. Waits for the stream and the neighbours.
  void choose(view<vec3<T>, space> anchors, view<const std::int64_t, space> ids, view<vec3<T>, space> owned,
              const box& cell, double depth) {
    cell_ = cell;
    has_details_ = false;
    owned_ = ids.size();
    border_.mark(anchors, grid_, cell, depth);
    lists_.select_ghosts(anchors, grid_.home(cell), directions_, depth);
    std::vector<std::vector<std::size_t>> outgoing;
    for (const std::size_t count : lists_.counts()) outgoing.push_back({count});
    ghost_counts_.clear();
    for (const auto& told :
         network_of(grid_.ranks()).exchange(std::move(outgoing), outward_.route().to, outward_.route().from))
      ghost_counts_.push_back(told[0]);
    ghosts_ = std::accumulate(ghost_counts_.begin(), ghost_counts_.end(), std::size_t{0});
    border_.connect(ghosts_, lists_);
    renew(present_, owned_ + ghosts_);
    renew(shell_, shell_size());
    renew(forces_, result_count());
    zero(forces_.template get<force>());

    const auto labels = present_.view().template with<field::id>();
    const auto places = present_.view().template with<position>();
    labels_.resize(labels, lists_.counts(), ghost_counts_);
    outward_.resize(places, lists_.counts(), ghost_counts_);
    homeward_.resize(forces_.view(), ghost_counts_, lists_.counts());
    sparticle::copy(stream(), ids, present_.template get<field::id>().slice(0, owned_));
    sparticle::copy(stream(), owned, present_.template get<position>().slice(0, owned_));
    pack(lists_, labels, {cell}, labels_.outbox());
    pack_positions(xyz(owned), cell);
    stream().synchronize();  // As in `channel::trade`.
    labels_.begin();
    outward_.begin();
    unpack(stream(), labels_.finish(), ghost_counts_, labels.slice(owned_, ghosts_));
    finish_positions();
    sparticle::copy(stream(), positions().slice(border_.size(), ghosts_),
                    present_.template get<position>().slice(owned_, ghosts_));
    stream().synchronize();
  }

  /// Takes the charges of the owned atoms and the ghosts, and gives each ghost its owner's. Waits for the stream and
  /// the neighbours.
  void fill_ghosts(view<double, space> charges) {
    static_assert(sizeof(double) == sizeof(field::id::value_type));
    const particle_view<space, field::charge<double>> all{charges.data(), charges.size()};
    pack(lists_, all, {cell_}, labels_.outbox());
    unpack(stream(), labels_.trade(), ghost_counts_, all.slice(owned_, ghosts_));
    stream().synchronize();
  }

  void begin_positions(input_vectors<space> owned, const box& cell) {
    pack_positions(owned, cell);
    outward_.begin();
  }

  void finish_positions() {
    unpack(stream(), outward_.finish(), ghost_counts_, shell_.view().slice(border_.size(), ghosts_));
  }

  /// Where the shell's pairs must leave their results. If there are no ghosts, the arrays stay zero. The first call for
  /// more than totals after a repartition waits for the neighbours.
  [[nodiscard]] force_outputs<space> outputs(output_level level) {
    force_outputs<space> found{.forces = xyz(forces_.template get<force>().slice(0, shell_size()))};
    if (level < output_level::per_atom) return found;
    if (!std::exchange(has_details_, true)) {
      renew(details_, result_count());
      each_detail([&](auto array) { zero(array); });
      details_homeward_.resize(details_.view(), ghost_counts_, lists_.counts());
    }
    found.atom_energies = details_.template get<energy>().slice(0, shell_size());
    found.potentials = details_.template get<potential>().slice(0, shell_size());
    if (level == output_level::atom_virials)
      found.atom_virials = details_.template get<atom_virial_field>().slice(0, shell_size());
    return found;
  }

  /// Sends the ghosts' results to their owners, and adds up all that the owned atoms have got.
  void return_results(output_level level) {
    const auto send = [&](channel<Executor>& home, auto fields) {
      pack_ghosts(stream(), fields.slice(border_.size(), ghosts_), ghost_counts_, home.outbox());
      home.begin();
      unpack(stream(), home.finish(), lists_.counts(), fields.slice(shell_size(), lists_.size()));
    };
    send(homeward_, forces_.view());
    border_.add_up(forces_.template get<force>().data());
    if (level < output_level::per_atom) return;
    send(details_homeward_, details_.view());
    each_detail([&](auto array) { border_.add_up(array.data()); });
  }

  [[nodiscard]] halo_results<T> results(output_level level) const {
    const vec3<T>* const forces = forces_.template get<force>().data();
    if (level < output_level::per_atom) return {border_.first_result(), forces};
    return {border_.first_result(), forces, details_.template get<energy>().data(),
            details_.template get<potential>().data(), details_.template get<atom_virial_field>().data()};
  }

  /// The owned atoms and then the ghosts, as they were when those were chosen.
  [[nodiscard]] const particle_set<Executor, position, field::id>& present() const noexcept { return present_; }

  /// Those of the shell.
  [[nodiscard]] view<vec3<T>, space> positions() { return shell_.template get<position>(); }
  [[nodiscard]] shell_map map() const noexcept { return border_.map(); }
  [[nodiscard]] std::size_t bytes_sent() const { return outward_.bytes_sent() + homeward_.bytes_sent(); }

 private:
  [[nodiscard]] const Executor& stream() const noexcept { return lists_.executor(); }
  [[nodiscard]] std::size_t shell_size() const noexcept { return border_.size() + ghosts_; }
  [[nodiscard]] std::size_t result_count() const noexcept { return shell_size() + lists_.size() + 1; }

  /// Growing would copy old values, which may never have been written.
  static void renew(auto& set, std::size_t size) {
    set.resize(0);
    set.resize(size);
  }

  void zero(auto array) const { stream().zero_bytes(array.data(), array.size() * sizeof(*array.data())); }

  void each_detail(const auto& visit) {
    visit(details_.template get<energy>());
    visit(details_.template get<potential>());
    visit(details_.template get<atom_virial_field>());
  }

  void pack_positions(input_vectors<space> owned, const box& cell) {
    const shift_options shift{cell};
    const stretches plan = lay_out(present_.view().template with<position>(), lists_, &shift);
    copy_fields<position>(stream(), listed_positions<T, space>{owned, lists_.indices().data()},
                          messages_in(outward_.outbox(), plan), plan);
    for_each(stream(), border_.size(), copy_border<T, space>{owned, border_.map().members, positions().data()});
  }

  const domain_grid& grid_;
  std::vector<direction> directions_;
  send_lists<Executor> lists_;
  border<Executor> border_;
  particle_set<Executor, position, field::id> present_;
  particle_set<Executor, position> shell_;
  particle_set<Executor, force> forces_;
  particle_set<Executor, energy, potential, atom_virial_field> details_;  ///< Empty until a caller wants those.
  bool has_details_ = false;
  box cell_;
  std::size_t owned_ = 0;
  std::size_t ghosts_ = 0;
  std::vector<std::size_t> ghost_counts_;
  channel<Executor> outward_;
  channel<Executor> homeward_;
  channel<Executor> labels_;  ///< For ids and charges.
  channel<Executor> details_homeward_;
};

}  // namespace sparticle::detail
