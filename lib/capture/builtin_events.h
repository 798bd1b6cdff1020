// The events that the kernel names the same on every machine.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sonde/capture/event.h"

namespace sonde::capture {

struct BuiltinEvent {
  std::string name;
  std::string alias;
  uint32_t type;
  uint64_t config;
};

constexpr std::pair<std::string_view, Tool> kToolEvents[] = {
    {"duration_time", Tool::kDuration}, {"user_time", Tool::kUserTime}, {"system_time", Tool::kSystemTime}};

inline Tool find_tool_event(std::string_view name) {
  for (const auto& [known, tool] : kToolEvents)
    if (known == name) return tool;
  return Tool::kNone;
}

// Hardware, software and cache events.
std::vector<BuiltinEvent> builtin_events();
std::optional<BuiltinEvent> find_builtin_event(std::string_view name);

}  // namespace sonde::capture
