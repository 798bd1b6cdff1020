#include "support/unwind_stage.h"

namespace sonde::cmd {

uint64_t unwinding_registers() { return 0; }

perf_event_attr attr_after_unwinding(const perf_event_attr& attr) { return attr; }

std::unique_ptr<capture::RecordSink> make_unwind_stage(capture::RecordSink&, std::vector<perfdata::Event>, bool) {
  return nullptr;
}

}  // namespace sonde::cmd
