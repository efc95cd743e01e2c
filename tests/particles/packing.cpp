// Domains of one process that trade atoms through plain buffers, as a user's own transport would.

#include <algorithm>
#include <cmath>
#include <random>
#include <set>
#include <vector>

#include <sparticle/core/math.hpp>
#include <sparticle/particles/packing.hpp>
#if defined(__CUDACC__)
#include <sparticle/particles/packing.cuh>
#endif

#include "tests/support/backend.hpp"
#include "tests/support/memory.hpp"

using namespace tests;
namespace field = sp::field;
using point = sp::vec3<double>;

namespace {

/// A user's own field, of an awkward size.
struct flag {
  using value_type = char;
};

template <class T>
using atom_set =
    sp::particle_set<executor, flag, field::position<T>, field::velocity<T>, field::force<T>, field::id, field::image>;

constexpr std::int64_t first_id = (std::int64_t{1} << 40) + 1;

sp::box tilted(sp::vec3<bool> periodic = {true, true, true}) { return {{4, 0, 0}, {1, 4, 0}, {-1, 2, 4}, periodic}; }

std::vector<point> random_points(const sp::box& cell, std::size_t count, double from, double to) {
  std::mt19937 random{3};
  std::uniform_real_distribution<double> share{from, to};
  std::vector<point> points(count);
  for (point& each : points) each = cell.to_cartesian({share(random), share(random), share(random)});
  return points;
}

/// Atom k has the id `first_id` + k, and a flag and a velocity that follow from k.
template <class T>
atom_set<T> make_atoms(const executor& on, const std::vector<point>& positions) {
  atom_set<T> atoms{on, positions.size()};
  const auto fill = [&]<class Field>(Field, const auto& value) {
    std::vector<typename Field::value_type> values(positions.size());
    for (std::size_t k = 0; k < values.size(); ++k) values[k] = value(k);
    sp::copy(on, values, atoms.view().template get<Field>());
    on.synchronize();
  };
  fill(flag{}, [](std::size_t k) { return static_cast<char>(k % 101); });
  fill(field::position<T>{}, [&](std::size_t k) { return positions[k].as<T>(); });
  fill(field::velocity<T>{}, [](std::size_t k) { return sp::vec3<T>{static_cast<T>(k), 0, 1}; });
  fill(field::force<T>{}, [](std::size_t) { return sp::vec3<T>{1, 2, 4}; });
  fill(field::id{}, [](std::size_t k) { return first_id + static_cast<std::int64_t>(k); });
  fill(field::image{}, [](std::size_t) { return sp::vec3<int>{}; });
  return atoms;
}

template <class Field, class View>
auto read(const executor& on, const View& atoms) {
  return sp::to_vector(on, atoms.template get<Field>());
}

/// Requires that each atom has its own fields, and returns the atoms' numbers.
template <class T, class View>
std::vector<std::size_t> identify(const executor& on, const View& atoms, const sp::box& cell,
                                  const std::vector<point>& original, const sp::vec3<point>& box_rate = {}) {
  const auto flags = read<flag>(on, atoms);
  const auto positions = read<field::position<T>>(on, atoms);
  const auto velocities = read<field::velocity<T>>(on, atoms);
  const auto images = read<field::image>(on, atoms);
  std::vector<std::size_t> numbers;
  int wrong = 0;
  for (const std::int64_t id : read<field::id>(on, atoms)) {
    const std::size_t k = numbers.size();
    const auto number = numbers.emplace_back(id - first_id);
    const point image = images[k].template as<double>();
    const point velocity =
        velocities[k].template as<double>() + image.x * box_rate.x + image.y * box_rate.y + image.z * box_rate.z;
    const point unwrapped = positions[k].template as<double>() + cell.to_cartesian(image);
    const bool intact = flags[k] == static_cast<char>(number % 101) &&
                        velocity == point{static_cast<double>(number), 0, 1} &&
                        norm(unwrapped - original.at(number)) < 30 * sp::detail::epsilon<T>;
    wrong += intact ? 0 : 1;
  }
  BOOST_TEST(wrong == 0);
  return numbers;
}

/// 2 × 3 × 1 domains.
template <class T>
struct world {
  executor on;
  sp::box cell;
  std::vector<atom_set<T>> ranks;

  [[nodiscard]] static sp::vec3<int> place(int rank) { return {rank / 3, rank % 3, 0}; }

  [[nodiscard]] sp::domain home(int rank) const {
    const point at = place(rank).template as<double>();
    return {cell, {}, {at.x / 2, at.y / 3, 0}, {(at.x + 1) / 2, (at.y + 1) / 3, 1}};
  }

