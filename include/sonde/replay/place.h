// A sampled address in its object's own terms. That is the same in every process and at every time, and takes no
// symbols to find, so stacks are counted as places and named afterwards.
#pragma once

#include <string_view>
#include <vector>

#include "sonde/base/hash_index.h"
#include "sonde/symbols/object.h"

namespace sonde::replay {

struct Place {
  Place() = default;
  Place(symbols::Object& in, uint64_t at, bool in_kernel = false, bool is_after_call = false)
      : Place(in, salt_of(in), at, in_kernel, is_after_call) {}
  Place(symbols::Object& in, uint64_t salt, uint64_t at, bool in_kernel, bool is_after_call)
      : object(&in),
        offset(at),
        key(extend_hash(salt + in_kernel * kKernelSalt + is_after_call * kAfterCallSalt, at)),
        kernel(in_kernel),
        after_call(is_after_call) {}

  // The same place, as a frame of a runtime's own machinery.
  Place as_interpreters() const {
    Place marked = *this;
    marked.key = extend_hash(key, kInterpreterSalt);
    marked.of_interpreter = true;
    return marked;
  }

  // The object's part of a key, for callers that make many places in one.
  static uint64_t salt_of(const symbols::Object& object) { return extend_hash(extend_hash(0, object.serial()), 0); }

  symbols::Object* object;  // never null
  uint64_t offset;          // see Object::address_of
  uint64_t key;             // a hash of all the rest, which stands for the place within one recording
  bool kernel;
  bool after_call;  // a return address, so the call is just before it
  bool of_interpreter = false;

 private:
  static constexpr uint64_t kKernelSalt = 0xc2b2ae3d27d4eb4f, kAfterCallSalt = 0x165667b19e3779f9;  // arbitrary
  static constexpr uint64_t kInterpreterSalt = 0x27d4eb2f165667c5;
};

// What the object's symbols say of a place.
struct Code {
  uint64_t address;               // as its symbols and DWARF have it
  const symbols::Symbol* symbol;  // null where it has none
};
Code code_at(const Place& place);
// For a place with no symbol: the offset at which its function starts by the unwind rules, or else its own.
uint64_t start_of_unnamed_function(const Place& place, const Code& code);

// A mangled name as it is shown.
std::string display_name(std::string_view name, bool demangle);
// The symbol's, or else the offset, as "0x1a2b".
std::string function_name(const symbols::Symbol* symbol, uint64_t offset, bool demangle);

// The innermost source line at an address of Code.
symbols::SourceLocation line_at(symbols::Object& object, uint64_t address);

struct CallLevel {
  bool inlined;
  std::string_view function;      // where inlined; mangled
  symbols::SourceLocation where;  // in that function
};
// The inlined calls at an address of Code, innermost first, and then the real function. Empty where there are none.
std::vector<CallLevel> inlined_levels(symbols::Object& object, uint64_t address);

}  // namespace sonde::replay
