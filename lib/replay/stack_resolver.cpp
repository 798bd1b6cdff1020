#include "stack_resolver.h"

#include <algorithm>

namespace sonde::replay {
namespace {

using perfdata::StackEnd;

uint16_t mode_of_marker(uint64_t marker) {
  switch (marker) {
    case PERF_CONTEXT_KERNEL:
      return PERF_RECORD_MISC_KERNEL;
    case PERF_CONTEXT_USER:
      return PERF_RECORD_MISC_USER;
    case PERF_CONTEXT_GUEST_KERNEL:
      return PERF_RECORD_MISC_GUEST_KERNEL;
    default:
      return PERF_RECORD_MISC_HYPERVISOR;
  }
}

bool starts_threads(std::string_view name) {
  for (const std::string_view known : {"main", "_start", "start_thread", "clone", "clone3", "__clone", "__clone3",
                                       "_dl_start_user", "_dl_start", "__libc_init", "__start_thread", "thread_start"})
    if (name == known) return true;
  return name.starts_with("__libc_start_") || name.starts_with("runtime.goexit") || name.starts_with("runtime.mstart");
}

}  // namespace

StackResolver::StackResolver(const perfdata::Metadata& metadata, Machine& machine, Frames& frames, bool live)
    : machine_(machine),
      frames_(frames),
      unwinder_(metadata.arch.empty() ? unwind::host_arch() : unwind::arch_named(metadata.arch)),
      ends_are_recorded_(metadata.written_by_sonde()),
      live_(live),
      cache_(size_t{1} << kCacheBits) {}

FrameId StackResolver::resolve(CachedFrame wanted, const AddressSpace& space, uint64_t time, CachedFrame& slot) {
  const MappedRange* range = space.find(wanted.address);
  symbols::Object& object = range ? *range->object : machine_.objects().unknown();
  // Stray addresses differ in every process, and a live view must not grow with them.
  const uint64_t stray = live_ ? 0 : wanted.address;
  const uint64_t offset = range ? object.offset_at_time(wanted.address - range->start + range->offset, time) : stray;
  wanted.frame = frames_.intern(object, offset, wanted.tag & kKernel, wanted.tag & kAfterCall);
  if (!object.changes_with_time()) slot = wanted;
  return wanted.frame;
}

Stack StackResolver::stack(const Sample& sample, const perf_event_attr& attr, StackEnd& end) {
  perfdata::Words chain = sample.callchain;
  end = static_cast<StackEnd>(
      ends_are_recorded_ ? sample.misc >> perfdata::kStackEndShift & (perfdata::kStackEndCount - 1) : 0);
  if (!sample.registers.empty() && carries_stack(attr)) {
    end = unwinder_.unwind(sample, attr, *sample.thread->space, unwound_);
    chain = {{reinterpret_cast<const char*>(unwound_.data()), unwound_.size() * 8}};
  }
  if (stack_.size() < chain.size()) {
    stack_.resize(chain.size());
    addresses_.resize(chain.size());
  }

  // The unwinder gives addresses inside the calls; the kernel gives the ones after them.
  const uint32_t user_callers = end == StackEnd::kUnknown ? uint32_t{kAfterCall} : 0;
  const AddressSpace* space = sample.thread->space.get();
  uint32_t kind = 0, callers_kind = user_callers;
  size_t count = 0, first_user = 0;
  for (size_t index = 0; index < chain.size(); ++index) {
    const uint64_t address = chain[index];
    if (address >= PERF_CONTEXT_MAX) [[unlikely]] {
      const uint16_t mode = mode_of_marker(address);
      space = &space_of(mode, sample);
      kind = kind_of(mode);
      callers_kind = mode == PERF_RECORD_MISC_USER ? user_callers : kind | kAfterCall;
      first_user = mode == PERF_RECORD_MISC_USER ? count : SIZE_MAX;
      continue;
    }
    addresses_[count] = address;
    stack_[count++] = frame_at(address, *space, std::exchange(kind, callers_kind), sample.time);
  }
  if (end != StackEnd::kRoot) end = judge_end(end, count, count - std::min(first_user, count), attr);
  return {{stack_.data(), count}, {addresses_.data(), count}};
}

Stack StackResolver::with_wait_reason(const Sample& sample, size_t depth) {
  const bool runnable = sample.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
  symbols::Object* reason = machine_.objects().kernel_program(runnable ? "[waiting for a CPU]" : "[sleeping]", 0, 1);
  stack_.resize(depth);
  addresses_.resize(depth);
  stack_.insert(stack_.begin(), frames_.intern(*reason, 0, true, false));
  addresses_.insert(addresses_.begin(), 0);
  return {stack_, addresses_};
}

StackResolver::Role StackResolver::role_of(FrameId frame) {
  if (frame >= roles_.size()) roles_.resize(frames_.size());
  Role& role = roles_[frame];
  if (role != Role::kNotYetKnown) return role;
  const Function& function = frames_.function_of(frame);
  symbols::Object& object = *function.object;
  if (function.resolved()) return role = starts_threads(function.name) ? Role::kStartsThreads : Role::kOrdinary;
  if (object.kind() == symbols::ObjectKind::kUnknown) return role = Role::kUnmapped;
  for (const std::string_view prefix : {"libc.so", "libc-", "libpthread", "ld-"})
    if (object.name().starts_with(prefix)) return role = Role::kUnnamedInLibc;
  return role = Role::kOrdinary;
}

// A walk of frame pointers never says why it stopped, so its outermost frames have to.
StackEnd StackResolver::judge_end(StackEnd recorded, size_t count, size_t user_frames, const perf_event_attr& attr) {
  if (recorded != StackEnd::kUnknown && recorded != StackEnd::kFramePointer) return recorded;
  if (user_frames == 0) return StackEnd::kRoot;
  const size_t first_user = count - user_frames;
  size_t outer = count - 1;
  while (outer > first_user && role_of(stack_[outer]) == Role::kUnmapped) --outer;
  // In a stripped C library, what calls the program and goes no further is the start of its thread.
  if (outer > first_user && role_of(stack_[outer]) == Role::kUnnamedInLibc &&
      role_of(stack_[outer - 1]) != Role::kUnnamedInLibc)
    return StackEnd::kRoot;
  for (size_t looked = 0; looked < 4 && looked <= outer - first_user; ++looked)
    if (role_of(stack_[outer - looked]) == Role::kStartsThreads) return StackEnd::kRoot;
  const size_t limit = attr.sample_max_stack ? attr.sample_max_stack : PERF_MAX_STACK_DEPTH;
  return count >= limit ? StackEnd::kDepthLimit : StackEnd::kFramePointer;
}

}  // namespace sonde::replay
