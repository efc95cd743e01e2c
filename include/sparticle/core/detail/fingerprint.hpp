#pragma once

// Hashes, by which processes can tell whether they were given the same data.

#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include <sparticle/core/math.hpp>

namespace sparticle::detail {

/// A hash of a number. Two different sets of numbers almost never have the same sum of hashes.
SPARTICLE_HD inline std::uint64_t hash_of(std::uint64_t number) { return scrambled(number + scramble_step); }

/// A hash of a number, or of an optional, a `vec3` or a container of such. A real number is first rounded to 11 digits,
/// which nearly always hides that two processors differ in its last one.
template <class Value>
[[nodiscard]] std::uint64_t fingerprint(const Value& value) {
  if constexpr (std::floating_point<Value>) {
    return hash_of((std::bit_cast<std::uint64_t>(value + 0.0) + 0x8000) >> 16);
  } else if constexpr (std::is_scalar_v<Value>) {
    return hash_of(static_cast<std::uint64_t>(value));
  } else if constexpr (requires { value.has_value(); }) {
    return value ? fingerprint(*value) : 0;
  } else if constexpr (requires { value.z; }) {
    return fingerprint(std::array{value.x, value.y, value.z});
  } else {
    std::uint64_t print = 0;
    for (const auto& each : value) print = hash_of(print + fingerprint(each));
    return print;
  }
}

template <class... Values>
  requires(sizeof...(Values) > 1)
[[nodiscard]] std::uint64_t fingerprint(const Values&... values) {
  return fingerprint(std::array{fingerprint(values)...});
}

/// A hash of entries whose order does not matter. `of_entry` gives that of one.
template <class Entries, class Hash>
[[nodiscard]] std::uint64_t set_fingerprint(const Entries& entries, const Hash& of_entry) {
  std::uint64_t sum = 0;
  for (const auto& entry : entries) sum += of_entry(entry);
  return sum;
}

}  // namespace sparticle::detail