  void migrate(const std::vector<sp::direction>& directions) {
    std::vector<sp::executor_buffer<std::byte, executor>> buffers;
    std::vector<std::vector<std::size_t>> counts;
    sp::send_lists lists{on};
    for (int rank = 0; rank < 6; ++rank) {
      const auto atoms = ranks[rank].view();
      lists.select_leaving(atoms.template get<field::position<T>>(), home(rank), directions);
      std::size_t bytes = 0;
      for (const std::size_t count : counts.emplace_back(lists.counts())) bytes += message_bytes(atoms, count);
      pack(lists, atoms, {cell}, buffers.emplace_back(on.template allocate<std::byte>(bytes)));
      ranks[rank].resize(lists.remove_leaving(atoms));
    }
    for (int rank = 0; rank < 6; ++rank) {
      std::size_t offset = 0;
      for (std::size_t k = 0; k < directions.size(); ++k) {
        const sp::vec3<int> to = place(rank) + directions[k];
        const auto arrivals = ranks[(to.x + 2) % 2 * 3 + (to.y + 3) % 3].append(counts[rank][k]);
        const std::size_t bytes = message_bytes(arrivals, arrivals.size());
        unpack(on, buffers[rank].view().slice(offset, bytes), {arrivals.size()}, arrivals);
        offset += bytes;
      }
    }
  }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(packing)

BOOST_AUTO_TEST_CASE_TEMPLATE(migration_gives_each_atom_one_owner_with_all_its_fields, T, precisions) {
  for (const bool staged : {false, true}) {
    world<T> all{{}, tilted({true, true, !staged}), {}};
    // All atoms start on one rank, and reach the others, and beyond the box, in two rounds. Some lie on planes.
    auto original = random_points(all.cell, 3000, -0.3, 1.3);
    original.insert(original.end(), {{2, 0, 0}, {0, 0, 0}, {4, 0, 0}, {-1e-50, 0, 0}});
    for (int rank = 0; rank < 6; ++rank)
      all.ranks.push_back(make_atoms<T>(all.on, rank == 4 ? original : std::vector<point>{}));
    for (int round = 0; round < 3; ++round) {
      if (!staged) all.migrate(sp::all_directions());
      for (int axis = 0; axis < 3 && staged; ++axis) all.migrate(sp::directions_along(axis));
    }
    std::vector<int> owners(original.size());
    int astray = 0;
    for (int rank = 0; rank < 6; ++rank) {
      for (const std::size_t number : identify<T>(all.on, all.ranks[rank].view(), all.cell, original)) ++owners[number];
      for (const auto position : read<field::position<T>>(all.on, all.ranks[rank].view())) {
        const point at = all.cell.to_fractional(position.template as<double>());
        for (int axis = 0; axis < (staged ? 2 : 3); ++axis) {
          astray += at[axis] < all.home(rank).low[axis] || at[axis] >= all.home(rank).high[axis] ? 1 : 0;
        }
      }
    }
    BOOST_TEST(astray == 0);
    BOOST_TEST(std::count(owners.begin(), owners.end(), 1) == std::ssize(owners));
  }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(ghosts_are_the_images_near_the_box_and_return_their_forces, T, precisions) {
  const executor on;
  const sp::shift_options shift{tilted({true, false, true}), {{0.5, 0, 0}, {}, {0.25, 2, 0}}};
  const auto original = random_points(shift.box, 2000, 0, 1);
  std::vector<int> expected;
  for (const point position : original) {
    const point at = shift.box.to_fractional(position);
    const auto images = [&](int axis) {
      const double reach = 2.2 / shift.box.height(axis);
      return 1 + (at[axis] < reach ? 1 : 0) + (at[axis] >= 1 - reach ? 1 : 0);
    };
    expected.push_back(images(0) * images(2));
  }

  for (const bool direct : {false, true}) {
    auto atoms = make_atoms<T>(on, original);
    sp::send_lists lists{on};
    lists.select_ghosts(atoms.view().template get<field::position<T>>(), {shift.box}, sp::all_directions(), 2.2);
    const auto ghosts = atoms.append(lists.size());
    const auto owned = atoms.view().slice(0, 2000);
    auto buffer = on.allocate<std::byte>(1 << 20);
    if (direct) {
      copy_to_ghosts(lists, owned, shift, ghosts);
      add_from_ghosts(lists, ghosts.template with<field::force<T>>(), owned.template with<field::force<T>>());
    } else {
      pack(lists, owned, shift, buffer);
      unpack(on, buffer, lists.counts(), ghosts);
      pack_ghosts(on, ghosts.template with<field::force<T>>(), lists.counts(), buffer);
      add_packed(lists, buffer, owned.template with<field::force<T>>());
    }
    std::vector<int> copies(2000, 1);
    const auto numbers = identify<T>(on, ghosts, shift.box, original, shift.box_rate);
    for (const std::size_t number : numbers) ++copies[number];
    BOOST_TEST(copies == expected);
    BOOST_TEST(std::is_sorted(numbers.end() - static_cast<std::ptrdiff_t>(lists.counts()[23]), numbers.end()));
    std::vector<sp::vec3<T>> forces(2000);
    std::transform(expected.begin(), expected.end(), forces.begin(),
                   [](int count) { return T(count) * sp::vec3<T>{1, 2, 4}; });
    BOOST_TEST((read<field::force<T>>(on, owned) == forces));
    int astray = 0;
    for (const auto position : read<field::position<T>>(on, ghosts)) {
      const point at = shift.box.to_fractional(position.template as<double>());
      const double beyond = std::max((std::abs(at.x - 0.5) - 0.5) * shift.box.height(0),
                                     (std::abs(at.z - 0.5) - 0.5) * shift.box.height(2));
      astray += beyond < 0 || beyond > 2.2 ? 1 : 0;
    }
    BOOST_TEST(astray == 0);
  }
}

BOOST_AUTO_TEST_CASE(a_failed_allocation_loses_no_atom) {
  const auto original = random_points(tilted(), 100, 0, 1);
  const sp::domain home{tilted(), {}, {0, 0, 0}, {1, 1, 0.5}};
  const auto staying = static_cast<std::size_t>(std::count_if(
      original.begin(), original.end(), [&](point each) { return home.box.to_fractional(each).z < 0.5; }));
  fail_each_allocation([&](const executor& on, const auto& retry) {
    auto atoms = retry([&] { return make_atoms<float>(on, original); });
    retry([&] { std::ignore = atoms.append(1000); });
    BOOST_TEST(atoms.size() == 1100U);
    atoms.resize(100);
    auto lists = retry([&] { return sp::send_lists{on}; });
    atoms.resize(retry([&] {
      lists.select_leaving(atoms.view().template get<field::position<float>>(), home, sp::directions_along(2));
      return lists.remove_leaving(atoms.view());
    }));
    const auto numbers = identify<float>(on, atoms.view(), home.box, original);
    BOOST_TEST(std::set(numbers.begin(), numbers.end()).size() == staying);
    BOOST_TEST(atoms.size() == staying);
  });
}

BOOST_AUTO_TEST_CASE(what_is_refused_loses_no_atom) {
  const executor on;
  auto original = random_points(tilted(), 100, 0, 1);
  auto atoms = make_atoms<float>(on, original);
  const auto positions = atoms.view().get<field::position<float>>();
  const sp::domain home{tilted(), {}, {0, 0, 0}, {1, 1, 0.25}};
  sp::send_lists lists{on};
  BOOST_CHECK_EXCEPTION(lists.select_ghosts(positions, home, sp::all_directions(), 1.5), sp::invalid_argument,
                        says("is 1 thick"));
  BOOST_CHECK_EXCEPTION(lists.select_leaving(positions, home, {{0, 0, 1}}), sp::invalid_argument, says("no list"));
  BOOST_CHECK_THROW(std::ignore = lists.remove_leaving(atoms.view()), sp::state_error);

  lists.select_leaving(positions, home, sp::directions_along(2));
  const std::size_t needed = message_bytes(atoms.view(), lists.size());
  auto buffer = on.allocate<std::byte>(needed - 1);
  const auto names_the_size = [&](const sp::buffer_too_small& error) { return error.needed() == needed; };
  BOOST_CHECK_EXCEPTION(pack(lists, atoms.view(), {}, buffer), sp::invalid_argument, says("is open there"));
  BOOST_CHECK_EXCEPTION(pack(lists, atoms.view(), {home.box}, buffer), sp::buffer_too_small, names_the_size);
  BOOST_CHECK_THROW(unpack(on, buffer, {3}, atoms.view().slice(0, 2)), sp::invalid_argument);
  BOOST_TEST(identify<float>(on, atoms.view(), home.box, original).size() == 100U);

  original[63].y = NAN;
  auto spoiled = make_atoms<float>(on, original);
  BOOST_CHECK_EXCEPTION(lists.select_leaving(spoiled.view().get<field::position<float>>(), home, sp::all_directions()),
                        sp::atom_error, says("atom 63"));
}

BOOST_AUTO_TEST_SUITE_END()
