// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Sends the recorder a stack a page to a report: one that no single report can hold, or any while the ring is filling.
//
// The recorder keeps the last page that it was sent in each slot (page_mirror.h), and we keep its hash. The outer
// frames seldom change between two samples, so most pages are sent once.
#pragma once

#include "kernel_types.bpf.h"
#include "probe_returns.bpf.h"
#include "unwinder_shared.h"

struct {
  __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
  __uint(key_size, 4);
  __uint(value_size, 4);
} reports SEC(".maps");

enum { kPageWords = kStackPageBytes / 8, kHashLanes = 4, kWordsInTurn = 32, kHashOfAbsentPage = 1 };
// Code that never gets a rule must not make every sample this costly. Both count pages that are read.
enum { kMostPageDebt = 16 << 10, kPagesRepaidBySample = 2 };

struct PageSender {
  struct ProbedReturns returns;
  __u64 first_page, first_slot;  // the page is counted from address 0
  __u64 pages_done;
  __u64 debt;
  __u64 round, sent_in_round;
  __u64 bytes_in_round;  // of the copies that went within their reports
  __u64 lanes[kHashLanes];
  __u64 hashes[kLongCopyPages];
  struct {
    struct PageHeader header;
    __u64 words[kPageWords];
  } page;
};

struct SendContext {
  struct PageSender* sender;
  const struct UnwinderSettings* settings;
  void* program_context;
};

static long hash_words(__u32 turn, struct PageSender** context) {
  struct PageSender* sender = *context;
  const __u64* words = sender->page.words + turn % (kPageWords / kWordsInTurn) * kWordsInTurn;
#pragma unroll
  for (int index = 0; index < kWordsInTurn; ++index)
    sender->lanes[index % kHashLanes] = mix_word(sender->lanes[index % kHashLanes], words[index]);
  return 0;
}

// Never 0, which is that of a slot that was not used yet.
static __always_inline __u64 hash_page(struct PageSender* sender) {
  for (int lane = 0; lane < kHashLanes; ++lane) sender->lanes[lane] = lane + 1;
  struct PageSender* context = sender;
  bpf_loop(kPageWords / kWordsInTurn, hash_words, &context, 0);
  __u64 hash = 0;
  for (int lane = 0; lane < kHashLanes; ++lane) hash = mix_word(hash, sender->lanes[lane]);
  return hash | 1;
}

static long send_page(__u32 turn, struct SendContext* context) {
  struct PageSender* sender = context->sender;
  const __u64 page = sender->first_page + sender->pages_done;
  const int is_absent = read_stack(&sender->returns, sender->page.words, kStackPageBytes, page * kStackPageBytes) != 0;
  const __u64 hash = is_absent ? kHashOfAbsentPage : hash_page(sender);
  ++sender->debt;
  __u64* known = &sender->hashes[page % kLongCopyPages];
  if (*known != hash) {
    if (sender->sent_in_round >= context->settings->pages_per_round) return 1;
    const __u32 size = is_absent ? 0 : kStackPageBytes;
    sender->page.header = (struct PageHeader){kNoWalkButPage, sender->first_slot + page % kLongCopyPages, size};
    if (bpf_perf_event_output(context->program_context, &reports, BPF_F_CURRENT_CPU, &sender->page,
                              sizeof sender->page.header + size) != 0)
      return 1;
    sender->sent_in_round += !is_absent;
    *known = hash;
  }
  ++sender->pages_done;
  return 0;
}

static __always_inline void follow_round(struct PageSender* sender, const struct UnwinderSettings* settings) {
  if (sender->round == settings->round) return;
  sender->round = settings->round;
  sender->sent_in_round = 0;
  sender->bytes_in_round = 0;
}

// Whether pages, of which the innermost has nearly always changed, are worth their hashing to save room in the ring.
static __always_inline int should_spare_ring(const struct PageSender* sender, const struct UnwinderSettings* settings,
                                             __u64 size) {
  enum { kFewestPages = 2 };
  return size > kFewestPages * kStackPageBytes && sender->bytes_in_round > settings->bytes_per_round;
}

// Returns how many pages, from the one at `from`, the recorder now has. It is 0 for a stack that would not fit.
static __always_inline __u64 send_pages(struct SendContext* context, __u64 from, __u64 size) {
  struct PageSender* sender = context->sender;
  const __u64 lead = from % kStackPageBytes;
  if (size > kLongCopyPages * kStackPageBytes - lead || sender->debt > kMostPageDebt) return 0;
  sender->first_page = from / kStackPageBytes;
  sender->pages_done = 0;
  bpf_loop((lead + size + kStackPageBytes - 1) / kStackPageBytes, send_page, context, 0);
  return sender->pages_done;
}

static __always_inline void repay_pages(struct PageSender* sender) {
  if (sender->debt >= kPagesRepaidBySample) sender->debt -= kPagesRepaidBySample;
}
