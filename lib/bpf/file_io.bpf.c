// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Reports each read and write as it returns. It hooks system calls, because that needs neither kprobes nor fentry.
#include "tracer.bpf.h"

enum {
  kLongestName = 1023,
  kPathEnd = 16000,  // about four times PATH_MAX
  kPathStart = sizeof(struct DirectHeader) + sizeof(struct FileIoRecord) + 8,
};
enum { kTypeMask = 0170000, kRegular = 0100000, kBlockDevice = 0060000, kFifo = 0010000, kSocket = 0140000 };
enum { kOpenedToAppend = 02000, kCallAppends = 0x10, kCallDoesNotAppend = 0x20 };
enum { kInterrupted = 4, kFirstRestartCode = 512, kAnonymousInodes = 0x09041934 };

// The verifier bounds a record's start and its size apart, so it needs room for both at their greatest.
// A per-CPU value holds at most 32 KiB.
struct Scratch {
  // Where the path so far starts. On the stack, the verifier would follow its range through every turn of the walk.
  volatile __u64 start;
  char bytes[2 * kPathEnd + 8];
};

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct Scratch);
} scratch SEC(".maps");

enum Call { kNoCall, kRead, kWrite, kReadAt, kWriteAt, kReadAt2, kWriteAt2, kSendfile, kCopy };

#ifdef SONDE_BPF_X86
static __always_inline enum Call call_numbered(long number) {
  if (number == 0 || number == 19) return kRead;       // read, readv
  if (number == 1 || number == 20) return kWrite;      // write, writev
  if (number == 17 || number == 295) return kReadAt;   // pread64, preadv
  if (number == 18 || number == 296) return kWriteAt;  // pwrite64, pwritev
  if (number == 327) return kReadAt2;
  if (number == 328) return kWriteAt2;
  if (number == 40) return kSendfile;
  return number == 275 || number == 326 ? kCopy : kNoCall;  // splice, copy_file_range
}
#define CALL_NUMBER(registers) ((registers)->orig_ax)
#define ARGUMENTS(r) \
  { (r)->di, (r)->si, (r)->dx, (r)->r10, (r)->r8, (r)->r9 }
#define CALLER(registers) ((registers)->ip)
#define IS_32_BIT(task) ((task)->thread_info.status & 2)
#else
static __always_inline enum Call call_numbered(long number) {
  if (number == 63 || number == 65) return kRead;
  if (number == 64 || number == 66) return kWrite;
  if (number == 67 || number == 69) return kReadAt;
  if (number == 68 || number == 70) return kWriteAt;
  if (number == 286) return kReadAt2;
  if (number == 287) return kWriteAt2;
  if (number == 71) return kSendfile;
  return number == 76 || number == 285 ? kCopy : kNoCall;
}
#define CALL_NUMBER(registers) ((registers)->syscallno)
#define ARGUMENTS(r) \
  { (r)->orig_x0, (r)->regs[1], (r)->regs[2], (r)->regs[3], (r)->regs[4], (r)->regs[5] }
#define CALLER(registers) ((registers)->pc)
#define IS_32_BIT(task) ((task)->thread_info.flags & (1 << 22))
#endif

