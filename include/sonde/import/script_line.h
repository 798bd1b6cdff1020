// The lines that `perf script` prints. Which columns they have depends on -F and on perf's version, and nothing in the
// text says. Their order is fixed, though:
//
//   COMM PID/TID [CPU] MISC DATE TIME: PERIOD EVENT: PAYLOAD ADDRESS SYMBOL+OFFSET (OBJECT)
//
// A thread's name may hold anything, so a line is read outwards from the first column that has a form of its own. Bare
// numbers are told apart by the widths to which perf pads them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace sonde::importers {

// How sure it is that the number after a thread's name is an id, and not the end of the name.
enum class IdEvidence { kNone, kDoubtful, kLikely, kSure };

struct SampleLine {
  std::string_view comm, event, payload;
  std::string_view frame;           // from the address on, where the line has one
  std::optional<int32_t> pid, tid;  // a single id is the thread's, as it is by default
  std::optional<int32_t> cpu;
  std::optional<uint64_t> time, period;
  IdEvidence id_evidence = IdEvidence::kNone;

  // Whether it can be nothing but the start of a sample.
  bool is_unmistakable() const { return time || (!event.empty() && (tid || cpu || period)); }
};
// Any line can be a thread's name alone, so this never fails.
SampleLine parse_sample_line(std::string_view line, bool has_ids);

// "sched:sched_switch", but not "cycles:ppp".
bool is_tracepoint_name(std::string_view event);

struct FrameLine {
  uint64_t address = 0;
  std::string_view name, object;  // empty where unknown
  bool inlined = false;
};
// "11ae work+0xe (/usr/bin/app)"
std::optional<FrameLine> parse_frame_line(std::string_view line);
// Whether it starts with an address that is set in further than any column of a sample's own line.
bool is_indented_frame(std::string_view line);
// Whether it is a frame that has lost its indentation, as in a mail.
bool is_bare_frame(std::string_view line);

struct SourceLine {
  std::string_view file;  // empty where unknown
  uint32_t line = 0;
  bool inlined = false;
};
// What -F srcline puts under a frame: "work.c:12", "work.c:12 (inlined)" or "libc.so.6[2724a]".
std::optional<SourceLine> parse_source_line(std::string_view line);

}  // namespace sonde::importers
