// What a recording says about the machine that made it, and about its tracepoints.
#pragma once

#include <string>
#include <vector>

#include "sonde/capture/event.h"
#include "sonde/perfdata/metadata.h"

namespace sonde::capture {

// Host name, kernel, CPUs, memory and PMUs.
void describe_host(const EventSources& sources, perfdata::Metadata& metadata);
void describe_clock(int clock, perfdata::Metadata& metadata);
uint64_t clock_nanos(int clock);

struct TracepointFormat {
  std::string system;
  std::string text;  // as in a tracefs format file
};

struct TracingData {
  std::vector<TracepointFormat> formats;
  std::string page_header, event_header, printk_formats;  // optional

  std::string encode() const;
};

// The formats of the tracepoints among `events`.
Result<TracingData> read_tracing_data(const std::vector<Event>& events, const EventSources& sources);

}  // namespace sonde::capture
