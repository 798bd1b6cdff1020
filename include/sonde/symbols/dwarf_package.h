// The index of a DWARF package (.dwp): GNU's version 2, which goes with DWARF 4, or that of DWARF 5. A package joins
// the sections of many .dwo files, and .debug_cu_index says which part of each belongs to a unit.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "sonde/base/result.h"

namespace sonde::symbols {

class PackageIndex {
 public:
  struct Part {
    uint32_t offset = 0, size = 0;
  };
  // Of the sections that name functions and place them.
  struct Parts {
    Part info, abbreviations, string_offsets, range_lists;
  };

  // `bytes` must outlive the index.
  static Result<PackageIndex> parse(std::string_view bytes, bool swapped);

  std::optional<Parts> find(uint64_t unit_id) const;

 private:
  PackageIndex() = default;
  std::optional<uint32_t> row_of(uint64_t unit_id) const;

  bool swapped_ = false, is_standard_ = false;
  uint32_t column_count_ = 0, row_count_ = 0, slot_count_ = 0;
  std::string_view ids_, rows_;                 // by slot of a hash table
  std::string_view columns_, offsets_, sizes_;  // a section per column, and a unit per row
};

}  // namespace sonde::symbols
