// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Walks the current thread's user stack by the rules in a table, and writes a report to this CPU's ring. The sample
// that the kernel writes next is joined with it in the recorder (stack_joiner.h).
//
// It follows only the stack and frame pointers, and reports frames only for a walk in which every return address
// followed a call. At anything else it copies the stack for the recorder's unwinder, and says which rule it lacked.
#pragma once

#include "long_copy.bpf.h"
#include "mappings.bpf.h"
#include "python.bpf.h"

enum { kRememberedRegions = 4, kCopyStep = 4096, kWordBytes = 8 };
enum {
  kReportBytes = sizeof(struct ReportHeader) + kMostFrames * kWordBytes + sizeof(struct CopyHeader) + kLargestCopy
};

// All that changes during a walk is here and not on the stack, where the verifier would follow it turn by turn.
struct StackWalk {
  volatile __u64 is_under_way;
  __u64 top;      // the sampled stack pointer
  __u64 address;  // the sampled one, or the last byte of a call
  __u64 stack_pointer, link_register;
  __u64 frame_pointer;       // 0 where it is unknown
  __u64 frame_pointer_slot;  // unless 0, where the frame pointer is still to be read from
  __u64 step;
  __u64 key, bit;  // what is being looked up
  __u64 copy_from, copy_size, copy_at;
  __u64 stack_size;  // from `copy_from` to the stack's end, and huge where that is not known
  __u64 next_region;
  struct Region region, regions[kRememberedRegions];
  struct TreeSearch search;
  struct MissedRule missed;
  struct PageSender sender;
  union {
    struct {
      struct ReportHeader header;
      __u64 frames[kMostFrames];
    };
    char bytes[kReportBytes + kCopyStep];  // the verifier needs room for a whole step at the very end
  } report;
  struct PythonReader python;  // last, as the verifier needs room for all its frames at the very end of a report
};
_Static_assert(sizeof(struct StackWalk) <= kWalkBytes, "the recorder makes too little room");

// The recorder makes these and `reports`, and gives them to each program.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(key_size, 4);
  __uint(value_size, 4);
} rules SEC(".maps"), walks SEC(".maps");

struct WalkContext {
  struct StackWalk* walk;
  struct SharedRules* shared;
};

static __always_inline int holds(const struct Region* region, __u64 address) {
  return address - region->start < region->size;
}

static __noinline void enter_region(struct StackWalk* walk, const struct SharedRules* shared, __u64 address) {
  for (int index = 0; index < kRememberedRegions; ++index) {
    if (!holds(&walk->regions[index], address)) continue;
    walk->region = walk->regions[index];
    return;
  }
  find_region(&walk->region, &walk->search, address, shared->settings.page_bits);
  look_for_python(&walk->python, &shared->python, &walk->region);
  walk->regions[walk->next_region % kRememberedRegions] = walk->region;
  ++walk->next_region;
}

static long probe_rules(__u32 probe, struct WalkContext* context) {
  struct StackWalk* walk = context->walk;
  const volatile struct RuleEntry* slot = &context->shared->entries[rule_slot(walk->key, probe)];
  const struct RuleEntry entry = {slot->seal, slot->step, slot->sampled, slot->call_ends};
  if (entry.seal == 0) return 1;
  const __u64 bytes = walk->report.header.frame_count ? entry.call_ends : entry.sampled;
  if (!(bytes & walk->bit) || entry.seal != seal_of(walk->key, &entry)) return 0;
  walk->step = entry.step;
  return 1;
}

// Leaves the step at 0 where there is none.
static __always_inline void find_step(struct WalkContext* context) {
  struct StackWalk* walk = context->walk;
  walk->step = 0;
  if (!holds(&walk->region, walk->address)) enter_region(walk, context->shared, walk->address);
  if (!walk->region.file.key) return;
  const __u64 offset = walk->address - walk->region.start + walk->region.offset;
  walk->key = chunk_key(walk->region.file.key, offset);
  walk->bit = 1ULL << offset % (1 << kChunkBits);
  bpf_loop(kRuleProbes, probe_rules, context, 0);
  if (!walk->step)
    walk->missed = (struct MissedRule){walk->address, offset, walk->region.file, walk->report.header.frame_count > 0};
}

// 0 where it cannot be read.
static __always_inline __u64 user_word(__u64 address) {
  __u64 word = 0;
  bpf_probe_read_user(&word, sizeof word, (void*)address);
  return word;
}

