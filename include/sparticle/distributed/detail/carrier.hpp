#pragma once

// A carrier moves messages by one transport. This file has their interface, and the carrier that both back ends have.

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include <sparticle/core/host_executor.hpp>
#include <sparticle/distributed/detail/network.hpp>
#include <sparticle/distributed/domain_grid.hpp>

namespace sparticle::detail {

struct message {
  int peer;
  std::size_t offset;
  std::size_t bytes;
};

/// The messages on one side of an exchange, and the memory that they lie in.
struct mailbox {
  std::shared_ptr<std::byte> memory;
  std::vector<message> messages;

  [[nodiscard]] std::byte* at(const message& one) const { return memory.get() + one.offset; }
};

/// Moves the same messages again and again, in the order of one stream. Between two ranks they keep their order.
class carrier : pinned {
 public:
  static constexpr int tags = 4;  ///< How many MPI tags each carrier may use.

  virtual ~carrier() = default;

  /// Takes new sizes and addresses of the messages, for the same peers. Queued work may still use the old ones.
  virtual void connect(const mailbox& outgoing, const mailbox& incoming) = 0;

  /// Takes the outgoing messages back from the peers, so that work that is queued after this call may overwrite them.
  virtual void reclaim() {}

  /// Starts to send. The work that writes the outgoing messages must have been queued.
  virtual void begin() {}

  /// Completes the exchange, so that work that is queued after this call may read the incoming messages.
  virtual void finish() = 0;
};

/// Hands the executor's own memory to MPI, which knows nothing of streams, so the host waits for the stream first.
template <executor Executor>
class direct_carrier final : public carrier {
 public:
  direct_carrier(network& ranks, Executor stream, int tag) : ranks_{ranks}, stream_{std::move(stream)}, tag_{tag} {}

  void connect(const mailbox& outgoing, const mailbox& incoming) override {
    outgoing_ = outgoing;
    incoming_ = incoming;
    sends_.memory = outgoing.memory;
    receives_.memory = incoming.memory;
  }

  void begin() override {
    if constexpr (on_host) post();
  }

  void finish() override {
    if constexpr (!on_host) post();
    ranks_.wait(receives_);
    ranks_.wait(sends_);
  }

 private:
  static constexpr bool on_host = std::same_as<typename Executor::space, host_space>;

  void post() {
    stream_.synchronize();
    for (const message& one : incoming_.messages)
      ranks_.receive(receives_, incoming_.at(one), one.bytes, one.peer, tag_);
    for (const message& one : outgoing_.messages) ranks_.send(sends_, outgoing_.at(one), one.bytes, one.peer, tag_);
  }

  network& ranks_;
  Executor stream_;
  int tag_;
  mailbox outgoing_;
  mailbox incoming_;
  requests sends_;
  requests receives_;
};

/// Takes a buffer's array over, for owners that do not know its type.
template <class Buffer>
std::shared_ptr<std::byte> share(Buffer bytes) {
  const auto owner = std::make_shared<Buffer>(std::move(bytes));
  return {owner, owner->data()};
}

/// Chooses and makes the carriers of one back end. carriers.cuh has the GPU's.
template <executor Executor>
class carriers;

template <>
class carriers<host_executor> {
 public:
  carriers(network& ranks, transport wanted) : ranks_{&ranks} {
    require(wanted == transport::automatic || wanted == transport::direct_mpi,
            "the ipc and staged transports are for GPUs; on the host, leave the transport automatic");
  }

  [[nodiscard]] static transport to(int /*peer*/) { return transport::direct_mpi; }

  /// Runs `work`. A GPU's ranks may have to take turns at that.
  static void in_turn(const auto& work) { work(); }

  /// A guess in bytes a microsecond, for the choice of PME's parameters.
  [[nodiscard]] static double bandwidth(int /*peer*/) { return 5e3; }

  [[nodiscard]] static std::shared_ptr<std::byte> allocate(std::size_t bytes) {
    return share(host_executor{}.allocate<std::byte>(bytes));
  }

  [[nodiscard]] std::unique_ptr<carrier> make(transport /*kind*/, const host_executor& stream, int tag) const {
    return std::make_unique<direct_carrier<host_executor>>(*ranks_, stream, tag);
  }

 private:
  network* ranks_;
};

}  // namespace sparticle::detail
