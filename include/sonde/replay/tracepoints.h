// The formats of a recording's tracepoints, parsed on first use.
#pragma once

#include <optional>
#include <string>

#include "sonde/replay/machine.h"
#include "sonde/tracefs/tracing_data.h"

namespace sonde::replay {

class Tracepoints {
 public:
  explicit Tracepoints(const perfdata::Metadata& metadata) : metadata_(metadata) {}
  Tracepoints(const Tracepoints&) = delete;

  // Null for other events, and where the recording has lost its formats.
  const tracefs::EventFormat* find(uint32_t event);
  // The same for a caller that needs it, so that a lost one is remembered.
  const tracefs::EventFormat* format(uint32_t event);
  std::optional<uint32_t> formatless_event() const { return formatless_event_; }
  const tracefs::KernelStrings* kernel_strings() const { return data_ ? &data_->strings : nullptr; }

 private:
  const perfdata::Metadata& metadata_;
  std::optional<tracefs::TracingData> data_;
  std::optional<uint32_t> formatless_event_;
};

// For the %pS of a format.
std::optional<tracefs::KernelSymbol> kernel_symbol_at(const AddressSpace& kernel, uint64_t address);

}  // namespace sonde::replay
