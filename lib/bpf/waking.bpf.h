// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Reports the thread that is waking another. Of one that is not traced, the user stack is not walked.
#pragma once

#include "anywhere.bpf.h"
#include "wait_types.h"

static __always_inline void emit_waking(void* context, __u32 event, __u16 type, __s32 woken, __u64 address) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct WakingRecord record = {{.type = type, .tid = task->pid}, address, woken, is_traced(task, mark_of(task))};
  bpf_get_current_comm(record.comm, sizeof record.comm);
  emit_anywhere(context, event, &record, sizeof record, record.is_traced);
}
