// SPDX-License-Identifier: MIT OR GPL-2.0-only
// wakers.bpf.c, with a report of the user stack before each event.
#include "unwinder.bpf.h"

#define HAS_UNWINDER
#include "wakers.bpf.c"
