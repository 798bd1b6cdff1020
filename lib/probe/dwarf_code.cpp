#include "dwarf_code.h"

#include <algorithm>
#include <map>
#include <set>

#include "sonde/base/file.h"
#include "sonde/base/text.h"

namespace sonde::probe {
namespace {

struct Statement {
  uint64_t address;
  std::string_view file;
  uint32_t line;
  int column;
  bool ends_prologue;
};

std::vector<Dwarf_Die> units_of(Dwarf* dwarf) {
  std::vector<Dwarf_Die> units;
  Dwarf_CU* unit = nullptr;
  for (Dwarf_Die die; dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &die, nullptr) == 0;)
    if (die.addr && tag_of(die) == DW_TAG_compile_unit) units.push_back(die);
  return units;
}

// A class at the top of a unit only declares its functions, and such types are most of a C program's entries.
bool may_hold_code(int tag, unsigned depth) {
  if (tag == DW_TAG_class_type || tag == DW_TAG_structure_type) return depth > 0;
  return tag == DW_TAG_lexical_block || tag == DW_TAG_namespace || tag == DW_TAG_module;
}

// Each comes before those that are inlined in it.
void add_copies(Dwarf_Die parent, const Dwarf_Die* outer, std::vector<FunctionCopy>& copies, unsigned depth) {
  if (depth > kDeepestEntry) return;
  for (const Dwarf_Die child : children_of(parent)) {
    const int tag = tag_of(child);
    const bool is_function = tag == DW_TAG_subprogram;
    if (is_function || (tag == DW_TAG_inlined_subroutine && outer)) {
      const uint64_t entry = entry_point(child);
      if (entry) copies.push_back({child, is_function ? child : *outer, entry});
      add_copies(child, is_function ? (entry ? &child : nullptr) : outer, copies, depth + 1);
    } else if (may_hold_code(tag, depth)) {
      add_copies(child, outer, copies, depth + 1);
    }
  }
}

std::vector<FunctionCopy> copies_in(Dwarf_Die unit) {
  std::vector<FunctionCopy> copies;
  add_copies(unit, nullptr, copies, 0);
  return copies;
}

// GCC splits a function in two and may inline the second part into the first, as if called from its heading.
bool is_rejoined_part(const FunctionCopy& copy) {
  const auto same = [&](unsigned call, unsigned declaration) {
    return number_of(copy.die, call) == number_of(copy.die, declaration);
  };
  return copy.is_inlined() && copy.line() != 0 && same(DW_AT_call_line, DW_AT_decl_line) &&
         same(DW_AT_call_column, DW_AT_decl_column) && number_of(copy.die, DW_AT_call_column);
}

// In the order of their addresses.
std::vector<Statement> statements_of(Dwarf_Die unit) {
  std::vector<Statement> statements;
  Dwarf_Lines* rows = nullptr;
  size_t count = 0;
  if (dwarf_getsrclines(&unit, &rows, &count) != 0) return statements;
  for (size_t index = 0; index < count; ++index) {
    // libdw's getters fail only for a row that does not exist.
    Dwarf_Line* const row = dwarf_onesrcline(rows, index);
    Dwarf_Addr address = 0;
    int line = 0, column = 0;
    bool begins = false, ends_sequence = false, ends_prologue = false;
    dwarf_lineaddr(row, &address);
    dwarf_lineno(row, &line);
    dwarf_linecol(row, &column);
    dwarf_linebeginstatement(row, &begins);
    dwarf_lineendsequence(row, &ends_sequence);
    dwarf_lineprologueend(row, &ends_prologue);
    const char* const file = dwarf_linesrc(row, nullptr, nullptr);
    if (file && line > 0 && (begins || ends_prologue) && !ends_sequence)
      statements.push_back({address, file, static_cast<uint32_t>(line), column, ends_prologue});
  }
  return statements;
}

std::string path_in(Dwarf_Die unit, std::string_view file) {
  const std::string_view folder = text_of(unit, DW_AT_comp_dir);
  return file.starts_with('/') || folder.empty() ? std::string(file) : fmt::format("{}/{}", folder, file);
}

// When it optimises, GCC marks exactly where each statement starts, in every copy that it makes of it. Otherwise a
// mark may be only where the code comes back to a line.
bool marks_every_copy(Dwarf_Die unit) {
  const std::string_view producer = text_of(unit, DW_AT_producer);
  const size_t flag = producer.rfind(" -O");
  return producer.starts_with("GNU") && flag != std::string_view::npos && !producer.substr(flag).starts_with(" -O0");
}

// Of the copies around the statement, the innermost that the line can be in. An inlined call may start at its address,
// and the last statement of one may have no code, and so lie at its end.
const FunctionCopy* owner_of(const Statement& statement, const std::vector<FunctionCopy>& copies) {
  const auto can_hold = [&](const FunctionCopy& copy) {
    return base_name(copy.file()) == base_name(statement.file) && copy.line() <= statement.line;
  };
  const FunctionCopy* owner = nullptr;
  for (const FunctionCopy& copy : copies) {
    if (!copy.is_inlined()) {
      if (owner) break;
      if (has_address(copy.die, statement.address)) owner = &copy;
    } else if (owner) {
      const bool is_around = copy.entry == statement.address || has_address(copy.die, statement.address);
      if (!(is_around || has_address(copy.die, statement.address - 1)) || !can_hold(copy)) continue;
      if (!can_hold(*owner) || copy.line() > owner->line() || (is_around && copy.line() == owner->line()))
        owner = &copy;
    }
  }
  return owner;
}

template <typename Predicate>
void add_line_places(Dwarf_Die unit, const Predicate& is_wanted, std::vector<LinePlace>& places) {
  const bool keeps_copies = marks_every_copy(unit);
  std::optional<std::vector<FunctionCopy>> copies;
  std::map<std::pair<void*, uint32_t>, int> first_columns;  // by copy and line
  std::set<std::pair<uint64_t, uint32_t>> taken;            // addresses and lines
  std::pair<void*, uint32_t> previous;
  for (const Statement& statement : statements_of(unit)) {
    if (!is_wanted(statement)) {
      previous = {};
      continue;
    }
    if (!copies) copies = copies_in(unit);
    const FunctionCopy* const owner = owner_of(statement, *copies);
    if (!owner) continue;
    const std::pair key{owner->die.addr, statement.line};
    const auto [first, is_first] = first_columns.try_emplace(key, statement.column);
    const bool is_copy = keeps_copies && key != previous && first->second == statement.column;
    previous = key;
    if ((is_first || is_copy) && taken.emplace(statement.address, statement.line).second)
      places.push_back({*owner, statement.address, statement.line, path_in(unit, statement.file)});
  }
}

}  // namespace

