// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Events from programs that may run in an interrupt, or in a task that is not traced. A program that is to have user
// stacks includes unwinder.bpf.h first, and defines HAS_UNWINDER.
#pragma once

#include "task_ids.bpf.h"

static __always_inline void emit_anywhere(void* context, __u32 event, void* data, __u64 size, int wants_user_stack) {
#ifdef HAS_UNWINDER
  if (wants_user_stack)
    report_stack(context, 1);
  else
    report_no_stack(context);
#endif
  emit(context, event, data, size);
}
