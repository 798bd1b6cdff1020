// Joins capture to replay's live unwinder, which lies in a later layer and so cannot be called from there.
#pragma once

#include <memory>
#include <vector>

#include "sonde/capture/sink.h"

namespace sonde::cmd {

// The attr.sample_regs_user for this machine, or 0 where sonde cannot unwind its stacks.
uint64_t unwinding_registers();
perf_event_attr attr_after_unwinding(const perf_event_attr& attr);

// Puts records in time order. With `unwind`, it also turns registers and stack copies into call chains.
std::unique_ptr<capture::RecordSink> make_unwind_stage(capture::RecordSink& next, std::vector<perfdata::Event> events,
                                                       bool unwind);

}  // namespace sonde::cmd
