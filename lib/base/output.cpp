#include "sonde/base/output.h"

#include <fmt/format.h>

#include <cerrno>

#include "sonde/base/file_watch.h"

namespace sonde {

void Output::vprint(fmt::string_view format, fmt::format_args args) {
  fmt::memory_buffer text;
  fmt::vformat_to(fmt::appender(text), format, args);
  write({text.data(), text.size()});
}

void Output::spill() {
  if (fd_ >= 0) write_through({});
}

void Output::write_through(std::string_view text) {
  check_watched_files_now_and_then();
  for (const std::string_view piece : {std::string_view(buffer_), text}) {
    if (failed()) break;
    if (const Status written = write_all(fd_, piece); !written) error_code_ = written.error().code;
  }
  buffer_.clear();
}

Status Output::flush() {
  if (fd_ >= 0) check_watched_files();
  spill();
  if (!failed()) return {};
  return system_error(error_code_, "cannot write {}", name_)
      .with_hint(error_code_ == ENOSPC || error_code_ == EDQUOT ? "free some space, or write to another disk" : "");
}

}  // namespace sonde
