// Which methods a frame is running, and on which lines.
#include "walker.h"
#include "x86_frames.h"

namespace sonde::runtimes::hotspot {
namespace {

constexpr std::string_view kVmFile = "[HotSpot]";

}  // namespace

void Walker::take_note(const Blob& blob, const State& frame, const Frame& sampled) {
  if (blob.kind() == Blob::Kind::kMethod && blob.is_deoptimizer(frame.pc)) {
    if (const std::optional<uint64_t> original = read(frame.stack_pointer + blob.original_pc_offset()))
      notes_.push_back({sampled.position, nullptr, *original});
    return;
  }
  const Method* method = blob.kind() == Blob::Kind::kInterpreter ? interpreted_method(frame) : nullptr;
  if (!method) return;
  // The slot is brought up to date only for calls.
  std::optional<uint32_t> index =
      sampled.after_call ? std::nullopt : method->index_of(sampled.registers.get(kR13).value_or(0));
  if (!index) index = method->index_of(stack_->read(*frame.frame_pointer - kBytecodeSlot).value_or(0));
  notes_.push_back({sampled.position, method, index.value_or(0)});
}

bool Walker::name_compiled(const Blob& blob, uint64_t pc, size_t position, Edits& edits) {
  std::vector<Scope> scopes =
      position == 0 && blob.prologue_around(pc - 1) ? std::vector<Scope>() : blob.scopes_from(pc);
  if (scopes.empty()) scopes.push_back({blob.method(), 0});
  const Method* outermost = methods_.find(scopes.back().method, blob.read_in());
  if (!outermost) return false;
  for (const Scope& scope : std::span(scopes).first(scopes.size() - 1))
    if (const Method* inlined = methods_.find(scope.method, blob.read_in()))
      edits.insert(position, inlined->function, inlined->line_at(scope.bytecode_index));
  edits.replace(position, outermost->function, outermost->line_at(scopes.back().bytecode_index));
  return true;
}

std::optional<size_t> Walker::name(std::span<const uint64_t> addresses, Edits& edits) {
  std::optional<size_t> innermost;
  auto note = notes_.begin();
  for (size_t position = 0; position < addresses.size(); ++position) {
    const Blob* blob = code_.find(addresses[position]);
    if (!blob) continue;
    if (position > 0 && blob->kind() == Blob::Kind::kMethod && !blob->can_be_returned_to(addresses[position] + 1))
      continue;
    while (note != notes_.end() && note->position < position) ++note;
    const bool is_noted = note != notes_.end() && note->position == position;
    bool is_java = true;
    if (is_noted && note->interpreted) {
      edits.replace(position, note->interpreted->function, note->interpreted->line_at(note->place));
    } else if (blob->kind() == Blob::Kind::kMethod) {
      is_java = name_compiled(*blob, is_noted ? note->place : addresses[position] + 1, position, edits);
    } else {
      const bool is_call_stub = addresses[position] + 1 == code_.call_stub_return();
      const FunctionId stub = functions_.compiled(is_call_stub ? "call_stub" : blob->name(), kVmFile);
      edits.replace(position, stub, 0, innermost.has_value());
      is_java = false;
    }
    if (is_java && !innermost) innermost = position;
  }
  return innermost;
}

}  // namespace sonde::runtimes::hotspot
