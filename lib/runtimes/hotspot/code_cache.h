// Finds the blob at an address of a JVM's generated code. Blobs are copied, and the copies outlast the process. A
// JVM that is short of room gives a method's place to another within milliseconds, so each is checked once a round.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "blob.h"

namespace sonde::runtimes::hotspot {

// A piece of the interpreter, for one bytecode or one way into a method.
struct Codelet {
  uint64_t start, end;
  bool enters_method;
};

class CodeCache {
 public:
  // It has no heaps where the JVM has not made them yet.
  CodeCache(const Memory& memory, const Layout& layout);

  bool is_ready() const { return !heaps_.empty() && call_stub_return_ != 0; }
  bool holds(uint64_t address) const { return heap_of(address) != nullptr; }
  // Where Java returns to the code that calls it from C++.
  uint64_t call_stub_return() const { return call_stub_return_; }

  // Nothing that find() has given may be in use.
  void begin_round(Round round);
  // Null where there is no code.
  const Blob* find(uint64_t address);
  const Codelet* codelet_at(uint64_t address);

 private:
  struct Heap {
    uint64_t start, end, segment_map;
    uint32_t segment_bits;
  };
  struct Copy {
    std::unique_ptr<Blob> blob;
    Round checked_in;
  };

  const Heap* heap_of(uint64_t address) const;
  std::optional<uint64_t> block_around(uint64_t address) const;
  std::unique_ptr<Blob> read_block(uint64_t block);
  bool is_still_there(const Blob& blob) const;
  const Blob* keep(std::unique_ptr<Blob> blob);

  const Memory& memory_;
  const Layout& layout_;
  std::vector<Heap> heaps_;
  uint64_t call_stub_return_;
  Round round_ = 0;
  std::map<uint64_t, Copy> copies_;              // by their ends; they do not overlap
  std::vector<std::unique_ptr<Blob>> replaced_;  // in this round
  uint64_t copied_bytes_ = 0;
  absl::flat_hash_map<uint64_t, std::string> names_;  // constants of the library, by their addresses
  std::vector<Codelet> codelets_;
};

}  // namespace sonde::runtimes::hotspot
