#include "file_rules.h"

#include <elf.h>
#include <elfutils/libdw.h>

#include <algorithm>
#include <utility>

#include "go_rules.h"
#include "sonde/symbols/function_bounds.h"
#include "sonde/unwind/inference.h"

namespace sonde::symbols {
namespace {

using unwind::Arch;
using unwind::kWordSize;
using unwind::Rule;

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

// Opening DWARF decompresses all of it, so we look first whether there is anything to gain.
bool has_debug_frame(const ElfFile& file) {
  return !file.section(".debug_frame").empty() || !file.section(".zdebug_frame").empty();
}

class FileRules final : unwind::Code {
 public:
  FileRules(const Object& object, Arch arch, ExpressionStore& store)
      : object_(object), file_(*object.elf()), arch_(arch), store_(store) {}

  Rule rule_at(uint64_t address, unwind::Query query) const {
    const uint64_t pc = address + query.after_call;
    if (unwind::is_signal_return(*this, arch_, pc, query.after_call))
      return {.kind = Rule::Kind::kSignalFrame, .interrupts = true};
    if (query.stack_pointer_only) return unwind::infer_rule(*this, arch_, pc, query).value_or(Rule{});

    const unwind::PrecedingCall call =
        query.after_call ? unwind::call_before(*this, arch_, pc) : unwind::PrecedingCall{};
    const GoTable* go = object_.go_table();
    std::optional<Rule> rule = go ? go_rule(*go, arch_, address) : std::nullopt;
    if (!rule) rule = from_tables(address);
    // Go's runtime and signal trampolines fake calls too.
    const bool is_unexplained = call.exists == Rule::Answer::kNo && !(rule && (go || rule->interrupts));
    if (is_unexplained && ends_fiber(pc)) return {Rule::Kind::kFiberRoot};
    if (!rule) rule = without_tables(address, query);
    if (is_unexplained || call.exists == Rule::Answer::kYes) rule->follows_call = call.exists;
    if (call.target && std::in_range<int32_t>(static_cast<int64_t>(*call.target - address)))
      rule->to_callee = static_cast<int32_t>(*call.target - address);
    return *rule;
  }

  // It goes forward, since after DW_CFA_restore_state libdw knows only where a row ends.
  std::vector<FrameRules::Row> rows_in(Span span) const {
    std::vector<FrameRules::Row> rows;
    const ElfFile::Libdw libdw = file_.lock_libdw();
    for (uint64_t address = span.start; address < span.end;) {
      uint64_t end = address;
      const std::optional<Rule> rule = rule_from_cfi(libdw.eh_frame(), arch_, address, store_, &end);
      end = std::clamp(end, address + 1, span.end);
      if (rule && !unwind::is_signal_return(*this, arch_, address, false))
        rows.push_back({address, end, *rule, unwind::call_ends(*this, arch_, {address, end})});
      address = end;
    }
    return rows;
  }

 private:
  std::string_view bytes_at(uint64_t address, size_t size) const override { return file_.bytes_at(address, size); }

  std::optional<Span> function_before(uint64_t address) const override {
    std::optional<Span> best;
    const auto consider = [&](Span span) {
      const bool covers = address < span.end;
      if (!best || (covers == (address < best->end) ? span.end > best->end && !covers : covers)) best = span;
    };
    // A part that the compiler moved out of its function starts with that function's frame.
    if (const auto range = object_.function_bounds()->at_or_before(address)) {
      if (address < range->end && !starts_without_frame(range->start)) return std::nullopt;
      consider({range->start, range->end});
    }
    if (const Symbol* symbol = object_.symbols().at_or_before(address)) {
      if (address - symbol->address < symbol->size && symbol->name.find(".cold") != std::string_view::npos)
        return std::nullopt;
      consider({symbol->address, symbol->address + symbol->size});
    }
    if (const ElfFile::Section* section = code_section_at(address)) consider({section->address, section->address});
    return best;
  }

  const ElfFile::Section* code_section_at(uint64_t address) const {
    for (const ElfFile::Section& section : file_.sections())
      if ((section.flags & SHF_EXECINSTR) && address - section.address < section.size) return &section;
    return nullptr;
  }

  bool starts_without_frame(uint64_t address) const {
    const std::optional<Rule> rule = from_tables(address);
    return !rule || rule->cfa == unwind::frameless_rule(arch_, Rule::Kind::kCfi, 0).cfa;
  }

  // Whatever makes a fiber gives it a return address by hand: a function's start, or code that ends the fiber.
  bool ends_fiber(uint64_t pc) const {
    if (!code_section_at(pc)) return false;
    const std::optional<Span> function = function_before(pc);
    return (function && function->start == pc) || !unwind::can_return(*this, arch_, pc);
  }

  std::optional<Rule> from_eh_frame(uint64_t address) const {
    const ElfFile::Libdw libdw = file_.lock_libdw();
    return rule_from_cfi(libdw.eh_frame(), arch_, address, store_);
  }

  std::optional<Rule> from_tables(uint64_t address) const {
    if (std::optional<Rule> rule = from_eh_frame(address)) return rule;
    const ElfFile* file = has_debug_frame(file_) ? &file_ : object_.debug_file();
    if (!file || !has_debug_frame(*file)) return std::nullopt;
    const ElfFile::Libdw libdw = file->lock_libdw();
    return libdw.dwarf() ? rule_from_cfi(dwarf_getcfi(libdw.dwarf()), arch_, address, store_) : std::nullopt;
  }

  Rule without_tables(uint64_t address, unwind::Query query) const {
    const ElfFile::Section* section = code_section_at(address);
    if (section && (section->name.starts_with(".plt") || section->name == ".iplt")) {
      const uint64_t at = address - section->address;
      const std::string_view plt = section->bytes;
      if (at < plt.size())
        return unwind::frameless_rule(arch_, Rule::Kind::kInferred,
                                      arch_ == Arch::kX86_64 ? pushed_in_x86_plt(plt, at) : pushed_in_arm_plt(plt, at));
    }
    // Stacks start at the entry point of a program or of the dynamic loader.
    constexpr uint64_t kLongestEntryStub = 80;
    const uint64_t pc = address + query.after_call;
    if (file_.entry_point() && address - file_.entry_point() < kLongestEntryStub &&
        !unwind::can_return(*this, arch_, pc))
      return {Rule::Kind::kRoot};
    return unwind::infer_rule(*this, arch_, pc, query).value_or(Rule{});
  }

  const Object& object_;
  const ElfFile& file_;
  Arch arch_;
  ExpressionStore& store_;
};

}  // namespace

Rule rule_in_file(const Object& object, Arch arch, uint64_t address, unwind::Query query, ExpressionStore& store) {
  return FileRules(object, arch, store).rule_at(address, query);
}

std::vector<FrameRules::Row> rows_in_file(const Object& object, Arch arch, unwind::Code::Span addresses,
                                          ExpressionStore& store) {
  return FileRules(object, arch, store).rows_in(addresses);
}

}  // namespace sonde::symbols
