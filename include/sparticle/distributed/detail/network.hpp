#pragma once

// All of the library's MPI calls. After the start none blocks: each wait also listens for word that a rank has failed.

#include <mpi.h>

#include <array>
#include <chrono>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

#include <sparticle/core/error.hpp>
#include <sparticle/core/portable.hpp>
#include <sparticle/distributed/rank_error.hpp>

namespace sparticle::detail {

/// A type that may be sent as its bytes. `std::is_trivially_copyable` would be too strict: with g++ 15's library, nvcc
/// denies that a `std::optional` is trivially constructed from another.
template <class T>
concept sendable = std::is_trivially_copy_assignable_v<T> && std::is_trivially_destructible_v<T>;

inline void check_mpi(int status, const char* what) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> cause{};
  int length = 0;
  MPI_Error_string(status, cause.data(), &length);
  throw vendor_error{status, text("cannot ", what, ": ", std::string{cause.data()})};
}

/// Keeps memory alive for ever. After a failure, MPI or another process may still use it at any later time.
inline void abandon(std::shared_ptr<const void> memory) noexcept {
  static_cast<void>(new (std::nothrow) std::shared_ptr<const void>{std::move(memory)});  // NOLINT(*-NewDeleteLeaks)
}

/// Requests in flight, with the owner of the memory that they use.
struct requests : pinned {
  std::vector<MPI_Request> handles;
  std::shared_ptr<const void> memory;

  explicit requests(std::shared_ptr<const void> owner = {}) : memory{std::move(owner)} {}
  ~requests() {
    if (!handles.empty()) abandon(memory);
  }

  [[nodiscard]] MPI_Request* next() { return &handles.emplace_back(MPI_REQUEST_NULL); }
};

class network : pinned {
 public:
  explicit network(MPI_Comm given) {
    int started = 0;
    int ended = 0;
    check_mpi(MPI_Initialized(&started), "query MPI");
    check_mpi(MPI_Finalized(&ended), "query MPI");
    if (started == 0 || ended != 0)
      throw state_error{"a communicator can be made only between MPI_Init and MPI_Finalize"};
    require(given != MPI_COMM_NULL, "the MPI communicator is null");
    check_mpi(MPI_Comm_dup(given, &handle_), "duplicate the communicator");
    check_mpi(MPI_Comm_set_errhandler(handle_, MPI_ERRORS_RETURN), "set an error handler");
    check_mpi(MPI_Comm_rank(handle_, &rank_), "read the rank");
    check_mpi(MPI_Comm_size(handle_, &size_), "count the ranks");

    MPI_Comm node = MPI_COMM_NULL;
    int lowest = rank_;
    check_mpi(MPI_Comm_split_type(handle_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &node), "find this node");
    check_mpi(MPI_Bcast(&lowest, 1, MPI_INT, 0, node), "name this node");
    check_mpi(MPI_Comm_free(&node), "free a communicator");
    nodes_.resize(size_);
    check_mpi(MPI_Allgather(&lowest, 1, MPI_INT, nodes_.data(), 1, MPI_INT, handle_), "list the nodes");
  }

  /// Frees the communicator, except after a failure, when messages may still be under way on it.
  ~network() {
    int ended = 0;
    if (MPI_Finalized(&ended) != MPI_SUCCESS || ended != 0) return;
    if (std::uncaught_exceptions() > exceptions_) note_unwinding();
    if (!failure_ && !news_) MPI_Comm_free(&handle_);
  }

  [[nodiscard]] int rank() const noexcept { return rank_; }
  [[nodiscard]] int size() const noexcept { return size_; }
  [[nodiscard]] bool shares_node(int other) const { return nodes_[other] == nodes_[rank_]; }

  /// Runs `work`, and tells all other ranks if it throws.
  template <class Work>
  auto announcing(const Work& work) {
    refuse_after_failure();
    const std::unique_ptr<int, void (*)(int*)> open{&++open_calls_, [](int* calls) { --*calls; }};
    try {
      return work();
    } catch (const std::exception& cause) {
      announce(cause.what());
      throw;
    } catch (...) {
      announce("an exception of an unknown type");
      throw;
    }
  }

  /// Runs a collective call, and counts it once it has succeeded.
  template <class Work>
  auto guard(const Work& work) {
    if constexpr (std::is_void_v<decltype(work())>) {
      announcing(work);
      ++calls_done_;
    } else {
      auto result = announcing(work);
      ++calls_done_;
      return result;
    }
  }

