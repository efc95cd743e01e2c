#pragma once

// Charges that `set_charges` has given are in no topology, so they must follow their atoms to the next owner.

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include <sparticle/distributed/detail/network.hpp>
#include <sparticle/evaluation/detail/domain_atoms.hpp>

namespace sparticle::detail {

struct charge_request {
  std::int64_t id;
  std::size_t atom;  ///< On the rank that asks.
  double charge;
};

/// The charges of the atoms that a rank has owned so far.
template <real T>
struct known_charges {
  atom_places<T> places;
  const double* charges;

  SPARTICLE_HD bool look_up(std::int64_t id, double& charge) const {
    const int atom = places.own(id);
    if (atom >= 0) charge = charges[atom];
    return atom >= 0;
  }
};

template <real T>
struct keep_or_ask {
  known_charges<T> known;
  const std::int64_t* ids;
  double* charges;
  charge_request* requests;
  int* count;

  SPARTICLE_HD void operator()(std::size_t atom) const {
    if (!known.look_up(ids[atom], charges[atom])) requests[atomic_add(count, 1)] = {ids[atom], atom, 0};
  }
};

template <real T>
struct answer_request {
  known_charges<T> known;
  charge_request* requests;

  SPARTICLE_HD void operator()(std::size_t k) const { known.look_up(requests[k].id, requests[k].charge); }
};

struct take_answer {
  const charge_request* requests;
  double* charges;

  SPARTICLE_HD void operator()(std::size_t k) const { charges[requests[k].atom] = requests[k].charge; }
};

/// Finds the charges of the atoms that this rank now owns. The requests for those that have arrived go once round the
/// ranks, since the caller may have dealt the atoms out anew. The call is collective, and waits.
template <executor Executor, real T>
executor_buffer<double, Executor> follow_charges(network& ranks, const Executor& executor, known_charges<T> known,
                                                 view<const std::int64_t, typename Executor::space> ids) {
  auto charges = executor.template allocate<double>(ids.size());
  auto requests = executor.template allocate<charge_request>(ids.size());
  auto count = allocate_zeros<int>(executor, 1);
  for_each(executor, ids.size(), keep_or_ask<T>{known, ids.data(), charges.data(), requests.data(), count.data()});
  std::size_t size = fetch(executor, count.data());
  for (int round = 1; round <= ranks.size(); ++round) {
    requests =
        to_buffer(executor, ranks.exchange<charge_request>({to_vector(executor, requests.view().slice(0, size))},
                                                           {(ranks.rank() + 1) % ranks.size()},
                                                           {(ranks.rank() + ranks.size() - 1) % ranks.size()})[0]);
    size = requests.size();
    for_each(executor, size, answer_request<T>{known, requests.data()});
  }
  for_each(executor, size, take_answer{requests.data(), charges.data()});
  return charges;
}

}  // namespace sparticle::detail
