// The one way to open an input, be it a file, a pipe, or either compressed with gzip or zstd, and to tell its kind.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "sonde/base/file.h"
#include "sonde/base/notice.h"
#include "sonde/base/result.h"

namespace sonde {

enum class InputKind {
  kEmpty,
  kRecording,   // perf.data, of either byte order
  kBundle,      // a bundle's tar archive
  kCompressed,  // gzip or zstd
  kTraceDat,    // trace-cmd's
  kElf,
  kHtml,
  kText,  // any other, UTF-16 included. Only their parsers can tell ftrace's lines from folded stacks
  kBinary,
};

// How much of a file's start input_kind() looks at.
constexpr size_t kInputHeadSize = 512;

// A head that is cut short inside a magic number is taken to go on with it.
InputKind input_kind(std::string_view head);
constexpr bool is_text(InputKind kind) { return kind == InputKind::kText || kind == InputKind::kHtml; }
// What a file that starts with `head` appears to be, such as "an ELF program or library", and what to do with it.
Error not_a_recording(const std::string& name, std::string_view head);

// The start of a regular file. Empty for anything else, which is then not opened, and where it cannot be read.
std::string peek_file(const std::string& path, size_t size = kInputHeadSize);
// The same, unpacked if it is compressed.
std::string peek_unpacked(const std::string& path, size_t size = kInputHeadSize);

struct Input {
  std::string name;  // for messages
  Mapping mapping;
  std::string_view bytes;  // all of it, unless `stream` is open. It stays valid when the Input is moved
  // Only a pipe-mode recording is read as it comes.
  UniqueFd stream;
  std::string stream_head;
  bool compression_cut_short = false;
  int64_t modified_at = 0;                 // nanoseconds since 1970; 0 for a pipe
  InputKind kind = InputKind::kRecording;  // once unpacked
  std::unique_ptr<std::string> memory;     // holds recoded text, and short text from a pipe
};

// What a caller can read. A pipe may never end, so one that holds something else is refused at its first bytes, as is
// a compressed file that does. Regular files are always opened: look at `kind`.
enum class Readable { kRecordings, kAnything };

// "-" is standard input. The path is opened once, so a named pipe keeps its writer. Text comes as recoded_text() gives
// it. A long stream of text is refused unless `wants_text`, where there is one, likes its start.
Result<Input> open_input(const std::string& path, Readable readable = Readable::kRecordings,
                         const std::function<bool(std::string_view head)>& wants_text = {});
// For a text or a trace that has `compression_cut_short`.
Notice cut_short_notice(const std::string& name);

}  // namespace sonde
