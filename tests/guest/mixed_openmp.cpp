#include <boost/test/unit_test.hpp>
#include <cstddef>

std::size_t count_threads_threaded();
std::size_t count_threads_serial();

BOOST_AUTO_TEST_CASE(each_source_gets_the_threads_that_it_was_built_for) {
  BOOST_TEST(count_threads_threaded() == 3U);
  BOOST_TEST(count_threads_serial() == 1U);
}
