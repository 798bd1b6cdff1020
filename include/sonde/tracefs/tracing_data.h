// What it takes to decode a kernel's events away from that kernel. perf.data's tracing data and the header of a
// version 6 trace.dat hold it in the same layout.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "sonde/base/bytes.h"
#include "sonde/base/result.h"
#include "sonde/tracefs/format.h"

namespace sonde::tracefs {

constexpr std::string_view kTracingMagic = "\x17\x08\x44tracing";

struct TracingData {
  std::string version;  // "0.6" from perf, "6" or "7" from trace-cmd
  Abi abi;
  uint32_t page_size = 4096;
  uint8_t commit_size = sizeof(long);       // of the length in a page's header: the kernel's long
  std::map<uint32_t, EventFormat> formats;  // by id, which is a tracepoint attr's config
  size_t unreadable_formats = 0;
  KernelStrings strings;
  std::string kallsyms;
  absl::flat_hash_map<int32_t, std::string> task_names;

  const EventFormat* find(uint64_t id) const;

  // The whole layout. The result owns its text, and `reader` is left just after it.
  static Result<TracingData> parse(ByteReader& reader);
  static Result<TracingData> parse(std::string_view bytes);

  // Its parts, which version 7 stores apart. Each clears reader.ok() where its part is cut short.
  Status read_preamble(ByteReader& reader);
  void read_page_header(ByteReader& reader);
  void read_formats(ByteReader& reader, std::string_view system);
  void read_systems(ByteReader& reader);

  // From the text of printk_formats and saved_cmdlines.
  void add_strings(std::string_view text);
  void add_task_names(std::string_view text);
};

}  // namespace sonde::tracefs
