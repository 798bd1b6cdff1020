// Finds the source line and the inlined calls at an address. For one thread at a time.
//
// There are three levels of index, each built when an address first falls in it: the address ranges of all units, those
// of one unit's functions, and those of the calls inlined into one function. It assumes that units and functions do not
// overlap.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <elfutils/libdw.h>

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "sonde/symbols/debug_info.h"
#include "split_units.h"

namespace sonde::symbols {

class DwarfIndex {
 public:
  // Trouble of one kind: the first case of it, and how many there were.
  struct Trouble {
    void add(Error error);

    std::optional<Error> first;
    size_t count = 0;
  };

  // `dwarf` is made of `sections`. All three must outlive this.
  DwarfIndex(Dwarf* dwarf, DwarfSections& sections, const DwarfSearch& search);

  SourceLocation location(uint64_t address);
  std::vector<InlinedCall> inlined_calls(uint64_t address);

  const Trouble& damage() const { return damage_; }
  const Trouble& missing_split_units() const { return missing_split_units_; }
  std::vector<SourceFile> source_files() const { return split_units_.source_files(); }
  bool has_changed() const { return split_units_.has_changed(); }

 private:
  static constexpr size_t kNoCaller = SIZE_MAX;

  struct Range {
    uint64_t start, end;
    size_t owner;  // an index into the list that the ranges belong to
  };
  struct Call {
    Dwarf_Die die;
    size_t caller;
    InlinedCall described;
  };
  struct Function {
    Dwarf_Die die;
    bool indexed = false;
    std::vector<Call> calls;
    std::vector<Range> call_ranges;
  };
  struct LineTable {
    Dwarf_Files* files = nullptr;
    Dwarf_Lines* rows = nullptr;  // by address
    size_t row_count = 0;
  };
  struct Unit {
    Dwarf_Die die;
    Dwarf_CU* previous;
    const ElfFile* file;  // with its functions' entries
    std::optional<LineTable> lines;
    bool indexed = false;
    // The code of a split unit that is all in one piece, from whose start its lists of ranges count.
    uint64_t split_start = 0, split_size = 0;
    std::vector<Function> functions;
    std::vector<Range> function_ranges;
  };

  static void sort(std::vector<Range>& ranges);
  static const Range* range_at(const std::vector<Range>& ranges, uint64_t address);
  bool add_ranges(const Unit& unit, Dwarf_Die& die, size_t owner, std::vector<Range>& ranges);
  template <typename Visit>
  void for_each_child(const Unit& unit, Dwarf_Die& parent, const Visit& visit);

  uint64_t list_units();
  void place_by_contents(size_t unit_index);
  Unit* unit_at(uint64_t address);
  const LineTable& lines_of(Unit& unit);
  Dwarf_Die root_of_functions(Unit& unit);
  void index_functions(Unit& unit);
  void find_functions(Unit& unit, Dwarf_Die& scope, int depth);
  void index_calls(const Unit& unit, Function& function, Dwarf_Die& scope, size_t caller, int depth);
  InlinedCall describe(Unit& unit, Dwarf_Die& die);
  std::string_view full_path(Unit& unit, const char* file);

  Dwarf* dwarf_;
  const ElfFile& file_;
  Trouble damage_, missing_split_units_;
  std::vector<Unit> units_;
  std::vector<Range> unit_ranges_;
  std::vector<size_t> unplaced_units_;  // those that do not say where their code is, if they have any
  SplitUnits split_units_;              // made from what list_units() gives, so after all that it fills
  absl::flat_hash_map<const void*, std::string_view> full_paths_;
  std::deque<std::string> kept_paths_;
};

}  // namespace sonde::symbols
