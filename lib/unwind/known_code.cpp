#include "known_code.h"

#include <gelf.h>

#include "registers.h"

namespace sonde::unwind {
namespace {

using namespace std::string_view_literals;

// A function that has so far put `pushed` bytes on the stack, and has changed no register.
Rule frameless_rule(Arch arch, int32_t pushed) {
  const uint8_t sp = register_numbers(arch).stack_pointer;
  if (arch == Arch::kAArch64) return {.kind = Rule::Kind::kCfi, .cfa = {Recipe::Kind::kValue, sp, pushed}};
  return {.kind = Rule::Kind::kCfi,
          .cfa = {Recipe::Kind::kValue, sp, pushed + 8},
          .return_address = {Recipe::Kind::kStoredAt, Recipe::kCfa, -8}};
}

// What lazy binding has pushed, `at` bytes into .plt.
int32_t pushed_in_plt(Arch arch, std::string_view plt, uint64_t at) {
  if (arch == Arch::kAArch64) return plt.starts_with("\xf0\x7b\xbf\xa9") && at >= 4 && at < 32 ? 16 : 0;
  if (!plt.starts_with("\xff\x35")) return 0;
  if (at < 16) return at < 6 ? 8 : 16;
  const bool has_endbr = plt[at & ~uint64_t{15}] == '\xf3';
  return at % 16 >= (has_endbr ? 9 : 11) ? 8 : 0;
}

}  // namespace

std::optional<Rule> signal_trampoline_rule(const symbols::ElfFile& file, Arch arch, uint64_t address) {
  // The call of rt_sigreturn, and where the kernel's signal frame has the interrupted registers.
  struct Trampoline {
    std::string_view code;
    uint64_t second_instruction;
    int32_t sp, pc, fp, extra;
  };
  constexpr Trampoline kX86{"\x48\xc7\xc0\x0f\0\0\0\x0f\x05"sv, 7, 160, 168, 120, 128};
  constexpr Trampoline kArm{"\x68\x11\x80\xd2\x01\0\0\xd4"sv, 4, 560, 568, 544, 552};
  const Trampoline& known = arch == Arch::kX86_64 ? kX86 : kArm;
  const auto stored = [&](int32_t offset) {
    return Recipe{Recipe::Kind::kStoredAt, register_numbers(arch).stack_pointer, offset};
  };
  for (const uint64_t start : {address + 1, address, address - known.second_instruction})
    if (file.bytes_at(start, known.code.size()) == known.code)
      return Rule{Rule::Kind::kSignalFrame, 0, stored(known.sp), stored(known.pc), stored(known.fp),
                  stored(known.extra)};
  return std::nullopt;
}

std::optional<Rule> rule_without_cfi(const symbols::ElfFile& file, Arch arch, uint64_t offset, uint64_t address) {
  for (const std::string_view name : {".plt", ".plt.got", ".plt.sec", ".iplt"}) {
    const std::string_view stubs = file.section(name);
    if (const uint64_t at = stubs.empty() ? 0 : offset - (stubs.data() - file.image().data()); at < stubs.size())
      return frameless_rule(arch, pushed_in_plt(arch, stubs, at));
  }
  constexpr uint64_t kLongestEntryStub = 80;
  GElf_Ehdr header;
  if (gelf_getehdr(file.handle(), &header) && header.e_entry && address - header.e_entry < kLongestEntryStub &&
      file.section(".interp").empty())
    return Rule{.kind = Rule::Kind::kCfi, .return_address = {Recipe::Kind::kUndefined}};
  // glibc's clone ends its CFI just before the system call, which the parent then returns from: `test %rax,%rax`.
  const std::string_view around = file.bytes_at(address - 2, 5);
  if (arch == Arch::kX86_64 && (around == "\x0f\x05\x48\x85\xc0" || around.starts_with("\x0f\x05\x85\xc0")))
    return frameless_rule(arch, 0);
  return std::nullopt;
}

}  // namespace sonde::unwind
