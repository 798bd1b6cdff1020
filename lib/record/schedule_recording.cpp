#include "sonde/record/schedule_recording.h"

#include <ctime>

#include "sonde/bpf/sched_events.h"
#include "sonde/record/busy_program.h"

namespace sonde::record {
namespace {

Status check_feed_suits(const RecorderOptions& recorder) {
  const capture::EventChoice& events = recorder.events;
  if (!events.cgroups.empty() || !events.requests.front().filter.empty() || events.all_user || events.all_kernel)
    return fail("-G, --filter, --all-user and --all-kernel apply only to the kernel's tracepoints");
  if (!recorder.control.empty() || recorder.starts_disabled) return fail("--control cannot pause a BPF program");
  return bpf::check_sched_requirements();
}

}  // namespace

void ask_for_schedule(RecorderOptions& recorder) {
  recorder.events.requests.push_back(
      {"sched:sched_switch,sched:sched_waking,sched:sched_wakeup_new,sched:sched_stat_runtime,"
       "sched:sched_migrate_task"});
}

Status feed_schedule(RecorderOptions& recorder) {
  ask_for_busy_rings(recorder);
  if (Status suits = check_feed_suits(recorder); !suits) {
    recorder.sampling.switch_events = true;  // which are all that tells of a task's arrival on a CPU
    return suits;
  }
  recorder.events.requests.erase(recorder.events.requests.begin());
  recorder.feed = EventFeed{bpf::sched_program(), bpf::describe_sched_events};
  recorder.sampling.cpu = true;
  // A delay may start on one CPU and end on another, and perf's own clock need not be the same on both.
  if (!recorder.sampling.clock) recorder.sampling.clock = CLOCK_MONOTONIC;
  return {};
}

}  // namespace sonde::record