// Null for a task that is not traced.
static __always_inline struct TaskMark* traced(struct task_struct* task) {
  struct TaskMark* own = mark_of(task);
  if (!is_traced(task, own)) return 0;
  return own ? own : start_tracing(task);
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

// One direction of a call.
struct Transfer {
  __u32 fd;
  __u32 is_write;
  __s64 offset;  // where it began, or -1 where the file's own position was used
  __u64 flags;   // of pwritev2
  __s64 result;
  __u64 time, duration, caller;
};

static __always_inline __s64 position_of(const struct Transfer* transfer, struct file* file, struct inode* inode) {
  const __s64 moved = transfer->result > 0 ? transfer->result : 0;
  __s64 end = transfer->offset + moved;
  if (transfer->offset < 0) {
    end = FIELD(file, file, f_pos);
  } else if (transfer->is_write && !(transfer->flags & kCallDoesNotAppend) &&
             ((transfer->flags & kCallAppends) || (FIELD(file, file, f_flags) & kOpenedToAppend))) {
    end = FIELD(inode, inode, i_size);  // on Linux, appending overrides the offset
  }
  return end > moved ? end - moved : 0;
}

static __always_inline enum FileIoKind kind_of(const struct Transfer* transfer) {
  if (transfer->result < 0) return kFileFailure;
  return transfer->is_write ? kFileWrite : kFileRead;
}

// Returns where in the scratch space the record starts, or 0 where there is nothing to report.
static __noinline __u64 make_record(struct Scratch* space, struct task_struct* task, const struct Transfer* transfer) {
  const struct fdtable* table = task->files->fdt;
  struct file* file = 0;
  if (transfer->fd < table->max_fds) bpf_probe_read_kernel(&file, sizeof file, table->fd + transfer->fd);
  if (!file) {
    if (transfer->result >= 0) count_drop();  // another thread has closed it meanwhile
    return 0;
  }
  struct inode* inode = FIELD(file, file, f_inode);
  struct super_block* volume = FIELD(inode, inode, i_sb);
  const __u32 type = FIELD(inode, inode, i_mode) & kTypeMask;
  const int all_files = settings.option;
  if (!all_files && (type != kRegular || FIELD(super_block, volume, s_magic) == kAnonymousInodes)) return 0;

  const __u64 number = FIELD(inode, inode, i_ino);
  __u64 start = build_path(space, file, type, number) - sizeof(struct FileIoRecord);
  asm volatile("" : "+r"(start));
  if (start < sizeof(struct DirectHeader) || start > kPathEnd - sizeof(struct FileIoRecord)) return 0;
  const __u64 size = kPathEnd + 1 - start;

  const enum FileIoKind kind = kind_of(transfer);
  struct FileIoRecord record = {
      .type = kFirstFileIoId + kind,
      .tid = task->pid,
      .duration = transfer->duration,
      .inode = number,
      .device = FIELD(super_block, volume, s_dev),
      .path_location = (size - sizeof record) << 16 | sizeof record,
      .position = type != kRegular && type != kBlockDevice ? -1 : position_of(transfer, file, inode),
      .bytes = transfer->result};
  if (kind == kFileFailure) {
    record.failure.error = -transfer->result >= kFirstRestartCode ? kInterrupted : -transfer->result;
    record.failure.is_write = transfer->is_write;
  }
  *(struct FileIoRecord*)(space->bytes + start) = record;
  return start;
}

// It emits once make_record() has returned, since a program's stack has no room for that and the unwinder at once.
static __always_inline int report(void* context, struct task_struct* task, const struct Transfer* transfer) {
  const __u32 zero = 0;
  struct Scratch* space = bpf_map_lookup_elem(&scratch, &zero);
  if (!space) return 0;
  __u64 start = make_record(space, task, transfer);
  asm volatile("" : "+r"(start));
  if (start < sizeof(struct DirectHeader) || start > kPathEnd - sizeof(struct FileIoRecord)) return 0;
  const __u64 size = kPathEnd + 1 - start;
  const enum FileIoKind kind = kind_of(transfer);
  if (!settings.direct) {
    emit(context, kind, space->bytes + start, size);
    return 0;
  }
  struct DirectHeader* header = (struct DirectHeader*)(space->bytes + start) - 1;
  *header =
      (struct DirectHeader){transfer->time, transfer->caller, task->tgid, task->pid, bpf_get_smp_processor_id(), kind};
  emit_direct(header, sizeof *header + size);
  return 0;
}

// For calls that take a pointer to an offset, which they have advanced by now.
static __always_inline __s64 offset_behind(__u64 pointer, __s64 result) {
  __s64 offset = 0;
  if (!pointer || bpf_probe_read_user(&offset, sizeof offset, (void*)pointer) != 0) return -1;
  return result > 0 ? offset - result : offset;
}

SEC("tp_btf/sys_enter")
int on_call(__u64* context) {
  if (call_numbered(context[1]) == kNoCall) return 0;
  struct TaskMark* own = traced(bpf_get_current_task_btf());
  if (own) own->call_began = bpf_ktime_get_ns();
  return 0;
}

SEC("tp_btf/sys_exit")
int on_event(__u64* context) {
  const struct pt_regs* registers = (struct pt_regs*)context[0];
  const enum Call call = call_numbered(CALL_NUMBER(registers));
  if (call == kNoCall) return 0;
  struct task_struct* task = bpf_get_current_task_btf();
  struct TaskMark* own = IS_32_BIT(task) ? 0 : traced(task);
  if (!own) return 0;

  const __u64 arguments[] = ARGUMENTS(registers);
  struct Transfer transfer = {.fd = arguments[0], .offset = -1, .result = context[1]};
  transfer.caller = CALLER(registers);
  transfer.time = bpf_ktime_get_ns();
  transfer.duration = own->call_began ? transfer.time - own->call_began : 0;
  own->call_began = 0;
  if (call == kSendfile || call == kCopy) {
    transfer.fd = call == kSendfile ? arguments[1] : arguments[0];
    transfer.offset = offset_behind(call == kSendfile ? arguments[2] : arguments[1], transfer.result);
    report(context, task, &transfer);
    transfer.fd = call == kSendfile ? arguments[0] : arguments[2];
    transfer.offset = offset_behind(call == kSendfile ? 0 : arguments[3], transfer.result);
  } else if (call != kRead && call != kWrite) {
    transfer.offset = arguments[3];
    transfer.flags = call == kWriteAt2 ? arguments[5] : 0;
  }
  transfer.is_write = call != kRead && call != kReadAt && call != kReadAt2;
  return report(context, task, &transfer);
}
