#include "dwarf_index.h"

#include <algorithm>

#include "dwarf_entries.h"

namespace sonde::symbols {
namespace {

constexpr int kDeepestNesting = 256;

struct LineRow {
  Dwarf_Line* line;
  Dwarf_Addr address = 0;
  bool ends_sequence = false;  // it is the address after the last instruction
};

// libdw's getters fail only for a row that does not exist.
LineRow line_row(Dwarf_Lines* rows, size_t index) {
  LineRow row{dwarf_onesrcline(rows, index)};
  dwarf_lineaddr(row.line, &row.address);
  dwarf_lineendsequence(row.line, &row.ends_sequence);
  return row;
}

}  // namespace

void DwarfIndex::Trouble::add(Error error) {
  if (!first) first = std::move(error);
  ++count;
}

DwarfIndex::DwarfIndex(Dwarf* dwarf, DwarfSections& sections, const DwarfSearch& search)
    : dwarf_(dwarf), file_(sections.file()), split_units_(sections, search, list_units()) {}

void DwarfIndex::sort(std::vector<Range>& ranges) {
  std::stable_sort(ranges.begin(), ranges.end(), [](const Range& a, const Range& b) { return a.start < b.start; });
}

const DwarfIndex::Range* DwarfIndex::range_at(const std::vector<Range>& ranges, uint64_t address) {
  const auto after = std::upper_bound(ranges.begin(), ranges.end(), address,
                                      [](uint64_t wanted, const Range& range) { return wanted < range.start; });
  return after != ranges.begin() && address < after[-1].end ? &after[-1] : nullptr;
}

// False where the entry has no code.
bool DwarfIndex::add_ranges(const Unit& unit, Dwarf_Die& die, size_t owner, std::vector<Range>& ranges) {
  const size_t before = ranges.size();
  const bool may_lack_base = unit.split_start != 0 && dwarf_hasattr(&die, DW_AT_ranges);
  Dwarf_Addr base = 0, start = 0, end = 0;
  ptrdiff_t next = dwarf_ranges(&die, 0, &base, &start, &end);
  for (; next > 0; next = dwarf_ranges(&die, next, &base, &start, &end)) {
    // libdw does not know a split unit's skeleton, and so counts from 0 what counts from the skeleton's start.
    const uint64_t shift = may_lack_base && base == 0 && end <= unit.split_size ? unit.split_start : 0;
    // The linker points code that it discarded at address 0.
    if (start + shift != 0 && start < end) ranges.push_back({start + shift, end + shift, owner});
  }
  if (next < 0) damage_.add(libdw_failure(*unit.file));
  return ranges.size() > before;
}

template <typename Visit>
void DwarfIndex::for_each_child(const Unit& unit, Dwarf_Die& parent, const Visit& visit) {
  Dwarf_Die child;
  int status = dwarf_child(&parent, &child);
  for (; status == 0; status = dwarf_siblingof(&child, &child)) visit(child);
  if (status < 0) damage_.add(libdw_failure(*unit.file));
}

// .debug_aranges is often absent or partial, so the ranges come from the units' own first entries.
// Returns the sum of the skeletons' ids.
uint64_t DwarfIndex::list_units() {
  uint64_t sum_of_ids = 0;
  Dwarf_CU* previous = nullptr;
  while (true) {
    Dwarf_CU* next = nullptr;
    Dwarf_Die die;
    const int status = dwarf_get_units(dwarf_, previous, &next, nullptr, nullptr, &die, nullptr);
    if (status < 0) damage_.add(libdw_failure(file_));
    if (status != 0) break;
    const int tag = die.addr ? dwarf_tag(&die) : DW_TAG_invalid;
    if (tag == DW_TAG_compile_unit || tag == DW_TAG_skeleton_unit) {
      const size_t index = units_.size();
      units_.push_back({die, previous, &file_});
      if (!add_ranges(units_.back(), die, index, unit_ranges_)) unplaced_units_.push_back(index);
      sum_of_ids += split_unit_id(die).value_or(0);
    } else if (tag != DW_TAG_partial_unit && tag != DW_TAG_type_unit) {
      damage_.add(fail("{} has a unit of DWARF of no known kind", file_.path()));
    }
    previous = next;
  }
  sort(unit_ranges_);
  return sum_of_ids;
}

// A unit need not say where its code is. Then its lines do, or else its functions.
void DwarfIndex::place_by_contents(size_t unit_index) {
  Unit& unit = units_[unit_index];
  if (!dwarf_hasattr(&unit.die, DW_AT_stmt_list)) {
    index_functions(unit);
    for (const Range& range : unit.function_ranges) unit_ranges_.push_back({range.start, range.end, unit_index});
    return;
  }
  const LineTable& lines = lines_of(unit);
  std::optional<uint64_t> start;
  for (size_t index = 0; index < lines.row_count; ++index) {
    const LineRow row = line_row(lines.rows, index);
    if (!row.ends_sequence) {
      if (!start) start = row.address;
      continue;
    }
    if (start && *start != 0 && *start < row.address) unit_ranges_.push_back({*start, row.address, unit_index});
    start.reset();
  }
}

DwarfIndex::Unit* DwarfIndex::unit_at(uint64_t address) {
  if (!unplaced_units_.empty() && !range_at(unit_ranges_, address)) {
    for (const size_t index : unplaced_units_) place_by_contents(index);
    unplaced_units_.clear();
    sort(unit_ranges_);
  }
  const Range* range = range_at(unit_ranges_, address);
  return range ? &units_[range->owner] : nullptr;
}

// By the table's offset, since libdw gives no lines for a skeleton that it takes for a split unit.
const DwarfIndex::LineTable& DwarfIndex::lines_of(Unit& unit) {
  if (unit.lines) return *unit.lines;
  LineTable& table = unit.lines.emplace(LineTable{});
  Dwarf_Attribute attribute;
  if (!dwarf_attr(&unit.die, DW_AT_stmt_list, &attribute)) return table;
  Dwarf_Word offset = 0;
  Dwarf_Off next_offset = 0;
  Dwarf_CU* search_after = unit.previous;
  if (dwarf_formudata(&attribute, &offset) != 0 ||
      dwarf_next_lines(dwarf_, offset, &next_offset, &search_after, &table.files, nullptr, &table.rows,
                       &table.row_count) < 0) {
    damage_.add(libdw_failure(file_));
    table = {};
  }
  return table;
}

SourceLocation DwarfIndex::location(uint64_t address) {
  Unit* unit = unit_at(address);
  if (!unit) return {};
  const LineTable& lines = lines_of(*unit);
  size_t rows_up_to = 0;
  for (size_t high = lines.row_count; rows_up_to < high;) {
    const size_t middle = rows_up_to + (high - rows_up_to) / 2;
    if (line_row(lines.rows, middle).address <= address) {
      rows_up_to = middle + 1;
    } else {
      high = middle;
    }
  }
  if (rows_up_to == 0) return {};
  const LineRow row = line_row(lines.rows, rows_up_to - 1);
  int line = 0;
  if (row.ends_sequence || dwarf_lineno(row.line, &line) != 0) return {};
  return {full_path(*unit, dwarf_linesrc(row.line, nullptr, nullptr)), static_cast<uint32_t>(line)};
}

std::vector<InlinedCall> DwarfIndex::inlined_calls(uint64_t address) {
  Unit* unit = unit_at(address);
  if (!unit) return {};
  if (!unit->indexed) index_functions(*unit);
  const Range* range = range_at(unit->function_ranges, address);
  if (!range) return {};
  Function& function = unit->functions[range->owner];
  if (!function.indexed) {
    index_calls(*unit, function, function.die, kNoCaller, 0);
    function.indexed = true;
  }

  // Entries come outermost first, so the last range that holds the address is the innermost call.
  size_t innermost = kNoCaller;
  for (const Range& call : function.call_ranges)
    if (address - call.start < call.end - call.start) innermost = call.owner;
  std::vector<InlinedCall> calls;
  for (size_t index = innermost; index != kNoCaller; index = function.calls[index].caller) {
    Call& call = function.calls[index];
    if (call.described.function.empty()) call.described = describe(*unit, call.die);
    calls.push_back(call.described);
  }
  return calls;
}

Dwarf_Die DwarfIndex::root_of_functions(Unit& unit) {
  const std::optional<uint64_t> id = split_unit_id(unit.die);
  if (!id) return unit.die;
  Result<SplitUnits::Unit> split = split_units_.open(unit.die, *id);
  if (!split) {
    // With -fsplit-dwarf-inlining, a skeleton's children describe the inlined calls too.
    if (dwarf_haschildren(&unit.die) <= 0) missing_split_units_.add(split.take_error());
    return unit.die;
  }
  unit.file = split->file;
  Dwarf_Addr start = 0, end = 0;
  if (dwarf_lowpc(&unit.die, &start) == 0) {
    unit.split_start = start;
    unit.split_size = dwarf_highpc(&unit.die, &end) == 0 ? end - start : UINT64_MAX;
  }
  return split->die;
}

void DwarfIndex::index_functions(Unit& unit) {
  Dwarf_Die root = root_of_functions(unit);
  find_functions(unit, root, 0);
  sort(unit.function_ranges);
  unit.indexed = true;
}

void DwarfIndex::find_functions(Unit& unit, Dwarf_Die& scope, int depth) {
  if (depth > kDeepestNesting) return;
  for_each_child(unit, scope, [&](Dwarf_Die& die) {
    const int tag = dwarf_tag(&die);
    if (tag == DW_TAG_subprogram) {
      if (dwarf_hasattr(&die, DW_AT_declaration)) return;
      if (add_ranges(unit, die, unit.functions.size(), unit.function_ranges)) unit.functions.push_back({die});
    }
    // Lambdas and the methods of local classes are defined inside other entries.
    if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_lexical_block ||
        tag == DW_TAG_structure_type || tag == DW_TAG_class_type)
      find_functions(unit, die, depth + 1);
  });
}

