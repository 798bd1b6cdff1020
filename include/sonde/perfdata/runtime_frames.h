// How a recording holds the frames of Python, Java and the like, in ways that perf passes over.
//
// A sample's call chain stays the native one. After the sample's last field come edits to its user part, and then their
// count; a bit of `misc` says that they are there. An edit refers to a function by a number, which a record earlier in
// the file has defined, and which stands for that function in every process.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "sonde/perfdata/records.h"

namespace sonde::perfdata {

struct RuntimeFunction {
  static constexpr uint32_t kMost = 1 << 24;
  static constexpr size_t kLongestText = 4096;

  uint32_t id = 0;
  bool is_interpreted = false;  // always, as its runtime has no JIT
  std::string_view name, file;
};

// As a PERF_RECORD_BPF_EVENT of the type "unknown", with the time 0.
void append_runtime_function(std::string& out, const SampleLayout& layout, const RuntimeFunction& function,
                             uint64_t event_id);
// None for any other record.
std::optional<RuntimeFunction> decode_runtime_function(Record record);

struct StackEdit {
  enum class Action : uint8_t {
    kInsert,   // the function was called by the native frame at `position`
    kReplace,  // it is that frame
    kStandIn,  // it is that frame, unless the reader has another name for it
    kMark,     // `line` native frames, from that one on, are the runtime's own
  };
  static constexpr uint32_t kMostLines = 1 << 24, kMostPositions = 1 << 13;

  static StackEdit from_word(uint64_t word);
  uint64_t word() const;
  bool operator==(const StackEdit&) const = default;

  uint32_t position = 0;  // among the user frames, from the leaf
  Action action = Action::kInsert;
  bool is_own = false;  // the function is a part of the runtime, and not of the program
  uint32_t function = 0;
  uint32_t line = 0;  // 0 where unknown
};

constexpr uint16_t kMiscStackEdits = 1 << 7;

// To the sample that lies in `out` from `start` to the end. They are in order of position. False, with nothing changed,
// where a record cannot hold them.
bool add_stack_edits(std::string& out, size_t start, std::span<const StackEdit> edits);
// Of a sample with kMiscStackEdits. Empty where their count is impossible.
Words stack_edits_in(Record sample);

}  // namespace sonde::perfdata
