#include "layout.h"

#include <vector>

#include "sonde/base/bytes.h"
#include "sonde/base/text.h"

namespace sonde::runtimes::hotspot {
namespace {

// Each table is an array that ends with an entry of no name. Variables give its stride and the offsets in an entry.
struct Table {
  std::string_view array, entry;
  std::string_view columns;  // its names, and then its numbers
};
constexpr Table kFields{"Structs", "Struct", "TypeName FieldName IsStatic Offset Address"};
constexpr Table kTypes{"Types", "Type", "TypeName Size"};
constexpr Table kConstants{"IntConstants", "IntConstant", "Name Value"};

std::string array_variable(const Table& table) { return fmt::format("gHotSpotVM{}", table.array); }
std::string stride_variable(const Table& table) { return fmt::format("gHotSpotVM{}EntryArrayStride", table.entry); }
std::string column_variable(const Table& table, std::string_view column) {
  return fmt::format("gHotSpotVM{}Entry{}Offset", table.entry, column);
}

// The names lie close together, so their pages are read once.
class PagedMemory final : public Memory {
 public:
  explicit PagedMemory(const Memory& memory) : memory_(memory) {}

  bool read(uint64_t address, void* to, size_t size) const override {
    constexpr uint64_t kPage = 4096;
    if (address % kPage + size > kPage) return memory_.read(address, to, size);
    const auto [page, added] = pages_.try_emplace(address / kPage);
    if (added) page->second = memory_.bytes(address - address % kPage, kPage);
    return page->second.empty() ? memory_.read(address, to, size)
                                : page->second.copy(static_cast<char*>(to), size, address % kPage) == size;
  }

