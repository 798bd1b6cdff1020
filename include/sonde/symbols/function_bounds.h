// Where a file's functions start and end, by the entries of its .eh_frame, which stripping leaves in place.
// Any thread may ask. With the linker's sorted table in .eh_frame_hdr, only the entries that are asked about are read.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace sonde::symbols {

class ElfFile;

class FunctionBounds {
 public:
  struct Range {
    uint64_t start, end;
  };

  // `file` must outlive this.
  explicit FunctionBounds(const ElfFile& file);

  // The last that starts at or before the address. It may have ended before it.
  std::optional<Range> at_or_before(uint64_t address) const;
  // The one that holds the address.
  std::optional<Range> around(uint64_t address) const;
  // Where the first one after the address starts.
  std::optional<uint64_t> next_start(uint64_t address) const;

 private:
  struct TableRow {
    uint64_t start, entry_address;
  };

  void read_header();
  void list_entries();
  size_t size() const;
  TableRow table_row(size_t index) const;
  uint64_t start_of(size_t index) const;
  size_t count_up_to(uint64_t address) const;
  std::optional<Range> range_of_entry(uint64_t offset) const;

  const ElfFile& file_;
  std::string_view entries_;  // .eh_frame
  uint64_t entries_address_ = 0;
  std::string_view table_;  // its rows count from header_address_
  uint64_t header_address_ = 0;
  std::vector<Range> listed_;  // by start, where there is no table
};

}  // namespace sonde::symbols
