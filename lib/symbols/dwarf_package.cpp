#include "sonde/symbols/dwarf_package.h"

#include <bit>

#include "sonde/base/bytes.h"

namespace sonde::symbols {
namespace {

// Column 8 is that of the macros in GNU's version.
enum PackageColumn : uint32_t { kInfoColumn = 1, kAbbreviationColumn = 3, kStringOffsetColumn = 6, kRangeColumn = 8 };

template <typename Item>
Item package_item(std::string_view table, uint64_t index, bool swapped) {
  return ByteReader(table.substr(index * sizeof(Item)), swapped).read<Item>();
}

}  // namespace

Result<PackageIndex> PackageIndex::parse(std::string_view bytes, bool swapped) {
  constexpr uint32_t kGnuVersion = 2;
  constexpr uint16_t kStandardVersion = 5;  // followed by two bytes of padding
  PackageIndex index;
  index.swapped_ = swapped;
  index.is_standard_ = ByteReader(bytes, swapped).u16() == kStandardVersion;
  ByteReader reader(bytes, swapped);
  const uint32_t version = reader.u32();
  if (reader.ok() && !index.is_standard_ && version != kGnuVersion)
    return fail("its index has version {}, which is neither 2 nor 5", version);
  index.column_count_ = reader.u32();
  index.row_count_ = reader.u32();
  index.slot_count_ = reader.u32();
  index.ids_ = reader.array(index.slot_count_, sizeof(uint64_t));
  index.rows_ = reader.array(index.slot_count_, sizeof(uint32_t));
  index.columns_ = reader.array(index.column_count_, sizeof(uint32_t));
  index.offsets_ = reader.array(index.row_count_, index.columns_.size());
  index.sizes_ = reader.array(index.row_count_, index.columns_.size());
  if (!reader.ok()) return fail("its index is missing or cut short");
  if (std::popcount(index.slot_count_) > 1) return fail("its index has {} slots, not a power of 2", index.slot_count_);
  return index;
}

// The lower half of an id gives its first slot, and the upper half the step to the next.
std::optional<uint32_t> PackageIndex::row_of(uint64_t unit_id) const {
  constexpr unsigned kHalfBits = 32;
  const uint64_t step = (unit_id >> kHalfBits) | 1;
  for (uint64_t tries = 0; tries < slot_count_; ++tries) {
    const uint64_t slot = (unit_id + tries * step) % slot_count_;
    const auto row_from_one = package_item<uint32_t>(rows_, slot, swapped_);
    if (row_from_one == 0 || row_from_one > row_count_) break;
    if (package_item<uint64_t>(ids_, slot, swapped_) == unit_id) return row_from_one - 1;
  }
  return std::nullopt;
}

std::optional<PackageIndex::Parts> PackageIndex::find(uint64_t unit_id) const {
  const std::optional<uint32_t> row = row_of(unit_id);
  if (!row) return std::nullopt;
  Parts parts;
  for (uint32_t column = 0; column < column_count_; ++column) {
    const uint64_t cell = uint64_t{*row} * column_count_ + column;
    const Part part{package_item<uint32_t>(offsets_, cell, swapped_), package_item<uint32_t>(sizes_, cell, swapped_)};
    const auto section = package_item<uint32_t>(columns_, column, swapped_);
    if (section == kInfoColumn) parts.info = part;
    if (section == kAbbreviationColumn) parts.abbreviations = part;
    if (section == kStringOffsetColumn) parts.string_offsets = part;
    if (section == kRangeColumn && is_standard_) parts.range_lists = part;
  }
  return parts;
}

}  // namespace sonde::symbols
