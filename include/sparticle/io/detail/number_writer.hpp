#pragma once

#include <array>
#include <cerrno>
#include <charconv>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <system_error>

#include <sparticle/core/error.hpp>

namespace sparticle::detail {

/// Writes lines of numbers, whatever the locale.
class number_writer {
 public:
  number_writer(const std::filesystem::path& path, std::string_view heading)
      : name_{path.string()}, out_{path, std::ios::binary} {
    out_ << heading;
    check();
  }

  template <class... Numbers>
  void line(Numbers... numbers) {
    constexpr std::size_t widest = 32;
    std::array<char, (widest + 1) * sizeof...(Numbers)> letters{};
    char* end = letters.data();
    ((end = std::to_chars(end, end + widest, numbers).ptr, *end++ = ' '), ...);
    end[-1] = '\n';
    out_.write(letters.data(), end - letters.data());
  }

  void close() {
    out_.close();
    check();
  }

 private:
  void check() const {
    if (!out_) throw file_error{name_, 0, "cannot write: " + std::generic_category().message(errno)};
  }

  std::string name_;
  std::ofstream out_;
};

}  // namespace sparticle::detail
