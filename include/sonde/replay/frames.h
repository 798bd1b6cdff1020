// Every distinct place that was sampled, resolved once and known by a small integer from then on.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "sonde/symbols/object.h"

namespace sonde::replay {

using FrameId = uint32_t;
using FunctionId = uint32_t;

// As in perf, each address that has no symbol is a function of its own.
struct Function {
  std::string name;  // demangled but not escaped; "0x1a2b" where not resolved
  symbols::Object* object;
  const symbols::Symbol* symbol;  // the ELF symbol whose code this is in; null where not resolved
  FrameId first_frame;            // stands for all of its frames where addresses do not matter
  bool inlined = false;

  bool resolved() const { return symbol || inlined; }
};

struct Frame {
  symbols::Object* object;  // never null
  uint64_t offset;          // see Object::address_of
  uint64_t address;         // in the object's own terms, as its symbols and DWARF have it
  FunctionId function;
  bool kernel;
  bool after_call;                // a return address, so the call is at `address - 1`
  bool expanded = false;          // made by with_inlined()
  symbols::SourceLocation where;  // only where expanded: use Frames::location
};

class Frames {
 public:
  explicit Frames(bool demangle) : demangle_(demangle) {}

  FrameId intern(symbols::Object& object, uint64_t offset, bool kernel, bool after_call);

  size_t size() const { return frames_.size(); }
  const Frame& operator[](FrameId id) const { return frames_[id]; }  // valid until more frames are made
  size_t function_count() const { return functions_.size(); }
  const Function& function(FunctionId id) const { return functions_[id]; }
  const Function& function_of(FrameId id) const { return functions_[frames_[id].function]; }

  // The innermost source line of a sampled frame, or the line in its own function of one from with_inlined().
  symbols::SourceLocation location(FrameId id);
  // The inlined calls at this frame, innermost first, and then the real function. Valid until the next call.
  std::span<const FrameId> with_inlined(FrameId id);
  // Loads what the two above need for the frames so far, with the objects spread over all cores.
  void prefetch_debug_info(bool inlined_calls);

 private:
  struct Expansion {
    uint32_t begin, count;
  };

  FunctionId function_at(symbols::Object& object, const symbols::Symbol* symbol, uint64_t offset, bool kernel);
  FunctionId inlined_function(std::string_view name, const Frame& frame);
  std::string display_name(std::string_view name) const;

  bool demangle_;
  std::vector<Frame> frames_;
  std::deque<Function> functions_;
  absl::flat_hash_map<std::tuple<const symbols::Object*, uint64_t, uint8_t>, FrameId> frame_ids_;
  absl::flat_hash_map<std::tuple<const void*, uint64_t, bool>, FunctionId> function_ids_;
  absl::flat_hash_map<std::string_view, std::string> display_names_;
  absl::flat_hash_map<std::pair<FunctionId, std::string>, FunctionId> inlined_ids_;
  absl::flat_hash_map<FrameId, Expansion> expansions_;
  std::vector<FrameId> expanded_;
};

}  // namespace sonde::replay
