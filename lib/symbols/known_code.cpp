#include "known_code.h"

#include <string_view>

namespace sonde::symbols {

using unwind::Arch;
using unwind::kWordSize;
using unwind::Recipe;
using unwind::register_numbers;
using unwind::Rule;

namespace {

using namespace std::string_view_literals;

// The code that calls rt_sigreturn, and where the kernel's signal frame has the interrupted registers.
struct Trampoline {
  std::string_view code;
  uint64_t second_instruction;
  int32_t sp, pc, fp, extra;
};
// mov $15, %rax; syscall
constexpr Trampoline kX86Trampoline{
    .code = "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"sv, .second_instruction = 7, .sp = 160, .pc = 168, .fp = 120, .extra = 128};
// mov x8, #139; svc #0
constexpr Trampoline kArmTrampoline{
    .code = "\x68\x11\x80\xd2\x01\0\0\xd4"sv, .second_instruction = 4, .sp = 560, .pc = 568, .fp = 544, .extra = 552};

// A function that has so far put `pushed` bytes on the stack, and has changed no register.
Rule frameless_rule(Arch arch, int32_t pushed) {
  const uint8_t sp = register_numbers(arch).stack_pointer;
  if (arch == Arch::kAArch64) return {.kind = Rule::Kind::kCfi, .cfa = {Recipe::Kind::kValue, sp, pushed}};
  return {.kind = Rule::Kind::kCfi,
          .cfa = {Recipe::Kind::kValue, sp, pushed + kWordSize},
          .return_address = {Recipe::Kind::kStoredAt, Recipe::kCfa, -kWordSize}};
}

// What lazy binding has pushed, `at` bytes into the PLT. Only the header pushes, with its first instruction.
int32_t pushed_in_arm_plt(std::string_view plt, uint64_t at) {
  constexpr std::string_view kPushPair = "\xf0\x7b\xbf\xa9";  // stp x16, x30, [sp, #-16]!
  constexpr uint64_t kHeaderSize = 32;
  return plt.starts_with(kPushPair) && at >= kPushPair.size() && at < kHeaderSize ? 2 * kWordSize : 0;
}

// Here each stub pushes its number and jumps to the header, which pushes one more word.
int32_t pushed_in_x86_plt(std::string_view plt, uint64_t at) {
  constexpr std::string_view kPushFromMemory = "\xff\x35";
  constexpr char kStartOfEndbr = '\xf3';
  constexpr uint64_t kStubSize = 16;  // the header's too
  constexpr uint64_t kAfterPushInHeader = 6, kAfterPushInStub = 11, kAfterPushInEndbrStub = 9;
  if (!plt.starts_with(kPushFromMemory)) return 0;
  if (at < kStubSize) return at < kAfterPushInHeader ? kWordSize : 2 * kWordSize;
  const uint64_t in_stub = at % kStubSize;
  const uint64_t after_push = plt[at - in_stub] == kStartOfEndbr ? kAfterPushInEndbrStub : kAfterPushInStub;
  return in_stub >= after_push ? kWordSize : 0;
}

// glibc's clone ends its CFI just before the system call, which the parent then returns from.
bool returns_from_clone(const ElfFile& file, uint64_t address) {
  constexpr std::string_view kSyscall = "\x0f\x05", kTestRax = "\x48\x85\xc0", kTestEax = "\x85\xc0";
  return file.bytes_at(address - kSyscall.size(), kSyscall.size()) == kSyscall &&
         (file.bytes_at(address, kTestRax.size()) == kTestRax || file.bytes_at(address, kTestEax.size()) == kTestEax);
}

}  // namespace

std::optional<Rule> signal_trampoline_rule(const ElfFile& file, Arch arch, uint64_t address) {
  const Trampoline& known = arch == Arch::kX86_64 ? kX86Trampoline : kArmTrampoline;
  const auto stored = [&](int32_t offset) {
    return Recipe{Recipe::Kind::kStoredAt, register_numbers(arch).stack_pointer, offset};
  };
  // As a caller it is asked about one byte before its start; it can also be sampled at either instruction.
  for (const uint64_t start : {address + 1, address, address - known.second_instruction})
    if (file.bytes_at(start, known.code.size()) == known.code)
      return Rule{.kind = Rule::Kind::kSignalFrame,
                  .cfa = stored(known.sp),
                  .return_address = stored(known.pc),
                  .frame_pointer = stored(known.fp),
                  .extra = stored(known.extra)};
  return std::nullopt;
}

std::optional<Rule> rule_without_cfi(const ElfFile& file, Arch arch, uint64_t offset, uint64_t address) {
  for (const std::string_view name : {".plt", ".plt.got", ".plt.sec", ".iplt"}) {
    const std::string_view plt = file.section(name);
    if (plt.empty()) continue;
    const uint64_t at = offset - (plt.data() - file.image().data());
    if (at < plt.size())
      return frameless_rule(arch, arch == Arch::kX86_64 ? pushed_in_x86_plt(plt, at) : pushed_in_arm_plt(plt, at));
  }
  // Stacks start at the entry point of the dynamic loader or of a static program.
  constexpr uint64_t kLongestEntryStub = 80;
  if (file.entry_point() && address - file.entry_point() < kLongestEntryStub && file.section(".interp").empty())
    return Rule{.kind = Rule::Kind::kCfi, .return_address = {Recipe::Kind::kUndefined}};
  if (arch == Arch::kX86_64 && returns_from_clone(file, address)) return frameless_rule(arch, 0);
  return std::nullopt;
}

}  // namespace sonde::symbols
