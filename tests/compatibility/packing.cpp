#include <cstddef>
#include <cstdint>
#include <vector>

#include <sparticle/particles/packing.hpp>
#if defined(__CUDACC__)
#include <sparticle/particles/packing.cuh>
#endif

#include "client.hpp"

struct spin {
  using value_type = short;
};

static_assert(sp::particle_field<spin> && sp::particle_field<sp::field::velocity<float>> &&
              sp::particle_field<sp::field::charge<float>>);
static_assert(sp::particle_field<sp::field::molecule> && sp::particle_field<sp::field::type> &&
              sp::particle_field<sp::field::group_mask> && sp::particle_field<sp::field::image>);

void use_packing(const backend& executor) {
  using point = sp::vec3<double>;
  using position = sp::field::position<double>;
  using force = sp::field::force<double>;
  sp::particle_set<backend, position, force, sp::field::id> atoms{executor, 2};
  const std::vector<point> start{{-0.5, 1, 1}, {2, 1, 1}};
  const std::vector<point> pushes{{1, 0, 0}, {1, 0, 0}};
  const std::vector<std::int64_t> ids{7, 8};
  sp::copy(executor, start, atoms.view().get<position>());
  sp::copy(executor, pushes, atoms.view().get<force>());
  sp::copy(executor, ids, atoms.view().get<sp::field::id>());
  const sp::domain home{.box = sp::box::cubic(4), .origin = {}, .low = {0, 0, 0}, .high = {1, 1, 1}};
  const sp::shift_options shift{.box = home.box, .box_rate = {}};
  auto message = executor.allocate<std::byte>(1024);

  // The first atom leaves through one face, and comes back through the other.
  sp::send_lists lists{executor};
  lists.select_leaving(atoms.view().get<position>(), home, sp::all_directions());
  const std::vector<std::size_t> counts = lists.counts();
  const auto refusal =
      thrown<sp::buffer_too_small>([&] { sp::pack(lists, atoms.view(), shift, message.view().slice(0, 1)); });
  EXPECT(lists.size() == 1 && refusal.needed() == sp::message_bytes(atoms.view(), 1));
  sp::pack(lists, atoms.view(), shift, message);
  atoms.resize(lists.remove_leaving(atoms.view()));
  sp::unpack(executor, message, counts, atoms.append(1));
  EXPECT(sp::to_vector(executor, atoms.view().get<sp::field::id>()) == std::vector<std::int64_t>{8, 7});

  const std::vector<sp::direction> along_x = sp::directions_along(0);
  lists.select_ghosts(atoms.view().get<position>(), home, along_x, 1.0);
  EXPECT(sp::to_vector(executor, lists.indices()) == std::vector{1} && lists.shifts()[1].x == -1);
  const auto ghosts = atoms.append(1);
  const auto owned = atoms.view().slice(0, 2);
  sp::copy_to_ghosts(lists, owned, shift, ghosts);
  const sp::particle_view<space, force> ghost_forces{ghosts.get<force>().data(), 1};
  sp::add_from_ghosts(lists, ghost_forces, owned.with<force>());
  sp::pack_ghosts(executor, ghost_forces, lists.counts(), message);
  sp::add_packed(lists, message, owned.with<force>());
  EXPECT(sp::to_vector(executor, ghosts.get<position>())[0].x == -0.5 && atoms.size() == 3);
  EXPECT(sp::to_vector(executor, owned.get<force>())[1].x == 3);
}

int main() { return run(use_packing); }