void DwarfIndex::index_calls(const Unit& unit, Function& function, Dwarf_Die& scope, size_t caller, int depth) {
  if (depth > kDeepestNesting) return;
  for_each_child(unit, scope, [&](Dwarf_Die& die) {
    const int tag = dwarf_tag(&die);
    if (tag == DW_TAG_lexical_block) index_calls(unit, function, die, caller, depth + 1);
    if (tag != DW_TAG_inlined_subroutine) return;
    const size_t index = function.calls.size();
    function.calls.push_back({die, caller});
    add_ranges(unit, die, index, function.call_ranges);
    index_calls(unit, function, die, index, depth + 1);
  });
}

InlinedCall DwarfIndex::describe(Unit& unit, Dwarf_Die& die) {
  const std::string_view name = text_attribute(die, {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name});
  const char* file = dwarf_filesrc(lines_of(unit).files, number_attribute(die, {DW_AT_call_file}), nullptr, nullptr);
  return {name.empty() ? "??" : name,
          {full_path(unit, file), static_cast<uint32_t>(number_attribute(die, {DW_AT_call_line}))}};
}

std::string_view DwarfIndex::full_path(Unit& unit, const char* file) {
  if (!file) return "";
  if (*file == '/') return file;
  const auto [entry, added] = full_paths_.try_emplace(file);
  if (added) {
    const std::string_view folder = text_attribute(unit.die, {DW_AT_comp_dir});
    const std::string prefix = fmt::format("{}/", folder);
    const bool joined = folder.empty() || std::string_view(file).starts_with(prefix);
    entry->second = joined ? std::string_view(file) : kept_paths_.emplace_back(prefix + file);
  }
  return entry->second;
}

}  // namespace sonde::symbols