  /// Tells the other ranks that an exception is destroying an object that they share with this one. Within a collective
  /// call it does nothing, since that call will announce the exception's own message.
  void note_unwinding() noexcept {
    if (open_calls_ == 0) announce("an exception has destroyed its calculator or communicator");
  }

  /// Has the next call throw another rank's error, which a destructor has caught and could not throw itself.
  void postpone_rank_error() noexcept { postponed_ = news_.has_value(); }

  /// Reserves `count` tags that nothing else uses, and returns the first. All ranks must ask in the same order.
  [[nodiscard]] int reserve_tags(int count) {
    if (next_tag_ + count > 32767) next_tag_ = first_free_tag;  // The least MPI_TAG_UB.
    return std::exchange(next_tag_, next_tag_ + count);
  }

  void send(requests& pending, const void* data, std::size_t bytes, int peer, int tag) const {
    check_mpi(MPI_Isend(data, counted(bytes), MPI_BYTE, peer, tag, handle_, pending.next()), "send a message");
  }

  void receive(requests& pending, void* data, std::size_t bytes, int peer, int tag) const {
    check_mpi(MPI_Irecv(data, counted(bytes), MPI_BYTE, peer, tag, handle_, pending.next()), "receive a message");
  }

  /// Waits until the requests are complete. Throws `rank_error` if another rank fails first.
  void wait(requests& pending) {
    const clock::time_point began = clock::now();
    while (!pending.handles.empty()) {
      int done = 0;
      check_mpi(
          MPI_Testall(static_cast<int>(pending.handles.size()), pending.handles.data(), &done, MPI_STATUSES_IGNORE),
          "wait for messages");
      if (done != 0) break;
      listen();
      // In a long wait, the rank that is awaited may need this core.
      if (clock::now() > began + std::chrono::milliseconds{5})
        std::this_thread::sleep_for(std::chrono::microseconds{100});
    }
    pending.handles.clear();
  }

  /// Combines the ranks' values, element by element.
  template <class T>
    requires std::is_same_v<T, double> || std::is_same_v<T, std::uint64_t>
  [[nodiscard]] std::vector<T> reduce(std::vector<T> values, MPI_Op operation) {
    return collective(std::move(values), [&](std::vector<T>& all, MPI_Request* request) {
      return MPI_Iallreduce(MPI_IN_PLACE, all.data(), counted(all.size()),
                            std::is_same_v<T, double> ? MPI_DOUBLE : MPI_UINT64_T, operation, handle_, request);
    });
  }

  [[nodiscard]] bool any(bool here) { return reduce<double>({here ? 1.0 : 0.0}, MPI_MAX)[0] != 0; }
  void barrier() { static_cast<void>(any(false)); }

  template <class T>
  [[nodiscard]] T broadcast(const T& value, int root) {
    static_assert(sendable<T>);
    return collective(std::vector{value}, [&](std::vector<T>& one, MPI_Request* request) {
      return MPI_Ibcast(one.data(), sizeof(T), MPI_BYTE, root, handle_, request);
    })[0];
  }

