#pragma once

// Every rank runs every test. The program's one argument, after "--", names the transport.

#include <chrono>
#include <random>
#include <thread>

#include "support/ranks.hpp"
#include "tests/forces/fixtures.hpp"

namespace tests {

/// Each test takes a new one, since an error ends a communicator.
inline sp::communicator world() { return sp::communicator{MPI_COMM_WORLD}; }

/// Marks a test after which the library keeps message buffers for good, so that a leak check can leave it out.
inline boost::unit_test::label ends_in_error() { return boost::unit_test::label{"ends_in_error"}; }

inline sp::transport chosen_transport() {
  const auto& suite = boost::unit_test::framework::master_test_suite();
  return suite.argc > 1 ? programs::transport_named(suite.argv[1]) : sp::transport::automatic;
}

inline sp::domain_grid grid_of(const sp::communicator& ranks, const sp::box& cell, sp::domain_options options = {}) {
  options.transport = chosen_transport();
  return {ranks, cell, options};
}

#if defined(__CUDACC__)
template <int = 0>
__global__ void idle(long long cycles) {
  for (const long long began = clock64(); clock64() - began < cycles;) {
  }
}
#endif

/// Holds up the stream, this rank, both or neither, by up to 2 ms.
inline void dawdle([[maybe_unused]] const executor& on, std::mt19937& random) {
#if defined(__CUDACC__)
  if (random() % 3 == 0) idle<<<1, 1, 0, on.stream()>>>(static_cast<long long>(random() % 3'000'000));
#endif
  if (random() % 4 == 0) std::this_thread::sleep_for(std::chrono::microseconds{random() % 2000});
}

inline std::vector<sp::domain_options> with_and_without_a_pme_rank() {
  if (world().size() == 1) return {{}};
  return {{}, {.dedicated_pme_rank = true}};
}

/// Whichever rank notices, all must throw with the cause.
template <class Work>
void expect_refusal(std::string_view words, const Work& work) {
  BOOST_CHECK_EXCEPTION(work(), sp::error, says(words));
}

/// A short cut-off, so that small boxes take many ranks.
inline programs::system short_ranged(programs::system given) {
  given.model.lennard_jones.cutoff = given.model.coulomb.cutoff = 0.6;
  given.model.coulomb.tolerance = 1e-3;
  return given;
}

/// The atoms of a system start on the last rank with a domain.
template <sp::real T>
struct spread_subject {
  using position = sp::field::position<T>;

  executor on;
  programs::system system;
  sp::communicator ranks = world();
  sp::distributed_calculator<T, executor> calculator;
  support::placed_atoms<T, executor> atoms;

  explicit spread_subject(programs::system given, const sp::domain_options& options = {})
      : system{std::move(given)},
        calculator{support::make_distributed<T>(on, grid_of(ranks, system.box, options), system)},
        atoms{support::atoms_on<T>(on, ranks.rank() == calculator.grid().domains() - 1, system.positions)} {}

  void repartition() { calculator.repartition(atoms, system.box); }
  [[nodiscard]] auto positions() { return sp::xyz(atoms.template get<position>()); }
  [[nodiscard]] std::vector<std::int64_t> ids() const { return sp::to_vector(on, atoms.template get<sp::field::id>()); }

  /// Applies `change(id, position)` to this rank's atoms and to `system`.
  template <class Change>
  void move(const Change& change) {
    auto own = sp::to_vector(on, atoms.template get<position>());
    const std::vector<std::int64_t> own_ids = ids();
    for (std::size_t k = 0; k < own.size(); ++k)
      own[k] = change(own_ids[k], own[k].template as<double>()).template as<T>();
    sp::copy(on, own, atoms.template get<position>());
    on.synchronize();
    system.positions = support::by_id(ranks, system.positions.size(), own_ids, own);
  }

  evaluation operator()() {
    auto forces = on.template allocate<sp::vec3<T>>(atoms.size());
    calculator.compute(positions(), system.box, {.forces = sp::xyz(forces), .energies = true});
    const sp::energy_terms terms = calculator.energies();
    return {support::by_id(ranks, system.positions.size(), ids(), sp::to_vector(on, forces)), terms, {}, {}};
  }

  /// Evaluates, and has rank 0 compare with a converged sum. For a periodic system.
  void expect_tolerance() {
    const evaluation found = (*this)();
    if (ranks.rank() != 0) return;
    programs::system exact = system;
    exact.lists = {};
    exact.model.method = sp::coulomb_method::pme;
    exact.model.coulomb.cutoff = 1.5;
    exact.model.coulomb.parameters = support::fine_mesh(exact.box, 2.7, 1.6);
    const auto plain = support::make_calculator<double>(on, exact);
    BOOST_TEST(
        support::relative_error(found.forces, programs::evaluate(on, *plain, exact.positions, exact.box).forces) <=
        system.model.coulomb.tolerance);
  }

  /// Evaluates, and has rank 0 compare with one calculator that has the same PME parameters.
  void expect_single_rank_result() {
    const evaluation found = (*this)();
    if (ranks.rank() != 0) return;
    programs::system whole = system;
    whole.lists = {.outer_buffer = 0, .inner_buffer = 0};
    whole.model.coulomb.parameters = calculator.parameters();
    expect_same(found, programs::evaluate(on, *support::make_calculator<T>(on, whole), whole.positions, whole.box),
                sizeof(T) == 8 ? 1e-10 : accuracy<T>);
  }
};

}  // namespace tests
