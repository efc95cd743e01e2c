#pragma once

// What every mesh does: spread a number from each atom onto a grid, multiply its waves by a Green function, and gather
// each atom's potential and force.

#include <array>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include <sparticle/evaluation/system_state.hpp>
#include <sparticle/evaluation/term.hpp>
#include <sparticle/pme/detail/error_model.hpp>
#include <sparticle/pme/detail/solve.hpp>
#include <sparticle/pme/detail/transfer.hpp>
#include <sparticle/pme/fft.hpp>
#include <sparticle/pme/window.hpp>
#if defined(__CUDACC__)
#include <sparticle/pme/cufft.cuh>
#include <sparticle/pme/detail/transfer.cuh>
#endif

namespace sparticle::detail {

/// Takes an atom's share of one element of the virial from a potential that was made for that element.
template <real T>
struct share_mesh_virial {
  virial_sums virials;
  const T* charges;
  const vec4<T>* results;
  int part;

  SPARTICLE_HD void operator()(std::size_t atom) const {
    if (virials.status.open()) virials.add(atom, part, 0.5 * charges[atom] * results[atom].w);
  }
};

template <executor Executor, real T, mesh_window Window, class Fft, summation Summation>
class mesh_pipeline {
  using space = typename Executor::space;
  using fft_type = typename chosen_fft<Fft, space>::type;
  static_assert(fft_policy<fft_type, Executor, T>, "this FFT policy does not fit the executor");

 public:
  /// `system` and `link` must outlive the pipeline. The second is null on one rank. A position beyond `position_limit`
  /// is a fault.
  mesh_pipeline(system_state<T, Executor>& system, double position_limit, mesh_link* link)
      : system_{system},
        link_{link},
        limit_{position_limit},
        geometry_{executor().template allocate<mesh_geometry<T>>(1)} {}

  [[nodiscard]] bool configured() const noexcept { return configured_; }
  [[nodiscard]] const mesh_link* link() const noexcept { return link_; }

  /// Whether the FFT's plan says that it queues nothing but the library's own launches.
  [[nodiscard]] bool recordable() const {
    if constexpr (requires { grids_->plan.recordable(); })
      return link_ == nullptr && grids_ && grids_->plan.recordable();
    return false;
  }

  /// The owner keeps this up to date.
  [[nodiscard]] mesh_geometry<T>* geometry() noexcept { return geometry_.data(); }

  /// By atom, the force and the potential of the last `run`.
  [[nodiscard]] vec4<T>* results() noexcept { return results_.data(); }

  /// Makes the grids for the system's atoms, moved by `shift` spacings along each axis. The monitor must have advanced.
  /// Waits.
  void configure(std::array<int, 3> grid, int order, double shift, double slab_factor) {
    const vec3<int> points = points_of(grid);
    configured_ = false;
    transfer_.reset();
    if (points != points_ || order != order_) make_grids(grid, order);
    offset_ = {shift / points.x, shift / points.y, shift / points.z};
    brick_ = link_ != nullptr ? link_->connect(points, order, slab_factor) : grid_brick{{}, points};
    reserve(executor(), results_, system_.size());
    const double volume = system_.known_box ? mesh_box(*system_.known_box, slab_factor).volume() : 0;
    if (brick_.size() > 0) {
      transfer_ = std::make_unique<transfer_type>(executor(), brick_.extent, system_.size(),
                                                  system_.density * volume / point_count(grid));
    }
    configured_ = true;
  }

  /// Must follow each change of the geometry or of the Green function. Does not wait.
  template <class Green>
  void tabulate([[maybe_unused]] const Green& green) {
    if constexpr (may_convolve) {
      if (!configured() || !grids_) return;
      for_each(executor(), grids_->factors.size(), tabulate_factor<T, Green>{solver(green), grids_->factors.data()});
    }
  }

  /// Queues one evaluation. If `virial` is given, the mesh's is added to it, and its energy is written to `energy`
  /// unless that is null. Each atom's share of the virial takes six more evaluations, which come first. A link joins
  /// the ranks' `totals`, if they are given.
  template <class Green>
  void run(const term_input<T, Executor>& input, charges_view<T> charges, const Green& green, double* energy,
           symmetric_tensor* virial, double* totals = nullptr) {
    if (grids_) grids_->captured = grids_->captured || in_callers_graph(input.executor);
    const job_type job{input.atoms.status,
                       input.atoms.positions,
                       charges,
                       system_.size(),
                       limit_,
                       geometry(),
                       {points_, brick_, order_},
                       brick_.extent,
                       offset_,
                       window_,
                       numbers(),
                       numbers(),
                       results_.data()};
    solve_wave<T, Green> solve = solver(green);
    for (int part = 0; part < 6 && input.level == output_level::atom_virials; ++part) {
      solve.virial_part = part;
      run_once(input, job, solve, nullptr);
      for_each(input.executor, job.atoms, share_mesh_virial<T>{input.virials, charges.values, results(), part});
    }
    solve.virial_part = -1;
    solve.energy = energy;
    solve.virial = virial;
    run_once(input, job, solve, totals);
  }

 private:
  static constexpr bool may_convolve = requires(typename fft_type::template plan<T> plan) { plan.convolver(); };

  using job_type = mesh_job<T, space, Window>;
  using transfer_type = grid_transfer<Executor, T, Summation>;

