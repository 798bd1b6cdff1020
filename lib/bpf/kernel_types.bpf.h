// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The kernel's structures, with only the fields that we read. libbpf finds their offsets in the running kernel.
#pragma once

#include <linux/types.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct pt_regs {
#ifdef SONDE_BPF_X86
  unsigned long di, si, dx, r10, r8, r9, orig_ax, ip;
#else
  __u64 regs[31];
  __u64 pc, orig_x0;
  __s32 syscallno;
#endif
};

struct thread_info {
  unsigned long flags;
  __u32 status;
};

struct super_block {
  __u32 s_dev;
  unsigned long s_magic;
};

struct inode {
  unsigned short i_mode;
  unsigned long i_ino;
  long long i_size;
  struct super_block* i_sb;
};

struct qstr {
  __u32 len;
  const unsigned char* name;
};

struct dentry {
  struct dentry* d_parent;
  struct qstr d_name;
};

struct vfsmount {
  struct dentry* mnt_root;
};

struct mount {
  struct mount* mnt_parent;
  struct dentry* mnt_mountpoint;
  struct vfsmount mnt;
};

struct path {
  struct vfsmount* mnt;
  struct dentry* dentry;
};

struct file {
  struct path f_path;
  struct inode* f_inode;
  unsigned int f_flags;
  long long f_pos;
};

struct fdtable {
  unsigned int max_fds;
  struct file** fd;
};

struct files_struct {
  struct fdtable* fdt;
};

struct task_struct {
  struct thread_info thread_info;
  int pid, tgid;
  struct task_struct* group_leader;
  struct files_struct* files;
};

#pragma clang attribute pop
