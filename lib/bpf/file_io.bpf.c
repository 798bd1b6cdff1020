// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Reports each read, write and sync as it returns. It hooks system calls, which needs neither kprobes nor fentry.
#include "file_path.bpf.h"
#include "system_call.bpf.h"

enum { kOpenedToAppend = 02000, kCallAppends = 0x10, kCallDoesNotAppend = 0x20 };
enum { kInterrupted = 4, kFirstRestartCode = 512, kAnonymousInodes = 0x09041934 };

enum Call {
  kNoCall,
  kRead,
  kWrite,
  kReadAt,
  kWriteAt,
  kReadAt2,
  kWriteAt2,
  kSendfile,
  kNarrowSendfile,  // its offset has 32 bits
  kCopy,
  kSync,
  kSyncData,
};

#ifdef SONDE_BPF_X86
static __always_inline enum Call wide_call(long number) {
  if (number == 0 || number == 19) return kRead;       // read, readv
  if (number == 1 || number == 20) return kWrite;      // write, writev
  if (number == 17 || number == 295) return kReadAt;   // pread64, preadv
  if (number == 18 || number == 296) return kWriteAt;  // pwrite64, pwritev
  if (number == 327) return kReadAt2;
  if (number == 328) return kWriteAt2;
  if (number == 40) return kSendfile;
  if (number == 74) return kSync;
  if (number == 75) return kSyncData;
  return number == 275 || number == 326 ? kCopy : kNoCall;  // splice, copy_file_range
}
enum { kNarrowPreadv = 333, kNarrowPreadv2 = 378, kNarrowSplice = 313, kNarrowCopy = 377, kAlignsPairs = 0 };
#else
static __always_inline enum Call wide_call(long number) {
  if (number == 63 || number == 65) return kRead;
  if (number == 64 || number == 66) return kWrite;
  if (number == 67 || number == 69) return kReadAt;
  if (number == 68 || number == 70) return kWriteAt;
  if (number == 286) return kReadAt2;
  if (number == 287) return kWriteAt2;
  if (number == 71) return kSendfile;
  if (number == 82) return kSync;
  if (number == 83) return kSyncData;
  return number == 76 || number == 285 ? kCopy : kNoCall;
}
enum { kNarrowPreadv = 361, kNarrowPreadv2 = 392, kNarrowSplice = 340, kNarrowCopy = 391, kAlignsPairs = 1 };
#endif
enum { kNarrowPread = 180 };

// i386 and Arm number the older calls alike, and each call that writes follows the one that reads.
static __always_inline enum Call narrow_call(long number) {
  if (number == 3 || number == 145) return kRead;
  if (number == 4 || number == 146) return kWrite;
  if (number == kNarrowPread || number == kNarrowPreadv) return kReadAt;
  if (number == kNarrowPread + 1 || number == kNarrowPreadv + 1) return kWriteAt;
  if (number == kNarrowPreadv2) return kReadAt2;
  if (number == kNarrowPreadv2 + 1) return kWriteAt2;
  if (number == 187) return kNarrowSendfile;
  if (number == 239) return kSendfile;
  if (number == 118) return kSync;
  if (number == 148) return kSyncData;
  return number == kNarrowSplice || number == kNarrowCopy ? kCopy : kNoCall;
}

static __always_inline enum Call call_numbered(struct task_struct* task, long number) {
  return is_32_bit_call(task) ? narrow_call(number) : wide_call(number);
}

// A 32-bit program passes it in two registers, which for Arm's pread64 and pwrite64 start at an even one.
static __always_inline __s64 narrow_offset(long number, const __u64* arguments) {
  if (kAlignsPairs && (number == kNarrowPread || number == kNarrowPread + 1)) return arguments[4] | arguments[5] << 32;
  return arguments[3] | arguments[4] << 32;
}

// One direction of a call.
struct Transfer {
  __u32 fd;
  __u16 is_write;
  __u16 call;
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
  if (transfer->call == kSync || transfer->call == kSyncData) return kFileSync;
  if (transfer->result < 0) return kFileFailure;
  return transfer->is_write ? kFileWrite : kFileRead;
}

static __always_inline __u32 error_of(const struct Transfer* transfer) {
  return -transfer->result >= kFirstRestartCode ? kInterrupted : -transfer->result;
}

