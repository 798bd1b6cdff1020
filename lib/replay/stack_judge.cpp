#include "sonde/replay/stack_judge.h"

namespace sonde::replay {
namespace {

// How far from the end of a stack a start may be: what calls `main` often has no name.
constexpr size_t kFramesSearched = 4;

bool starts_threads(std::string_view name) {
  for (const std::string_view known : {"main", "_start", "start_thread", "clone", "clone3", "__clone", "__clone3",
                                       "_dl_start_user", "_dl_start", "__libc_init", "__start_thread", "thread_start"})
    if (name == known) return true;
  return name.starts_with("__libc_start_") || name.starts_with("runtime.goexit") || name.starts_with("runtime.mstart");
}

bool executes(std::string_view name) {
  return name.find("execve") != std::string_view::npos || name.starts_with("load_elf_");
}

// Demangling is slow, and a mangled name holds the plain one.
bool may_start_threads(std::string_view symbol) {
  for (const std::string_view part : {"main", "start", "clone", "__libc_init", "runtime"})
    if (symbol.find(part) != std::string_view::npos) return true;
  return false;
}

}  // namespace

StackJudge::Role StackJudge::work_out_role(const Place& place) const {
  if (const symbols::Symbol* symbol = code_at(place).symbol) {
    if (place.kernel) return executes(symbol->name) ? Role::kExecutes : Role::kOrdinary;
    const bool starts =
        may_start_threads(symbol->name) && starts_threads(function_name(symbol, place.offset, demangle_));
    return starts ? Role::kStartsThreads : Role::kOrdinary;
  }
  if (place.object->kind() == symbols::ObjectKind::kUnknown) return Role::kUnmapped;
  for (const std::string_view prefix : {"libc.so", "libc-", "libpthread", "ld-"})
    if (place.object->name().starts_with(prefix)) return Role::kUnnamedInLibc;
  return Role::kUnnamed;
}

StackJudge::Role StackJudge::role_of(const Place& place) {
  return roles_.get(place.key, [&] { return work_out_role(place); });
}

bool StackJudge::reaches_start(std::span<const Place> user, bool needs_main) {
  size_t outer = user.size() - 1;
  while (outer > 0 && role_of(user[outer]) == Role::kUnmapped) --outer;
  // In a stripped C library, what calls the program and goes no further is the start of its thread.
  if (outer > 0 && role_of(user[outer]) == Role::kUnnamedInLibc) {
    const Role callee = role_of(user[outer - 1]);
    if (callee != Role::kUnnamedInLibc && !(needs_main && callee == Role::kOrdinary)) return true;
  }
  for (size_t looked = 0; looked < kFramesSearched && looked <= outer; ++looked)
    if (role_of(user[outer - looked]) == Role::kStartsThreads) return true;
  return false;
}

perfdata::StackEnd StackJudge::judge(std::span<const Place> stack, size_t user_frames, const perf_event_attr& attr,
                                     perfdata::StackEnd recorded, bool is_first_thread) {
  using enum perfdata::StackEnd;
  const bool by_frame_pointers = recorded == kUnknown || recorded == kFramePointer || recorded == kNot64Bit;
  // On i386, `main` keeps a frame pointer in a program that has no others, so every chain gets to its caller.
  const bool needs_main = recorded == kNot64Bit && is_first_thread;
  if (by_frame_pointers && user_frames > 0 && reaches_start(stack.last(user_frames), needs_main)) return kRoot;
  if (recorded == kUnknown && user_frames == 0) return kRoot;
  for (const Place& place : stack.first(stack.size() - user_frames))
    if (role_of(place) == Role::kExecutes) return kExec;
  if (!by_frame_pointers) return recorded;
  const size_t limit = attr.sample_max_stack ? attr.sample_max_stack : PERF_MAX_STACK_DEPTH;
  if (stack.size() >= limit) return kDepthLimit;
  // The unwinder turns to frame pointers where its copy ends.
  if (recorded == kFramePointer) return kBeyondFramePointers;
  return recorded == kUnknown ? kFramePointer : recorded;
}

}  // namespace sonde::replay
