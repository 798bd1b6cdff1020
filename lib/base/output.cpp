#include "sonde/base/output.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>

#include "sonde/base/replaced_file.h"

namespace sonde {

Result<Output> Output::create(const std::string& path, mode_t mode) {
  if (path == "-") return Output(STDOUT_FILENO, "standard output");
  ReplacedFile file = SONDE_TRY(ReplacedFile::open(path, ReplacedFile::Previous::kOverwrite, mode));
  UniqueFd fd = SONDE_TRY(file.duplicate_fd());
  SONDE_TRY(file.commit());
  Output output(fd.get(), path);
  output.owned_ = std::move(fd);
  return output;
}

void Output::vprint(fmt::string_view format, fmt::format_args args) {
  fmt::memory_buffer text;
  fmt::vformat_to(fmt::appender(text), format, args);
  write({text.data(), text.size()});
}

void Output::spill() {
  if (fd_ >= 0) write_through({});
}

void Output::write_through(std::string_view text) {
  for (const std::string_view piece : {std::string_view(buffer_), text}) {
    if (failed()) break;
    if (const Status written = write_all(fd_, piece); !written) error_code_ = written.error().code;
  }
  buffer_.clear();
}

Status Output::flush() {
  spill();
  if (!failed()) return {};
  return system_error(error_code_, "cannot write {}", name_)
      .with_hint(error_code_ == ENOSPC || error_code_ == EDQUOT ? "free some space, or write to another disk" : "");
}

}  // namespace sonde
