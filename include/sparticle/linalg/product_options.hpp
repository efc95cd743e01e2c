#pragma once

#include <cstdint>
#include <optional>

namespace sparticle {

/// How the GPU multiplies a matrix by a vector. The host has one loop, `csr`, which stands in for all.
enum class product_policy : std::uint8_t {
  automatic,  ///< Chosen from the pattern, once.
  csr,        ///< A few threads a row, straight from the matrix's arrays.
  sliced,     ///< From a compressed copy: the fastest for large matrices with rows of similar length.
  balanced,   ///< Equal work for each warp, however uneven the rows.
  cusparse,   ///< `cusparseSpMV`, preprocessed.
};

struct product_options {
  product_policy policy = product_policy::automatic;

  /// Whether the matrix may keep second copies of its values, sliced or transposed. Unless set, a matrix that owns its
  /// arrays may, and one that borrows them may only if the policy is `sliced`.
  std::optional<bool> allow_copy{};

  /// Whether products give the same bits every run. If not, `cusparse` uses its CSR_ALG1, and the transposed product
  /// needs no index of the columns.
  bool deterministic = true;
};

}  // namespace sparticle