  /// Gives every rank the values of all ranks.
  template <class T>
  [[nodiscard]] std::vector<T> gather_everywhere(const T& value) {
    static_assert(sendable<T>);
    return collective(std::vector<T>(size_, value), [&](std::vector<T>& all, MPI_Request* request) {
      return MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, all.data(), sizeof(T), MPI_BYTE, handle_, request);
    });
  }

  /// Sends `outgoing[k]` to `to[k]`, and returns what each of `from` sent.
  template <class T>
  [[nodiscard]] std::vector<std::vector<T>> exchange(std::vector<std::vector<T>> outgoing, const std::vector<int>& to,
                                                     const std::vector<int>& from) {
    static_assert(sendable<T>);
    struct mail {
      std::vector<std::vector<T>> out, in;
      std::vector<std::size_t> out_sizes, in_sizes;
    };
    const auto held =
        std::make_shared<mail>(mail{std::move(outgoing), std::vector<std::vector<T>>(from.size()),
                                    std::vector<std::size_t>(to.size()), std::vector<std::size_t>(from.size())});
    requests sizes{held};
    requests contents{held};
    for (std::size_t k = 0; k < to.size(); ++k) {
      held->out_sizes[k] = held->out[k].size();
      send(sizes, &held->out_sizes[k], sizeof(std::size_t), to[k], size_tag);
      send(contents, held->out[k].data(), held->out[k].size() * sizeof(T), to[k], content_tag);
    }
    for (std::size_t k = 0; k < from.size(); ++k)
      receive(sizes, &held->in_sizes[k], sizeof(std::size_t), from[k], size_tag);
    wait(sizes);
    for (std::size_t k = 0; k < from.size(); ++k) {
      held->in[k].resize(held->in_sizes[k]);
      receive(contents, held->in[k].data(), held->in[k].size() * sizeof(T), from[k], content_tag);
    }
    wait(contents);
    return std::move(held->in);
  }

  /// Gives `root` the values of all ranks, one rank after the other. The other ranks get nothing.
  template <class T>
  [[nodiscard]] std::vector<T> gather(std::vector<T> values, int root) {
    std::vector<int> from;
    for (int other = 0; other < size_ && rank_ == root; ++other) from.push_back(other);
    std::vector<std::vector<T>> outgoing;
    outgoing.push_back(std::move(values));
    std::vector<T> all;
    for (const std::vector<T>& some : exchange(std::move(outgoing), {root}, from))
      all.insert(all.end(), some.begin(), some.end());
    return all;
  }

 private:
  static constexpr int failure_tag = 0;
  static constexpr int size_tag = 1;
  static constexpr int content_tag = 2;
  static constexpr int first_free_tag = 3;

  /// What a rank that has failed tells the others. It is short enough that MPI sends it without waiting for the
  /// receiver.
  struct failure_message {
    int rank;
    std::uint64_t calls_done;
    std::array<char, 1000> cause;
  };

  using clock = std::chrono::steady_clock;

  static int counted(std::size_t count) {
    require(count <= INT_MAX, "a message has ", count, " bytes; MPI's limit is ", INT_MAX);
    return static_cast<int>(count);
  }

  template <class T, class Start>
  std::vector<T> collective(std::vector<T> values, const Start& start) {
    const auto held = std::make_shared<std::vector<T>>(std::move(values));
    requests pending{held};
    check_mpi(start(*held, pending.next()), "start a collective call");
    wait(pending);
    return std::move(*held);
  }

  void refuse_after_failure() {
    if (std::exchange(postponed_, false) && news_) throw rank_error{news_->rank, news_->cause.data()};
    if (failure_) throw state_error{text("the ranks cannot go on after this error: ", *failure_)};
  }

  /// Looks for word that another rank has failed, and throws `rank_error` if so. Calls that the failed rank had
  /// completed are first completed here too, so that all ranks fail in the same call. That may take at most ten
  /// seconds, in case the ranks have not made the same calls.
  void listen() {
    int found = 0;
    check_mpi(MPI_Iprobe(MPI_ANY_SOURCE, failure_tag, handle_, &found, MPI_STATUS_IGNORE), "listen to the other ranks");
    if (found != 0) {
      failure_message message{};
      check_mpi(MPI_Recv(&message, sizeof(message), MPI_BYTE, MPI_ANY_SOURCE, failure_tag, handle_, MPI_STATUS_IGNORE),
                "receive another rank's error");
      if (!news_ || message.calls_done < news_->calls_done) news_ = message;
      heard_at_ = clock::now();
    }
    refuse_after_failure();
    if (!news_ || (news_->calls_done > calls_done_ && clock::now() < heard_at_ + std::chrono::seconds{10})) return;
    failure_ = news_->cause.data();
    throw rank_error{news_->rank, *failure_};
  }

  /// Tells all other ranks that this one has failed, unless a failure is known already.
  void announce(const char* cause) noexcept {
    if (failure_) return;
    try {
      failure_ = cause;
      const auto message = std::make_shared<failure_message>(failure_message{rank_, calls_done_, {}});
      failure_->copy(message->cause.data(), message->cause.size() - 1);
      requests pending{message};
      for (int other = 0; other < size_; ++other) {
        if (other != rank_) send(pending, message.get(), sizeof(failure_message), other, failure_tag);
      }
    } catch (const std::exception&) {
      MPI_Abort(handle_, 1);  // With no way to tell the others, they would wait for ever.
    }
  }

  MPI_Comm handle_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
  int next_tag_ = first_free_tag;
  int exceptions_ = std::uncaught_exceptions();
  std::vector<int> nodes_;  ///< By rank: the lowest rank on its node.
  int open_calls_ = 0;
  bool postponed_ = false;
  std::uint64_t calls_done_ = 0;
  std::optional<failure_message> news_;  ///< The earliest failure of another rank that this one has heard of.
  clock::time_point heard_at_;
  std::optional<std::string> failure_;  ///< The failure that has been thrown on this rank.
};

}  // namespace sparticle::detail
