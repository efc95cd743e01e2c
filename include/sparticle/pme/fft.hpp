#pragma once

#include <array>
#include <concepts>

#include <sparticle/core/portable.hpp>

namespace sparticle {

/// Unnormalised real 3-D transforms, out of place. The real grid is row-major. The complex one is too, as pairs of
/// numbers, and its last axis has `grid[2] / 2 + 1` elements. A plan is made for one pair of arrays, and may overwrite
/// both then; `backward` may overwrite its input. Neither call waits or allocates.
template <class Fft, class Executor, class T>
concept fft_policy = std::constructible_from<typename Fft::template plan<T>, const Executor&, std::array<int, 3>,
                                             /*real*/ T*, /*complex*/ T*> &&
                     requires(const Executor& executor, typename Fft::template plan<T>& plan) {
                       plan.forward(executor);
                       plan.backward(executor);
                     };

/// FFTW on the host. On the GPU, the library's own kernels for small and medium grids, and cuFFT for the rest.
struct default_fft {};

namespace detail {

template <class Fft, memory_space Space>
struct chosen_fft {
  static_assert(!std::same_as<Fft, default_fft>,
                "PME needs an FFT: on the host, include <sparticle/pme/fftw.hpp> and link sparticle::host_pme");
  using type = Fft;
};

}  // namespace detail

}  // namespace sparticle