static __always_inline __u64 return_at(struct StackWalk* walk, __u64 address) {
  struct ProbedReturns* returns = &walk->sender.returns;
  return read_stack(returns, &returns->word, sizeof returns->word, address) == 0 ? returns->word : 0;
}

static __always_inline __u64 frame_pointer_of(struct StackWalk* walk) {
  if (walk->frame_pointer_slot) walk->frame_pointer = user_word(walk->frame_pointer_slot);
  walk->frame_pointer_slot = 0;
  return walk->frame_pointer;
}

// In an epilogue the rule still names a slot that has been popped, and the register has its old value again.
static __always_inline int is_unchanged(const struct StackWalk* walk, __u64 frame, __s16 offset) {
  return offset == kStepUnchanged || frame + offset < walk->top;
}

// False, with the walk still at this frame, where the step leads nowhere.
static __always_inline int go_to_caller(struct StackWalk* walk, union PackedStep step, __u64 address_mask) {
  const __u64 base = step.fields.kind == kStepFromFramePointer ? frame_pointer_of(walk) : walk->stack_pointer;
  const __u64 frame = base + step.fields.frame_size;
  if (frame < walk->stack_pointer) return 0;
  const __s16 return_offset = step.fields.return_address;
  __u64 pc = is_unchanged(walk, frame, return_offset) ? walk->link_register : return_at(walk, frame + return_offset);
  pc &= address_mask;
  if (pc == 0) return 0;

  if (step.fields.frame_pointer == kStepLost) {
    walk->frame_pointer = 0;
    walk->frame_pointer_slot = 0;
  } else if (!is_unchanged(walk, frame, step.fields.frame_pointer)) {
    walk->frame_pointer_slot = frame + step.fields.frame_pointer;
  }
  walk->address = pc - 1;
  walk->stack_pointer = frame;
  walk->link_register = 0;
  return 1;
}

static long walk_frame(__u32 depth, struct WalkContext* context) {
  struct StackWalk* walk = context->walk;
  struct ReportHeader* header = &walk->report.header;
  find_step(context);
  const union PackedStep step = {.bits = walk->step};
  walk->report.frames[depth % kMostFrames] = walk->address;
  if (step.fields.kind == kStepRoot) {
    ++header->frame_count;
    header->outcome = kWalkWhole;
    return 1;
  }
  if (step.fields.kind < kStepRoot || !go_to_caller(walk, step, context->shared->settings.address_mask)) {
    header->outcome = kWalkCopied;
    return 1;
  }
  ++header->frame_count;
  return 0;
}

static __always_inline __u64 lesser(__u64 one, __u64 other) { return one < other ? one : other; }

// A page at a time, as the copy ends at the first that is not in memory.
static long copy_page(__u32 turn, struct WalkContext* context) {
  struct StackWalk* walk = context->walk;
  struct ReportHeader* header = &walk->report.header;
  const __u64 from = walk->copy_from + header->stack_size;
  const __u64 left = walk->copy_size - header->stack_size;
  __u64 at = walk->copy_at + header->stack_size;
  __u64 size = lesser(kCopyStep - from % kCopyStep, left);
  asm volatile("" : "+r"(size), "+r"(at));  // keeps the compiler from dropping the checks that the verifier needs
  if (size == 0 || size > kCopyStep || at > kReportBytes) return 1;
  if (read_stack(&walk->sender.returns, walk->report.bytes + at, size, from) != 0) return 1;
  header->stack_size += size;
  return 0;
}

