// SPDX-License-Identifier: MIT OR GPL-2.0-only
// calls.bpf.c, with a report of the user stack before each event.
#define RESTORES_RETURNS
#include "unwinder.bpf.h"

// A sample's program can interrupt this one.
#define BEFORE_EMIT(context) report_stack(context, 1)
#include "calls.bpf.c"
