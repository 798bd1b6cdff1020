// Buffered writing of results. The first failure is kept, later writes are dropped, and flush() returns it.
#pragma once

#include <fmt/core.h>

#include <iterator>
#include <string>
#include <string_view>

#include "sonde/base/file.h"
#include "sonde/base/result.h"

namespace sonde {

class Output {
 public:
  // Collects into buffer(), for tests and for text that is assembled before it is placed.
  Output() = default;
  // Writes to a descriptor that stays the caller's. `name` appears in errors.
  Output(int fd, std::string name) : fd_(fd), name_(std::move(name)) {}

  void write(std::string_view text) {
    if (text.size() >= kSpillSize && fd_ >= 0) {
      write_through(text);
      return;
    }
    buffer_.append(text);
    if (buffer_.size() >= kSpillSize) spill();
  }
  template <typename... Args>
  void print(fmt::format_string<Args...> format, Args&&... args) {
    vprint(format, fmt::make_format_args(args...));
  }

  // Long loops test this to stop early, as when the reader of a pipe has gone.
  bool failed() const { return error_code_ != 0; }
  Status flush();
  const std::string& buffer() const { return buffer_; }

 private:
  static constexpr size_t kSpillSize = size_t{64} << 10;

  void vprint(fmt::string_view format, fmt::format_args args);
  void spill();
  void write_through(std::string_view text);

  int fd_ = -1;
  int error_code_ = 0;
  std::string name_;
  std::string buffer_;
};

}  // namespace sonde
