// The threads and frames of a CPython, in any of its layouts.
#pragma once

#include "../../lib/runtimes/python/builds.h"
#include "made_memory.h"

namespace sonde::testing {

class MadePython : public MadeMemory {
 public:
  explicit MadePython(unsigned minor_version)
      : layout(runtimes::python::layout_of(minor_version).value()),
        runtime(take(layout.first_interpreter + 8)),
        interpreter_(take(layout.first_thread + 8)),
        code_type_(take(64)) {
    put(runtime + layout.first_interpreter, interpreter_);
    put(code_type_ + kTypeSize, layout.code_size);
  }

  template <typename Character>
  uint64_t string(std::basic_string_view<Character> text) {
    const bool is_ascii = sizeof(Character) == 1;
    const uint64_t header = is_ascii ? layout.ascii_bytes : layout.compact_bytes;
    const uint64_t object = take(header + (text.size() + 1) * sizeof(Character));
    put(object + kObjectSize, text.size());
    put(object + kStringHash, std::hash<std::basic_string_view<Character>>()(text));
    put(object + kStringState, sizeof(Character) << kStringWidthShift | kStringIsCompact | is_ascii * kStringIsAscii);
    put_bytes(object + header, {reinterpret_cast<const char*>(text.data()), text.size() * sizeof(Character)});
    return object;
  }

  // All of it is on its first line.
  uint64_t code(uint64_t name, std::string_view file, uint32_t first_line) {
    const std::string_view table =
        layout.has_inline_code ? std::string_view("\x87\0", 2) : std::string_view("\x10\0", 2);
    const uint64_t lines = take(kBytesStart + table.size());
    put(lines + kObjectSize, table.size());
    put_bytes(lines + kBytesStart, table);
    const uint64_t object = take(layout.code_size);
    put(object + kObjectType, code_type_);
    put(object + layout.code_name, name);
    put(object + layout.code_short_name, name);
    put(object + layout.code_file, string(file));
    put(object + layout.code_lines, lines);
    put<uint32_t>(object + layout.code_first_line, first_line);
    return object;
  }
  uint64_t code(std::string_view name, uint32_t first_line) { return code(string(name), "app.py", first_line); }

  // `from_c` begins a call of the interpreter's loop.
  uint64_t frame(uint64_t code, uint64_t caller, bool from_c) {
    if (from_c && layout.entries == kEntriesAreShims) {
      const uint64_t shim = take(layout.frame_bytes);
      put(shim + layout.previous_frame, caller);
      put<uint8_t>(shim + layout.frame_entry, kOwnedByCStack);
      caller = shim;
    }
    const uint64_t object = take(layout.frame_bytes);
    put(object + layout.previous_frame, caller);
    put(object + layout.frame_code, code);
    put(object + layout.frame_position, layout.has_inline_code ? code + layout.code_size : 0);
    if (layout.entries == kEntriesHaveFlag) put<uint8_t>(object + layout.frame_entry, from_c);
    return object;
  }

  void add_thread(uint64_t id, uint64_t frame) {
    const uint64_t thread = take(layout.thread_bytes), c_frame = take(16);
    put(c_frame + layout.frame_in_c_frame, frame);
    put(thread + layout.thread_frame, layout.has_c_frame ? c_frame : frame);
    put(thread + layout.thread_id, id);
    put(thread + layout.next_thread, word(interpreter_ + layout.first_thread));
    put(interpreter_ + layout.first_thread, thread);
  }

  const PythonLayout layout;
  const uint64_t runtime;

 private:
  uint64_t interpreter_, code_type_;
};

}  // namespace sonde::testing
