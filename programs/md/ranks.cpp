// `md` over MPI.

#include <iostream>
#include <sstream>

#include <sparticle/bonded/bonded_term.hpp>

#include "programs/common/ranks.hpp"
#include "programs/md/simulation_engine.hpp"

namespace programs {

namespace {

template <sp::real T, class Executor>
sp::distributed_calculator<T, Executor> calculator_for(const Executor& executor, const sp::domain_grid& grid,
                                                       const system& given) {
  sp::distributed_calculator<T, Executor> calculator{executor, grid, given.topology, given.model};
  if (given.bonded.size() > 0) calculator.add_term(sp::bonded_term<T, Executor>{executor, given.bonded});
  return calculator;
}

template <sp::real T, class Executor>
struct spread_run {
  Executor executor;
  sp::distributed_calculator<T, Executor> calculator;
  sp::distributed_simulation<T, Executor> simulation;

  spread_run(const Executor& on, const system& given, const sp::simulation_options& options,
             const sp::domain_grid& grid)
      : executor{on},
        calculator{calculator_for<T>(on, grid, given)},
        simulation{calculator, bodies_of(given), start_of(given), options} {}

  [[nodiscard]] sp::initial_state atoms() { return simulation.gather(); }
  [[nodiscard]] sp::box cell() const { return simulation.cell(); }
  void copy_positions(sp::view<sp::vec3<double>, typename Executor::space> to) {
    const sp::initial_state whole = atoms();
    sp::copy(executor, whole.positions, to);
    executor.synchronize();
  }
  [[nodiscard]] std::string layout() const { return "; " + describe_layout(calculator); }
};

/// Holds back what is written to a stream.
class withheld {
 public:
  explicit withheld(std::ostream& stream) : stream_{stream}, original_{stream.rdbuf(held_.rdbuf())} {}
  ~withheld() { stream_.rdbuf(original_); }

  void release() { std::ostream{original_} << held_.str() << std::flush; }

 private:
  std::ostringstream held_;
  std::ostream& stream_;
  std::streambuf* original_;
};

class mpi_team final : public team {
 public:
  /// Among the ranks that fail by themselves, and not because another has, the lowest prints its error and sets the
  /// exit code.
  int run(command_line& line, int argc, const char* const* argv, const std::function<int()>& body) override {
    std::optional<withheld> output;
    if (!leads()) output.emplace(std::cout);
    withheld errors{std::cerr};
    bool follows = false;
    bool cut_short = false;
    struct {
      int speaker;
      int code;
    } outcome{};
    outcome.code = line.run(argc, argv, [&] {
      int code = 0;
      try {
        cut_short = true;
        ranks_.run([&] { code = body(); });
        cut_short = false;
      } catch (const sp::rank_error&) {
        follows = true;
      }
      return code;
    });
    outcome.speaker = outcome.code != 0 && !follows ? ranks_.rank() : ranks_.size();
    MPI_Allreduce(MPI_IN_PLACE, &outcome, 1, MPI_2INT, MPI_MINLOC, MPI_COMM_WORLD);
    if (outcome.speaker == ranks_.rank()) errors.release();
    if (cut_short) {
      // Messages are still under way, so MPI may not be ended in the usual way.
      if (outcome.speaker == ranks_.rank()) MPI_Abort(MPI_COMM_WORLD, outcome.code);
      MPI_Barrier(MPI_COMM_WORLD);
    }
    return outcome.code;
  }

  [[nodiscard]] std::unique_ptr<md_engine> start(const command_line& line, const rank_options& ranks,
                                                 const system& given,
                                                 const sp::simulation_options& options) const override {
    require(!given.in_vacuum(), "a molecule in vacuum runs on one rank only");
    sp::domain_options cut{.dedicated_pme_rank = ranks.pme_rank, .transport = transport_named(ranks.transport)};
    if (!ranks.domains.empty()) {
      require(ranks.domains.size() == 3, "--domains takes three numbers, not ", ranks.domains.size());
      cut.shape = {ranks.domains[0], ranks.domains[1], ranks.domains[2]};
    }
    const sp::domain_grid grid{ranks_, given.box, cut};
    if (line.backend() != "host") choose_gpu(ranks_);
    return with_backend(line, [&]<class T, class Executor>(const Executor& executor, T) -> std::unique_ptr<md_engine> {
      constexpr bool on_host = std::same_as<Executor, sp::host_executor>;
      require(any(on_host) != any(!on_host), "some ranks have a GPU and some have none; give --backend host");
      return std::make_unique<simulation_engine<T, Executor, spread_run<T, Executor>>>(executor, given, leads(),
                                                                                       options, grid);
    });
  }

  std::string minimize(const command_line& /*line*/, input& /*given*/, int /*steps*/) const override {
    throw sp::invalid_argument{"--minimize runs on one rank; give it --steps 0 there, and continue from that state"};
  }

  [[nodiscard]] bool leads() const override { return ranks_.rank() == 0; }
  [[nodiscard]] double maximum(double value) const override { return ranks_.maximum({value})[0]; }

 private:
  mpi_session session_;
  sp::communicator ranks_{MPI_COMM_WORLD};
};

}  // namespace

std::unique_ptr<team> join_over_mpi() { return std::make_unique<mpi_team>(); }

}  // namespace programs
