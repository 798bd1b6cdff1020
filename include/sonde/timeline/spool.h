// Keeps a capture's pages in a nameless file until the capture is over, so that it can be longer than memory.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "sonde/base/output.h"
#include "sonde/timeline/trace.h"

namespace sonde::timeline {

class PageSpool {
 public:
  // In `folder` where that can be written, else in the temporary one.
  static Result<PageSpool> create(const std::string& folder);

  void add(uint32_t ring, uint32_t cpu, std::string_view page);
  // As when the disk is full. The pages so far are still good.
  bool failed() const { return out_.failed(); }
  // Gives the trace the pages.
  Status finish(Decoder& decoder, Trace& trace);

 private:
  PageSpool() = default;

  UniqueFd fd_;
  Output out_;
  uint64_t size_ = 0;
  std::map<std::pair<uint32_t, uint32_t>, std::vector<std::pair<uint64_t, uint32_t>>> pages_;  // offsets and sizes
};

}  // namespace sonde::timeline
