// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What the kernel unwinder and the recorder must agree on: the table of rules, and the report of a walk.
#pragma once

#include <linux/types.h>

#include "sonde/bpf/mix_word.h"
#include "sonde/bpf/python_types.h"

enum {
  kChunkBits = 6,  // an entry is for 64 bytes of code, each with a bit in its masks
  kRuleSlots = 256 << 10,
  kRuleProbes = 16,  // the slots, from its first, in which a chunk's entries can be
  kMostFrames = 1024,
  kLargestCopy = 60 << 10,
  kStackPageBytes = 4096,
  kLongCopyPages = 128,
  kWalkLevels = 2,  // see report_stack()
  kVdsoKey = 1,
};

enum StepKind { kStepNeedsCopy = 1, kStepRoot, kStepFromStackPointer, kStepFromFramePointer };

// In a step's offsets, beside distances from the frame address.
enum { kStepUnchanged = 0, kStepLost = 1 };

union PackedStep {
  struct {
    __u32 kind : 4;
    __u32 frame_size : 28;  // from the register that `kind` names to the frame address
    __s16 return_address, frame_pointer;
  } fields;
  __u64 bits;
};

// The recorder writes entries while programs read them, with no lock. `seal` is the chunk's key mixed with the other
// three words, so an entry that is half written belongs to no chunk. It is 0 in a slot that was never used.
struct RuleEntry {
  __u64 seal;
  __u64 step;
  __u64 sampled;    // the bytes at which it holds for a sampled address
  __u64 call_ends;  // the last bytes of the calls after which it holds
};

struct UnwinderSettings {
  __u64 address_mask;  // clears a return address's signature on AArch64
  __u32 cpu_count;
  __u32 page_bits;
  __u32 window;           // the most stack to copy
  __u32 round;            // changes when the rings have been drained
  __u32 pages_per_round;  // the most of long copies that a ring takes
  __u32 bytes_per_round;  // of copies within reports; past this, pages make the rest of the ring last longer
  __u32 padding[8];
};

enum { kPythonBuilds = 256, kPythonBuildProbes = 4, kPythonHints = 4096 };

// See python.bpf.h.
struct SharedPython {
  __u32 generation;  // of the descriptions of code
  struct PythonBuild builds[kPythonBuilds];
  __u64 hints[kPythonHints];
};

struct SharedRules {
  struct UnwinderSettings settings;
  struct RuleEntry entries[kRuleSlots + kRuleProbes];
  struct SharedPython python;
};

static inline __attribute__((always_inline)) __u32 python_build_slot(__u64 file_size, __u32 probe) {
  return (mix_word(0, file_size) + probe % kPythonBuildProbes) % kPythonBuilds;
}

static inline __attribute__((always_inline)) __u32 python_hint_slot(__u64 stack_start) {
  return mix_word(0, stack_start) % kPythonHints;
}

static inline __attribute__((always_inline)) __u64 chunk_key(__u64 file_key, __u64 offset) {
  return mix_word(file_key, offset >> kChunkBits);
}

static inline __attribute__((always_inline)) __u32 rule_slot(__u64 key, __u32 probe) {
  return ((key >> 32) * kRuleSlots >> 32) + probe % kRuleProbes;
}

static inline __attribute__((always_inline)) __u64 seal_of(__u64 key, const struct RuleEntry* entry) {
  return mix_word(mix_word(mix_word(key, entry->step), entry->sampled), entry->call_ends);
}

enum WalkOutcome {
  kWalkWhole,
  kWalkTooDeep,
  kWalkNot64Bit,
  kWalkNoUserSpace,      // a kernel worker of a process
  kWalkCopied,           // a CopyHeader and the stack follow the frames
  kNoWalkButPage,        // the report starts with a PageHeader
  kNoWalkButPythonCode,  // it is a PythonCode
};

// Then the frames, any copy, and Python's frames. After a copy's frames, its registers are those of the next.
struct ReportHeader {
  __u16 outcome, frame_count;
  __u16 stack_size, python_frames;
};

// Then a page of a long copy, unless that was not in memory.
struct PageHeader {
  __u16 outcome, slot;
  __u32 size;
};

// One version of one file.
struct FileMark {
  __u64 key;  // 0 for memory that is no file's
  __u64 size;
  __s64 modified_at;  // in nanoseconds
};

struct MissedRule {
  __u64 address, offset;
  struct FileMark file;  // its key is 0 where no rule would have helped
  __u64 after_call;
};

// The registers are in perf's order.
#if defined(SONDE_BPF_ARM64) || defined(__aarch64__)
enum { kCopiedFramePointer = 29, kCopiedStackPointer = 31, kCopiedPc = 32, kCopiedRegisters = 33 };
#else
enum { kCopiedFramePointer = 6, kCopiedStackPointer = 7, kCopiedPc = 8, kCopiedRegisters = 17 };
#endif

struct CopyHeader {
  struct MissedRule missed;
  __u64 registers[kCopiedRegisters];
  // Of a long copy, which takes the place of the report's own. A page's slot is the first plus its number modulo
  // kLongCopyPages.
  __u32 first_slot, page_count;
};

// A walk's memory. The recorder needs only its size.
enum { kWalkBytes = 152 << 10 };
