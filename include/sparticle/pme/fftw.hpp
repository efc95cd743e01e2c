#pragma once

// The only header that uses FFTW. FFTW is under the GPL, which a program that links it must honour.

#include <fftw3.h>

#include <array>
#include <concepts>
#include <memory>
#include <mutex>
#include <type_traits>

#include <sparticle/core/error.hpp>
#include <sparticle/core/host_executor.hpp>
#include <sparticle/pme/fft.hpp>

namespace sparticle {

namespace detail {

/// FFTW's planner is global, and not safe to call from two threads.
inline std::mutex fftw_planner;

struct destroy_fftw_plan {
  void operator()(fftw_plan plan) const noexcept {
    const std::scoped_lock lock{fftw_planner};
    fftw_destroy_plan(plan);
  }
  void operator()(fftwf_plan plan) const noexcept {
    const std::scoped_lock lock{fftw_planner};
    fftwf_destroy_plan(plan);
  }
};

}  // namespace detail

struct fftw {
  template <real T>
  class plan {
   public:
    plan(const host_executor& /*executor*/, std::array<int, 3> grid, T* numbers, T* waves) {
      {
        // Measuring plans would pick another algorithm, and other last bits, from run to run.
        const std::scoped_lock lock{detail::fftw_planner};
        if constexpr (std::same_as<T, float>) {
          auto* const pairs = reinterpret_cast<fftwf_complex*>(waves);
          forward_.reset(fftwf_plan_dft_r2c(3, grid.data(), numbers, pairs, FFTW_ESTIMATE));
          backward_.reset(fftwf_plan_dft_c2r(3, grid.data(), pairs, numbers, FFTW_ESTIMATE));
        } else {
          auto* const pairs = reinterpret_cast<fftw_complex*>(waves);
          forward_.reset(fftw_plan_dft_r2c(3, grid.data(), numbers, pairs, FFTW_ESTIMATE));
          backward_.reset(fftw_plan_dft_c2r(3, grid.data(), pairs, numbers, FFTW_ESTIMATE));
        }
      }
      if (!forward_ || !backward_) {
        throw vendor_error{0,
                           detail::text("FFTW has no plan for ", grid[0], " x ", grid[1], " x ", grid[2], " points")};
      }
    }

    void forward(const host_executor& /*executor*/) { execute(forward_); }
    void backward(const host_executor& /*executor*/) { execute(backward_); }

   private:
    using handle = std::unique_ptr<std::conditional_t<std::same_as<T, float>, fftwf_plan_s, fftw_plan_s>,
                                   detail::destroy_fftw_plan>;

    static void execute(const handle& chosen) {
      if constexpr (std::same_as<T, float>) {
        fftwf_execute(chosen.get());
      } else {
        fftw_execute(chosen.get());
      }
    }

    handle forward_;
    handle backward_;
  };
};

template <>
struct detail::chosen_fft<default_fft, host_space> {
  using type = fftw;
};

}  // namespace sparticle