#ifdef SONDE_BPF_X86
#define SAMPLED_PC(user) (user)->ip
#define SAMPLED_FRAME_POINTER(user) (user)->bp
#define SAMPLED_LINK_REGISTER(user) 0
#define THREAD_POINTER(task) (task)->thread.fsbase
static __always_inline int is_32_bit(const struct pt_regs* user) {
  enum { kCodeSegment32 = 0x23 };
  return (__u16)BPF_CORE_READ_BITFIELD_PROBED(user, cs) == kCodeSegment32;
}
// By the ABI, a thread's data starts with its own address.
static __always_inline int is_of_c_library(__u64 thread_data) { return user_word(thread_data) == thread_data; }
static __noinline void copy_registers(__u64* to, const struct pt_regs* user) {
  const __u64 values[kCopiedRegisters] = {user->ax,  user->bx,  user->cx,  user->dx,  user->si, user->di,
                                          user->bp,  user->sp,  user->ip,  user->r8,  user->r9, user->r10,
                                          user->r11, user->r12, user->r13, user->r14, user->r15};
  __builtin_memcpy(to, values, sizeof values);
}
#else
#define SAMPLED_PC(user) (user)->pc
#define SAMPLED_FRAME_POINTER(user) (user)->regs[29]
#define SAMPLED_LINK_REGISTER(user) (user)->regs[30]
#define THREAD_POINTER(task) (task)->thread.uw.tp_value
static __always_inline int is_32_bit(const struct pt_regs* user) {
  enum { kMode32 = 0x10 };
  return user->pstate & kMode32;
}
// Without one, Go leaves the register at 0.
static __always_inline int is_of_c_library(__u64 thread_data) { return thread_data != 0; }
static __always_inline void copy_registers(__u64* to, const struct pt_regs* user) {
  bpf_probe_read_kernel(to, kCopiedRegisters * kWordBytes, user);  // they lead the structure, in perf's order
}
#endif

static __always_inline struct CopyHeader* copy_header(struct StackWalk* walk) {
  const __u64 frame_bytes = walk->report.header.frame_count % kMostFrames * kWordBytes;
  return (struct CopyHeader*)(walk->report.bytes + sizeof walk->report.header + frame_bytes);
}

static __always_inline __u64 python_bytes(const struct ReportHeader* header) {
  return header->python_frames * sizeof(struct PythonFrame);
}

static __noinline void find_python_frames(struct StackWalk* walk, struct SharedRules* shared, void* program_context) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct PythonReader* reader = &walk->python;
  __u64* hint = &shared->python.hints[python_hint_slot(task->mm->start_stack)];
  const __u64 hinted = *hint;
  if (!reader->loop && hinted && walk->report.header.outcome != kWalkWhole) enter_region(walk, shared, hinted);
  if (!reader->loop) return;
  if (hinted != reader->loop) *hint = reader->loop;
  reader->thread_pointer = THREAD_POINTER(task);
  struct PythonContext context = {reader, &shared->python, program_context};
  walk->report.header.python_frames = read_python_frames(&context);
}

// Returns the report's new size.
static __always_inline __u64 add_python_frames(struct StackWalk* walk, __u64 size) {
  __u64 added = python_bytes(&walk->report.header);
  asm volatile("" : "+r"(size), "+r"(added));
  if (added == 0 || added > sizeof walk->python.walk.frames || size > kReportBytes) return size;
  bpf_probe_read_kernel(walk->report.bytes + size, added, walk->python.walk.frames);
  return size + added;
}

static __always_inline void copy_stack(struct WalkContext* context, const struct pt_regs* user) {
  enum { kAboveFirstFrame = 256, kUsefulShare = 8 };
  struct StackWalk* walk = context->walk;
  struct ReportHeader* header = &walk->report.header;
  const __u64 window = context->shared->settings.window;
  // From the top the recorder has every register, so that is best while the copy still reaches the frame in question.
  const int goes_on = walk->stack_pointer - walk->top > window - window / kUsefulShare;
  if (!goes_on) header->frame_count = 0;
  const __u64 frame_bytes = header->frame_count * kWordBytes;
  struct CopyHeader* copy = copy_header(walk);
  copy->missed = walk->missed;
  copy->page_count = 0;
  if (goes_on) {
    __builtin_memset(copy->registers, 0, sizeof copy->registers);
    copy->registers[kCopiedPc] = walk->address + 1;
    copy->registers[kCopiedStackPointer] = walk->stack_pointer;
    copy->registers[kCopiedFramePointer] = frame_pointer_of(walk);
  } else {
    copy_registers(copy->registers, user);
  }

  walk->copy_from = goes_on ? walk->stack_pointer : walk->top;
  walk->copy_at = sizeof *header + frame_bytes + sizeof *copy;
  // A stack ends below the first thread's arguments, and below another thread's own data. Any end that is not above
  // the stack pointer comes out as a huge distance.
  struct task_struct* task = bpf_get_current_task_btf();
  const __u64 to_arguments = task->mm->start_stack + kAboveFirstFrame - walk->copy_from;
  const __u64 to_thread_data = THREAD_POINTER(task) - walk->copy_from;
  walk->stack_size = lesser(to_arguments, to_thread_data);
  walk->copy_size = lesser(lesser(window, kLargestCopy - frame_bytes - python_bytes(header)), walk->stack_size);
  bpf_loop(kLargestCopy / kCopyStep + 1, copy_page, context, 0);
}

