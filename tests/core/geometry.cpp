#include <limits>

#include <sparticle/core/box.hpp>

#include "tests/support/backend.hpp"

BOOST_AUTO_TEST_SUITE(geometry)

BOOST_AUTO_TEST_CASE(a_left_handed_box_has_a_positive_volume_and_inverts_its_own_coordinates) {
  const sp::box box{{0, 2, 0}, {3, 1, 0}, {1, 1, 4}};
  BOOST_TEST(box.volume() == 24.0);
  BOOST_TEST(box.height(2) == 4.0);
  const sp::vec3<double> fractional{0.25, -3.5, 7};
  BOOST_TEST(norm(box.to_fractional(box.to_cartesian(fractional)) - fractional) < 1e-14);
}

BOOST_AUTO_TEST_CASE(wrapping_leaves_open_axes_alone) {
  const auto box = sp::box::orthorhombic({2, 4, 8}, {true, false, true});
  BOOST_TEST((box.wrap({2000.5, 9, -5}) == sp::vec3<double>{0.5, 9, 3}));
}

BOOST_AUTO_TEST_CASE(a_box_that_is_left_out_makes_no_images) {
  BOOST_TEST((sp::box{}.wrap({7.25, -3, 2}) == sp::vec3<double>{7.25, -3, 2}));
}

BOOST_AUTO_TEST_CASE(a_box_needs_a_volume) {
  BOOST_CHECK_EXCEPTION((sp::box{{1, 0, 0}, {0, 1, 0}, {2, 3, 0}}), sp::invalid_argument, tests::says("(2 3 0)"));
  BOOST_CHECK_THROW(sp::box::cubic(0), sp::invalid_argument);
  BOOST_CHECK_THROW(sp::box::cubic(std::numeric_limits<double>::quiet_NaN()), sp::invalid_argument);
  BOOST_CHECK_THROW(sp::box::cubic(std::numeric_limits<double>::infinity()), sp::invalid_argument);
}

BOOST_AUTO_TEST_SUITE_END()
