// SPDX-License-Identifier: MIT OR GPL-2.0-only
// A task's ids as sonde sees them, and as perf events give them. In a container those are not the kernel's own.
#pragma once

#include "tracer.bpf.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct ns_common {
  unsigned int inum;
};

struct pid_namespace {
  struct ns_common ns;
};

struct upid {
  int nr;
  struct pid_namespace* ns;
};

struct pid {
  unsigned int level;
  struct upid numbers[1];
};

struct task_struct___ids {
  struct pid* thread_pid;
};
#pragma clang attribute pop

// A task has a number in its own namespace and in each above that.
static __noinline __s32 id_in_our_namespace(const struct task_struct* task) {
  enum { kDeepest = 32 };
  const struct pid* ids = BPF_CORE_READ((const struct task_struct___ids*)task, thread_pid);
  const __u32 own_level = BPF_CORE_READ(ids, level);
  const char* numbers = (const char*)ids + bpf_core_field_offset(ids->numbers);
  for (__u32 level = 1; level <= own_level && level <= kDeepest; ++level) {
    const struct upid* number = (const void*)(numbers + level * bpf_core_type_size(struct upid));
    if (BPF_CORE_READ(number, ns, ns.inum) == settings.pid_namespace) return BPF_CORE_READ(number, nr);
  }
  return kNoTaskId;
}

// Both are kNoTaskId for a task outside our namespace, and in one for a task that has been reaped.
static __always_inline __s32 thread_id(const struct task_struct* task) {
  return settings.pid_namespace && task->pid != 0 ? id_in_our_namespace(task) : task->pid;
}

static __always_inline __s32 process_id(const struct task_struct* task) {
  return settings.pid_namespace && task->pid != 0 ? id_in_our_namespace(task->group_leader) : task->tgid;
}
