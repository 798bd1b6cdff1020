// SPDX-License-Identifier: MIT OR GPL-2.0-only
// From a descriptor of the current task to its file, and to that file's path.
#pragma once

#include "kernel_types.bpf.h"
#include "shared.h"

enum {
  kLongestName = 1023,
  kPathEnd = 16000,  // about four times PATH_MAX
  kPathStart = sizeof(struct DirectHeader) + sizeof(struct FileIoRecord) + 8,
};
enum { kTypeMask = 0170000, kRegular = 0100000, kBlockDevice = 0060000, kFifo = 0010000, kSocket = 0140000 };

// The verifier bounds a record's start and its size apart, so it needs room for both at their greatest.
// A per-CPU value holds at most 32 KiB.
struct Scratch {
  // Where the path so far starts. On the stack, the verifier would follow its range through every turn of the walk.
  volatile __u64 start;
  char bytes[2 * kPathEnd + 8];
};

// One for the start of a call and one for its return, as a kernel may switch from one program to the other.
struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 2);
  __type(key, __u32);
  __type(value, struct Scratch);
} scratch SEC(".maps");

// Null where the descriptor is not open.
static __always_inline struct file* file_of(struct task_struct* task, __u32 fd) {
  const struct fdtable* table = task->files->fdt;
  struct file* file = 0;
  if (fd < table->max_fds) bpf_probe_read_kernel(&file, sizeof file, table->fd + fd);
  return file;
}

// A path is built backwards from kPathEnd, as the walk goes from the file up to the root.
struct Walk {
  struct Scratch* path;
  struct dentry* dentry;
  struct dentry* mount_root;
  struct mount* mount;
  __u64 is_whole;
};

static __always_inline int prepend(struct Walk* walk, const void* text, __u64 length, char separator) {
  length &= kLongestName;
  __u64 start = walk->path->start - length - 1;
  asm volatile("" : "+r"(start));  // the verifier must see the very value that is checked
  if (start < kPathStart || start >= kPathEnd) return 0;
  bpf_probe_read_kernel(walk->path->bytes + start + 1, length, text);
  walk->path->bytes[start] = separator;
  walk->path->start = separator ? start : start + 1;
  return 1;
}

// What a step of the walk tells bpf_loop().
enum { kWalkOn = 0, kStopWalking = 1 };

static __always_inline long stop_at_root(struct Walk* walk) {
  walk->is_whole = 1;
  return kStopWalking;
}

static long walk_up(__u32 step, struct Walk* walk) {
  struct dentry* dentry = walk->dentry;
  if (dentry == walk->mount_root) {
    struct mount* mount = walk->mount;
    struct mount* parent = FIELD(mount, mount, mnt_parent);
    if (parent == mount) return stop_at_root(walk);
    walk->dentry = FIELD(mount, mount, mnt_mountpoint);
    walk->mount_root = FIELD(mount, parent, mnt.mnt_root);
    walk->mount = parent;
    return kWalkOn;
  }
  struct dentry* parent = FIELD(dentry, dentry, d_parent);
  // It is its own parent yet no mount's root: a memfd or the like, which has a name but no folder.
  const int is_loose = parent == dentry;
  if (is_loose && step > 0) return stop_at_root(walk);
  if (!prepend(walk, FIELD(dentry, dentry, d_name.name), FIELD(dentry, dentry, d_name.len), is_loose ? 0 : '/'))
    return kStopWalking;
  walk->dentry = parent;
  return is_loose ? stop_at_root(walk) : kWalkOn;
}

// Returns where the path starts in `path->bytes`. It is the path from the root of the task's mount namespace.
static __always_inline __u64 build_path(struct Scratch* path, struct file* file, __u32 type, __u64 inode) {
  struct vfsmount* mounted = FIELD(file, file, f_path.mnt);
  struct dentry* dentry = FIELD(file, file, f_path.dentry);
  struct Walk walk = {path, dentry, FIELD(vfsmount, mounted, mnt_root),
                      (void*)mounted - __builtin_preserve_field_info(((struct mount*)0)->mnt, BPF_FIELD_BYTE_OFFSET)};
  path->start = kPathEnd;
  path->bytes[kPathEnd] = 0;
  if ((type == kFifo || type == kSocket) && FIELD(dentry, dentry, d_parent) == dentry && dentry != walk.mount_root) {
    static const char kPipeName[] = "pipe:[%llu]", kSocketName[] = "socket:[%llu]";
    char name[32];
    const long size = type == kFifo ? bpf_snprintf(name, sizeof name, kPipeName, &inode, sizeof inode)
                                    : bpf_snprintf(name, sizeof name, kSocketName, &inode, sizeof inode);
    prepend(&walk, name, size - 1, 0);
    return path->start;
  }
  bpf_loop(kPathEnd, walk_up, &walk, 0);
  if (path->start == kPathEnd) prepend(&walk, "", 0, '/');
  __u64 start = path->start;
  asm volatile("" : "+r"(start));
  if (walk.is_whole || start < kPathStart || start > kPathEnd) return start;
  __builtin_memcpy(path->bytes + start - 3, "...", 3);
  return start - 3;
}
