#include "sonde/symbols/go_table.h"

#include <algorithm>
#include <protozero/varint.hpp>

#include "sonde/base/bytes.h"

namespace sonde::symbols {
namespace {

constexpr uint32_t kGo116Magic = 0xfffffffa, kGo118Magic = 0xfffffff0, kGo120Magic = 0xfffffff1;

std::string_view tail_from(std::string_view bytes, uint64_t offset) {
  return bytes.substr(std::min<uint64_t>(offset, bytes.size()));
}

bool is_go_program(const ElfFile& file) {
  if (!file.section(".go.buildinfo").empty() || !file.section(".note.go.buildid").empty()) return true;
  if (!file.section(".text").empty()) return false;
  // With no section headers, the note is still near the start.
  using namespace std::string_view_literals;
  constexpr size_t kHeadersAndNotes = 8192;
  return file.image().substr(0, kHeadersAndNotes).find("\x04\0\0\0Go\0\0"sv) != std::string_view::npos;
}

// None at the end of the bytes. The encoding is protobuf's.
std::optional<uint32_t> take_varint(std::string_view& bytes) {
  constexpr size_t kLongest = 5;
  const std::string_view start = bytes.substr(0, kLongest);
  if (std::ranges::none_of(start, [](char byte) { return static_cast<signed char>(byte) >= 0; })) return std::nullopt;
  const char* next = bytes.data();
  const uint64_t value = protozero::decode_varint(&next, start.data() + start.size());
  bytes.remove_prefix(next - bytes.data());
  return value;
}

}  // namespace

std::unique_ptr<GoTable> GoTable::of(const ElfFile& file) {
  std::unique_ptr<GoTable> table(new GoTable(file));
  for (const std::string_view name : {".gopclntab", ".data.rel.ro.gopclntab"})
    if (table->read_header(file.section(name))) return table;
  if (!is_go_program(file)) return nullptr;
  // An outside linker merges it into another section.
  const std::string_view image = file.image();
  for (size_t offset = 0; offset < image.size(); offset += sizeof(uint32_t))
    if (table->read_header(image.substr(offset))) return table;
  return nullptr;
}

uint64_t GoTable::number_at(std::string_view bytes, uint64_t offset, size_t size) const {
  ByteReader reader(tail_from(bytes, offset), file_.swapped());
  return size == sizeof(uint64_t) ? reader.u64() : reader.u32();
}

bool GoTable::read_header(std::string_view table) {
  ByteReader header(table, file_.swapped());
  const uint32_t magic = header.u32();
  if (magic != kGo116Magic && magic != kGo118Magic && magic != kGo120Magic) return false;
  const uint16_t zeros = header.u16();
  instruction_size_ = header.u8();
  word_size_ = header.u8();
  if (zeros != 0 || instruction_size_ == 0 || word_size_ != (file_.is_64_bit() ? sizeof(uint64_t) : sizeof(uint32_t)))
    return false;
  version_ = magic == kGo116Magic ? Version::k116 : magic == kGo118Magic ? Version::k118 : Version::k120;

  const auto word = [&]() -> uint64_t { return file_.is_64_bit() ? header.u64() : header.u32(); };
  count_ = word();
  word();  // the number of files
  text_start_ = version_ == Version::k116 ? 0 : word();
  uint64_t previous = 0;
  for (std::string_view* part : {&names_, &units_, &file_names_, &values_, &functions_}) {
    const uint64_t offset = word();
    if (offset < previous || offset == 0 || offset >= table.size()) return false;
    *part = table.substr(offset);
    previous = offset;
  }
  if (count_ == 0 || count_ >= functions_.size() / (2 * index_field_size())) return false;
  if (version_ != Version::k116) find_module(table);
  return true;
}

// The runtime's description of the module starts with pointers to the table and to its names.
void GoTable::find_module(std::string_view table) {
  constexpr uint64_t kTextWord = 22, kFunctionDataWord118 = 38, kFunctionDataWord120 = 40;
  const std::string_view image = file_.image();
  const std::optional<uint64_t> address = file_.address_of_offset(table.data() - image.data());
  const uint64_t names_address = address.value_or(0) + (names_.data() - table.data());
  const uint64_t data_word = version_ == Version::k118 ? kFunctionDataWord118 : kFunctionDataWord120;
  // It is among the data, which follow the table.
  for (uint64_t offset = align_up(table.data() - image.data(), word_size_); address && offset < image.size();
       offset += word_size_) {
    const auto word = [&](uint64_t index) { return number_at(image, offset + index * word_size_, word_size_); };
    if (word(0) != *address || word(1) != names_address) continue;
    text_start_ = word(kTextWord);
    function_data_start_ = word(data_word);
    return;
  }
}

uint64_t GoTable::start_of(size_t index) const {
  return text_start_ + number_at(functions_, 2 * index * index_field_size(), index_field_size());
}

GoTable::Function GoTable::at(size_t index) const {
  constexpr uint8_t kTopFrame = 1, kWritesStackPointer = 2;
  constexpr uint32_t kInlinedIndicesTable = 2, kInlinedCallsData = 3;
  const size_t field_size = index_field_size();
  const uint64_t offset = number_at(functions_, (2 * index + 1) * field_size, field_size);
  ByteReader entry(tail_from(functions_, offset), file_.swapped());
  Function function{start_of(index), start_of(index + 1)};
  entry.skip(field_size);  // its start again
  function.name = until_nul(tail_from(names_, entry.u32()));
  entry.skip(2 * sizeof(uint32_t));  // the size of its arguments, and where it runs deferred calls
  function.frame_sizes = entry.u32();
  function.files = entry.u32();
  function.lines = entry.u32();
  const uint32_t table_count = entry.u32();
  function.first_file = entry.u32();
  if (version_ == Version::k120) entry.skip(sizeof(uint32_t));  // its first line
  entry.skip(1);                                                // the runtime's own number for it
  const uint8_t flags = entry.u8();
  function.is_outermost = flags & kTopFrame;
  function.switches_stack = flags & kWritesStackPointer;
  entry.skip(1);
  const uint8_t data_count = entry.u8();
  const std::string_view tables = entry.array(table_count, sizeof(uint32_t));
  function.inlined_indices = number_at(tables, kInlinedIndicesTable * sizeof(uint32_t), sizeof(uint32_t));
  if (data_count <= kInlinedCallsData || !entry.ok()) return function;

  const uint64_t data_offset = align_up(functions_.size() - entry.remaining(), field_size);
  const uint64_t calls = number_at(functions_, data_offset + kInlinedCallsData * field_size, field_size);
  if (version_ == Version::k116 || (function_data_start_ != 0 && calls != UINT32_MAX))
    function.inlined_calls = function_data_start_ + calls;
  return function;
}

std::optional<GoTable::Function> GoTable::function_at(uint64_t address) const {
  if (address < start_of(0) || address >= start_of(count_)) return std::nullopt;
  size_t low = 0, high = count_;  // it is in [low, high)
  while (high - low > 1) {
    const size_t middle = low + (high - low) / 2;
    (start_of(middle) <= address ? low : high) = middle;
  }
  return at(low);
}

// A table is pairs: how much the value changes, from -1 at first, and for how many instructions that holds.
std::optional<int32_t> GoTable::value_at(uint32_t table, const Function& function, uint64_t address) const {
  std::string_view pairs = table == 0 ? "" : tail_from(values_, table);
  uint32_t value = UINT32_MAX;
  for (uint64_t end = function.start;;) {
    const std::optional<uint32_t> change = take_varint(pairs);
    const std::optional<uint32_t> length = take_varint(pairs);
    if (!change || !length || (*change == 0 && end != function.start)) return std::nullopt;
    value += static_cast<uint32_t>(protozero::decode_zigzag32(*change));
    end += uint64_t{*length} * instruction_size_;
    if (address < end) return static_cast<int32_t>(value) < 0 ? std::nullopt : std::optional<int32_t>(value);
  }
}

std::optional<int32_t> GoTable::frame_size(const Function& function, uint64_t address) const {
  return value_at(function.frame_sizes, function, address);
}

SourceLocation GoTable::location(const Function& function, uint64_t address) const {
  const std::optional<int32_t> file = value_at(function.files, function, address);
  const std::optional<int32_t> line = value_at(function.lines, function, address);
  if (!file || !line) return {};
  const uint64_t name = number_at(units_, (uint64_t{function.first_file} + *file) * sizeof(uint32_t), sizeof(uint32_t));
  return {until_nul(tail_from(file_names_, name)), static_cast<uint32_t>(*line)};
}

// Each call gives an address in its caller that stands for the call, and the same look there gives the next.
std::vector<InlinedCall> GoTable::inlined_calls(const Function& function, uint64_t address) const {
  struct Layout {
    uint64_t size, name, parent;
  };
  constexpr Layout kOlder{.size = 20, .name = 12, .parent = 16}, kNewer{.size = 16, .name = 4, .parent = 8};
  const Layout& layout = version_ == Version::k120 ? kNewer : kOlder;
  std::vector<InlinedCall> calls;
  // A caller comes before its callees in the list.
  for (int32_t bound = INT32_MAX; function.inlined_calls != 0;) {
    const std::optional<int32_t> index = value_at(function.inlined_indices, function, address);
    if (!index) break;
    const std::string_view call = file_.bytes_at(function.inlined_calls + *index * layout.size, layout.size);
    const std::string_view name = until_nul(tail_from(names_, number_at(call, layout.name, sizeof(uint32_t))));
    address = function.start + number_at(call, layout.parent, sizeof(uint32_t));
    if (*index >= bound || call.size() != layout.size || name.empty() || address >= function.end) return {};
    calls.push_back({name, location(function, address)});
    bound = *index;
  }
  return calls;
}

}  // namespace sonde::symbols
