// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The hash that BPF programs and the recorder share.
#pragma once

#include <linux/types.h>

static inline __attribute__((always_inline)) __u64 mix_word(__u64 hash, __u64 value) {
  const __u64 product = (hash ^ value) * 0x9e3779b97f4a7c15;  // 2^64 over the golden ratio
  return product ^ product >> 32;
}
