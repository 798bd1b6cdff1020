// The programs that run at kprobes and uprobes. Such a probe belongs to a descriptor, and goes when that is closed.
//
// The kernel cannot let a child inherit a uprobe's perf event, so unless the target is one process and no child of it,
// the probe is set in every process that maps the file, and the program passes over those that are not traced.
#pragma once

#include <string>
#include <vector>

#include "sonde/bpf/probe_types.h"
#include "sonde/bpf/tracer.h"
#include "sonde/capture/description.h"

namespace sonde::bpf {

struct ProbePlace {
  std::string name;    // for errors
  std::string path;    // empty for the kernel
  std::string symbol;  // of the kernel
  uint64_t offset = 0;
  uint64_t semaphore_offset = 0;
  bool is_return = false;
  ProbeSite site{};
};

// What a recording says of a ProbeRecord, past the fields that every tracepoint has.
struct ProbeFormat {
  struct Field {
    std::string declaration;
    size_t offset, size;
    bool is_signed = false;
  };

  std::vector<Field> fields;
  std::string print_format;
};

enum class ProbeJob {
  kRecord,  // writes a ProbeRecord to the site's event
  kCount,
  kTime,  // writes a ProbeDuration to the direct ring at each return from an entry of the same event
};

// The caller adds the events or the direct ring. `by_thread` leaves out the other threads of the target's processes.
Program probe_program(ProbeJob job, std::vector<ProbePlace> places, const capture::Target& target, bool by_thread);
// Makes the event, which is named "GROUP:NAME", the tracepoint whose records the sites of that index write.
void describe_probe(uint32_t index, const ProbeFormat& format, perfdata::Event& event, capture::TracingData& tracing);
// The count of a ProbeTally on each CPU.
Result<std::vector<uint64_t>> read_probe_tally(const Tracer& tracer, uint32_t tally);
// Their sum.
Result<uint64_t> total_probe_tally(const Tracer& tracer, uint32_t tally);

}  // namespace sonde::bpf
