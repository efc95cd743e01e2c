#pragma once

#include <sparticle/core/portable.hpp>
#include <sparticle/core/vec3.hpp>

namespace sparticle::detail {

/// A vector and one more number, aligned so that a GPU moves it 16 bytes at a time.
template <class T>
struct alignas(16) vec4 {
  T x;
  T y;
  T z;
  T w;

  [[nodiscard]] SPARTICLE_HD vec3<T> xyz() const { return {x, y, z}; }
};

template <class T>
SPARTICLE_HD vec4<T> join(vec3<T> v, T w) {
  return {v.x, v.y, v.z, w};
}

}  // namespace sparticle::detail
