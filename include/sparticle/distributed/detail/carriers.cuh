#pragma once

// The GPU's transports, and the choice among them.

#include <mpi.h>
#if __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

#include <array>
#include <bit>
#include <cstddef>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <sparticle/core/cuda_executor.cuh>
#include <sparticle/core/memory.cuh>
#include <sparticle/distributed/detail/carrier.hpp>
#include <sparticle/distributed/detail/control_variable.hpp>
#include <sparticle/distributed/detail/ipc_carrier.cuh>

namespace sparticle::detail {

/// Copies to pinned memory, has MPI move that, and copies back.
class staged_carrier final : public carrier {
 public:
  staged_carrier(network& ranks, cuda_executor stream, int tag)
      : stream_{std::move(stream)}, between_hosts_{ranks, {}, tag} {}
  ~staged_carrier() override { cudaStreamSynchronize(stream_.stream()); }

  void connect(const mailbox& outgoing, const mailbox& incoming) override {
    outgoing_.mirror(stream_, outgoing);
    incoming_.mirror(stream_, incoming);
    between_hosts_.connect(outgoing_.pinned, incoming_.pinned);
  }

  void begin() override {
    for (const message& one : outgoing_.device.messages) {
      stream_.copy_bytes(outgoing_.device.at(one), outgoing_.pinned.at(one), one.bytes);
    }
  }

  /// Waits for the stream, and then exchanges the messages. That wait also completes the last round's copies from the
  /// pinned memory that MPI is about to fill.
  void finish() override {
    stream_.synchronize();
    between_hosts_.begin();
    between_hosts_.finish();
    for (const message& one : incoming_.device.messages) {
      stream_.copy_bytes(incoming_.pinned.at(one), incoming_.device.at(one), one.bytes);
    }
  }

 private:
  struct side {
    mailbox device;
    mailbox pinned;
    std::size_t capacity = 0;

    void mirror(const cuda_executor& stream, const mailbox& given) {
      const std::size_t bytes = given.messages.empty() ? 0 : given.messages.back().offset + given.messages.back().bytes;
      if (bytes > capacity) {
        stream.synchronize();
        pinned.memory = share(allocate_pinned<std::byte>(bytes + bytes / 4));
        capacity = bytes + bytes / 4;
      }
      device = given;
      pinned.messages = given.messages;
    }
  };

  cuda_executor stream_;
  side outgoing_;
  side incoming_;
  direct_carrier<host_executor> between_hosts_;
};

/// Whether MPI can take pointers to device memory. The result is empty if this MPI has no way to say.
inline std::optional<bool> mpi_is_cuda_aware() {
#if defined(MPIX_CUDA_AWARE_SUPPORT) && MPIX_CUDA_AWARE_SUPPORT
  return MPIX_Query_cuda_support() == 1;
#elif defined(MPIX_CUDA_AWARE_SUPPORT)
  return false;
#elif defined(MPIX_GPU_SUPPORT_CUDA)
  int supported = 0;
  check_mpi(MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &supported), "ask MPI about CUDA");
  return supported != 0;
#else
  return std::nullopt;
#endif
}

/// Open MPI 4's query tells only how it was built. A setting, which some builds ship turned off, says if CUDA is in
/// use.
inline bool mpi_has_cuda_switched_off() {
#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 5
  return !control_variable_is_on("opal_cuda_support").value_or(false);
#else
  return false;
#endif
}

template <>
class carriers<cuda_executor> {
 public:
  /// Checks that the wanted transport can work, or finds the best that does. The call is collective.
  carriers(network& ranks, transport wanted) : ranks_{&ranks}, near_{wanted}, far_{wanted} {
    const std::optional<bool> aware = mpi_is_cuda_aware();
    require(wanted != transport::direct_mpi || aware.value_or(true),
            "the direct_mpi transport needs a CUDA-aware MPI, and this one says that it is not");
    for (int peer = 0; peer < ranks.size() && wanted == transport::ipc; ++peer) {
      require(ranks.shares_node(peer), "the ipc transport needs all ranks on one node, but ranks ", ranks.rank(),
              " and ", peer, " are on two");
    }
    find_sharers();
    if (wanted != transport::automatic) return;
    far_ = ranks.any(!aware.value_or(false) || mpi_has_cuda_switched_off()) ? transport::staged : transport::direct_mpi;
    near_ = ipc_works() ? transport::ipc : far_;
  }

