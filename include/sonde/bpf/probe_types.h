// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What the programs that run at probes and their loader must agree on. C, for both compilers.
#pragma once

#include <linux/types.h>

enum {
  kMostProbeArguments = 32,
  kMostProbeReads = 8,
  kLongestProbeString = 4096,  // with its NUL, as in the kernel's own probes
  kFirstProbeId = 0xf000,      // the made-up tracepoint id of the first event, far above the kernel's own
  kNoProbeRegister = 0xffff,
};

enum ProbeValueKind { kProbeUnknown, kProbeUnsigned, kProbeSigned, kProbeString, kProbeComm };

// A value begins as start + base + index * scale. Each of its reads adds an offset, and takes what is at that address.
struct ProbeArgument {
  __s64 start;
  __s64 offsets[kMostProbeReads];
  __u16 base, index;  // offsets in the kernel's pt_regs
  __u8 scale;
  __u8 reads;
  __u8 kind;
  __u8 size;                     // of the last read of a number
  __u8 left_shift, right_shift;  // which cut a number out of 64 bits
  __u8 is_text;                  // its field is a string, even where the kind is unknown
};

struct ProbeSite {
  __u32 event;
  __u32 argument_count;
  __u32 trap_bytes;  // on x86, how far the instruction pointer is past the probe
  struct ProbeArgument arguments[kMostProbeArguments];
};

// A tracepoint's raw data. It ends after its own arguments, each of which is a number or the place of a string, and the
// strings follow it.
struct ProbeRecord {
  __u16 type;
  __u8 flags, preempt_count;
  __s32 tid;
  __u64 ip;
  __u64 arguments[kMostProbeArguments];
};

struct ProbeDuration {
  __u64 nanos;
  __u32 cpu;
};

// Indices into a map of counts. Those of the events follow.
enum ProbeTally { kProbeValuesUnread, kProbeStringsCut, kProbeCallsEntered, kProbeHitsOfFirstEvent };
