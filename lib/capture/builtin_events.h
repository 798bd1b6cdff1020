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

// Hardware, software and cache events.
std::vector<BuiltinEvent> builtin_events();
std::optional<BuiltinEvent> find_builtin_event(std::string_view name);

}  // namespace sonde::capture
