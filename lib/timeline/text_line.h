// The columns in front of an event in ftrace's text, in each of their spellings.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace sonde::timeline {

struct Timestamp {
  static constexpr size_t kMicrosecondDecimals = 6;

  uint64_t nanos = 0;
  size_t decimals = 0;  // 0 for a clock that counts in units of its own
};
std::optional<Timestamp> parse_timestamp(std::string_view text);

struct TaskColumn {
  std::string_view name;
  int32_t tid = 0;
};
// "kworker/u8:1-events-123"
std::optional<TaskColumn> parse_task_column(std::string_view text);

struct EventLine {
  TaskColumn task;
  int32_t tgid = 0;
  uint32_t cpu = 0;
  std::string_view flags;
  Timestamp time;
  std::string_view body;  // from the event's name on
};
std::optional<EventLine> parse_event_line(std::string_view line);

// A line of function_graph. Which columns it has depends on the options that were set.
struct GraphLine {
  enum class Kind { kEntry, kLeaf, kExit, kComment, kDecoration };

  std::optional<Timestamp> time;
  std::optional<TaskColumn> task;
  uint32_t cpu = 0;
  std::optional<uint64_t> duration;
  Kind kind = Kind::kDecoration;
  uint32_t depth = 0;
  std::string_view text;  // the function, where the line names it, or the comment
};
std::optional<GraphLine> parse_graph_line(std::string_view line);

// " 1)  cat-12  =>  sh-13", which function_graph prints where it has no task column.
struct GraphSwitch {
  uint32_t cpu;
  TaskColumn from, to;
};
std::optional<GraphSwitch> parse_graph_switch(std::string_view line);

}  // namespace sonde::timeline
