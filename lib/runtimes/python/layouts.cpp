// These are offsetof() and sizeof() in each version's own headers. tests/cmd/test_python.py runs each version.
#include "builds.h"

namespace sonde::runtimes::python {
namespace {

constexpr PythonLayout k39{.first_interpreter = 32,
                           .next_interpreter = 0,
                           .first_thread = 8,
                           .thread_bytes = 184,
                           .next_thread = 8,
                           .thread_id = 176,
                           .thread_frame = 24,
                           .frame_bytes = 112,
                           .previous_frame = 24,
                           .frame_code = 32,
                           .frame_position = 104,
                           .entries = kEveryFrameIsEntry,
                           .code_bytes = 128,
                           .code_name = 112,
                           .code_short_name = 112,
                           .code_file = 104,
                           .code_lines = 120,
                           .code_first_line = 40,
                           .code_size = 176,
                           .ascii_bytes = 48,
                           .compact_bytes = 72,
                           .minor_version = 9};

constexpr PythonLayout k310 = [] {
  PythonLayout layout = k39;
  layout.frame_position = 96;
  layout.minor_version = 10;
  return layout;
}();

constexpr PythonLayout k311{.first_interpreter = 40,
                            .next_interpreter = 0,
                            .first_thread = 16,
                            .thread_bytes = 160,
                            .next_thread = 8,
                            .thread_id = 152,
                            .thread_frame = 56,
                            .has_c_frame = true,
                            .frame_in_c_frame = 8,
                            .frame_bytes = 72,
                            .previous_frame = 48,
                            .frame_code = 32,
                            .frame_position = 56,
                            .frame_entry = 68,
                            .entries = kEntriesHaveFlag,
                            .code_bytes = 144,
                            .code_name = 128,
                            .code_short_name = 120,
                            .code_file = 112,
                            .code_lines = 136,
                            .code_first_line = 72,
                            .code_size = 184,
                            .has_inline_code = true,
                            .ascii_bytes = 48,
                            .compact_bytes = 72,
                            .minor_version = 11};

constexpr PythonLayout k312 = [] {
  PythonLayout layout = k311;
  layout.first_thread = 72;
  layout.thread_id = 136;
  layout.frame_in_c_frame = 0;
  layout.previous_frame = 8;
  layout.frame_code = 0;
  layout.frame_entry = 70;
  layout.entries = kEntriesAreShims;
  layout.code_first_line = 68;
  layout.code_size = 192;
  layout.code_number = 92;
  layout.ascii_bytes = 40;
  layout.compact_bytes = 56;
  layout.minor_version = 12;
  return layout;
}();

constexpr PythonLayout k313 = [] {
  PythonLayout layout = k312;
  layout.first_interpreter = 632;
  layout.next_interpreter = 7264;
  layout.first_thread = 7344;
  layout.thread_id = 152;
  layout.thread_frame = 72;
  layout.has_c_frame = false;
  layout.code_size = 200;
  layout.minor_version = 13;
  return layout;
}();

}  // namespace

std::optional<PythonLayout> layout_of(unsigned minor_version) {
  for (const PythonLayout& layout : {k39, k310, k311, k312, k313})
    if (layout.minor_version == minor_version) return layout;
  return std::nullopt;
}

}  // namespace sonde::runtimes::python
