// Tells the kind of an input from its first bytes.
#include <algorithm>

#include "sonde/base/bytes.h"
#include "sonde/base/compression.h"
#include "sonde/base/input.h"
#include "sonde/base/text.h"

namespace sonde {
namespace {

constexpr std::string_view kElfMagic = "\177ELF";
constexpr std::string_view kTraceDatMagic = "\x17\x08\x44tracing";
constexpr std::string_view kGzipMagic = "\x1f\x8b";
constexpr std::string_view kZstdMagic = "\x28\xb5\x2f\xfd";

bool begins_like(std::string_view head, std::string_view magic) {
  return head.starts_with(magic) || magic.starts_with(head);
}

bool is_tar_header(std::string_view head) {
  constexpr size_t kMagicOffset = 257;
  return head.size() > kMagicOffset && head.substr(kMagicOffset).starts_with("ustar");
}

bool is_html_start(std::string_view head) {
  const std::string start = lower_case(trim(without_byte_order_mark(head)));
  return start.starts_with("<!doctype") || start.starts_with("<html") || start.starts_with("<!--") ||
         start.starts_with("<script");
}

bool is_plain_text(std::string_view head) {
  return std::all_of(head.begin(), head.end(), [](unsigned char c) { return c >= ' ' || (c >= '\t' && c <= '\r'); });
}

}  // namespace

InputKind input_kind(std::string_view head) {
  head = head.substr(0, kInputHeadSize);
  if (head.empty()) return InputKind::kEmpty;
  for (const std::string_view magic : {"PERFILE2", "2ELIFREP", "PERFFILE"})
    if (begins_like(head, magic)) return InputKind::kRecording;
  if (codec_of(head) || begins_like(head, kGzipMagic) || begins_like(head, kZstdMagic)) return InputKind::kCompressed;
  if (head.size() == kInputHeadSize && is_tar_header(head) && until_nul(head) == "perf.data") return InputKind::kBundle;
  if (head.starts_with(kTraceDatMagic)) return InputKind::kTraceDat;
  if (head.starts_with(kElfMagic)) return InputKind::kElf;
  if (is_html_start(head)) return InputKind::kHtml;
  if (is_utf16(head) || head.find('\0') == std::string_view::npos) return InputKind::kText;
  return InputKind::kBinary;
}

Error not_a_recording(const std::string& name, std::string_view head) {
  using namespace std::string_view_literals;
  constexpr std::string_view kConvert = "view it with 'sonde convert -i FILE --to timeline -o trace.html'";
  constexpr std::string_view kUnpack = "unpack it first; only gzip and zstd are read directly";
  constexpr std::string_view kRecord = "name a file that 'sonde record', perf or simpleperf wrote";
  struct Kind {
    std::string_view magic, description, hint;
  };
  static constexpr Kind kKinds[] = {
      {kElfMagic, "an ELF program or library", "profile it with 'sonde record -- PROGRAM'"},
      {kTraceDatMagic, "a trace-cmd recording (trace.dat)", kConvert},
      {"# tracer:", "ftrace text", kConvert},
      {"TRACE:", "ftrace text", kConvert},
      {"version =", "the text of 'trace-cmd report'", kConvert},
      {"cpus=", "the text of 'trace-cmd report'", kConvert},
      {"<", "an HTML or XML page", "open it in a browser"},
      {"\xfd\x37zXZ", "an xz-compressed file", kUnpack},
      {"BZh", "a bzip2-compressed file", kUnpack},
      {"\x04\x22\x4d\x18", "an lz4-compressed file", kUnpack},
      {"PK\3\4", "a zip archive", kUnpack},
      {kGzipMagic, "a file that was compressed twice", kUnpack},
      {kZstdMagic, "a file that was compressed twice", kUnpack},
      {"SIMPLEPERF", "the output of 'simpleperf report-sample'", "name the perf.data that it was made from"},
      {"DTiJ", "a jitdump file", "name the recording; its jitdump files are found by themselves"},
      {"FLR\0"sv, "a Java Flight Recorder file", kRecord},
      {"\x89PNG", "a PNG image", kRecord},
      {"%PDF", "a PDF document", kRecord},
      {"{", "JSON", kRecord},
      {"version https://git-lfs", "a Git LFS pointer", "fetch the real file with 'git lfs pull'"},
  };
  if (head.empty())
    return fail("{} is empty", name).with_hint("the recorder stopped before it wrote anything: record again");
  head = head.substr(0, kInputHeadSize);
  Kind kind{"", "binary data of an unknown kind", kRecord};
  if (is_plain_text(head))
    kind = {"", "text",
            "report, flamegraph, convert and diff read the text of 'perf script', and the last three folded stacks"};
  else if (head[0] == '\n')
    kind = {"", "a protobuf, such as a Perfetto trace or a pprof profile",
            "report, flamegraph, convert and diff read a pprof profile from a file; a trace has a viewer of its own"};
  else if (head.find_first_not_of('\0') == std::string_view::npos)
    kind.description = "a file of zeros";
  else if (is_tar_header(head))
    kind = {"", "a tar archive", "unpack it, and name the recording inside"};
  for (const Kind& candidate : kKinds)
    if (head.starts_with(candidate.magic)) kind = candidate;
  return fail("{} is not a perf.data file: it looks like {}", name, kind.description).with_hint(std::string(kind.hint));
}

}  // namespace sonde
