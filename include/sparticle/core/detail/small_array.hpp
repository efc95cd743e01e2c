#pragma once

#include <sparticle/core/portable.hpp>

namespace sparticle::detail {

/// `std::array` for code that also runs in kernels, where the standard one would need a compiler flag.
template <class T, int Size>
struct small_array {
  T elements[Size];  // NOLINT(modernize-avoid-c-arrays)

  SPARTICLE_HD constexpr T& operator[](int index) { return elements[index]; }
  SPARTICLE_HD constexpr const T& operator[](int index) const { return elements[index]; }
};

}  // namespace sparticle::detail
