// A stack copy that is longer than a record can be. The kernel unwinder makes one where it has no rule.
//
// It comes as pages, each sent only when it has changed, which a PageMirror keeps. Its sample travels to the recorder's
// unwinder with no stack, while the copy waits in LongCopies. The pages are shared all the way, so that the thread that
// drains the rings never copies a whole stack.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "sonde/perfdata/records.h"

namespace sonde::bpf {

struct LongCopy {
  std::vector<std::shared_ptr<const std::string>> pages;
  size_t lead = 0;  // the bytes of the first page that are below the stack pointer
  size_t cost = 0;  // the memory that it holds beyond that of its ring's earlier copies

  size_t size() const;
  void write_to(std::string& stack) const;
};

// One for each ring.
class PageMirror {
 public:
  // A report that is not whole empties its slot.
  void keep(std::string_view report);
  // From `address` to the end of so many pages, or to the first that never came. A page that was not in memory reads
  // as bytes that make no address.
  LongCopy read(uint64_t address, uint32_t first_slot, uint32_t page_count);

 private:
  std::vector<std::shared_ptr<const std::string>> slots_;
  size_t new_bytes_ = 0;
};

// The copies whose samples are on their way. Any thread may use it.
class LongCopies {
 public:
  static constexpr size_t kDefaultCapacity = size_t{64} << 20;

  explicit LongCopies(size_t capacity = kDefaultCapacity) : capacity_(capacity) {}

  // False, with `copy` as it was, where there is no room.
  bool put(const perfdata::Sample& sample, LongCopy& copy);
  // It has no pages where none waits. Samples come in time order, so much older copies go too: theirs were shed.
  LongCopy take(const perfdata::Sample& sample);

 private:
  using Copies = std::multimap<std::pair<uint64_t, int32_t>, LongCopy>;  // by time and thread

  LongCopy remove(Copies::iterator copy);

  const size_t capacity_;
  std::mutex mutex_;
  Copies copies_;
  size_t cost_ = 0;
};

}  // namespace sonde::bpf
