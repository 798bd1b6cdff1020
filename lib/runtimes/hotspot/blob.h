// A copy of one piece of a JVM's generated code: a compiled method, the interpreter, or some stubs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "layout.h"
#include "sonde/unwind/inference.h"

namespace sonde::runtimes::hotspot {

// Counts the recorder's rounds. What is read in one is newer than all the samples that are named in it.
using Round = uint64_t;

struct Scope {
  uint64_t method;
  uint32_t bytecode_index;
};

class Blob final : public unwind::Code {
 public:
  enum class Kind { kMethod, kInterpreter, kStubs };

  Blob(const Layout& layout, uint64_t start, std::string bytes, std::string name, Round read_in);

  Kind kind() const { return kind_; }
  const std::string& name() const { return name_; }
  Round read_in() const { return read_in_; }
  uint64_t start() const { return start_; }
  uint64_t end() const { return start_ + bytes_.size(); }
  uint64_t code() const { return pointer(layout_.blob_code); }
  bool has_code_at(uint64_t address) const { return address >= code() && address < pointer(layout_.blob_code_end); }
  // Whether these first bytes of a blob are of this very one.
  bool has_header(std::string_view header) const;
  // Empty outside it.
  std::string_view bytes_from(uint64_t address) const;
  std::string_view bytes_at(uint64_t address, size_t size) const override {
    return bytes_from(address).substr(0, size);
  }
  // Where it cannot, the address is junk, or its code has been replaced since the sample.
  bool can_be_returned_to(uint64_t pc) const;
  // With the return address; 0 where it is not fixed.
  uint64_t frame_bytes() const;

  // The rest is for a compiled method.
  uint64_t method() const { return pointer(layout_.method); }
  // Where the making of its frame began, if it is not done at `pc`.
  std::optional<uint64_t> prologue_around(uint64_t pc) const;
  // Among the stubs that follow its code, and have no frame.
  bool is_in_stubs(uint64_t pc) const { return pc >= start_ + number(layout_.stubs); }
  // A frame whose code has been discarded returns here, and has its real return address at original_pc_offset().
  bool is_deoptimizer(uint64_t pc) const;
  uint64_t original_pc_offset() const { return number(layout_.original_pc); }
  // Calls and safepoints are described.
  bool describes(uint64_t pc) const;
  // The methods at the first described address from `pc` on, innermost first.
  std::vector<Scope> scopes_from(uint64_t pc) const;

 private:
  uint64_t pointer(uint64_t field) const { return value_in<uint64_t>(bytes_, field); }
  int32_t number(uint64_t field) const { return value_in<int32_t>(bytes_, field); }
  size_t described_count() const;
  int32_t described(size_t index, uint64_t field) const;
  size_t first_described_from(uint64_t pc) const;
  uint32_t first_scope_from(uint64_t pc) const;

  const Layout& layout_;
  uint64_t start_;
  std::string bytes_, name_;
  Round read_in_;
  Kind kind_ = Kind::kStubs;
};

}  // namespace sonde::runtimes::hotspot
