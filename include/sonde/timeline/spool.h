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

// How busy each CPU has been, from /proc/stat.
class LoadMeter {
 public:
  // Each CPU's number and its percentage since the previous call. Empty the first time.
  std::vector<std::pair<uint32_t, unsigned>> measure(std::string_view proc_stat);

 private:
  std::map<uint32_t, std::pair<uint64_t, uint64_t>> ticks_;  // busy, and all
};

}  // namespace sonde::timeline
