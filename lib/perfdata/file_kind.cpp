// Says what a file that is not a recording looks like.
#include <algorithm>

#include "sonde/perfdata/input.h"

namespace sonde::perfdata {

Error not_a_recording(const std::string& name, std::string_view head) {
  using namespace std::string_view_literals;
  constexpr std::string_view kConvert = "view it with 'sonde convert -i FILE --to timeline -o trace.html'";
  constexpr std::string_view kUnpack = "unpack it first; only gzip and zstd are read directly";
  constexpr std::string_view kRecord = "name a file that 'sonde record', perf or simpleperf wrote";
  struct Kind {
    std::string_view magic, description, hint;
  };
  static constexpr Kind kKinds[] = {
      {"\177ELF", "an ELF program or library", "profile it with 'sonde record -- PROGRAM'"},
      {"\x17\x08\x44tracing", "a trace-cmd recording (trace.dat)", kConvert},
      {"# tracer:", "ftrace text", kConvert},
      {"TRACE:", "ftrace text", kConvert},
      {"version =", "the text of 'trace-cmd report'", kConvert},
      {"cpus=", "the text of 'trace-cmd report'", kConvert},
      {"<", "an HTML or XML page", "open it in a browser"},
      {"\xfd\x37zXZ", "an xz-compressed file", kUnpack},
      {"BZh", "a bzip2-compressed file", kUnpack},
      {"\x04\x22\x4d\x18", "an lz4-compressed file", kUnpack},
      {"PK\3\4", "a zip archive", kUnpack},
      {"\x1f\x8b", "a file that was compressed twice", kUnpack},
      {"\x28\xb5\x2f\xfd", "a file that was compressed twice", kUnpack},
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
  head = head.substr(0, 512);
  Kind kind{"", "binary data of an unknown kind", kRecord};
  if (std::all_of(head.begin(), head.end(), [](unsigned char c) { return c >= ' ' || (c >= '\t' && c <= '\r'); }))
    kind.description = "text";
  else if (head[0] == '\n')
    kind = {"", "a protobuf, such as a Perfetto trace or a pprof profile", "open it in its own viewer"};
  else if (head.find_first_not_of('\0') == std::string_view::npos)
    kind.description = "a file of zeros";
  else if (head.size() > 262 && head.substr(257, 5) == "ustar")
    kind = {"", "a tar archive", "unpack it, and name the recording inside"};
  for (const Kind& candidate : kKinds)
    if (head.starts_with(candidate.magic)) kind = candidate;
  return fail("{} is not a perf.data file: it looks like {}", name, kind.description).with_hint(std::string(kind.hint));
}

}  // namespace sonde::perfdata
