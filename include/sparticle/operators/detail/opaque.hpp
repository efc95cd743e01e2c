#pragma once

#include <memory>

namespace sparticle::detail {

/// An owner that can be moved and destroyed without instantiating `T`.
template <class T>
using opaque = std::unique_ptr<T, void (*)(T*)>;

template <class T, class... Arguments>
opaque<T> make_opaque(const Arguments&... arguments) {
  return {new T{arguments...}, [](T* object) { delete object; }};
}

}  // namespace sparticle::detail