 private:
  const Memory& memory_;
  mutable absl::flat_hash_map<uint64_t, std::string> pages_;
};

// Gives `visit` the address of each column of each entry.
template <typename Visit>
void for_each_entry(const Memory& memory, const Exports& exports, const Table& table, const Visit& visit) {
  constexpr size_t kMostEntries = 8192;
  const auto variable = [&](const std::string& name) {
    const auto found = exports.find(name);
    return found == exports.end() ? 0 : memory.word(found->second);
  };
  const uint64_t first = variable(array_variable(table));
  const uint64_t stride = variable(stride_variable(table));
  if (!first || !stride) return;
  std::vector<uint64_t> columns;
  for (const std::string_view column : split(table.columns, ' '))
    columns.push_back(first + variable(column_variable(table, column)));
  for (size_t count = 0; count < kMostEntries && memory.word(columns.front()); ++count) {
    visit(columns);
    for (uint64_t& column : columns) column += stride;
  }
}

struct Wanted {
  uint64_t Layout::*member;
  std::string_view names;  // those that it has had
};

constexpr Wanted kWanted[] = {
    {&Layout::heaps, "CodeCache::_heaps"},
    {&Layout::interpreter, "AbstractInterpreter::_code"},
    {&Layout::call_stub_return, "StubRoutines::_call_stub_return_address"},
    {&Layout::array_length, "GrowableArrayBase::_len"},
    {&Layout::array_data, "GrowableArray<int>::_data"},
    {&Layout::heap_memory, "CodeHeap::_memory"},
    {&Layout::heap_segment_map, "CodeHeap::_segmap"},
    {&Layout::heap_segment_bits, "CodeHeap::_log2_segment_size"},
    {&Layout::space_low, "VirtualSpace::_low_boundary"},
    {&Layout::space_end, "VirtualSpace::_high_boundary"},
    {&Layout::block_used, "HeapBlock::Header::_used"},
    {&Layout::block_size, "HeapBlock"},
    {&Layout::blob_name, "CodeBlob::_name"},
    {&Layout::blob_size, "CodeBlob::_size"},
    {&Layout::blob_frame_size, "CodeBlob::_frame_size"},
    {&Layout::blob_frame_complete, "CodeBlob::_frame_complete_offset"},
    {&Layout::blob_code, "CodeBlob::_code_begin"},
    {&Layout::blob_code_end, "CodeBlob::_code_end"},
    {&Layout::compile_id, "nmethod::_compile_id"},
    {&Layout::method, "CompiledMethod::_method"},
    {&Layout::entry, "nmethod::_verified_entry_point"},
    {&Layout::osr_entry, "nmethod::_osr_entry_point"},
    {&Layout::deopt_handler, "CompiledMethod::_deopt_handler_begin"},
    {&Layout::deopt_handle_handler, "CompiledMethod::_deopt_mh_handler_begin"},
    {&Layout::original_pc, "nmethod::_orig_pc_offset"},
    {&Layout::stubs, "nmethod::_stub_offset"},
    {&Layout::metadata, "nmethod::_metadata_offset"},
    {&Layout::scopes, "CompiledMethod::_scopes_data_begin"},
    {&Layout::pc_table, "nmethod::_scopes_pcs_offset"},
    {&Layout::pc_table_end, "nmethod::_dependencies_offset"},
    {&Layout::pc_entry_size, "PcDesc"},
    {&Layout::pc_entry_offset, "PcDesc::_pc_offset"},
    {&Layout::pc_entry_scope, "PcDesc::_scope_decode_offset"},
    {&Layout::queue_buffer, "StubQueue::_stub_buffer"},
    {&Layout::queue_end, "StubQueue::_queue_end"},
    {&Layout::codelet_size, "InterpreterCodelet::_size"},
    {&Layout::codelet_description, "InterpreterCodelet::_description"},
    {&Layout::const_method, "Method::_constMethod"},
    {&Layout::const_method_size, "ConstMethod"},
    {&Layout::constants, "ConstMethod::_constants"},
    {&Layout::whole_size, "ConstMethod::_constMethod_size"},
    {&Layout::flags, "ConstMethod::_flags ConstMethod::_flags._flags"},
    {&Layout::code_size, "ConstMethod::_code_size"},
    {&Layout::name_index, "ConstMethod::_name_index"},
    {&Layout::pool_size, "ConstantPool"},
    {&Layout::pool_holder, "ConstantPool::_pool_holder"},
    {&Layout::pool_length, "ConstantPool::_length"},
    {&Layout::pool_source_file, "ConstantPool::_source_file_name_index"},
    {&Layout::class_name, "Klass::_name"},
    {&Layout::symbol_length, "Symbol::_length"},
    {&Layout::symbol_body, "Symbol::_body"},
    {&Layout::has_lines, "ConstMethod::_has_linenumber_table ConstMethodFlags::_misc_has_linenumber_table"},
};

}  // namespace

std::vector<std::string> exported_names() {
  std::vector<std::string> names;
  for (const Table& table : {kFields, kTypes, kConstants}) {
    names.push_back(array_variable(table));
    names.push_back(stride_variable(table));
    for (const std::string_view column : split(table.columns, ' ')) names.push_back(column_variable(table, column));
  }
  return names;
}

Tables read_tables(const Memory& process, const Exports& exports) {
  const PagedMemory memory(process);
  const auto text = [&](uint64_t column) { return memory.c_string(memory.word(column)); };
  Tables tables;
  for_each_entry(memory, exports, kFields, [&](const std::vector<uint64_t>& columns) {
    enum { kType, kField, kIsStatic, kOffset, kAddress };
    const bool is_static = memory.value<int32_t>(columns[kIsStatic]);
    tables[text(columns[kType]) + "::" + text(columns[kField])] = memory.word(columns[is_static ? kAddress : kOffset]);
  });
  for_each_entry(memory, exports, kTypes,
                 [&](const std::vector<uint64_t>& columns) { tables[text(columns[0])] = memory.word(columns[1]); });
  for_each_entry(memory, exports, kConstants, [&](const std::vector<uint64_t>& columns) {
    tables[text(columns[0])] = memory.value<uint32_t>(columns[1]);
  });
  return tables;
}

uint32_t major_version_in(const Tables& tables, const Memory& memory) {
  const auto address = tables.find("Abstract_VM_Version::_vm_major_version");
  return address == tables.end() ? 0 : memory.value<uint32_t>(address->second);
}

Result<Layout> Layout::from(const Tables& tables) {
  Layout layout{};
  for (const auto& [member, names] : kWanted) {
    auto found = tables.end();
    for (const std::string_view name : split(names, ' '))
      if (found == tables.end()) found = tables.find(std::string(name));
    if (found == tables.end()) return fail("its tables lack {}", split(names, ' ').front());
    layout.*member = found->second;
  }
  return layout;
}

}  // namespace sonde::runtimes::hotspot
