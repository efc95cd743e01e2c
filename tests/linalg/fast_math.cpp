// Built with -ffast-math, under which the compiler assumes that no number is NaN, and regroups products.

#include <cmath>
#include <limits>
#include <vector>

#include <sparticle/core/math.hpp>
#include <sparticle/linalg/solvers/cg.hpp>
#include <sparticle/linalg/vector.hpp>

#include "tests/support/backend.hpp"

using host_vector = sp::vector<double, sp::host_executor>;

BOOST_AUTO_TEST_CASE(a_nan_spoils_norms_and_solves) {
  const sp::host_executor host;
  const auto identity = sp::matrix_free<double>(host, 3, [&](auto x, auto y) { sp::copy(host, x, y); });
  for (int place = 0; place < 3; ++place) {
    host_vector b{host, 3, 1};
    b.data()[place] = std::numeric_limits<double>::quiet_NaN();
    host_vector x{host, 3};
    BOOST_TEST(sp::detail::is_nan(b.l2_norm()));
    BOOST_TEST(sp::detail::is_nan(b.linf_norm()));
    BOOST_TEST(sp::cg{identity}.solve(b, x).status == sp::solver_status::not_finite);
  }
}

BOOST_AUTO_TEST_CASE(squares_neither_overflow_nor_vanish) {
  for (const int exponent : {-700, 700}) {
    const host_vector x{sp::host_executor{}, std::vector{std::ldexp(3.0, exponent), std::ldexp(4.0, exponent)}};
    const double norm = x.l2_norm();
    BOOST_TEST(sp::detail::is_finite(norm));
    BOOST_TEST(std::ldexp(norm, -exponent) == 5);
  }
}
