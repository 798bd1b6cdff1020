// Named places, each known by a small integer. The table has its own names and keeps its objects alive, so it outlasts
// the recording that it came from.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sonde/replay/place.h"

namespace sonde::replay {

using FrameId = uint32_t;
using FunctionId = uint32_t;

// A function of a language that has a JIT is of that kind even while it is interpreted, so that it is one function.
// kInterpreter is only for RuntimeFrames::kInterpreterMarked.
enum class FrameKind : uint8_t { kNative, kInlined, kKernel, kJit, kInterpreted, kInterpreter };

// An address that has no symbol is a function of its own, as in perf, unless the table groups such addresses.
struct Function {
  std::string name;               // demangled but not escaped; "0x1a2b" where not resolved
  symbols::Object* object;        // never null
  const symbols::Symbol* symbol;  // of its first frame, if any: see Frames::symbol_at
  uint64_t key;                   // finds the same function in another table
  FrameId first_frame;            // stands for all of its frames where addresses do not matter
  FrameKind kind;
  bool has_name;
  uint64_t unnamed_offset = 0;  // what stands for the name where it has none

  // What a table puts before its name: perf's "[k] " or "[.] ", or "[i] " or "[j] " in an interpreted or JIT language.
  std::string_view mark(bool in_kernel) const;
  bool resolved() const { return has_name; }
  bool inlined() const { return kind == FrameKind::kInlined; }
};

struct Frame {
  static constexpr uint32_t kLineOfAddress = UINT32_MAX;

  symbols::Object* object;  // never null
  uint64_t offset;          // as in Place
  uint64_t address;         // as in Code
  FunctionId function;
  uint32_t line = kLineOfAddress;  // see Frames::location
  bool kernel;                     // true of calls that were inlined there too
  bool after_call;                 // a return address, so the call is at `address - 1`
};

// A frame as text describes it, with no file to look into.
struct DescribedFrame {
  symbols::Object* object;  // is told from others by its path alone
  std::string_view name;    // empty where it has none
  FrameKind kind;
  uint64_t address;
  bool kernel;
  symbols::SourceLocation where;  // must last as long as the object
};

class Frames {
 public:
  // With `group_unnamed`, the addresses that have no symbol are put together by the functions of the unwind rules.
  explicit Frames(bool demangle = true, bool group_unnamed = false)
      : demangle_(demangle), group_unnamed_(group_unnamed) {}

  // Each call makes a new frame: callers remember which places they have added.
  FrameId add(const Place& place);
  // The same for many, which get consecutive ids and are named on every core.
  void add_all(std::span<const Place> places);
  // A frame that is no address in a file, such as one of folded text.
  FrameId intern_name(std::string_view name, FrameKind kind);
  // Each call makes a new frame.
  FrameId add(const DescribedFrame& described);
  // This table's frame for one of another's. Objects are the same where their paths and build ids are.
  FrameId intern_from(const Frames& other, FrameId id);

  size_t size() const { return frames_.size(); }
  // References are valid until more frames are made.
  const Frame& operator[](FrameId id) const { return frames_[id]; }
  size_t function_count() const { return functions_.size(); }
  const Function& function(FunctionId id) const { return functions_[id]; }
  const Function& function_of(FrameId id) const { return functions_[frames_[id].function]; }
  FrameKind kind(FrameId id) const { return function_of(id).kind; }
  // The symbol that the frame's address is in, or null. A JIT's function has one for each time that it was compiled.
  const symbols::Symbol* symbol_at(FrameId id) const;
  std::optional<FunctionId> find_function(uint64_t key) const;
  bool demangles() const { return demangle_; }

  // The innermost source line of a sampled frame, or the line in its own function of one from with_inlined().
  symbols::SourceLocation location(FrameId id) const;
  // The line in the frame's own function, which for inlined code is that of the outermost call.
  symbols::SourceLocation outer_location(FrameId id) const;
  // The inlined calls at this frame, innermost first, and then the real function. Valid until the next call.
  std::span<const FrameId> with_inlined(FrameId id);
  // Loads what the three above need for the frames so far, with the objects spread over all cores.
  void prefetch_debug_info(bool inlined_calls) const;

 private:
  struct Holding {
    std::shared_ptr<symbols::Object> object;
    uint64_t key;  // its part of a Function::key
  };
  struct Expansion {
    uint32_t begin, count;
  };

  // What the symbols say of a place, and which function that makes it part of.
  struct Located {
    Code code;
    uint64_t unnamed_offset, function_key;
  };

  uint64_t hold(symbols::Object& object);
  Located locate(const Place& place, uint64_t object_key) const;
  FrameId append(const Place& place, const Located& located);
  FunctionId intern_function(Function function);
  void name(Function& function) const;
  FunctionId inlined_function(std::string_view name, const Frame& frame);
  uint64_t key_of(FrameId id) const;

  bool demangle_, group_unnamed_;
  std::vector<Frame> frames_;
  std::vector<Function> functions_;
  std::vector<symbols::SourceLocation> lines_;
  absl::flat_hash_map<const symbols::Object*, Holding> objects_;
  std::shared_ptr<symbols::Object> no_object_;  // of the frames that have only a name
  HashIndex function_ids_;
  HashIndex frame_ids_;  // of the first `indexed_frames_`: only intern_from() needs it
  size_t indexed_frames_ = 0;
  absl::flat_hash_map<std::string_view, std::string> inlined_names_;
  absl::flat_hash_map<FrameId, Expansion> expansions_;
  std::vector<FrameId> expanded_;
};

}  // namespace sonde::replay
