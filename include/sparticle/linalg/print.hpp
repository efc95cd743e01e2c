#pragma once

#include <algorithm>
#include <cstddef>
#include <iomanip>
#include <ostream>
#include <sstream>
#include <string>
#include <vector>

#include <sparticle/core/copy.hpp>
#include <sparticle/linalg/csr_matrix.hpp>

namespace sparticle {

namespace detail {

/// Calls `visit(row, column, value)` on the host for each entry, in order. Waits.
template <class T, class Index, class Executor, class Visit>
void visit_entries(const csr_matrix<T, Index, Executor>& a, const Visit& visit) {
  const auto offsets = to_vector(a.executor(), a.arrays().offsets);
  const auto columns = to_vector(a.executor(), a.arrays().columns);
  const auto values = to_vector(a.executor(), a.arrays().values);
  for (std::size_t row = 0; row < a.rows(); ++row) {
    for (Index k = offsets[row]; k < offsets[row + 1]; ++k) visit(row, static_cast<std::size_t>(columns[k]), values[k]);
  }
}

}  // namespace detail

/// Writes a line "(row,column) value" for each entry, in the stream's number format. Waits.
template <class T, class Index, class Executor>
void print_entries(std::ostream& out, const csr_matrix<T, Index, Executor>& a) {
  detail::visit_entries(a, [&](std::size_t row, std::size_t column, T value) {
    out << '(' << std::to_string(row) << ',' << std::to_string(column) << ") " << value << '\n';
  });
}

/// Writes all rows and columns, aligned, with a dot where no entry is stored. Waits.
template <class T, class Index, class Executor>
void print_table(std::ostream& out, const csr_matrix<T, Index, Executor>& a) {
  struct cell {
    std::size_t row;
    std::size_t column;
    std::string text;
  };
  std::vector<cell> cells;
  std::size_t width = 1;
  std::ostringstream number;
  number.copyfmt(out);
  detail::visit_entries(a, [&](std::size_t row, std::size_t column, T value) {
    number.str({});
    number << value;
    cells.push_back({row, column, number.str()});
    width = std::max(width, cells.back().text.size());
  });
  auto next = cells.begin();
  for (std::size_t row = 0; row < a.rows(); ++row) {
    for (std::size_t column = 0; column < a.cols(); ++column) {
      const bool stored = next != cells.end() && next->row == row && next->column == column;
      out << (column > 0 ? " " : "") << std::setw(static_cast<int>(width)) << (stored ? (next++)->text : ".");
    }
    out << '\n';
  }
}

}  // namespace sparticle