// Returns where in the scratch space the record starts, or 0 where there is nothing to report.
static __noinline __u64 make_record(struct Scratch* space, struct task_struct* task, const struct Transfer* transfer) {
  struct file* file = file_of(task, transfer->fd);
  if (!file) {
    if (transfer->result >= 0) count_drop();  // another thread has closed it meanwhile
    return 0;
  }
  struct inode* inode = FIELD(file, file, f_inode);
  struct super_block* volume = FIELD(inode, inode, i_sb);
  const __u32 type = FIELD(inode, inode, i_mode) & kTypeMask;
  const enum FileIoKind kind = kind_of(transfer);
  const int all_files = settings.option || kind == kFileSync;  // folders are synced too
  if (!all_files && (type != kRegular || FIELD(super_block, volume, s_magic) == kAnonymousInodes)) return 0;

  const __u64 number = FIELD(inode, inode, i_ino);
  __u64 start = build_path(space, file, type, number) - sizeof(struct FileIoRecord);
  asm volatile("" : "+r"(start));
  if (start < sizeof(struct DirectHeader) || start > kPathEnd - sizeof(struct FileIoRecord)) return 0;
  const __u64 size = kPathEnd + 1 - start;

  struct FileIoRecord record = {
      .type = kFirstFileIoId + kind,
      .tid = thread_id(task),
      .duration = transfer->duration,
      .inode = number,
      .device = FIELD(super_block, volume, s_dev),
      .path_location = (size - sizeof record) << 16 | sizeof record,
      .position = type != kRegular && type != kBlockDevice ? -1 : position_of(transfer, file, inode),
      .bytes = transfer->result};
  if (kind == kFileFailure) {
    record.failure.error = error_of(transfer);
    record.failure.is_write = transfer->is_write;
  }
  if (kind == kFileSync) {
    record.sync.error = error_of(transfer);
    record.sync.only_data = transfer->call == kSyncData;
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
  *header = (struct DirectHeader){transfer->time,  transfer->caller,           process_id(task),
                                  thread_id(task), bpf_get_smp_processor_id(), kind};
  emit_direct(header, sizeof *header + size);
  return 0;
}

// For calls that take a pointer to an offset, which they have advanced by now.
static __always_inline __s64 offset_behind(__u64 pointer, __u32 size, __s64 result) {
  __s64 offset = 0;
  if (!pointer || bpf_probe_read_user(&offset, size, (void*)pointer) != 0) return -1;
  return result > 0 ? offset - result : offset;
}

SEC("tp_btf/sys_enter")
int on_call(__u64* context) {
  struct task_struct* task = bpf_get_current_task_btf();
  if (call_numbered(task, context[1]) == kNoCall) return 0;
  struct TaskMark* own = mark_if_traced(task);
  if (own) own->call_began = bpf_ktime_get_ns();
  return 0;
}

SEC("tp_btf/sys_exit")
int on_event(__u64* context) {
  const struct pt_regs* registers = (struct pt_regs*)context[0];
  struct task_struct* task = bpf_get_current_task_btf();
  const enum Call call = call_numbered(task, CALL_NUMBER(registers));
  if (call == kNoCall) return 0;
  struct TaskMark* own = mark_if_traced(task);
  if (!own) return 0;
  __u64 arguments[kArgumentRegisters];
  read_arguments(arguments, registers, is_32_bit_call(task));
  struct Transfer transfer = {.fd = arguments[0], .call = call, .offset = -1, .result = context[1]};
  transfer.caller = CALLER(registers);
  transfer.time = bpf_ktime_get_ns();
  transfer.duration = own->call_began ? transfer.time - own->call_began : 0;
  own->call_began = 0;
  if (call == kSendfile || call == kNarrowSendfile || call == kCopy) {
    const __u32 size = call == kNarrowSendfile ? sizeof(__u32) : sizeof(__u64);
    transfer.fd = call == kCopy ? arguments[0] : arguments[1];
    transfer.offset = offset_behind(call == kCopy ? arguments[1] : arguments[2], size, transfer.result);
    report(context, task, &transfer);
    transfer.fd = call == kCopy ? arguments[2] : arguments[0];
    transfer.offset = offset_behind(call == kCopy ? arguments[3] : 0, size, transfer.result);
  } else if (call >= kReadAt && call <= kWriteAt2) {
    transfer.offset = is_32_bit_call(task) ? narrow_offset(CALL_NUMBER(registers), arguments) : arguments[3];
    transfer.flags = call == kWriteAt2 ? arguments[5] : 0;
  }
  transfer.is_write = call != kRead && call != kReadAt && call != kReadAt2;
  return report(context, task, &transfer);
}
