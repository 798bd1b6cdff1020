#include "sonde/lock/naming.h"

#include <elf.h>

#include <algorithm>

#include "locking_code.h"
#include "sonde/base/text.h"
#include "sonde/bpf/lock_flags.h"
#include "sonde/symbols/elf_file.h"

namespace sonde::lock {
namespace {

constexpr std::pair<uint32_t, std::string_view> kKernelTypes[] = {
    {0, "semaphore"},
    {kLockSpins, "spinlock"},
    {kLockSpins | kLockToRead, "rwlock:R"},
    {kLockSpins | kLockToWrite, "rwlock:W"},
    {kLockToRead, "rwsem:R"},
    {kLockToWrite, "rwsem:W"},
    {kLockIsRealTime, "rt-mutex"},
    {kLockIsRealTime | kLockToRead, "rwlock-rt:R"},
    {kLockIsRealTime | kLockToWrite, "rwlock-rt:W"},
    {kLockIsPerCpu | kLockToRead, "pcpu-sem:R"},
    {kLockIsPerCpu | kLockToWrite, "pcpu-sem:W"},
    {kLockIsMutex, "mutex"},
    {kLockIsMutex | kLockSpins, "mutex"},
};

constexpr std::string_view kPlainFutex = "futex", kFutexMutex = "futex:mutex", kFutexCondition = "futex:cond";

// By a part of a function's name, in lower case.
constexpr std::pair<std::string_view, std::string_view> kFutexTypes[] = {
    {"mutex", kFutexMutex},     {"lll_lock", kFutexMutex},  {"runtime.lock", kFutexMutex},
    {"cond", kFutexCondition},  {"rwlock", "futex:rwlock"}, {"sem_", "futex:sem"},
    {"semaphore", "futex:sem"}, {"join", "futex:join"},     {"barrier", "futex:barrier"},
};

std::string_view futex_type(uint32_t flags, const replay::Frames& frames, std::span<const replay::FrameId> locking) {
  for (const replay::FrameId frame : locking) {
    const replay::Function& function = frames.function_of(frame);
    const std::string name = lower_case(function.name);
    for (const auto& [part, type] : kFutexTypes) {
      if (name.find(part) == std::string::npos) continue;
      // glibc waits in that way only for a mutex, which it takes again after a condition.
      const bool is_retaking = type == kFutexCondition && (flags & kLockHasPlainWait) && is_in_c_library(function);
      return is_retaking ? kFutexMutex : type;
    }
  }
  return kPlainFutex;
}

std::string with_offset(const symbols::Symbol& symbol, uint64_t address) {
  const std::string name = symbols::demangle(symbol.name);
  return address == symbol.address ? name : fmt::format("{}+{:#x}", name, address - symbol.address);
}

// Only code is mapped in a recording, so this goes by where the file's .text is.
std::string variable_after(const replay::MappedRange& code, uint64_t address) {
  const symbols::ElfFile* file = code.object->elf();
  const symbols::ElfFile::Section* text = file ? file->find_section(".text") : nullptr;
  if (!text) return "";
  const uint64_t text_start = code.start - code.offset + (text->bytes.data() - file->image().data());
  const uint64_t own = address - text_start + text->address;
  const bool is_data = std::ranges::any_of(file->sections(), [own](const symbols::ElfFile::Section& section) {
    return (section.flags & SHF_WRITE) && !(section.flags & SHF_TLS) && own - section.address < section.size;
  });
  const symbols::Symbol* symbol = is_data ? code.object->symbols().find(own) : nullptr;
  if (symbol) return with_offset(*symbol, own);
  return is_data ? fmt::format("{}+{:#x}", code.object->name(), own) : "";
}

}  // namespace

size_t count_locking_frames(const replay::Frames& frames, std::span<const replay::FrameId> stack) {
  size_t count = 0;
  while (count + 1 < stack.size() && is_locking(frames, stack[count])) ++count;
  return count;
}

std::string_view type_of(uint32_t flags, const replay::Frames& frames, std::span<const replay::FrameId> locking) {
  if (flags & kLockIsFutex) return futex_type(flags, frames, locking);
  for (const auto& [known, type] : kKernelTypes)
    if (known == (flags & kKernelLockFlags)) return type;
  return "unknown";
}

bool is_of_type(std::string_view type, std::string_view wanted) {
  if (wanted == "percpu-rwsem") wanted = "pcpu-sem";  // perf takes both
  return type == wanted || take_until(type, ':') == wanted;
}

Status check_type(std::string_view wanted) {
  const auto fits = [wanted](const auto& entry) { return is_of_type(entry.second, wanted); };
  if (std::ranges::any_of(kKernelTypes, fits) || std::ranges::any_of(kFutexTypes, fits)) return {};
  return usage_error("there is no type of lock '{}'", wanted)
      .with_hint(
          "use spinlock, rwlock, rwsem, mutex, rt-mutex, semaphore, pcpu-sem, futex, or one such as futex:mutex");
}

std::string user_variable_at(const replay::AddressSpace& space, uint64_t address) {
  const replay::MappedRange* below = nullptr;
  for (const auto* range = space.find_from(0); range && range->start <= address; range = space.find_from(range->end))
    below = range;
  return below ? variable_after(*below, address) : "";
}

std::string kernel_lock_name(uint64_t address, uint32_t flags, const replay::Frames& frames,
                             std::span<const replay::FrameId> stack) {
  if (flags & kLockIsOfMappings) return "mmap_lock";
  if (flags & kLockIsOfSignals) return "siglock";
  if (stack.empty()) return "";
  const size_t caller = count_locking_frames(frames, stack);
  if (frames.function_of(stack[caller]).name.starts_with("raw_spin_rq_lock")) return "rq_lock";
  // kallsyms has no sizes, and may lack variables, so that the last function seems to reach any address.
  constexpr uint64_t kLargestVariable = 4096;
  const replay::Frame& leaf = frames[stack.front()];
  const std::optional<uint64_t> own = leaf.kernel ? leaf.object->address_of(address) : std::nullopt;
  const symbols::Symbol* symbol = own ? leaf.object->symbols().find(*own) : nullptr;
  return symbol && *own - symbol->address < kLargestVariable ? with_offset(*symbol, *own) : "";
}

std::string place_name(const replay::Frames& frames, replay::FrameId frame) {
  const replay::Function& function = frames.function_of(frame);
  if (!function.resolved()) return fmt::format("{}+{}", function.object->name(), function.name);
  const symbols::Symbol* symbol = frames.symbol_at(frame);
  if (!symbol || function.object->is_source()) return function.name;
  return fmt::format("{}+{:#x}", function.name, frames[frame].address - symbol->address);
}

}  // namespace sonde::lock
