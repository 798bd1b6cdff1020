#include "sonde/perfdata/runtime_frames.h"

#include <cstring>

namespace sonde::perfdata {
namespace {

constexpr std::string_view kFunctionTag = "sondefun";  // in the place of a BPF program's
constexpr uint16_t kFunctionIsInterpreted = 1;

// From the lowest bit: line, function, position, action, and whether it is the runtime's own.
constexpr unsigned kEditFunctionShift = 24, kEditPositionShift = 48, kEditActionShift = 61, kEditOwnShift = 63;
constexpr uint64_t kEditActionMask = 3;

}  // namespace

void append_runtime_function(std::string& out, const SampleLayout& layout, const RuntimeFunction& function,
                             uint64_t event_id) {
  std::string body;
  append_bytes(body, uint16_t{PERF_BPF_EVENT_UNKNOWN});
  append_bytes(body, function.is_interpreted ? kFunctionIsInterpreted : uint16_t{0});
  append_bytes(body, function.id);
  body += kFunctionTag;
  for (const std::string_view text : {function.name, function.file}) {
    body += until_nul(text).substr(0, RuntimeFunction::kLongestText);
    body += '\0';
  }
  layout.append_record(out, PERF_RECORD_BPF_EVENT, 0, body, {.id = event_id});
}

std::optional<RuntimeFunction> decode_runtime_function(Record record) {
  if (record.type() != PERF_RECORD_BPF_EVENT) return std::nullopt;
  ByteReader body(record.body());
  const uint16_t type = body.u16();
  RuntimeFunction function{.is_interpreted = (body.u16() & kFunctionIsInterpreted) != 0};
  function.id = body.u32();
  if (type != PERF_BPF_EVENT_UNKNOWN || body.bytes(kFunctionTag.size()) != kFunctionTag) return std::nullopt;
  function.name = body.c_string();
  function.file = body.c_string();
  return body.ok() ? std::optional(function) : std::nullopt;
}

StackEdit StackEdit::from_word(uint64_t word) {
  return {.position = static_cast<uint32_t>((word >> kEditPositionShift) % kMostPositions),
          .action = static_cast<Action>(word >> kEditActionShift & kEditActionMask),
          .is_own = word >> kEditOwnShift != 0,
          .function = static_cast<uint32_t>((word >> kEditFunctionShift) % RuntimeFunction::kMost),
          .line = static_cast<uint32_t>(word % kMostLines)};
}

uint64_t StackEdit::word() const {
  return (line < kMostLines ? line : 0) | uint64_t{function} << kEditFunctionShift |
         uint64_t{position} << kEditPositionShift | static_cast<uint64_t>(action) << kEditActionShift |
         uint64_t{is_own} << kEditOwnShift;
}

bool add_stack_edits(std::string& out, size_t start, std::span<const StackEdit> edits) {
  auto header = load<perf_event_header>(&out[start]);
  const size_t size = header.size + (edits.size() + 1) * sizeof(uint64_t);
  if (size > UINT16_MAX) return false;
  for (const StackEdit& edit : edits) append_bytes(out, edit.word());
  append_bytes(out, uint64_t{edits.size()});
  header.size = size;
  header.misc |= kMiscStackEdits;
  std::memcpy(&out[start], &header, sizeof header);
  return true;
}

Words stack_edits_in(Record sample) {
  const Words body{sample.body()};
  if (body.empty()) return {};
  const size_t before_count = body.size() - 1;
  const uint64_t count = body[before_count];
  return count <= before_count ? body.first(before_count).from(before_count - count) : Words();
}

}  // namespace sonde::perfdata
