#include <cstdint>
#include <sstream>
#include <vector>

#include <sparticle/linalg/csr_matrix.hpp>
#include <sparticle/linalg/linear_operator.hpp>
#include <sparticle/linalg/matrix_products.hpp>
#include <sparticle/linalg/preconditioners/ic0.hpp>
#include <sparticle/linalg/preconditioners/ilu0.hpp>
#include <sparticle/linalg/preconditioners/jacobi.hpp>
#include <sparticle/linalg/print.hpp>
#include <sparticle/linalg/solvers/bicgstab.hpp>
#include <sparticle/linalg/solvers/cg.hpp>
#include <sparticle/linalg/solvers/gmres.hpp>
#include <sparticle/linalg/vector.hpp>
#if defined(__CUDACC__)
#include <sparticle/linalg/csr_matrix.cuh>
#include <sparticle/linalg/vector.cuh>
#endif

#include "client.hpp"

using floats = std::vector<float>;
using indices = std::vector<std::int64_t>;
using matrix = sp::csr_matrix<float, std::int64_t, backend>;
using dense = sp::vector<float, backend>;

static_assert(sp::sparse_index<int> && sp::linear_operator<matrix> &&
              sp::preconditioner_for<sp::jacobi<float, backend>, matrix>);

floats values_of(const dense& x) { return sp::to_vector(x.executor(), x); }

/// 4 -1 on the first row, and -1 3 on the second.
matrix small_matrix(const backend& executor, const sp::product_options& options = {}) {
  sp::triplets<float, std::int64_t> entries{.rows = 2, .cols = 2};
  entries.add(1, 1, 3);
  entries.add(0, 0, 4);
  entries.add(0, 1, -1);
  entries.add(1, 0, -1);
  return sp::csr_matrix{executor, entries, options};
}

void use_vectors(const backend& executor) {
  const sp::vector x{executor, floats{3, -4}};
  dense y{executor, 2, 1};
  EXPECT(x.l1_norm() == 7 && x.l2_norm() == 5 && x.linf_norm() == 4 && x.mean() == -0.5F && x.dot(y) == -1);
  y.fill(2);
  y.scale(2);
  y.add(1);
  y.add(1, x);
  y.add(1, x, -2, x);
  y.scale_and_add(2, 1, x);
  y.scale_and_add(1, 1, x, -2, x);
  y.multiply(x);
  EXPECT(values_of(y) == floats{30, -40} && y.add_and_dot(-9, x, x) == 25 && y.end() - y.begin() == 2);
  dense result{executor, 1};
  y.l2_norm(result.view());
  EXPECT(values_of(result)[0] == 5);
}

void use_matrices(const backend& executor) {
  const dense x{executor, floats{1, 2}};
  dense y{executor, 2};
  using enum sp::product_policy;
  for (const sp::product_policy policy : {automatic, csr, sliced, balanced, cusparse}) {
    const matrix a = small_matrix(executor, {.policy = policy, .allow_copy = true, .deterministic = true});
    a.apply(x, y);
    a.apply_transpose(x, y, 2, 1);
    EXPECT(values_of(y) == floats{6, 15} && a.policy() != automatic && a.extra_bytes() < 1000000);
  }

  matrix a = small_matrix(executor);
  EXPECT(a.rows() == 2 && a.cols() == 2 && a.nonzeros() == 4 && values_of(a.diagonal()) == floats{4, 3});
  EXPECT(a.l1_norm() == 5 && a.linf_norm() == 5 && near(a.frobenius_norm(), std::sqrt(27), 1e-6));
  EXPECT(a.quadratic_form(x) == 12 && a.bilinear_form(x, x) == 12 && near(a.residual(x, x, y), std::sqrt(10), 1e-6));
  sp::multiply(a, x, y, 1, sp::dense_layout::column_major);
  EXPECT(values_of(y) == floats{2, 5} && values_of(sp::multiply(a, a).diagonal()) == floats{17, 10});
  a.set_values(floats{1, 2, 3, 4});
  a.scale(2);
  std::ostringstream printed;
  sp::print_table(printed, a.transpose());
  sp::print_entries(printed, a);
  EXPECT(printed.str().starts_with("2 6\n4 8\n(0,0) 2\n"));
  {
    auto values = a.modify_values();
    executor.zero_bytes(values.data(), values.size() * sizeof(float));
  }
  EXPECT(a.l1_norm() == 0 && thrown<sp::pivot_error>([&] { sp::jacobi{a}; }).row() == 0);

  auto offsets = sp::to_buffer(executor, indices{0, 1, 2});
  auto columns = sp::to_buffer(executor, indices{1, 0});
  auto values = sp::to_buffer(executor, floats{5, 7});
  {
    matrix borrowed = matrix::borrow(executor, sp::csr_view{2, 2, offsets, columns, values});
    borrowed.values_changed();
    EXPECT(borrowed.arrays().values.data() == values.data() && matrix{executor, borrowed.arrays()}.l1_norm() == 7);
  }
  EXPECT(sp::csr_matrix{executor, sp::triplet_view{2, 2, columns, columns, values}}.quadratic_form(x) == 27);
  EXPECT(matrix{executor, 2, 2, std::move(offsets), std::move(columns), std::move(values)}.quadratic_form(x) == 24);
}

void use_solvers(const backend& executor) {
  const matrix a = small_matrix(executor);
  const dense b{executor, floats{2, 5}};
  const sp::solver_options options{
      .relative_tolerance = 1e-5, .absolute_tolerance = 0, .max_iterations = 50, .restart = 5, .keep_history = true};
  const auto solves = [&](auto solver) {
    dense x{executor, 2};
    const sp::solver_result result = solver.solve(b, x);
    return result.converged() && result.status == sp::solver_status::converged &&
           to_string(result.status) == "converged" && result.iterations > 0 && result.residual < 1e-4 &&
           result.relative_residual <= 1e-5 && !result.history.empty() && near(values_of(x)[1], 2, 1e-4);
  };
  EXPECT(solves(sp::cg{a, sp::ic0{a, {.relative_shift = 0.1, .absolute_shift = 0}}, options}));
  EXPECT(solves(sp::bicgstab{a, sp::jacobi{a}, options}));
  EXPECT(solves(sp::gmres{a, sp::ilu0{a}, options}));
  EXPECT(solves(sp::cg{sp::matrix_free<float>(executor, 2, [&](auto in, auto out) { a.apply(in, out); }), options}));
  using enum sp::solver_status;
  for (const auto failure : {iteration_limit, breakdown, indefinite, not_finite})
    EXPECT(to_string(failure) != "converged");
}

int main() {
  return run([](const backend& executor) {
    use_vectors(executor);
    use_matrices(executor);
    use_solvers(executor);
  });
}
