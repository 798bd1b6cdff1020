// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Reports the thread that is waking another. Of one that is not traced, the user stack is not walked.
#pragma once

#include "anywhere.bpf.h"
#include "sonde/bpf/interrupt_flags.h"
#include "wait_types.h"

static __always_inline void emit_waking(void* context, __u32 event, struct WakingRecord record) {
  struct task_struct* task = bpf_get_current_task_btf();
  record.header.tid = thread_id(task);
  record.is_traced = is_traced(task, mark_of(task));
  bpf_get_current_comm(record.comm, sizeof record.comm);
  emit_anywhere(context, event, &record, sizeof record, record.is_traced && !(record.header.flags & kInInterrupt));
}
