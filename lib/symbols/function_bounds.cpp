#include "sonde/symbols/function_bounds.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>

#include "sonde/base/bytes.h"
#include "sonde/symbols/elf_file.h"

namespace sonde::symbols {
namespace {

// A pointer's encoding has its format in the low bits, and what it counts from in those above.
constexpr uint8_t kPointerFormatMask = 0x0f, kPointerOriginMask = 0x70;
constexpr uint8_t kSortedTableEncoding = DW_EH_PE_datarel | DW_EH_PE_sdata4;  // the only one that linkers write
constexpr size_t kSortedTableRowSize = 2 * sizeof(int32_t);

// No compiler writes an address as a LEB128, so those formats give nothing.
std::optional<uint64_t> read_encoded_number(ByteReader& reader, uint8_t encoding, const ElfFile& file) {
  uint64_t value = 0;
  switch (encoding & kPointerFormatMask) {
    case DW_EH_PE_absptr:
      value = file.is_64_bit() ? reader.u64() : reader.u32();
      break;
    case DW_EH_PE_udata2:
      value = reader.u16();
      break;
    case DW_EH_PE_sdata2:
      value = reader.read<int16_t>();
      break;
    case DW_EH_PE_udata4:
      value = reader.u32();
      break;
    case DW_EH_PE_sdata4:
      value = reader.read<int32_t>();
      break;
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
      value = reader.u64();
      break;
    default:
      return std::nullopt;
  }
  return reader.ok() ? std::optional(value) : std::nullopt;
}

// `place` is the address of the pointer itself.
std::optional<uint64_t> read_encoded_address(ByteReader& reader, uint8_t encoding, uint64_t place,
                                             const ElfFile& file) {
  const std::optional<uint64_t> value = read_encoded_number(reader, encoding, file);
  const uint8_t origin = encoding & kPointerOriginMask;
  if (!value || (origin != DW_EH_PE_absptr && origin != DW_EH_PE_pcrel)) return std::nullopt;
  return origin == DW_EH_PE_pcrel ? place + *value : *value;
}

// Each letter after the "z" stands for an item of the augmentation's data. That of "R" is the encoding.
std::optional<uint8_t> address_encoding_of(const Dwarf_CIE& common, const ElfFile& file) {
  const std::string_view letters = common.augmentation;
  if (!letters.starts_with('z') || !common.augmentation_data) return DW_EH_PE_absptr;
  ByteReader data(
      std::string_view(reinterpret_cast<const char*>(common.augmentation_data), common.augmentation_data_size));
  for (const char letter : letters) {
    if (letter == 'R') return data.u8();
    if (letter == 'L') data.skip(sizeof(uint8_t));
    if (letter == 'P' && !read_encoded_number(data, data.u8(), file)) return std::nullopt;
  }
  return DW_EH_PE_absptr;
}

struct CallFrameEntry {
  Dwarf_CFI_Entry content;
  Dwarf_Off next;
};

std::optional<CallFrameEntry> call_frame_entry_at(std::string_view entries, uint64_t offset, const ElfFile& file) {
  if (offset >= entries.size()) return std::nullopt;
  Elf_Data data{};
  data.d_buf = const_cast<char*>(entries.data());  // libdw only reads it
  data.d_size = entries.size();
  const auto* identification = reinterpret_cast<const unsigned char*>(file.image().data());
  CallFrameEntry entry{};
  if (dwarf_next_cfi(identification, &data, /*eh_frame_p=*/true, offset, &entry.next, &entry.content) != 0)
    return std::nullopt;
  return entry;
}

}  // namespace

FunctionBounds::FunctionBounds(const ElfFile& file) : file_(file) {
  if (const ElfFile::Section* section = file.find_section(".eh_frame")) {
    entries_ = section->bytes;
    entries_address_ = section->address;
  }
  read_header();
  if (table_.empty()) list_entries();
}

void FunctionBounds::read_header() {
  constexpr uint8_t kVersion = 1;
  const ElfFile::Section* section = file_.find_section(".eh_frame_hdr");
  if (!section) return;
  header_address_ = section->address;
  ByteReader header(section->bytes, file_.swapped());
  if (header.u8() != kVersion) return;
  const uint8_t pointer_encoding = header.u8();
  const uint8_t count_encoding = header.u8();
  const uint8_t table_encoding = header.u8();
  const uint64_t pointer_place = header_address_ + section->bytes.size() - header.remaining();
  const std::optional<uint64_t> entries = read_encoded_address(header, pointer_encoding, pointer_place, file_);
  if (!entries) return;
  if (entries_.empty()) {
    entries_address_ = *entries;
    entries_ = file_.bytes_at(*entries, UINT64_MAX);
  }
  if (count_encoding == DW_EH_PE_omit || table_encoding != kSortedTableEncoding) return;
  if (const std::optional<uint64_t> count = read_encoded_number(header, count_encoding, file_))
    table_ = header.array(*count, kSortedTableRowSize);
}

void FunctionBounds::list_entries() {
  uint64_t offset = 0;
  while (const std::optional<CallFrameEntry> entry = call_frame_entry_at(entries_, offset, file_)) {
    const std::optional<Range> range = range_of_entry(offset);
    if (range && range->start != 0 && range->start < range->end) listed_.push_back(*range);
    if (entry->next <= offset) break;
    offset = entry->next;
  }
  std::stable_sort(listed_.begin(), listed_.end(), [](const Range& a, const Range& b) { return a.start < b.start; });
}

std::optional<FunctionBounds::Range> FunctionBounds::range_of_entry(uint64_t offset) const {
  const std::optional<CallFrameEntry> entry = call_frame_entry_at(entries_, offset, file_);
  if (!entry || dwarf_cfi_cie_p(&entry->content)) return std::nullopt;
  const Dwarf_FDE& function = entry->content.fde;
  const std::optional<CallFrameEntry> common = call_frame_entry_at(entries_, function.CIE_pointer, file_);
  if (!common || !dwarf_cfi_cie_p(&common->content)) return std::nullopt;
  const std::optional<uint8_t> encoding = address_encoding_of(common->content.cie, file_);
  if (!encoding || function.end < function.start) return std::nullopt;

  const std::string_view fields(reinterpret_cast<const char*>(function.start), function.end - function.start);
  ByteReader reader(fields, file_.swapped());
  const uint64_t place = entries_address_ + (fields.data() - entries_.data());
  const std::optional<uint64_t> start = read_encoded_address(reader, *encoding, place, file_);
  const std::optional<uint64_t> length = read_encoded_number(reader, *encoding, file_);
  if (!start || !length) return std::nullopt;
  return Range{*start, *start + *length};
}

size_t FunctionBounds::size() const { return table_.empty() ? listed_.size() : table_.size() / kSortedTableRowSize; }

FunctionBounds::TableRow FunctionBounds::table_row(size_t index) const {
  ByteReader row(table_.substr(index * kSortedTableRowSize), file_.swapped());
  const uint64_t start = header_address_ + row.read<int32_t>();
  return {start, header_address_ + row.read<int32_t>()};
}

uint64_t FunctionBounds::start_of(size_t index) const {
  return table_.empty() ? listed_[index].start : table_row(index).start;
}

// How many start at or before the address.
size_t FunctionBounds::count_up_to(uint64_t address) const {
  size_t low = 0, high = size();
  while (low < high) {
    const size_t middle = low + (high - low) / 2;
    if (start_of(middle) <= address) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

std::optional<FunctionBounds::Range> FunctionBounds::at_or_before(uint64_t address) const {
  const size_t count = count_up_to(address);
  if (count == 0) return std::nullopt;
  if (table_.empty()) return listed_[count - 1];
  const TableRow row = table_row(count - 1);
  const std::optional<Range> range = range_of_entry(row.entry_address - entries_address_);
  return range && range->start == row.start ? range : std::nullopt;
}

std::optional<FunctionBounds::Range> FunctionBounds::around(uint64_t address) const {
  const std::optional<Range> range = at_or_before(address);
  return range && address < range->end ? range : std::nullopt;
}

std::optional<uint64_t> FunctionBounds::next_start(uint64_t address) const {
  const size_t count = count_up_to(address);
  return count < size() ? std::optional(start_of(count)) : std::nullopt;
}

}  // namespace sonde::symbols
