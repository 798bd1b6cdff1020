// The kernel events that Perfetto's UI draws, and so has messages of their own for.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace sonde::perfetto {

struct TypedEvent {
  struct Field {
    enum class Kind { kNumber, kText, kFunction };

    std::string_view name;  // the kernel's
    uint32_t number;
    Kind kind;
  };

  uint32_t number;  // in FtraceEvent
  std::vector<Field> fields;
};

std::optional<TypedEvent> find_typed_event(std::string_view name);

}  // namespace sonde::perfetto
