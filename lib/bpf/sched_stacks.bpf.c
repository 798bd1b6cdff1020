// SPDX-License-Identifier: MIT OR GPL-2.0-only
// sched.bpf.c, with a report of the user stack each time that a traced task leaves a CPU.
#include "unwinder.bpf.h"

#define HAS_UNWINDER
#include "sched.bpf.c"
