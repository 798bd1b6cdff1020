// The formats of a recording's tracepoints, parsed on first use.
#pragma once

#include <optional>
#include <string>

#include "sonde/replay/machine.h"
#include "sonde/tracefs/tracing_data.h"

namespace sonde::replay {

class Tracepoints {
 public:
  Tracepoints(const perfdata::Metadata& metadata, const Machine& machine);
  Tracepoints(const Tracepoints&) = delete;

  // Null for other events, and where the recording has lost its formats.
  const tracefs::EventFormat* format(uint32_t event);
  // Appends a payload as its format prints it, or as bytes in hex where there is none. Not escaped.
  void print(uint32_t event, std::string_view payload, std::string& out);
  // Set once a tracepoint's format has been wanted and not found.
  const std::optional<Error>& problem() const { return problem_; }

 private:
  const perfdata::Metadata& metadata_;
  std::optional<tracefs::TracingData> data_;
  std::vector<const tracefs::EventFormat*> formats_;  // by event
  tracefs::PrintContext context_;
  std::optional<Error> problem_;
};

}  // namespace sonde::replay
