// A stack copy that is longer than a record can be. The kernel unwinder makes one where it has no rule.
//
// It comes as pages, each sent only when it has changed, which a PageMirror keeps. From there to the recorder's
// unwinder, the sample holds the start of the copy, and records of type kRecordStackPiece before it hold the rest.
#pragma once

#include <string>
#include <vector>

#include "sonde/perfdata/records.h"

namespace sonde::bpf {

constexpr uint32_t kRecordStackPiece = 62;  // beside kRecordWantedRule

// One for each ring.
class PageMirror {
 public:
  // A report that is not whole empties its slot.
  void keep(std::string_view report);
  // From `address` to the end of so many pages, or to the first that never came. A page that was not in memory reads
  // as bytes that make no address.
  void read(uint64_t address, uint32_t first_slot, uint32_t page_count, std::string& stack) const;

 private:
  std::vector<std::string> slots_;
};

// Appends the pieces for the sample of `tid` at `origin`, and returns the part of `stack` that is left for the sample.
std::string_view append_stack_pieces(std::string& out, const perfdata::SampleLayout& layout,
                                     const perfdata::Origin& origin, int32_t tid, std::string_view stack);

// Puts a copy together again, as far as no piece of it was shed.
class StackPieces {
 public:
  void add(perfdata::Record piece);
  bool empty() const { return rest_.empty(); }
  // The whole copy of the sample that follows the pieces. Empty where they are not this one's.
  std::string take(const perfdata::Sample& sample);

 private:
  int32_t tid_ = 0;
  uint64_t time_ = 0;
  std::string rest_;
};

}  // namespace sonde::bpf