  struct grids {
    executor_buffer<T, Executor> numbers;
    executor_buffer<complex_number<T>, Executor> waves;
    typename fft_type::template plan<T> plan;
    executor_buffer<T, Executor> factors;  ///< By wave, if the plan can apply them itself; else empty.
    bool captured = false;

    grids(const Executor& executor, std::array<int, 3> size)
        : numbers{executor.template allocate<T>(std::size_t{1} * size[0] * size[1] * size[2] + 3)},
          waves{executor.template allocate<complex_number<T>>(std::size_t{1} * size[0] * size[1] * (size[2] / 2 + 1))},
          plan{executor, size, numbers.data(), &waves.data()->re} {
      if constexpr (may_convolve)
        factors = executor.template allocate<T>(plan.convolver() != nullptr ? waves.size() : 0);
    }
  };

  [[nodiscard]] const Executor& executor() const noexcept { return system_.executor(); }
  [[nodiscard]] T* numbers() noexcept { return grids_ ? grids_->numbers.data() : nullptr; }

  void make_grids(std::array<int, 3> grid, int order) {
    const vec3<int> points = points_of(grid);
    if (std::exchange(points_, {}) != points && (link_ == nullptr || link_->transforms())) {
      // An FFT's kernels do not look at the gate, so grids that a caller's graph has seen stay as long as it may run.
      if (grids_ && grids_->captured) retired_.push_back(std::move(grids_));
      executor().synchronize();
      grids_.reset();
      grids_ = std::make_unique<grids>(executor(), grid);
    }
    order_ = order;
    window_ = Window{order};
    std::vector<T> factors;
    for (const int size : grid) append_deconvolution(window_, size, factors);
    deconvolution_ = to_buffer(executor(), factors);
    points_ = points;
  }

  template <class Green>
  [[nodiscard]] solve_wave<T, Green> solver(const Green& green) {
    return {{},
            system_.status.gate(),
            geometry(),
            points_,
            deconvolution_.data(),
            green,
            grids_ ? grids_->waves.data() : nullptr};
  }

  template <class Solve>
  void run_once(const term_input<T, Executor>& input, job_type job, const Solve& solve, double* totals) {
    const Executor& stream = input.executor;
    if (link_ != nullptr) job.grid = reinterpret_cast<T*>(link_->outbox());
    with_order(order_, [&](auto order) {
      if (!transfer_) return;
      input.stage("mesh: sort", [&] { transfer_->template sort<order.value>(stream, job); });
      input.stage("mesh: spread", [&] { transfer_->template spread<order.value>(stream, job); });
    });
    if (link_ == nullptr) charges_to_potential(input, solve);
    if (link_ != nullptr) job.potentials = exchange(input, solve, totals);
    with_order(order_, [&](auto order) {
      if (transfer_) input.stage("mesh: gather", [&] { transfer_->template gather<order.value>(stream, job); });
    });
  }

  /// Sends this rank's brick of the charges, and returns that of the potential.
  template <class Solve>
  const T* exchange(const term_input<T, Executor>& input, const Solve& solve, double* totals) {
    input.stage("mesh: messages", [&] { link_->send(totals); });
    if (link_->transforms()) {
      input.stage("mesh: bricks", [&] { link_->join(reinterpret_cast<std::byte*>(numbers())); });
      charges_to_potential(input, solve);
      input.stage("mesh: bricks", [&] { link_->cut(reinterpret_cast<std::byte*>(numbers())); });
    }
    const std::byte* potentials = nullptr;
    input.stage("mesh: messages", [&] { potentials = link_->receive(totals); });
    return reinterpret_cast<const T*>(potentials);
  }

  /// Turns the grid of charges into that of the potential, in place.
  template <class Solve>
  void charges_to_potential(const term_input<T, Executor>& input, const Solve& solve) {
    const Executor& stream = input.executor;
    if constexpr (may_convolve) {
      if (solve.virial == nullptr && solve.virial_part < 0 && !grids_->factors.empty()) {
        return input.stage("mesh: FFTs", [&] { grids_->plan.convolver()->convolve(stream, grids_->factors.data()); });
      }
    }
    input.stage("mesh: FFTs", [&] { grids_->plan.forward(stream); });
    input.stage("mesh: solve", [&] {
      if (solve.virial != nullptr) run_pass(stream, grids_->waves.size(), solve, input.scratch);
      if (solve.virial == nullptr) for_each(stream, grids_->waves.size(), solve);
    });
    input.stage("mesh: FFTs", [&] { grids_->plan.backward(stream); });
  }

  system_state<T, Executor>& system_;
  mesh_link* link_;
  double limit_;
  bool configured_ = false;
  grid_brick brick_;
  vec3<int> points_{};
  int order_ = pme_parameters::lowest_order;
  vec3<double> offset_{};
  Window window_{order_};
  executor_buffer<mesh_geometry<T>, Executor> geometry_;
  std::unique_ptr<grids> grids_;  ///< Null on a rank that does no FFTs.
  std::vector<std::unique_ptr<grids>> retired_;
  std::unique_ptr<transfer_type> transfer_;  ///< Null if the brick is empty.
  executor_buffer<T, Executor> deconvolution_;
  executor_buffer<vec4<T>, Executor> results_;
};

}  // namespace sparticle::detail
