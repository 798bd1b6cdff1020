// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What the program that traces system calls is told, and what it reports.
#pragma once

#include <linux/types.h>

// A call's id is its number, plus kCallNumbers for a 32-bit program. All higher numbers share kOtherCall.
enum { kCallNumbers = 512, kCallIds = 2 * kCallNumbers, kOtherCall = kCallNumbers - 1 };
// A call's values are its arguments and then its result.
enum { kCallResult = 6, kCallValues = 7 };
enum { kHighestErrno = 4095, kMostListedTasks = 64, kLongestDetail = 4096, kTaskNameBytes = 16 };

// What a value leads to.
enum DetailKind {
  kNoDetail,
  kDetailString,
  kDetailFile,         // a descriptor's path; for a socket it comes as kDetailSocket
  kDetailSocket,       // SocketFacts
  kDetailAddress,      // a sockaddr, whose size is the next argument
  kDetailPeer,         // one that the kernel fills, and whose size the next argument points to
  kDetailMessage,      // the address in a msghdr, where the call succeeds
  kDetailTime,         // a timespec of 64-bit fields
  kDetailPair,         // two descriptors that the kernel fills
  kDetailProgram,      // the path of an exec
  kDetailCommandLine,  // its arguments, each ended by a NUL
};

enum CallRole { kCallReturns, kCallCloses, kCallExecutes, kCallForks, kCallEndsThread };

struct CallPlan {
  __u8 is_wanted, role;
  __u8 details[kCallValues];
  __u8 values_to_visit;  // the rest have no detail
};

struct CallSettings {
  __u64 least_duration;
  __u32 shows, only_failures;
  __u32 counts, counts_in_kernel;
  __u32 thread_count, ignored_count;
  __s32 threads[kMostListedTasks];  // unless there are none, only these
  __s32 ignored[kMostListedTasks];  // processes
  struct CallPlan plans[kCallIds];
};

enum CallFlag {
  kCallIsShown = 1,
  kCallIsUncounted = 2,  // the reader is to count it
  kCallIsUntimed = 4,    // it began before the trace, or never returns
  kCallNeverReturns = 8,
  kCallLostArguments = 16,  // to an exec, so only their details are known
};

// Its details follow it, each after a DetailHeader.
struct CallRecord {
  __u64 values[kCallValues];
  __u64 began, duration;
  __s32 number;
  __u16 id, flags;
  __u64 detail_bytes;
};

struct DetailHeader {
  __u16 size;
  __u8 value, kind;
};

struct SocketFacts {
  __u64 inode, peer_inode;
  __u16 family, type, protocol;
  __u16 port, peer_port;  // the peer's is in network order
  __u16 name_size;
  __u8 address[16], peer_address[16];
  char name[108];  // of a Unix socket, or else of its peer
};

// The kernel counts a thread's calls by their errors and a histogram of their durations, with one lookup for each.
struct CallTallyKey {
  __s32 tid;
  __u16 id, bucket;
  __u32 error;
};

struct CallTally {
  __u64 count, total, least, most;
  __u64 places, squares;  // sums of where in the bucket each lies: see add_to_tally()
  __u64 since;            // when it had that name
  __s32 pid;
  char comm[kTaskNameBytes];
};

// A bucket has the durations with the same five leading bits, so it is at most a sixteenth wide.
enum { kBucketBits = 4, kUntimedBucket = 0xffff, kPlaceBits = 16 };

// How many low bits that leaves out. It has no branches, each of which the verifier would follow.
static inline __u64 bits_within_bucket(__u64 duration) {
  __u64 rest = duration >> kBucketBits;
  __u64 bits = 0;
  for (__u64 step = 32; step > 0; step /= 2) {
    const __u64 above = rest >> step;
    const __u64 shift = (-above >> 63) * step;
    rest >>= shift;
    bits += shift;
  }
  return bits;
}

static inline __u16 duration_bucket(__u64 duration, __u64 bits) { return (bits << kBucketBits) + (duration >> bits); }

// Of a wide bucket only the upper bits count, so that the squares cannot overflow.
static inline __u64 bits_below_place(__u64 bits) { return bits > kPlaceBits ? bits - kPlaceBits : 0; }

static inline void add_to_tally(struct CallTally* tally, __u64 duration, __u64 bits) {
  const __u64 place_in_bucket = (duration & ((1ULL << bits) - 1)) >> bits_below_place(bits);
  if (tally->count == 0 || duration < tally->least) tally->least = duration;
  if (duration > tally->most) tally->most = duration;
  tally->count += 1;
  tally->total += duration;
  tally->places += place_in_bucket;
  tally->squares += place_in_bucket * place_in_bucket;
}
