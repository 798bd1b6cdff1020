#include "sonde/bpf/sched_events.h"

#include "made_up_format.h"
#include "sched_shared.h"
#include "sonde/base/bytes.h"
#include "sonde/base/file.h"
#include "sonde/base/text.h"

namespace sonde::embedded {
std::string_view sched_program();
std::string_view sched_stacks_program();
}  // namespace sonde::embedded

namespace sonde::bpf {
namespace {

constexpr std::string_view kSchedEventNames[kSchedKinds] = {"sched_switch", "sched_wakeup", "sched_wakeup_new",
                                                            "sched_stat_runtime", "sched_migrate_task"};

void add_sched_name(std::string_view field, size_t offset, MadeUpFormat& format) {
  format.add(fmt::format("char {}[{}]", field, size_t{kSchedNameBytes}), offset, kSchedNameBytes, false);
}

void add_sched_task(std::string_view prefix, size_t offset, MadeUpFormat& format) {
  add_sched_name(fmt::format("{}comm", prefix), offset + offsetof(SchedTask, name), format);
  format.add<int32_t>(fmt::format("pid_t {}pid", prefix), offset + offsetof(SchedTask, tid));
  format.add<int32_t>(fmt::format("int {}prio", prefix), offset + offsetof(SchedTask, priority));
}

// Each of these adds the fields, and returns the print format.
std::string_view add_switch_fields(MadeUpFormat& format) {
  format.add<uint64_t>("u64 common_first_ran", offsetof(SchedSwitch, first_ran));
  format.add<uint64_t>("u64 common_prev_ran", offsetof(SchedSwitch, previous_ran));
  format.add<uint64_t>("u64 common_prev_turns", offsetof(SchedSwitch, turns));
  format.add<uint64_t>("u64 common_next_turns", offsetof(SchedSwitch, next_turns));
  format.add<uint64_t>("u64 common_delayed", offsetof(SchedSwitch, delayed));
  format.add<uint64_t>("u64 common_unseen_turn", offsetof(SchedSwitch, unseen_turn));
  format.add<int32_t>("int common_prev_tgid", offsetof(SchedSwitch, previous_pid));
  format.add<int32_t>("int common_next_tgid", offsetof(SchedSwitch, next_pid));
  add_sched_task("prev_", offsetof(SchedSwitch, previous), format);
  format.add<int64_t>("long prev_state", offsetof(SchedSwitch, previous_state));
  add_sched_task("next_", offsetof(SchedSwitch, next), format);
  return R"("prev_comm=%s prev_pid=%d prev_prio=%d prev_state=%s ==> next_comm=%s next_pid=%d next_prio=%d", )"
         R"(REC->prev_comm, REC->prev_pid, REC->prev_prio, REC->prev_state ? __print_flags(REC->prev_state, "|", )"
         R"({ 1, "S" }, { 2, "D" }, { 4, "T" }, { 8, "t" }, { 16, "X" }, { 32, "Z" }, { 64, "P" }, { 128, "I" }))"
         R"( : "R", REC->next_comm, REC->next_pid, REC->next_prio)";
}

std::string_view add_wakeup_fields(MadeUpFormat& format) {
  format.add<uint64_t>("u64 common_turns", offsetof(SchedWakeup, turns));
  add_sched_name("common_waker_comm", offsetof(SchedWakeup, waker.name), format);
  format.add<int32_t>("int common_waker_pid", offsetof(SchedWakeup, waker.tid));
  format.add<uint32_t>("u32 common_waker_flags", offsetof(SchedWakeup, waker.flags));
  add_sched_task("", offsetof(SchedWakeup, task), format);
  format.add<int32_t>("int target_cpu", offsetof(SchedWakeup, target_cpu));
  return R"("comm=%s pid=%d prio=%d target_cpu=%03d", REC->comm, REC->pid, REC->prio, REC->target_cpu)";
}

std::string_view add_runtime_fields(MadeUpFormat& format) {
  add_sched_name("comm", offsetof(SchedRuntime, task.name), format);
  format.add<int32_t>("pid_t pid", offsetof(SchedRuntime, task.tid));
  format.add<uint64_t>("u64 runtime", offsetof(SchedRuntime, runtime));
  return R"("comm=%s pid=%d runtime=%llu [ns]", REC->comm, REC->pid, REC->runtime)";
}

std::string_view add_migration_fields(MadeUpFormat& format) {
  add_sched_task("", offsetof(SchedMigration, task), format);
  format.add<int32_t>("int orig_cpu", offsetof(SchedMigration, from_cpu));
  format.add<int32_t>("int dest_cpu", offsetof(SchedMigration, to_cpu));
  return R"("comm=%s pid=%d prio=%d orig_cpu=%d dest_cpu=%d", )"
         R"(REC->comm, REC->pid, REC->prio, REC->orig_cpu, REC->dest_cpu)";
}

}  // namespace

Status check_sched_requirements() {
  constexpr std::pair kFirstWithState{5, 18};  // before it, sched_switch does not give programs the state
  SONDE_TRY(check_requirements());
  const std::string release = SONDE_TRY(read_trimmed("/proc/sys/kernel/osrelease"));
  std::string_view rest = release;
  const int major = parse_integer<int>(take_until(rest, '.')).value_or(0);
  const int minor = parse_integer<int>(take_until(rest, '.')).value_or(0);
  return std::pair(major, minor) >= kFirstWithState ? Status() : fail("Linux {} is older than 5.18", release);
}

Program sched_program(uint64_t cgroup) {
  Program program{.object = embedded::sched_program(), .object_with_stacks = embedded::sched_stacks_program()};
  for (const std::string_view name : kSchedEventNames)
    program.events.push_back(output_event(fmt::format("sched:{}", name)));
  program.needs_every_id = true;
  program.before_loading = [cgroup](bpf_object& object) {
    return set_constants(object, ".rodata.sched", bytes_of(cgroup));
  };
  return program;
}

void describe_sched_events(perfdata::Metadata& metadata, capture::TracingData& tracing) {
  constexpr std::string_view (*kAddFields[kSchedKinds])(MadeUpFormat&) = {
      add_switch_fields, add_wakeup_fields, add_wakeup_fields, add_runtime_fields, add_migration_fields};
  for (int kind = 0; kind < kSchedKinds; ++kind) {
    MadeUpFormat format(kFirstSchedId + kind);
    const std::string_view print_format = kAddFields[kind](format);
    format.describe(print_format, metadata.events[kind], tracing);
  }
}

}  // namespace sonde::bpf