static __noinline void copy_as_pages(struct StackWalk* walk, const struct UnwinderSettings* settings,
                                     void* program_context) {
  struct ReportHeader* header = &walk->report.header;
  const int is_whole = header->stack_size == walk->stack_size;
  if (is_whole && !should_spare_ring(&walk->sender, settings, walk->stack_size)) return;
  // Go keeps a thread's data in its heap, among the stacks.
  const __u64 thread_data = THREAD_POINTER(bpf_get_current_task_btf());
  if (walk->copy_from + walk->stack_size == thread_data && !is_of_c_library(thread_data)) return;
  struct SendContext context = {&walk->sender, settings, program_context};
  const __u64 pages = send_pages(&context, walk->copy_from, walk->stack_size);
  if (pages * kStackPageBytes < walk->copy_from % kStackPageBytes + header->stack_size) return;
  struct CopyHeader* copy = copy_header(walk);
  copy->first_slot = walk->sender.first_slot;
  copy->page_count = pages;
  header->stack_size = 0;
}

// For an event that is to have no user stack.
static __always_inline int report_no_stack(void* program_context) {
  struct ReportHeader empty = {kWalkNoUserSpace};
  bpf_perf_event_output(program_context, &reports, BPF_F_CURRENT_CPU, &empty, sizeof empty);
  return 0;
}

// A program that others can interrupt needs a `level` of its own, counting from 0. One that interrupts a walk of its
// own level gets no stack.
static __noinline int report_stack(void* program_context, __u32 level) {
  enum { kKernelThread = 0x00200000 };
  struct task_struct* task = bpf_get_current_task_btf();
  if (!task->mm || (task->flags & kKernelThread)) return 0;
  const __u32 zero = 0;
  struct SharedRules* shared = bpf_map_lookup_elem(&rules, &zero);
  if (!shared) return 0;
  const __u32 index = level * shared->settings.cpu_count + bpf_get_smp_processor_id();
  struct StackWalk* walk = bpf_map_lookup_elem(&walks, &index);
  if (!walk) return 0;
  if (walk->is_under_way) return report_no_stack(program_context);
  walk->is_under_way = 1;

  const struct pt_regs* user = (struct pt_regs*)bpf_task_pt_regs(task);
  walk->top = user->sp;
  walk->address = SAMPLED_PC(user);
  walk->stack_pointer = user->sp;
  walk->link_register = SAMPLED_LINK_REGISTER(user);
  walk->frame_pointer = SAMPLED_FRAME_POINTER(user);
  walk->frame_pointer_slot = 0;
  walk->missed.file.key = 0;
  walk->sender.first_slot = level * kLongCopyPages;
  repay_pages(&walk->sender);
  find_probed_returns(&walk->sender.returns, task);
  walk->python.loop = 0;
  walk->region.size = 0;
  for (int region = 0; region < kRememberedRegions; ++region) walk->regions[region].size = 0;

  struct ReportHeader* header = &walk->report.header;
  struct WalkContext context = {walk, shared};
  *header = (struct ReportHeader){kWalkTooDeep};
  if (walk->address == 0) {
    header->outcome = kWalkNoUserSpace;
  } else if (is_32_bit(user)) {
    header->outcome = kWalkNot64Bit;
  } else {
    bpf_loop(kMostFrames, walk_frame, &context, 0);
    find_python_frames(walk, shared, program_context);
  }
  __u64 size = sizeof *header + header->frame_count * kWordBytes;
  if (header->outcome == kWalkCopied) {
    copy_stack(&context, user);
    follow_round(&walk->sender, &shared->settings);
    copy_as_pages(walk, &shared->settings, program_context);
    walk->sender.bytes_in_round += header->stack_size;
    size = walk->copy_at + header->stack_size;
  }
  size = add_python_frames(walk, size);
  asm volatile("" : "+r"(size));
  // The recorder counts the samples that come with no report.
  if (size <= kReportBytes) bpf_perf_event_output(program_context, &reports, BPF_F_CURRENT_CPU, &walk->report, size);
  walk->is_under_way = 0;
  return 0;
}
