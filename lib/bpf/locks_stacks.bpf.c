// SPDX-License-Identifier: MIT OR GPL-2.0-only
// locks.bpf.c, with a report of the user stack before each event.
#include "unwinder.bpf.h"

#define HAS_UNWINDER
#include "locks.bpf.c"
