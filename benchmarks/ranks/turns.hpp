#pragma once

// Two ways to time one of several ranks that share a card as if it had its own. Both replace MPI's calls through its
// profiling interface, so the library runs as it always does. Only one source file of a program may include this.

#include <mpi.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <utility>

#include <sparticle/distributed/communicator.hpp>

namespace bench {

/// While this is set, a rank sends nothing, and finds in its buffers what came last.
inline bool& muted() {
  static bool value = false;
  return value;
}

/// Has one rank after the other run `work` while the rest stand idle. The messages must be the same in each round, so
/// no atom may move.
inline void one_by_one(const sparticle::communicator& ranks, const std::function<void()>& work) {
  for (int turn = 0; turn < ranks.size(); ++turn) {
    ranks.run([] {});
    muted() = turn == ranks.rank();
    if (muted()) work();
    muted() = false;
  }
  ranks.run([] {});
}

/// A token that one rank of a node holds at a time. A rank hands it on whenever it waits for a message.
class token {
 public:
  /// `settle` must leave this rank's GPU idle, and the card with this rank. The call is collective.
  explicit token(std::function<void()> settle) : settle_{std::move(settle)} {
    MPI_Aint bytes = 0;
    int unit = 0;
    MPI_Win_allocate_shared(sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&taken_), &window_);
    *taken_ = 0;
    MPI_Win_shared_query(window_, 0, &bytes, &unit, static_cast<void*>(&taken_));
    MPI_Barrier(MPI_COMM_WORLD);
  }
  token(token&&) = delete;
  ~token() { MPI_Win_free(&window_); }

  /// Runs collective `work`, and returns the milliseconds for which this rank has held the token.
  double time(const std::function<void()>& work) {
    held_ = 0;
    take();
    in_use() = this;
    work();
    in_use() = nullptr;
    hand_on();
    return held_;
  }

  static token*& in_use() {
    static token* value = nullptr;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables): MPI's calls read it
    return value;
  }

  void take() {
    while (std::atomic_ref{*taken_}.exchange(1) != 0) {
      int found = 0;  // A peer may need this rank's help to get a message.
      PMPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    }
    settle_();
    since_ = std::chrono::steady_clock::now();
  }

  void hand_on() {
    settle_();
    held_ += std::chrono::duration<double, std::milli>{std::chrono::steady_clock::now() - since_}.count();
    std::atomic_ref{*taken_}.store(0);
  }

 private:
  std::function<void()> settle_;
  MPI_Win window_ = MPI_WIN_NULL;
  int* taken_ = nullptr;
  std::chrono::steady_clock::time_point since_;
  double held_ = 0;
};

}  // namespace bench

// NOLINTBEGIN(readability-identifier-naming,misc-definitions-in-headers,readability-inconsistent-declaration-parameter-name)
extern "C" {

int MPI_Isend(const void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm ranks, MPI_Request* request) {
  return PMPI_Isend(data, count, type, bench::muted() ? MPI_PROC_NULL : peer, tag, ranks, request);
}

int MPI_Irecv(void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm ranks, MPI_Request* request) {
  return PMPI_Irecv(data, count, type, bench::muted() ? MPI_PROC_NULL : peer, tag, ranks, request);
}

int MPI_Iallreduce(const void* from, void* to, int count, MPI_Datatype type, MPI_Op operation, MPI_Comm ranks,
                   MPI_Request* request) {
  return PMPI_Iallreduce(from, to, count, type, operation, bench::muted() ? MPI_COMM_SELF : ranks, request);
}

int MPI_Testall(int count, MPI_Request* requests, int* done, MPI_Status* statuses) {
  int status = PMPI_Testall(count, requests, done, statuses);
  bench::token* const held = bench::token::in_use();
  if (held == nullptr || *done != 0) return status;
  held->hand_on();
  while (status == MPI_SUCCESS && *done == 0) status = PMPI_Testall(count, requests, done, statuses);
  held->take();
  return status;
}
}
// NOLINTEND(readability-identifier-naming,misc-definitions-in-headers,readability-inconsistent-declaration-parameter-name)