  [[nodiscard]] transport to(int peer) const { return ranks_->shares_node(peer) ? near_ : far_; }

  /// Runs `work`, which must wait for its kernels and for no other rank. Ranks that share a GPU take turns, since the
  /// card would otherwise switch between them at each of their waits. That takes about 0.15 ms on an H100. The call is
  /// collective.
  void in_turn(const auto& work) const {
    static_cast<void>(ranks_->exchange<char>({}, {}, before_));
    work();
    static_cast<void>(ranks_->exchange(std::vector<std::vector<char>>(after_.size()), after_, {}));
  }

  /// A guess in bytes a microsecond, for the choice of PME's parameters. It takes IPC to run over NVLink.
  [[nodiscard]] double bandwidth(int peer) const { return to(peer) == transport::ipc ? 300e3 : 25e3; }

  /// Allocates memory for messages. IPC can share only what `cudaMalloc` gave, and shares it in whole blocks of 2 MiB.
  [[nodiscard]] static std::shared_ptr<std::byte> allocate(std::size_t bytes) {
    constexpr std::size_t block = std::size_t{1} << 21;
    return share(allocate_device<std::byte>((bytes + block - 1) / block * block));
  }

  [[nodiscard]] std::unique_ptr<carrier> make(transport kind, const cuda_executor& stream, int tag) const {
    if (kind == transport::ipc) return std::make_unique<ipc_carrier>(*ranks_, stream, tag);
    if (kind == transport::staged) return std::make_unique<staged_carrier>(*ranks_, stream, tag);
    return std::make_unique<direct_carrier<cuda_executor>>(*ranks_, stream, tag);
  }

 private:
  void find_sharers() {
    cudaDeviceProp device{};
    check(cudaGetDeviceProperties(&device, result_of("find the current GPU", cudaGetDevice)), "identify the GPU");
    using uuid = std::array<char, sizeof(device.uuid)>;
    const std::vector<uuid> all = ranks_->gather_everywhere(std::bit_cast<uuid>(device.uuid));
    for (int peer = 0; peer < ranks_->size(); ++peer) {
      if (all[peer] != all[ranks_->rank()]) continue;
      if (peer < ranks_->rank()) before_ = {peer};
      if (peer > ranks_->rank() && after_.empty()) after_ = {peer};
    }
  }

  /// Has each rank try IPC with all others on its node, and says whether that worked everywhere. IPC fails between GPUs
  /// with no peer access, and in some containers.
  [[nodiscard]] bool ipc_works() const {
    if (ranks_->size() == 1) return true;
    const auto memory = allocate(1);
    shared_event event;
    struct handles {
      cudaIpcMemHandle_t memory;
      cudaIpcEventHandle_t event;
    } own{};
    const auto succeeds_everywhere = [&](const auto& attempt) {
      bool failed = false;
      try {
        attempt();
      } catch (const vendor_error&) {
        failed = true;
      }
      return !ranks_->any(failed);
    };
    if (!succeeds_everywhere([&] { own = {export_memory(memory.get()), export_event(event = create_ipc_event())}; })) {
      return false;
    }
    const auto all = ranks_->gather_everywhere(own);
    return succeeds_everywhere([&] {
      // All stay open together, as on the PME rank, since a GPU may have room for only so many peers.
      std::vector<std::shared_ptr<std::byte>> open;
      for (int peer = 0; peer < ranks_->size(); ++peer) {
        if (peer == ranks_->rank() || !ranks_->shares_node(peer)) continue;
        open.push_back(import_memory(all[peer].memory));
        import_event(all[peer].event);
      }
    });
  }

  network* ranks_;
  transport near_;
  transport far_;
  std::vector<int> before_;  ///< The nearest ranks on the same GPU: one or none on each side.
  std::vector<int> after_;
};

}  // namespace sparticle::detail
