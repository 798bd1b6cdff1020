// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Reports the switches, wake-ups, run times and migrations of traced tasks. Most of those happen while another task
// has the CPU, so a perf event that belongs to the traced one does not see them.
//
// A wake-up is reported when its task joins a run queue, which is when the kernel too starts to count its delay. That
// may be on another CPU than the waker's, so the waker is noted beforehand.
//
// Some kernels run no program while certain tasks have the CPU, and count no loss. A traced thread always has the CPU
// when it leaves it, so that switch carries what is needed to work out the events before it.
#include "anywhere.bpf.h"
#include "interrupts.bpf.h"
#include "lasting_ids.bpf.h"
#include "sched_cgroup.bpf.h"
#include "sched_shared.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct thread_info___sched {
  __u32 cpu;
};

struct sched_info {
  unsigned long pcount;
  unsigned long long run_delay, last_arrival;
};

struct rq {
  __u64 clock;
};

struct cfs_rq {
  struct rq* rq;
};

struct sched_entity {
  struct cfs_rq* cfs_rq;
};

struct task_struct___sched {
  struct sched_entity se;
  struct sched_info sched_info;
  struct thread_info___sched thread_info;
  unsigned int __state;
  int prio, exit_state;
  char comm[kSchedNameBytes];
};
#pragma clang attribute pop

#define SCHED_FIELD(task, field) (((struct task_struct___sched*)(task))->field)

struct CpuState {
  __u64 switched_at;
  __u64 first_ran;     // see SchedSwitch
  __u32 was_reported;  // the last switch
  int tid;             // to which it went
};

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct CpuState);
} cpu_states SEC(".maps");

// A note lasts for microseconds, so threads can share a place. Nothing may be allocated under the scheduler's locks.
enum { kNotes = 8192 };
struct WakerNote {
  int wakee;
  struct SchedWaker waker;
};

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, kNotes);
  __type(key, __u32);
  __type(value, struct WakerNote);
} waker_notes SEC(".maps");

static __always_inline struct CpuState* this_cpu(void) {
  const __u32 zero = 0;
  return bpf_map_lookup_elem(&cpu_states, &zero);
}

static __always_inline struct WakerNote* note_for(const struct task_struct* task) {
  const __u32 place = (__u32)task->pid % kNotes;
  return bpf_map_lookup_elem(&waker_notes, &place);
}

// The whole system includes sonde, which competes for CPUs like any other.
static __always_inline int is_followed(struct task_struct* task) {
  if (followed_cgroup) return is_in_followed_cgroup(task);
  return settings.trace_everyone || is_traced(task, mark_of(task));
}

static __always_inline void describe(struct SchedTask* described, struct task_struct* task) {
  bpf_probe_read_kernel_str(described->name, sizeof described->name, SCHED_FIELD(task, comm));
  described->tid = lasting_thread_id(task);
  described->priority = SCHED_FIELD(task, prio);
}

static __always_inline void describe_waker(struct SchedWaker* waker) {
  bpf_get_current_comm(waker->name, sizeof waker->name);
  waker->tid = lasting_thread_id(bpf_get_current_task_btf());
  waker->flags = interrupt_flags();
}

static __always_inline void report(void* context, enum SchedKind kind, struct TracepointHeader* header, __u64 size,
                                   int wants_stack) {
  header->type = kFirstSchedId + kind;
  header->flags = interrupt_flags();
  header->tid = lasting_thread_id(bpf_get_current_task_btf());
  emit_anywhere(context, kind, header, size, wants_stack);
}

// As the kernel's own event has it, but 0 for a preempted task too: perf 6.1 takes that state for a sleep.
static __always_inline __s64 reported_state(struct task_struct* task, int is_preempted, __u32 state) {
  enum { kUninterruptible = 0x2, kNoLoad = 0x400, kLockWait = 0x1000, kFrozen = 0x8000 };
  enum { kLastReported = 0x40, kReportedIdle = 0x80 };
  // A signal or a wake-up may have come since it chose to sleep.
  if (is_preempted || SCHED_FIELD(task, __state) == 0) return 0;
  if ((state & kUninterruptible) && (state & kNoLoad)) return kReportedIdle;
  if (state & (kLockWait | kFrozen)) return kUninterruptible;
  const __u32 bits = state | SCHED_FIELD(task, exit_state);
  for (__u32 bit = kLastReported; bit != 0; bit >>= 1)
    if (bits & bit) return bit;
  return 0;
}

static __always_inline int has_account(struct task_struct___sched* task) {
  return bpf_core_field_exists(task->sched_info.pcount) && bpf_core_field_exists(task->se.cfs_rq);
}

static __always_inline __u64 turns_of(struct task_struct* task) {
  return has_account((void*)task) ? SCHED_FIELD(task, sched_info.pcount) : 0;
}

