// The program that follows tasks through the scheduler. Its events pass for the kernel's tracepoints of the same names,
// with further fields whose names start with "common_": lib/bpf/sched_shared.h says what they hold.
#pragma once

#include "sonde/bpf/tracer.h"
#include "sonde/capture/description.h"

namespace sonde::bpf {

// Fails, saying what is missing, where the program cannot run.
Status check_sched_requirements();
// Its events are sched_switch, sched_wakeup, sched_wakeup_new, sched_stat_runtime and sched_migrate_task.
// With the id of a cgroup of version 2, it keeps to the tasks in and below that, of a target that is the whole system.
Program sched_program(uint64_t cgroup = 0);
// Turns those events, which a recording lists first, into tracepoints, and adds their formats.
void describe_sched_events(perfdata::Metadata& metadata, capture::TracingData& tracing);

}  // namespace sonde::bpf
