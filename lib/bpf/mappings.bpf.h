// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Which file an address of the current process is in. It is read from the kernel's own tree of mappings each time, so
// no exec, unmapping or reused pid can make it stale, and a new process needs no preparation.
//
// bpf_find_vma would lock that tree, but works only once in an interrupt. So this reads it with no lock, and believes
// only a mapping that belongs to the process and holds the address.
#pragma once

#include "kernel_types.bpf.h"
#include "unwinder_shared.h"

struct Region {
  __u64 start, size;
  __u64 offset;  // in the file, of `start`
  struct FileMark file;
};

// A node of a maple tree is its parent, the last address under each slot but one, and the slots. A pointer to it has
// the node's type in its low bits.
enum { kNodeWords = 32, kNodeAlignment = 256, kNodeTypeShift = 3, kNodeTypeMask = 15 };
enum { kLeafNode = 1, kRangeNode = 2, kGapNode = 3, kPivots = 15, kPivotsInGapNode = 9, kTallestTree = 6 };

struct TreeSearch {
  __u64 address;
  __u64 next;  // a node, and at the end a mapping
  __u64 is_done;
  __u64 node[kNodeWords];
};

static long descend(__u32 level, struct TreeSearch** context) {
  struct TreeSearch* search = *context;
  const __u64 type = search->next >> kNodeTypeShift & kNodeTypeMask;
  const void* node = (void*)(search->next & -(__u64)kNodeAlignment);
  if (type < kLeafNode || type > kGapNode || bpf_probe_read_kernel(search->node, sizeof search->node, node) != 0)
    return 1;
  const __u64* pivots = search->node + 1;
  const __u64 address = search->address;
  const __u64 count = type == kGapNode ? kPivotsInGapNode : kPivots;
  __u64 slot = 0;
  while (slot < count && pivots[slot] < address) ++slot;
  search->next = pivots[count + slot];
  search->is_done = type == kLeafNode;
  return type == kLeafNode;
}

static __always_inline __s64 nanos_of(__s64 seconds, __s64 nanos) {
  enum { kNanosPerSecond = 1000000000, kNanosMask = 0x3fffffff };  // Linux 6.13 keeps a flag above them
  return seconds * kNanosPerSecond + (nanos & kNanosMask);
}

// The fields of an inode's times were renamed in Linux 6.6, 6.7 and 6.11.
#define INODE_TIME(node, name)                                                           \
  (bpf_core_field_exists(((struct inode___split*)0)->name##_sec)                         \
       ? nanos_of(FIELD(inode___split, (struct inode___split*)node, name##_sec),         \
                  FIELD(inode___split, (struct inode___split*)node, name##_nsec))        \
   : bpf_core_field_exists(((struct inode___hidden*)0)->__##name)                        \
       ? nanos_of(FIELD(inode___hidden, (struct inode___hidden*)node, __##name.tv_sec),  \
                  FIELD(inode___hidden, (struct inode___hidden*)node, __##name.tv_nsec)) \
       : nanos_of(FIELD(inode, node, name.tv_sec), FIELD(inode, node, name.tv_nsec)))

static __always_inline void mark_file(struct FileMark* mark, struct file* file) {
  struct inode* inode = FIELD(file, file, f_inode);
  struct super_block* volume = FIELD(inode, inode, i_sb);
  mark->size = FIELD(inode, inode, i_size);
  mark->modified_at = INODE_TIME(inode, i_mtime);
  __u64 key = mix_word(0, FIELD(super_block, volume, s_dev));
  key = mix_word(key, FIELD(inode, inode, i_ino));
  key = mix_word(key, FIELD(inode, inode, i_generation));
  key = mix_word(key, INODE_TIME(inode, i_ctime));
  key = mix_word(key, mark->modified_at);
  mark->key = mix_word(key, mark->size);
}

// Leaves `region` with a key of 0 where the address is in no file.
static __always_inline void find_region(struct Region* region, struct TreeSearch* search, __u64 address,
                                        __u32 page_bits) {
  struct mm_struct* space = bpf_get_current_task_btf()->mm;
  *region = (struct Region){};
  search->address = address;
  search->next = (__u64)space->mm_mt.ma_root;
  search->is_done = 0;
  bpf_loop(kTallestTree, descend, &search, 0);
  struct vm_area_struct* area = (struct vm_area_struct*)search->next;
  if (!search->is_done || !area || FIELD(vm_area_struct, area, vm_mm) != space) return;
  const __u64 start = FIELD(vm_area_struct, area, vm_start);
  const __u64 size = FIELD(vm_area_struct, area, vm_end) - start;
  if (address - start >= size) return;

  region->start = start;
  region->size = size;
  struct file* file = FIELD(vm_area_struct, area, vm_file);
  if (file) {
    region->offset = FIELD(vm_area_struct, area, vm_pgoff) << page_bits;
    mark_file(&region->file, file);
  } else if (start == (__u64)BPF_CORE_READ(space, context.vdso)) {
    region->file.key = kVdsoKey;
  }
}