static __always_inline void add_account(struct SchedSwitch* record, struct task_struct* task, int saw_arrival) {
  struct task_struct___sched* own = (void*)task;
  if (!has_account(own)) return;
  record->turns = turns_of(task);
  record->delayed = own->sched_info.run_delay;
  if (!saw_arrival && task->pid != 0) record->unseen_turn = own->se.cfs_rq->rq->clock - own->sched_info.last_arrival;
}

SEC("tp_btf/sched_switch")
int on_event_switch(__u64* context) {
  enum { kShortestTurn = 1 };  // stands for one of unknown length, so that nobody is given another's time
  struct task_struct* previous = (struct task_struct*)context[1];
  struct task_struct* next = (struct task_struct*)context[2];
  struct CpuState* cpu = this_cpu();
  if (!cpu) return 0;
  const int follows_previous = is_followed(previous), follows_next = is_followed(next);
  const __u64 now = bpf_ktime_get_ns();
  const int saw_arrival = !cpu->switched_at || cpu->tid == previous->pid;
  __u64 ran = cpu->switched_at ? now - cpu->switched_at : 0;
  if (!saw_arrival) ran = kShortestTurn;
  const int was_reported = cpu->was_reported;
  cpu->switched_at = now;
  cpu->tid = next->pid;
  set_interrupt_flags(kInInterrupt | kInSoftInterrupt, 0);
  cpu->was_reported = follows_previous || follows_next;
  if (was_reported) cpu->first_ran = ran;
  if (!follows_previous && !follows_next) return 0;

  struct SchedSwitch record = {.first_ran = was_reported ? 0 : cpu->first_ran,
                               .previous_ran = was_reported && saw_arrival ? 0 : ran,
                               .previous_pid = follows_previous ? lasting_process_id(previous) : kSchedNotTraced,
                               .next_pid = follows_next ? lasting_process_id(next) : kSchedNotTraced,
                               .previous_state = reported_state(previous, context[0] != 0, context[3])};
  if (follows_previous) add_account(&record, previous, saw_arrival);
  if (follows_next) record.next_turns = turns_of(next);
  describe(&record.previous, previous);
  describe(&record.next, next);
  report(context, kSchedSwitch, &record.header, sizeof record, follows_previous);
  return 0;
}

SEC("tp_btf/sched_process_exit")
int on_exit(__u64* context) {
  struct task_struct* task = (struct task_struct*)context[0];
  if (settings.pid_namespace && is_followed(task)) note_last_ids(task);
  return 0;
}

SEC("tp_btf/sched_waking")
int on_waking(__u64* context) {
  struct task_struct* task = (struct task_struct*)context[0];
  struct WakerNote* note = is_followed(task) ? note_for(task) : 0;
  if (!note) return 0;
  note->wakee = task->pid;
  describe_waker(&note->waker);
  return 0;
}

static __always_inline int report_wakeup(__u64* context, enum SchedKind kind) {
  struct task_struct* task = (struct task_struct*)context[0];
  if (!is_followed(task)) return 0;
  struct SchedWakeup record;
  __builtin_memset(&record, 0, sizeof record);
  record.waker.tid = kSchedNotTraced;
  struct WakerNote* note = note_for(task);
  if (kind == kSchedWakeupNew)
    describe_waker(&record.waker);
  else if (note && note->wakee == task->pid)
    record.waker = note->waker;
  if (note && note->wakee == task->pid) note->wakee = 0;
  describe(&record.task, task);
  record.turns = turns_of(task);
  record.target_cpu = SCHED_FIELD(task, thread_info.cpu);
  report(context, kind, &record.header, sizeof record, 0);
  return 0;
}

SEC("tp_btf/sched_wakeup")
int on_event_wakeup(__u64* context) { return report_wakeup(context, kSchedWakeup); }

SEC("tp_btf/sched_wakeup_new")
int on_event_new(__u64* context) { return report_wakeup(context, kSchedWakeupNew); }

SEC("tp_btf/sched_stat_runtime")
int on_event_runtime(__u64* context) {
  struct task_struct* task = (struct task_struct*)context[0];
  if (!is_followed(task)) return 0;
  struct SchedRuntime record = {.runtime = context[1]};
  describe(&record.task, task);
  report(context, kSchedRuntime, &record.header, sizeof record, 0);
  return 0;
}

SEC("tp_btf/sched_migrate_task")
int on_event_migration(__u64* context) {
  struct task_struct* task = (struct task_struct*)context[0];
  if (!is_followed(task)) return 0;
  struct SchedMigration record = {.from_cpu = SCHED_FIELD(task, thread_info.cpu), .to_cpu = context[1]};
  describe(&record.task, task);
  report(context, kSchedMigration, &record.header, sizeof record, 0);
  return 0;
}
