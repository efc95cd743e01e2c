#include <array>
#include <cstddef>
#include <limits>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <sparticle/core/buffer.hpp>
#include <sparticle/core/xyz_view.hpp>

#include "tests/support/backend.hpp"

BOOST_AUTO_TEST_SUITE(memory)

static_assert(!std::is_copy_constructible_v<sp::host_buffer<int>>);
static_assert(std::is_nothrow_move_constructible_v<sp::host_buffer<int>>);
static_assert(std::is_trivially_copyable_v<sp::device_view<int>>);
static_assert(std::is_trivially_copyable_v<sp::xyz_view<float, sp::device_space>>);
static_assert(std::is_convertible_v<std::vector<int>&, sp::host_view<int>>);
static_assert(std::is_convertible_v<sp::host_view<int>, sp::host_view<const int>>);
static_assert(!std::is_convertible_v<const std::vector<int>&, sp::host_view<int>>);
static_assert(!std::is_convertible_v<std::vector<int>&, sp::device_view<int>>);
static_assert(!std::is_convertible_v<sp::device_view<int>, sp::host_view<int>>);

// No view may outlive the temporary that owns its elements.
template <class Range>
concept gives_vectors = requires { sp::xyz(std::declval<Range>()); } || requires { sp::xyzw(std::declval<Range>()); } ||
                        requires { sp::xyz(std::declval<Range>(), std::declval<Range>(), std::declval<Range>()); };
template <class Range>
concept gives_view = requires { std::declval<Range>().view(); } || requires { sp::view{std::declval<Range>()}; };
static_assert(gives_vectors<sp::host_buffer<float>&> && gives_vectors<sp::host_view<float>> &&
              gives_vectors<std::span<const float>>);
static_assert(!gives_vectors<sp::host_buffer<float>> && !gives_vectors<const std::vector<float>> &&
              !gives_vectors<std::array<float, 3>>);
static_assert(gives_view<const sp::host_buffer<int>&> && !gives_view<sp::host_buffer<int>>);
static_assert(!std::is_convertible_v<sp::host_buffer<int>, sp::host_view<int>>);

static_assert(!sp::real<int> && !sp::real<long double>);

BOOST_AUTO_TEST_CASE(any_plain_type_survives_a_round_trip) {
  struct record {
    char tag;
    double value;
  };
  const tests::executor executor;
  const auto stored = sp::to_buffer(executor, std::vector<record>{{'a', 1.5}, {'b', -2.0}, {'c', 8.0}});
  const auto back = sp::to_vector(executor, stored.view().slice(1, 2));
  BOOST_TEST_REQUIRE(back.size() == 2U);
  BOOST_TEST(back[0].tag == 'b');
  BOOST_TEST(back[1].value == 8.0);
  BOOST_TEST(sp::to_vector(executor, executor.allocate<int>(0)).empty());
}

BOOST_AUTO_TEST_CASE(adopted_memory_is_freed_once_by_its_last_owner) {
  std::array<int, 2> storage{};
  int freed = 0;
  const auto count = [&](int* data) { freed += data == storage.data() ? 1 : 100; };
  {
    auto first = sp::adopt<sp::host_space>(storage.data(), 2, count);
    const auto second = std::move(first);
    BOOST_TEST(second.size() == 2U);
    BOOST_TEST(freed == 0);
  }
  BOOST_TEST(freed == 1);
  BOOST_TEST(sp::adopt<sp::host_space>(storage.data(), 2, count).release() == storage.data());
  BOOST_TEST(freed == 1);
}

BOOST_AUTO_TEST_CASE(impossible_sizes_are_errors_and_leave_the_executor_usable) {
  const tests::executor executor;
  BOOST_CHECK_THROW(std::ignore = executor.allocate<double>(std::numeric_limits<std::size_t>::max() / 4),
                    sp::out_of_memory);
#if !defined(__SANITIZE_ADDRESS__)  // Its operator new ends the program instead of throwing.
  BOOST_CHECK_EXCEPTION(std::ignore = executor.allocate<char>(std::size_t{1} << 50), sp::out_of_memory,
                        tests::says("1125899906842624 bytes"));
#endif
  auto three = executor.allocate<int>(3);
  BOOST_CHECK_EXCEPTION(sp::copy(executor, std::vector<int>(4), three), sp::invalid_argument,
                        tests::says("4 elements into 3"));
  BOOST_CHECK_THROW(std::ignore = three.view().slice(2, 2), sp::invalid_argument);
}

BOOST_AUTO_TEST_CASE(every_layout_gives_the_same_vectors) {
  const sp::vec3<float> second{4, 5, 6};
  std::vector<float> packed{1, 2, 3, 4, 5, 6};
  std::vector<float> padded{1, 2, 3, -1, 4, 5, 6, -1};
  std::vector<sp::vec3<float>> structs{{1, 2, 3}, second};
  std::vector<float> x{1, 4};
  std::vector<float> y{2, 5};
  std::vector<float> z{3, 6};
  for (const auto& view : {sp::xyz(packed), sp::xyzw(padded), sp::xyz(structs), sp::xyz(x, y, z),
                           sp::host_xyz(packed.data(), 2), sp::host_xyzw(padded.data(), 2),
                           sp::host_xyz(structs.data(), 2), sp::host_xyz(x.data(), y.data(), z.data(), 2)}) {
    BOOST_TEST(view.size() == 2U);
    BOOST_TEST((view.load(1) == second));
  }
  sp::xyzw(padded).store(0, second);
  BOOST_TEST(padded == (std::vector<float>{4, 5, 6, -1, 4, 5, 6, -1}));
  BOOST_CHECK_EXCEPTION(sp::xyz(padded), sp::invalid_argument, tests::says("8 numbers"));
  BOOST_CHECK_THROW(sp::xyz(x, y, packed), sp::invalid_argument);
  BOOST_CHECK_THROW(sp::device_xyz(static_cast<float*>(nullptr), 1), sp::invalid_argument);
}

BOOST_AUTO_TEST_CASE(a_timer_sees_the_work_between_start_and_stop) {
  const tests::executor executor;
  auto bytes = executor.allocate<char>(std::size_t{1} << 26);
  sp::timer clock{executor};
  BOOST_TEST(clock.milliseconds() == 0);
  executor.zero_bytes(bytes.data(), bytes.size());
  clock.stop();
  BOOST_TEST(clock.milliseconds() > 0.005);
  BOOST_TEST(sp::to_vector(executor, bytes.view().slice(12345, 1)).front() == 0);
}

BOOST_AUTO_TEST_SUITE_END()
