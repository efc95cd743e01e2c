#pragma once

namespace sparticle {

/// Moves each diagonal entry d away from 0 before factoring, to (1 + relative_shift) d + absolute_shift sign(d), with
/// sign(0) = 1. The matrix itself stays as it is.
struct factor_options {
  double relative_shift = 0;
  double absolute_shift = 0;
};

}  // namespace sparticle
