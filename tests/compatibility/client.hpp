#pragma once

// What the clients share: the back end that their compiler has, and checks that throw.

#include <cmath>
#include <exception>
#include <iostream>
#include <stdexcept>
#include <string>

#include <sparticle/core/copy.hpp>
#include <sparticle/core/host_executor.hpp>
#if defined(__CUDACC__)
#include <sparticle/core/cuda_executor.cuh>
#endif

namespace sp = sparticle;

#if defined(__CUDACC__)
using backend = sp::cuda_executor;
#else
using backend = sp::host_executor;
#endif
using space = backend::space;

#define EXPECT(...) \
  ((__VA_ARGS__) ? void() : throw std::logic_error{__FILE__ ":" + std::to_string(__LINE__) + ": " #__VA_ARGS__})

inline bool near(double found, double expected, double allowed = 1e-9) { return std::abs(found - expected) <= allowed; }

/// What `call` throws, which must be an `Error`.
template <class Error, class Call>
Error thrown(const Call& call) {
  try {
    call();
  } catch (const Error& error) {
    return error;
  }
  throw std::logic_error{"nothing was thrown"};
}

/// The exit code for `client(executor)`: 77 if it needs a GPU and there is none.
template <class Client>
int run(const Client& client) try {
#if defined(__CUDACC__)
  if (!sp::cuda_available()) return 77;
#endif
  client(backend{});
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
