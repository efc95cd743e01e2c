#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include <sparticle/core/view.hpp>
#include <sparticle/distributed/detail/carrier.hpp>
#include <sparticle/particles/packing.hpp>

namespace sparticle::detail {

/// The ranks that one exchange sends to and receives from, one for each message.
struct peers {
  std::vector<int> to;
  std::vector<int> from;

  [[nodiscard]] peers reversed() const { return {from, to}; }
};

inline peers peers_along(const domain_grid& grid, const std::vector<direction>& directions) {
  peers result;
  for (const direction& step : directions) {
    result.to.push_back(grid.neighbor(step));
    result.from.push_back(grid.neighbor(-step));
  }
  return result;
}

/// An exchange with fixed peers, on one stream. A round is `outbox`, packing, `begin`, other work, `finish`. Each
/// message goes by the transport that suits its peer, and one to this rank itself needs none.
template <executor Executor>
class channel {
 public:
  using space = typename Executor::space;

  /// All ranks must make their channels in the same order, even those with no peers.
  channel(network& ranks, const carriers<Executor>& choice, Executor stream, peers given)
      : stream_{std::move(stream)}, choice_{choice}, peers_{std::move(given)}, rank_{ranks.rank()} {
    const int tag = ranks.reserve_tags(carrier::tags);
    for (const auto& some : {peers_.to, peers_.from}) {
      for (const int peer : some) {
        if (peer != rank_ && !carriers_.contains(choice.to(peer))) {
          carriers_.emplace(choice.to(peer), choice.make(choice.to(peer), stream_, tag));
        }
      }
    }
  }

  [[nodiscard]] const peers& route() const noexcept { return peers_; }

  /// Makes room for messages of so many atoms, each with the fields that `fields` has.
  template <class View>
  void resize(View fields, std::vector<std::size_t> outgoing, std::vector<std::size_t> incoming) {
    for (auto* const counts : {&outgoing, &incoming}) {
      for (std::size_t& count : *counts) count = message_bytes(fields, count);
    }
    resize(outgoing, incoming);
  }

  /// Makes room for messages of so many bytes, in multiples of 16. Waits for the peers, and for the stream if memory
  /// must be replaced.
  void resize(const std::vector<std::size_t>& outgoing, const std::vector<std::size_t>& incoming) {
    for (const auto& [kind, each] : carriers_) each->reclaim();
    outgoing_.lay_out(stream_, outgoing, peers_.to);
    incoming_.lay_out(stream_, incoming, peers_.from);
    for (const auto& entry : carriers_) {
      const auto its_share = [&](mailbox all) {
        std::erase_if(all.messages,
                      [&](message one) { return one.peer == rank_ || choice_.to(one.peer) != entry.first; });
        return all;
      };
      entry.second->connect(its_share(outgoing_.all), its_share(incoming_.all));
    }
  }

  /// Returns the memory of the outgoing messages, which lie end to end. Work that is queued on the stream from now on
  /// may write them.
  [[nodiscard]] view<std::byte, space> outbox() {
    for (const auto& [kind, each] : carriers_) each->reclaim();
    return {outgoing_.all.memory.get(), outgoing_.bytes};
  }

  void begin() {
    for (const auto& [kind, each] : carriers_) each->begin();
  }

  /// Completes the round, and returns the incoming messages. Work that is queued on the stream from now until the next
  /// `outbox` may read them.
  view<const std::byte, space> finish() {
    if (carriers_.empty()) return {outgoing_.all.memory.get(), outgoing_.bytes};
    auto sent = outgoing_.all.messages.begin();
    for (const message& one : incoming_.all.messages) {
      if (one.peer != rank_) continue;
      while (sent->peer != rank_) ++sent;
      stream_.copy_bytes(outgoing_.all.at(*sent++), incoming_.all.at(one), one.bytes);
    }
    for (const auto& [kind, each] : carriers_) each->finish();
    return {incoming_.all.memory.get(), incoming_.bytes};
  }

  /// `begin` and `finish`, for a round with nothing to do meanwhile. It first waits for the packing, so that no peer's
  /// GPU has to. Where ranks share a GPU, such a wait would hold the card for a whole time slice.
  view<const std::byte, space> trade() {
    stream_.synchronize();
    begin();
    return finish();
  }

  /// What a round sends to other ranks.
  [[nodiscard]] std::size_t bytes_sent() const {
    std::size_t bytes = 0;
    for (const message& one : outgoing_.all.messages) bytes += one.peer != rank_ ? one.bytes : 0;
    return bytes;
  }

 private:
  struct side {
    mailbox all;
    std::size_t bytes = 0;
    std::size_t capacity = 0;

    void lay_out(const Executor& stream, const std::vector<std::size_t>& sizes, const std::vector<int>& ranks) {
      all.messages.clear();
      bytes = 0;
      for (std::size_t k = 0; k < ranks.size(); ++k) {
        all.messages.push_back({ranks[k], bytes, sizes[k]});
        bytes += all.messages.back().bytes;
      }
      if (ranks.empty() || bytes < capacity) return;
      const std::size_t larger = bytes + bytes / 4 + 4096;
      stream.synchronize();
      all.memory = carriers<Executor>::allocate(larger);
      capacity = larger;
      stream.zero_bytes(all.memory.get(), larger);  // Packing leaves the padding alone, and it is sent too.
    }
  };

  Executor stream_;
  carriers<Executor> choice_;
  peers peers_;
  int rank_;
  side outgoing_;
  side incoming_;
  std::map<transport, std::unique_ptr<carrier>> carriers_;
};

}  // namespace sparticle::detail
