// Another process, seen from outside while it runs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>
#include "sonde/base/notice.h"

namespace sonde {

// The fields of /proc/PID/stat that follow the name, by their numbers in proc(5).
enum class StatField {
  kState = 3,
  kParent = 4,
  kUserTicks = 14,
  kSystemTicks = 15,
  kChildrensUserTicks = 16,
  kChildrensSystemTicks = 17,
  kStartTime = 22,
  kStackStart = 28
};
// None where the task has gone.
std::optional<std::string> stat_field(int32_t pid, StatField field);
std::optional<uint64_t> stat_number(int32_t pid, StatField field);

// The processes, then their children, and theirs, as of now. This process is never added.
std::vector<int> with_descendants(std::vector<int> pids);
// Where the processes have descendants that -p alone does not cover: a notice of that, or else none.
std::vector<Notice> descendants_left_out(const std::vector<int>& pids);

// Returns how many bytes it could read. Where that is none, errno says why.
size_t read_process_memory(int32_t pid, uint64_t address, void* to, size_t size);

}  // namespace sonde
