// The programs that tell who was in the way of a waiting thread, and the tracepoints that they pass for.
#pragma once

#include "sonde/bpf/tracer.h"
#include "sonde/capture/description.h"
#include "sonde/perfdata/metadata.h"

namespace sonde::bpf {

constexpr std::string_view kLockWaitName = "lock:wait_ended", kLockReleaseName = "lock:waiter_woken";
constexpr std::string_view kWakerName = "offcpu:waker";

struct LocksSeen {
  bool futexes = true, kernel = true;
};

// Its events are waits, and the wake-ups that end them.
Program lock_program(LocksSeen seen);
// Turns those events, which a recording lists first, into tracepoints, and adds their formats.
void describe_locks(perfdata::Metadata& metadata, capture::TracingData& tracing);

// Its one event fires in whoever wakes a traced thread.
Program waker_program();
void describe_waker(perfdata::Event& event, capture::TracingData& tracing);

}  // namespace sonde::bpf
