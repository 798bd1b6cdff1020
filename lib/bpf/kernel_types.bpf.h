// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The kernel's structures, with only the fields that we read. libbpf finds their offsets in the running kernel.
#pragma once

// clang-format off
#include <linux/bpf.h>
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
// clang-format on

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct pt_regs {
#ifdef SONDE_BPF_X86
  unsigned long ax, bx, cx, dx, si, di, bp, sp, ip, r8, r9, r10, r11, r12, r13, r14, r15;
  unsigned long orig_ax, cs;
#else
  __u64 regs[31];
  __u64 sp, pc, pstate, orig_x0;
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

struct timespec64 {
  long long tv_sec;
  long tv_nsec;
};

struct inode {
  unsigned short i_mode;
  unsigned long i_ino;
  long long i_size;
  struct super_block* i_sb;
  __u32 i_generation;
  struct timespec64 i_mtime, i_ctime;
};

// libbpf ignores what follows three underscores, so these are other versions of the same structure.
struct inode___hidden {
  struct timespec64 __i_mtime, __i_ctime;
};

struct inode___split {
  long long i_mtime_sec, i_ctime_sec;
  __u32 i_mtime_nsec, i_ctime_nsec;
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

struct maple_tree {
  void* ma_root;
};

typedef struct {
  void* vdso;
} mm_context_t;

struct mm_struct {
  struct maple_tree mm_mt;
  unsigned long start_stack;
  mm_context_t context;
};

struct vm_area_struct {
  unsigned long vm_start, vm_end, vm_pgoff;
  struct mm_struct* vm_mm;
  struct file* vm_file;
};

struct thread_struct {
#ifdef SONDE_BPF_X86
  unsigned long fsbase;
#else
  struct {
    unsigned long tp_value;
  } uw;
#endif
};

struct task_struct {
  struct thread_struct thread;
  struct thread_info thread_info;
  unsigned int flags;
  struct mm_struct* mm;
  int pid, tgid;
  struct task_struct* group_leader;
  struct files_struct* files;
};

#pragma clang attribute pop

extern int LINUX_KERNEL_VERSION __kconfig;
extern void* bpf_rdonly_cast(void* object, __u32 type) __ksym __weak;

// A field behind a pointer whose type the verifier does not know. From Linux 6.2 on we can tell it the type, and the
// read is then one instruction instead of a call.
#define FIELD(type, pointer, field)                                                            \
  (LINUX_KERNEL_VERSION >= KERNEL_VERSION(6, 2, 0)                                             \
       ? ((struct type*)bpf_rdonly_cast(pointer, bpf_core_type_id_kernel(struct type)))->field \
       : BPF_CORE_READ(pointer, field))
