// Three levels of index, each built when an address first falls in it: the address ranges of all units, those of one
// unit's functions, and those of the calls inlined into one function. It assumes that units and functions do not
// overlap.
#include "dwarf_info.h"

#include <absl/container/flat_hash_map.h>
#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>
#include <deque>

#include "sonde/symbols/elf_file.h"

namespace sonde::symbols {
namespace {

constexpr int kDeepestNesting = 256;

struct CodeRange {
  uint64_t start, end;
  size_t owner;  // an index into the list that the ranges belong to
};

template <typename Visit>
void for_each_range(Dwarf_Die& die, const Visit& visit) {
  Dwarf_Addr base = 0, start = 0, end = 0;
  // The linker points code that it discarded at address 0.
  for (ptrdiff_t next = dwarf_ranges(&die, 0, &base, &start, &end); next > 0;
       next = dwarf_ranges(&die, next, &base, &start, &end))
    if (start != 0 && start < end) visit(start, end);
}

void sort_ranges(std::vector<CodeRange>& ranges) {
  std::stable_sort(ranges.begin(), ranges.end(),
                   [](const CodeRange& a, const CodeRange& b) { return a.start < b.start; });
}

const CodeRange* range_at(const std::vector<CodeRange>& ranges, uint64_t address) {
  const auto after = std::upper_bound(ranges.begin(), ranges.end(), address,
                                      [](uint64_t wanted, const CodeRange& range) { return wanted < range.start; });
  return after != ranges.begin() && address < after[-1].end ? &after[-1] : nullptr;
}

template <typename Visit>
void for_each_child(Dwarf_Die& parent, const Visit& visit) {
  Dwarf_Die child;
  for (int status = dwarf_child(&parent, &child); status == 0; status = dwarf_siblingof(&child, &child)) visit(child);
}

const char* string_attribute(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  return dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
}

uint64_t number_attribute(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  return dwarf_formudata(dwarf_attr(&die, name, &attribute), &value) == 0 ? value : 0;
}

class DwarfIndex {
 public:
  // .debug_aranges is often absent or partial, so the ranges come from the units' own first entries.
  explicit DwarfIndex(Dwarf* dwarf) {
    Dwarf_CU* unit = nullptr;
    Dwarf_Die die;
    while (dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &die, nullptr) == 0) {
      for_each_range(die, [&](uint64_t start, uint64_t end) { unit_ranges_.push_back({start, end, units_.size()}); });
      units_.push_back({die});
    }
    sort_ranges(unit_ranges_);
  }

  SourceLocation location(uint64_t address) {
    Unit* unit = unit_at(address);
    Dwarf_Line* row = unit ? dwarf_getsrc_die(&unit->die, address) : nullptr;
    int line = 0;
    if (!row || dwarf_lineno(row, &line) != 0) return {};
    return {full_path(*unit, dwarf_linesrc(row, nullptr, nullptr)), static_cast<uint32_t>(line)};
  }

  std::vector<InlinedCall> inlined_calls(uint64_t address) {
    Unit* unit = unit_at(address);
    if (!unit) return {};
    if (!unit->indexed) index_functions(*unit);
    const CodeRange* range = range_at(unit->function_ranges, address);
    if (!range) return {};
    Function& function = unit->functions[range->owner];
    if (!function.indexed) {
      index_calls(function, function.die, kNoCaller, 0);
      function.indexed = true;
    }

    // Entries come outermost first, so the last range that holds the address is the innermost call.
    size_t innermost = kNoCaller;
    for (const CodeRange& call : function.call_ranges)
      if (address - call.start < call.end - call.start) innermost = call.owner;
    std::vector<InlinedCall> calls;
    for (size_t index = innermost; index != kNoCaller; index = function.calls[index].caller) {
      Call& call = function.calls[index];
      if (call.described.function.empty()) call.described = describe(*unit, call.die);
      calls.push_back(call.described);
    }
    return calls;
  }

 private:
  static constexpr size_t kNoCaller = SIZE_MAX;

  struct Call {
    Dwarf_Die die;
    size_t caller;
    InlinedCall described;
  };
  struct Function {
    Dwarf_Die die;
    bool indexed = false;
    std::vector<Call> calls;
    std::vector<CodeRange> call_ranges;
  };
  struct Unit {
    Dwarf_Die die;
    bool indexed = false;
    std::vector<Function> functions;
    std::vector<CodeRange> function_ranges;
  };

