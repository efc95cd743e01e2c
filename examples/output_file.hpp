#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <sparticle/core/error.hpp>

namespace examples {

/// Refuses an output that is the same file as an input, under whatever name or link.
inline void refuse_overwriting(const std::string& input, const std::string& output) {
  std::error_code absent;
  if (std::filesystem::equivalent(input, output, absent)) {
    throw sparticle::file_error{output, 0, "cannot be written: it is the input " + input};
  }
}

/// A file that holds only whole records. An old file of its name is replaced in one step by the first record; later
/// ones are appended, and taken back if they cannot be written in full.
class output_file {
 public:
  /// With `append`, what the file holds stays. Fails now, not after a long run, if the folder takes no files.
  explicit output_file(std::string path, bool append = false)
      : path_{std::move(path)},
        draft_{path_ + ".part" + std::to_string(getpid())},
        published_{append && std::filesystem::exists(path_)} {
    std::error_code unknown;
    if (std::filesystem::exists(path_, unknown) && !std::filesystem::is_regular_file(path_, unknown)) {
      throw sparticle::file_error{path_, 0, "cannot be written: it is not a regular file"};
    }
    descriptor_ = published_ ? open(path_.c_str(), O_WRONLY | O_APPEND)
                             : open(draft_.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0666);
    if (descriptor_ < 0) fail(errno);
  }

  output_file(const output_file&) = delete;
  output_file& operator=(const output_file&) = delete;
  output_file(output_file&&) = delete;
  output_file& operator=(output_file&&) = delete;

  ~output_file() {
    close(descriptor_);
    if (!published_) unlink(draft_.c_str());
  }

  [[nodiscard]] bool empty() const { return lseek(descriptor_, 0, SEEK_END) == 0; }

  void write(std::string_view record) {
    const off_t before = lseek(descriptor_, 0, SEEK_END);
    while (!record.empty()) {
      const ssize_t written = ::write(descriptor_, record.data(), record.size());
      if (written < 0 && errno != EINTR) {
        const int cause = errno;
        fail(ftruncate(descriptor_, before) == 0 ? cause : errno);
      }
      if (written > 0) record.remove_prefix(static_cast<std::size_t>(written));
    }
    if (published_) return;
    if (fsync(descriptor_) != 0 || rename(draft_.c_str(), path_.c_str()) != 0) fail(errno);
    published_ = true;
  }

 private:
  [[noreturn]] void fail(int cause) const {
    throw sparticle::file_error{path_, 0, "cannot be written: " + std::generic_category().message(cause)};
  }

  std::string path_;
  std::string draft_;
  bool published_;
  int descriptor_ = -1;
};

}  // namespace examples
