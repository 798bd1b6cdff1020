// The format of a tracepoint that no kernel has, for an event that one of our programs writes.
#pragma once

#include <string>
#include <type_traits>

#include "sonde/capture/description.h"
#include "sonde/perfdata/metadata.h"

namespace sonde::bpf {

class MadeUpFormat {
 public:
  // It starts with the fields that every tracepoint has, which take 8 bytes.
  explicit MadeUpFormat(uint16_t id);

  // A field named common_ comes before all others, and is no argument of a script's handler.
  template <typename Type>
  void add(std::string_view declaration, size_t offset) {
    add(declaration, offset, sizeof(Type), std::is_signed_v<Type>);
  }
  void add(std::string_view declaration, size_t offset, size_t size, bool is_signed);

  // Makes the event, which is named "SYSTEM:NAME", that tracepoint.
  void describe(std::string_view print_format, perfdata::Event& event, capture::TracingData& tracing) const;

 private:
  uint16_t id_;
  std::string common_fields_, own_fields_;
};

}  // namespace sonde::bpf