std::string_view FunctionCopy::symbol() const {
  for (const unsigned name : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name})
    if (const std::string_view text = text_of(die, name); text.starts_with("_Z") || text.starts_with("_R")) return text;
  return text_of(die, DW_AT_name);
}

// libdw 0.188 takes file 0 for none, as it was before DWARF 5.
std::string_view FunctionCopy::file() const {
  Dwarf_Die own = die;
  Dwarf_Die unit;
  Dwarf_Attribute attribute;
  Dwarf_Word index = 0;
  Dwarf_Files* files = nullptr;
  if (dwarf_formudata(dwarf_attr_integrate(&own, DW_AT_decl_file, &attribute), &index) != 0 ||
      !dwarf_cu_die(attribute.cu, &unit, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr) ||
      dwarf_getsrcfiles(&unit, &files, nullptr) != 0)
    return "";
  const char* const name = dwarf_filesrc(files, index, nullptr, nullptr);
  return name ? name : "";
}

std::string FunctionCopy::path() const { return path_in(unit_of(die), file()); }

uint32_t FunctionCopy::line() const { return number_of(die, DW_AT_decl_line).value_or(0); }

// Of several ranges, compilers list the one with the entry first.
uint64_t entry_point(Dwarf_Die die) {
  Dwarf_Addr base = 0, start = 0, end = 0;
  if (dwarf_entrypc(&die, &start) == 0) return start;
  return dwarf_ranges(&die, 0, &base, &start, &end) > 0 ? start : 0;
}

bool is_same_source(std::string_view path, std::string_view wanted) {
  while (wanted.starts_with("./")) wanted.remove_prefix(2);
  for (; !path.empty(); take_until(path, '/'))
    if (glob_match(wanted, path)) return true;
  return false;
}

std::vector<FunctionCopy> copies_named(Dwarf* dwarf, const FunctionPattern& pattern, std::string_view file) {
  std::vector<FunctionCopy> found;
  for (const Dwarf_Die unit : units_of(dwarf))
    for (const FunctionCopy& copy : copies_in(unit))
      if (pattern.matches(copy.symbol()) && !is_rejoined_part(copy) &&
          (file.empty() || is_same_source(copy.path(), file)))
        found.push_back(copy);
  return found;
}

std::vector<FunctionCopy> copies_at(Dwarf* dwarf, uint64_t address) {
  std::vector<FunctionCopy> found;
  for (const Dwarf_Die unit : units_of(dwarf)) {
    if (!has_address(unit, address)) continue;
    found = copies_in(unit);
    std::erase_if(found, [&](const FunctionCopy& copy) { return !has_address(copy.die, address); });
    if (!found.empty()) break;
  }
  return found;
}

uint64_t end_of_prologue(const FunctionCopy& copy) {
  std::optional<uint64_t> second;
  for (const Statement& statement : statements_of(unit_of(copy.die))) {
    if (statement.address < copy.entry) continue;
    if (!has_address(copy.die, statement.address)) break;
    if (statement.ends_prologue) return statement.address;
    if (!second && statement.address > copy.entry) second = statement.address;
  }
  return second.value_or(copy.entry);
}

uint32_t line_at(const FunctionCopy& copy, uint64_t address) {
  for (const Statement& statement : statements_of(unit_of(copy.die)))
    if (statement.address == address && base_name(statement.file) == base_name(copy.file())) return statement.line;
  return 0;
}

std::vector<LinePlace> lines_of_copy(const FunctionCopy& copy, uint32_t first, uint32_t last) {
  const std::string_view file = base_name(copy.file());
  const auto is_wanted = [&](const Statement& statement) {
    return statement.line >= first && statement.line <= last && base_name(statement.file) == file &&
           has_address(copy.outer, statement.address);
  };
  std::vector<LinePlace> places;
  add_line_places(unit_of(copy.die), is_wanted, places);
  std::erase_if(places, [&](const LinePlace& place) { return place.copy.die.addr != copy.die.addr; });
  return places;
}

std::vector<LinePlace> lines_of_file(Dwarf* dwarf, std::string_view file, uint32_t first, uint32_t last) {
  std::vector<LinePlace> places;
  for (const Dwarf_Die unit : units_of(dwarf)) {
    const auto is_wanted = [&](const Statement& statement) {
      return statement.line >= first && statement.line <= last &&
             glob_match(base_name(file), base_name(statement.file)) &&
             is_same_source(path_in(unit, statement.file), file);
    };
    add_line_places(unit, is_wanted, places);
  }
  return places;
}

}  // namespace sonde::probe
