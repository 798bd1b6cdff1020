// Text as people save it: with a byte order mark, in UTF-16, with any line ending, and compressed.
#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "sonde/base/result.h"

namespace sonde {

// UTF-8 with line feeds, of text that is UTF-16 or ends its lines with carriage returns alone. Nothing for other text.
std::optional<std::string> recoded_text(std::string_view bytes);

// The bytes as they are, or unpacked where they are gzip's or zstd's. `name` is for messages.
Result<std::string> unpacked(std::string bytes, std::string_view name);
// The whole of a small text file: unpacked, recoded and without its byte order mark.
Result<std::string> read_text_file(const std::string& path);

// The lines of recoded text, without the white space at their ends.
class TextLines {
 public:
  // Is told, every few megabytes, how much of the text has been handed out.
  using Watcher = std::function<void(size_t done)>;

  explicit TextLines(std::string_view text, Watcher watcher = {});

  bool next(std::string_view& line) {
    if (done_ >= text_.size()) return false;
    if (done_ >= next_report_) report();
    const char* const start = text_.data() + done_;
    const void* const feed = std::memchr(start, '\n', text_.size() - done_);
    size_t size = feed ? static_cast<const char*>(feed) - start : text_.size() - done_;
    done_ += size + 1;
    ++number_;
    while (size > 0 && static_cast<unsigned char>(start[size - 1]) <= ' ') --size;
    line = {start, size};
    return true;
  }
  // Of the latest line, from 1.
  uint64_t number() const { return number_; }

 private:
  void report();

  std::string_view text_;
  Watcher watcher_;
  size_t done_, next_report_ = 0;
  uint64_t number_ = 0;
};

// Lines that a reader had to leave out.
struct SkippedLines {
  uint64_t count = 0, first = 0;

  void add(uint64_t number) {
    if (count == 0) first = number;
    ++count;
  }
};

}  // namespace sonde
