#include <cstddef>
#include <limits>
#include <locale>
#include <random>
#include <string>
#include <tuple>
#include <vector>

#include <sparticle/io/matrix_market.hpp>

#include "tests/io/files.hpp"
#include "tests/support/backend.hpp"

namespace {

using numbers = std::vector<double>;
using tests::replaced;

constexpr const char* general = R"(%%MatrixMarket matrix coordinate real general
% A comment.
2 3 4
2 3 -2.5
1 1 1.0
% Another.
1 2 0.25E+01
2 3 0.5
)";

/// The matrix in a file, row by row.
numbers read(const std::string& text) {
  const auto given = sp::read_matrix_market<double>(tests::temporary_file{text}.path());
  numbers dense(given.rows * given.cols);
  for (std::size_t k = 0; k < given.values.size(); ++k) {
    dense.at(given.row_indices[k] * given.cols + given.column_indices[k]) += given.values[k];
  }
  return dense;
}

std::string file_of(const std::string& kind_and_body) { return "%%MatrixMarket matrix " + kind_and_body; }

void check_refused(const std::string& text, const std::string& words) {
  BOOST_TEST_CONTEXT("expected: " << words) { BOOST_CHECK_EXCEPTION(read(text), sp::file_error, tests::says(words)); }
}

struct comma_locale : std::numpunct<char> {
  [[nodiscard]] char do_decimal_point() const override { return ','; }
  [[nodiscard]] std::string do_grouping() const override { return "\1"; }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(matrix_market)

BOOST_AUTO_TEST_CASE(every_layout_field_and_symmetry) {
  BOOST_TEST(read(general) == (numbers{1, 2.5, 0, 0, 0, -2}));
  BOOST_TEST(read(file_of("coordinate integer symmetric\n2 2 2\n1 2 +7\n2 2 3")) == (numbers{0, 7, 7, 3}));
  BOOST_TEST(read(file_of("coordinate pattern symmetric\n3 3 2\n1 2\n3 1")) == (numbers{0, 1, 1, 1, 0, 0, 1, 0, 0}));
  BOOST_TEST(read(file_of("coordinate real skew-symmetric\n2 2 1\n2 1 4")) == (numbers{0, -4, 4, 0}));
  BOOST_TEST(read(file_of("array real general\n2 2\n1\n2\n3\n4")) == (numbers{1, 3, 2, 4}));
  BOOST_TEST(read(file_of("array real symmetric\n2 2\n1\n2\n3")) == (numbers{1, 2, 2, 3}));
  BOOST_TEST(read(file_of("array real skew-symmetric\n3 3\n1\n2\n3")) == (numbers{0, -1, -2, 1, 0, -3, 2, 3, 0}));
  BOOST_TEST(read(file_of("coordinate real general\n0 0 0")).empty());
  BOOST_TEST(read(file_of("coordinate unsigned-integer general\n1 2 1\n1 2 7")) == (numbers{0, 7}));
}

BOOST_AUTO_TEST_CASE(a_few_bytes_cannot_ask_for_gigabytes) {
  for (const char* text : {"coordinate real general\n300000000 2 1\n1 1 1", "coordinate pattern general\n2 1000001 0",
                           "array real general\n0 300000000", "array real general\n300000000 0"}) {
    BOOST_CHECK_EXCEPTION(std::ignore = sp::read_matrix_market<double>(tests::temporary_file{file_of(text)}.path()),
                          sp::file_error, tests::says("the limit is 1000000 rows or columns"));
  }
  const tests::temporary_file column{file_of("coordinate real general\n1000001 1 1\n1000001 1 5")};
  BOOST_TEST(sp::read_matrix_market<double>(column.path(), {.size_limit = 1000001}).rows == 1000001U);
  BOOST_TEST(sp::read_matrix_market_vector<float>(column.path(), 1000001).back() == 5);
  BOOST_TEST(sp::read_matrix_market<double>(tests::temporary_file{general}.path(), {.size_limit = 0}).cols == 3U);
}

BOOST_AUTO_TEST_CASE(how_a_file_was_saved_does_not_matter) {
  for (const auto& saved : tests::ways_to_save(general)) BOOST_TEST(read(saved) == read(general), saved);
  BOOST_TEST(read(replaced(general, "E+", "D+")) == read(general));
  BOOST_TEST(read(replaced(general, "1.0", "-0.5-100")).at(0) == -0.5e-100);
  const tests::temporary_file commas{replaced(general, ".", ",")};
  BOOST_TEST(sp::read_matrix_market<double>(commas.path(), {.decimal_comma = true}).values ==
             (numbers{-2.5, 1, 2.5, 0.5}));
}

BOOST_AUTO_TEST_CASE(float_takes_tiny_values_and_refuses_huge_ones) {
  const auto first = [](const char* value) {
    return sp::read_matrix_market<float>(tests::temporary_file{replaced(general, "-2.5", value)}.path()).values.at(0);
  };
  BOOST_TEST(first("3e-306") == 0);
  BOOST_TEST(first("3.4028235e38") == std::numeric_limits<float>::max());
  BOOST_CHECK_EXCEPTION(first("1e39"), sp::file_error, tests::says("too large for float"));
}

BOOST_AUTO_TEST_CASE(errors_name_the_line_and_the_cause) {
  check_refused(replaced(general, "real", "complex"), ":1: the matrix is complex");
  check_refused(replaced(general, "%%MatrixMarket", ""), ":1: expected \"%%MatrixMarket");
  check_refused(replaced(general, "2 3 4", "2 3 1000000000000"), ":3: the header promises 1000000000000 entries");
  check_refused(replaced(general, "2 3 4", "2 3 5"), "ends after 4 of 5");
  check_refused(replaced(general, "2 3 4", "2 3 3"), ":8: the file has more");
  check_refused(replaced(general, "2 3 4", "2 3000000000 4"), "32-bit");
  check_refused(replaced(general, "1 1 1.0", "0 1 1.0"), ":5: the row is 0; it must be at least 1");
  check_refused(replaced(general, "1 1 1.0", "1 4 1.0"), "the column is 4; it must be at most 3");
  check_refused(replaced(general, "1 1 1.0", "1 1"), "row column value");
  check_refused(replaced(general, "1.0", "1,0"), "option decimal_comma");
  check_refused(replaced(general, "1.0", "1.0-2"), "expected a number");
  check_refused(replaced(general, "general", "symmetric"), "must be square");
  check_refused(file_of("array real general\n2000000000 2000000000\n1"), "bytes follow");
  check_refused(file_of("coordinate real symmetric\n2 2 2\n1 2 5\n2 1 5"), ":4: the file has both (2, 1) and (1, 2)");
  check_refused(file_of("coordinate real skew-symmetric\n2 2 1\n1 1 5"), "diagonal");
}

BOOST_AUTO_TEST_CASE(a_cut_or_garbled_file_is_refused_or_consistent) {
  const std::string whole = general;
  for (std::size_t size = 0; size < whole.rfind("0.5"); ++size)
    BOOST_CHECK_THROW(read(whole.substr(0, size)), sp::file_error);
  std::mt19937 random{1};
  for (int trial = 0; trial < 1000; ++trial) {
    std::string text = whole;
    text[random() % text.size()] = "0139 \n.-%ex"[random() % 11];
    try {
      BOOST_TEST(read(text).size() >= 6U);
    } catch (const sp::file_error& refusal) {
      BOOST_TEST(refusal.line() > 0U, refusal.what());
    }
  }
}

BOOST_AUTO_TEST_CASE(what_is_written_reads_back_exactly_in_any_locale) {
  const std::locale before = std::locale::global({std::locale::classic(), new comma_locale});
  const numbers values{0.1, -1.0 / 3, std::numeric_limits<double>::denorm_min(), -std::numeric_limits<double>::max()};
  const sp::triplets<double> given{1200, 30, {0, 0, 7, 1199}, {0, 29, 3, 3}, values};
  const tests::temporary_file file{""};
  sp::write_matrix_market(file.path(), sp::csr_matrix{sp::host_executor{}, given});
  const auto back = sp::read_matrix_market<double>(file.path());
  BOOST_TEST((std::tie(back.rows, back.cols, back.row_indices, back.column_indices, back.values) ==
              std::tie(given.rows, given.cols, given.row_indices, given.column_indices, given.values)));

  const sp::vector x{sp::host_executor{}, values};
  sp::write_matrix_market(file.path(), x);
  BOOST_TEST(sp::read_matrix_market_vector<double>(file.path(), 4) == values);
  BOOST_CHECK_EXCEPTION(std::ignore = sp::read_matrix_market_vector<double>(file.path(), 5), sp::file_error,
                        tests::says("4 x 1"));
  BOOST_CHECK_EXCEPTION(sp::write_matrix_market(file.path() / "below", x), sp::file_error, tests::says("cannot write"));
  std::locale::global(before);
}

BOOST_AUTO_TEST_SUITE_END()
