// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Tells whether a task is in the cgroup that `sched record -G` names.
#pragma once

#include "tracer.bpf.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct kernfs_node {
  __u64 id;
};

struct cgroup_subsys_state {
  struct cgroup_subsys_state* parent;
  struct cgroup* cgroup;
};

struct cgroup {
  struct cgroup_subsys_state self;
  struct kernfs_node* kn;
};

struct css_set {
  struct cgroup* dfl_cgrp;
};

struct task_struct___cgroup {
  struct css_set* cgroups;
};
#pragma clang attribute pop

// Unless it is 0, the tasks of this cgroup and of those below it are followed. The outputs cannot be confined to it, as
// an event often comes while a task from outside has the CPU.
const volatile __u64 followed_cgroup SEC(".rodata.sched");

static __noinline int is_in_followed_cgroup(struct task_struct* task) {
  enum { kDeepest = 32 };
  const struct cgroup* group = BPF_CORE_READ((struct task_struct___cgroup*)task, cgroups, dfl_cgrp);
  for (int level = 0; group && level < kDeepest; ++level) {
    if (BPF_CORE_READ(group, kn, id) == followed_cgroup) return 1;
    group = BPF_CORE_READ(group, self.parent, cgroup);
  }
  return 0;
}
