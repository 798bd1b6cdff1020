#include "sonde/record/schedule_recording.h"

#include <sys/stat.h>

#include <cerrno>
#include <ctime>

#include "sonde/base/file.h"
#include "sonde/bpf/sched_events.h"
#include "sonde/capture/target.h"
#include "sonde/record/busy_program.h"

namespace sonde::record {
namespace {

Status check_feed_suits(const RecorderOptions& recorder) {
  const capture::EventChoice& events = recorder.events;
  if (!events.requests.front().filter.empty() || events.all_user || events.all_kernel)
    return fail("--filter, --all-user and --all-kernel apply only to the kernel's tracepoints");
  if (!recorder.control.empty() || recorder.starts_disabled) return fail("--control cannot pause a BPF program");
  return bpf::check_sched_requirements();
}

// The id of the cgroup that -G names, or 0 without that.
Result<uint64_t> cgroup_to_follow(const RecorderOptions& recorder) {
  const capture::EventChoice& events = recorder.events;
  if (events.cgroups.empty()) return 0;
  if (events.cgroups.size() > 1 || events.requests.size() > 1 || recorder.off_cpu || recorder.target.target.attaches())
    return fail("the BPF program follows one cgroup, with no other event or target");
  const std::string folder = SONDE_TRY(capture::cgroup_folder(events.cgroups.front()));
  if (!path_exists(folder + "/cgroup.controllers")) return fail("the BPF program follows only cgroups of version 2");
  struct stat status {};
  if (::stat(folder.c_str(), &status) != 0) return system_error(errno, "cannot read {}", folder);
  return status.st_ino;
}

Status replace_tracepoints(RecorderOptions& recorder) {
  SONDE_TRY(check_feed_suits(recorder));
  const uint64_t cgroup = SONDE_TRY(cgroup_to_follow(recorder));
  if (cgroup != 0) {
    recorder.events.cgroups.clear();
    recorder.target.all_cpus = true;
    recorder.keeps_environment = true;  // the command need not be in the cgroup
  }
  recorder.events.requests.erase(recorder.events.requests.begin());
  recorder.feed = EventFeed{bpf::sched_program(cgroup), bpf::describe_sched_events};
  recorder.sampling.cpu = true;
  // A delay may start on one CPU and end on another, and perf's own clock need not be the same on both.
  if (!recorder.sampling.clock) recorder.sampling.clock = CLOCK_MONOTONIC;
  return {};
}

}  // namespace

void ask_for_schedule(RecorderOptions& recorder) {
  recorder.events.requests.push_back(
      {"sched:sched_switch,sched:sched_waking,sched:sched_wakeup_new,sched:sched_stat_runtime,"
       "sched:sched_migrate_task"});
}

Status feed_schedule(RecorderOptions& recorder) {
  ask_for_busy_rings(recorder);
  Status replaced = replace_tracepoints(recorder);
  if (!replaced) recorder.sampling.switch_events = true;  // which are all that tells of a task's arrival on a CPU
  return replaced;
}

}  // namespace sonde::record
