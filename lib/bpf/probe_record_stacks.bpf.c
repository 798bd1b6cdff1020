// SPDX-License-Identifier: MIT OR GPL-2.0-only
// probe_record.bpf.c, with a report of the user stack before each event.
#define RESTORES_RETURNS
#include "unwinder.bpf.h"

// The kernel runs no sample's program within a kprobe's, but does within a uprobe's.
#define REPORT_STACK(context, in_user_space) report_stack(context, in_user_space)
#include "probe_record.bpf.c"