  Unit* unit_at(uint64_t address) {
    const CodeRange* range = range_at(unit_ranges_, address);
    return range ? &units_[range->owner] : nullptr;
  }

  void index_functions(Unit& unit) {
    Dwarf_Die split;
    uint8_t type = 0;
    const bool is_split = dwarf_cu_info(unit.die.cu, nullptr, &type, nullptr, &split, nullptr, nullptr, nullptr) == 0 &&
                          type == DW_UT_skeleton && split.addr;
    find_functions(unit, is_split ? split : unit.die, 0);
    sort_ranges(unit.function_ranges);
    unit.indexed = true;
  }

  void find_functions(Unit& unit, Dwarf_Die& scope, int depth) {
    if (depth > kDeepestNesting) return;
    for_each_child(scope, [&](Dwarf_Die& die) {
      const int tag = dwarf_tag(&die);
      if (tag == DW_TAG_subprogram) {
        if (dwarf_hasattr(&die, DW_AT_declaration)) return;
        const size_t before = unit.function_ranges.size();
        for_each_range(die, [&](uint64_t start, uint64_t end) {
          unit.function_ranges.push_back({start, end, unit.functions.size()});
        });
        if (unit.function_ranges.size() > before) unit.functions.push_back({die});
      }
      // Lambdas and the methods of local classes are defined inside other entries.
      if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_lexical_block ||
          tag == DW_TAG_structure_type || tag == DW_TAG_class_type)
        find_functions(unit, die, depth + 1);
    });
  }

  void index_calls(Function& function, Dwarf_Die& scope, size_t caller, int depth) {
    if (depth > kDeepestNesting) return;
    for_each_child(scope, [&](Dwarf_Die& die) {
      const int tag = dwarf_tag(&die);
      if (tag == DW_TAG_lexical_block) index_calls(function, die, caller, depth + 1);
      if (tag != DW_TAG_inlined_subroutine) return;
      const size_t index = function.calls.size();
      function.calls.push_back({die, caller});
      for_each_range(die, [&](uint64_t start, uint64_t end) { function.call_ranges.push_back({start, end, index}); });
      index_calls(function, die, index, depth + 1);
    });
  }

  InlinedCall describe(Unit& unit, Dwarf_Die& die) {
    const char* name = nullptr;
    for (const unsigned attribute : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name})
      if (!name) name = string_attribute(die, attribute);
    Dwarf_Files* files = nullptr;
    const char* file = dwarf_getsrcfiles(&unit.die, &files, nullptr) == 0
                           ? dwarf_filesrc(files, number_attribute(die, DW_AT_call_file), nullptr, nullptr)
                           : nullptr;
    return {name && *name ? name : "??",
            {full_path(unit, file), static_cast<uint32_t>(number_attribute(die, DW_AT_call_line))}};
  }

  std::string_view full_path(Unit& unit, const char* file) {
    if (!file) return "";
    if (*file == '/') return file;
    const auto [entry, added] = full_paths_.try_emplace(file);
    if (added) {
      const char* folder = string_attribute(unit.die, DW_AT_comp_dir);
      const bool joined = !folder || std::string_view(file).starts_with(std::string(folder) + '/');
      entry->second = joined ? std::string_view(file) : kept_paths_.emplace_back(std::string(folder) + '/' + file);
    }
    return entry->second;
  }

  std::vector<Unit> units_;
  std::vector<CodeRange> unit_ranges_;
  absl::flat_hash_map<const void*, std::string_view> full_paths_;
  std::deque<std::string> kept_paths_;
};

class DwarfInfo final : public DebugInfo {
 public:
  explicit DwarfInfo(const ElfFile& file) : file_(file), index_(file.lock_libdw().dwarf()) {}

  SourceLocation location(uint64_t address) const override {
    const ElfFile::Libdw locked = file_.lock_libdw();
    return index_.location(address);
  }
  std::vector<InlinedCall> inlined_calls(uint64_t address) const override {
    const ElfFile::Libdw locked = file_.lock_libdw();
    return index_.inlined_calls(address);
  }

 private:
  const ElfFile& file_;
  mutable DwarfIndex index_;  // guarded by the file's libdw lock
};

}  // namespace

std::unique_ptr<DebugInfo> read_dwarf(const ElfFile& file) {
  if (!file.lock_libdw().dwarf()) return nullptr;
  return std::make_unique<DwarfInfo>(file);
}

}  // namespace sonde::symbols
