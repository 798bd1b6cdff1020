// Where a JVM keeps what we read, from the tables of its fields, types and constants that it exports.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>

#include "../memory.h"
#include "sonde/base/result.h"

namespace sonde::runtimes::hotspot {

// The addresses in the process of the variables that lead to the tables, by their names.
using Exports = absl::flat_hash_map<std::string, uint64_t>;
// Those names.
std::vector<std::string> exported_names();

// By "Type::field" an offset, or a static field's address; by "Type" a size; by its own name a constant.
using Tables = absl::flat_hash_map<std::string, uint64_t>;
// Empty until the library has been relocated.
Tables read_tables(const Memory& memory, const Exports& exports);

struct Layout {
  // Fails, naming it, where something is missing.
  static Result<Layout> from(const Tables& tables);

  // Addresses.
  uint64_t heaps, interpreter, call_stub_return;
  // Offsets and sizes.
  uint64_t array_length, array_data;
  uint64_t heap_memory, heap_segment_map, heap_segment_bits, space_low, space_end, block_used, block_size;
  uint64_t blob_name, blob_size, blob_frame_size, blob_frame_complete, blob_code, blob_code_end;
  uint64_t compile_id, method, entry, osr_entry, deopt_handler, deopt_handle_handler, original_pc, stubs;
  uint64_t metadata, scopes, pc_table, pc_table_end, pc_entry_size, pc_entry_offset, pc_entry_scope;
  uint64_t queue_buffer, queue_end, codelet_size, codelet_description;
  uint64_t const_method, const_method_size, constants, whole_size, flags, code_size, name_index;
  uint64_t pool_size, pool_holder, pool_length, pool_source_file, class_name, symbol_length, symbol_body;
  uint64_t has_lines;  // a bit of `flags`

  uint32_t major_version;
};

// 0 where the tables do not say.
uint32_t major_version_in(const Tables& tables, const Memory& memory);

}  // namespace sonde::runtimes::hotspot
