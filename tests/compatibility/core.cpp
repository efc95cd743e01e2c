#include <memory>
#include <memory_resource>
#include <tuple>
#include <vector>

#include <sparticle/core/box.hpp>
#include <sparticle/core/buffer.hpp>
#include <sparticle/core/error.hpp>
#include <sparticle/core/math.hpp>
#include <sparticle/core/texture.hpp>
#include <sparticle/core/timer.hpp>
#include <sparticle/core/units.hpp>
#include <sparticle/core/vec3.hpp>
#include <sparticle/core/view.hpp>
#include <sparticle/core/xyz_view.hpp>
#include <sparticle/version.hpp>
#if defined(__CUDACC__)
#include <sparticle/core/graph.cuh>
#include <sparticle/core/memory.cuh>
#include <sparticle/core/stream.cuh>
#include <sparticle/core/texture.cuh>
#include <sparticle/core/timer.cuh>
#endif

#include "client.hpp"

#if SPARTICLE_VERSION < 100 || !defined(SPARTICLE_VERSION_MAJOR) || !defined(SPARTICLE_VERSION_MINOR) || \
    !defined(SPARTICLE_VERSION_PATCH)
#error
#endif

static_assert(sp::real<float> && !sp::real<int> && sp::executor<backend> && sp::memory_space<sp::device_space>);
static_assert(sp::deleter_for<sp::host_deleter, int>);
static_assert(std::derived_from<sp::state_error, sp::error> && std::derived_from<sp::vendor_error, sp::error>);

void use_geometry() {
  using point = sp::vec3<double>;
  const sp::box cell{{2, 0, 0}, {1, 2, 0}, {0, 0, 4}, {true, true, false}};
  EXPECT(cell.volume() == 16 && cell.height(2) == 4 && dot(cell.edge(1), cell.dual(1)) == 1 && !cell.periodic().z);
  EXPECT(cell.to_cartesian(cell.to_fractional({1, 2, 3})) == point{1, 2, 3});
  EXPECT(cell.wrap({2.5, 0, 9}) == point{0.5, 0, 9} && cell.whole_cells({1.2, 0, 3}) == point{1, 0, 0});
  EXPECT(sp::box::cubic(3) == sp::box::orthorhombic({3, 3, 3}));
  EXPECT(norm(cross(point{3, 0, 0}, 2.0 * point{0, 1, 0} - point{})) == 6 && point{1, 2, 3}.as<int>()[2] == 3);
  EXPECT(sp::inverse_sqrt(4.0) == 0.5);
  thrown<sp::invalid_argument>([] { sp::box::cubic(0); });

  namespace units = sp::units;
  EXPECT(near(units::kj_nm, 138.935, 1e-3) && near(units::kcal_angstrom, 332.064, 1e-3) &&
         near(units::ev_angstrom, 14.4, 1e-3));
  EXPECT(near(units::boltzmann_kj, 8.314e-3, 1e-6) && near(units::boltzmann_kcal, 1.987e-3, 1e-6) &&
         near(units::boltzmann_ev, 8.617e-5, 1e-8));
}

void use_views() {
  std::vector<float> numbers{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  float* const first = numbers.data();
  const sp::host_view<float> all = numbers;
  EXPECT(all.slice(2, 3)[0] == 2 && all.end() - all.begin() == 12 && !all.empty());
  EXPECT(sp::xyz(numbers).load(1).x == 3 && sp::xyzw(numbers).load(1).x == 4 && sp::xyz(numbers).size() == 4);
  EXPECT(sp::xyz(all.slice(0, 4), all.slice(4, 4), all.slice(8, 4)).load(1).z == 9);
  EXPECT(sp::host_xyzw(first, 3).stride == 4 && sp::host_xyz(first, first + 4, first + 8, 4).y == first + 4);
  sp::host_xyz(first, 4).store(0, {-1, -2, -3});
  const sp::xyz_view<const float, sp::host_space> constant = sp::xyz(numbers);
  EXPECT(constant.load(0).z == -3);
  EXPECT(sp::device_xyz(first, 4).stride == 3 && sp::device_xyzw(first, 3).size() == 3 &&
         sp::device_xyz(first, first, first, 1).stride == 1);
}

void use_memory(const backend& executor) {
  const std::vector<int> values{1, 2, 3};
  sp::timer clock{executor};
  const sp::executor_buffer<int, backend> first = sp::to_buffer(executor, values);
  auto second = executor.allocate<int>(first.size());
  clock.start();
  sp::copy(executor, first.view(), second);
  clock.stop();
  executor.synchronize();
  EXPECT(sp::to_vector(executor, second) == values && clock.milliseconds() >= 0 && !executor.capturing());
  executor.zero_bytes(second.data(), sizeof(int));
  executor.copy_bytes(first.data(), second.data() + 1, sizeof(int));
  EXPECT(sp::to_vector(executor, second) == std::vector{0, 1, 3});
  const sp::texture<int, backend> table{executor, values};
  const sp::texture_view<int> in_kernels = table.view();
  EXPECT(table.size() == 3 && in_kernels.data != nullptr);

  std::pmr::monotonic_buffer_resource pool;
  const sp::host_executor host{{.threads = 1, .memory = &pool}};
  const sp::host_buffer<double> pooled = host.allocate<double>(2);
  EXPECT(host.threads() == 1 && !pooled.empty());
  thrown<sp::out_of_memory>([&] { return host.allocate<double>(~std::size_t{0}); });

  int freed = 0;
  auto adopted = sp::adopt<sp::host_space>(&freed, 1, [](int* count) { ++*count; });
  auto released = sp::adopt<sp::host_space>(adopted.release(), 1, [](int* count) { *count += 10; });
  std::ignore = decltype(released){std::move(released)};
  EXPECT(freed == 10);
}

#if defined(__CUDACC__)
struct counting_allocator : sp::device_allocator {
  int live = 0;
  void* allocate(std::size_t bytes, cudaStream_t stream) override {
    ++live;
    return device_allocator::allocate(bytes, stream);
  }
  void deallocate(void* data, std::size_t bytes, cudaStream_t stream) noexcept override {
    --live;
    device_allocator::deallocate(data, bytes, stream);
  }
};

void use_streams() {
  const auto allocator = std::make_shared<counting_allocator>();
  const sp::stream mine{sp::stream_priority::high};
  const sp::cuda_executor borrowing{mine.get(), allocator};
  const sp::cuda_executor owning{sp::stream{}};
  sp::stream_ordered_buffer<int> ordered = borrowing.allocate<int>(1);
  sp::device_buffer<int> plain = sp::allocate_device<int>(1);
  sp::pinned_buffer<int> pinned = sp::allocate_pinned<int>(1);
  EXPECT(allocator->live == 1 && borrowing.allocator() == allocator);

  pinned.data()[0] = 7;
  const sp::graph copies{borrowing, [&] {
                           sp::copy(borrowing, pinned, ordered);
                           sp::copy(borrowing, ordered, plain);
                         }};
  copies.launch();
  const sp::event copied{sp::event_timing::off};
  copied.record(borrowing.stream());
  copied.block(owning.stream());
  EXPECT(sp::to_vector(owning, sp::device_view<int>{plain.data(), 1})[0] == 7);
  copied.synchronize();
  mine.synchronize();
  EXPECT(copied.done() && copied.get() != nullptr && copies.get() != nullptr);
}
#endif

int main() {
  return run([](const backend& executor) {
    use_geometry();
    use_views();
    use_memory(executor);
#if defined(__CUDACC__)
    use_streams();
#endif
  });
}
