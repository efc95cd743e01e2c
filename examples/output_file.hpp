#pragma once

#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

#include <sparticle/core/error.hpp>
#include <sparticle/io/detail/file_writer.hpp>

namespace examples {

/// Refuses an output that is the same file as an input, under whatever name or link.
inline void refuse_overwriting(const std::string& input, const std::string& output) {
  std::error_code absent;
  if (std::filesystem::equivalent(input, output, absent)) {
    throw sparticle::file_error{output, 0, "cannot be written: it is the input " + input};
  }
}

/// A file that holds only whole records. An old file of its name is replaced in one step by the first commit; later
/// records are appended, and taken back if they cannot be written in full.
class output_file {
 public:
  /// With `append`, what the file holds stays. Fails now, not after a long run, if the folder takes no files.
  explicit output_file(const std::string& path, bool append = false) : file_{path, append} {}

  [[nodiscard]] std::int64_t size() const { return lseek(file_.number(), 0, SEEK_END); }
  [[nodiscard]] bool empty() const { return size() <= 0; }

  /// Adds a record and commits it.
  void write(std::string_view record) {
    add(record);
    commit();
  }

  void add(std::string_view record) {
    const std::int64_t before = size();
    try {
      file_.write(record);
    } catch (const sparticle::file_error&) {
      [[maybe_unused]] const int ignored = ftruncate(file_.number(), before);  // The first error is the one to tell.
      throw;
    }
  }

  void cut(std::int64_t bytes) { file_.check(ftruncate(file_.number(), bytes) == 0); }

  /// Waits until the disk has the records so far, under the file's name.
  void commit() { file_.commit(); }

 private:
  sparticle::detail::file_writer file_;
};

}  // namespace examples
