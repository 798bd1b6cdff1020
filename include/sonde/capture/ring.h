// Reads the kernel's ring buffer in place. It sees only a span of memory, so a test can play the kernel.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "sonde/capture/sink.h"

namespace sonde::capture {

class RingReader {
 public:
  // The size of `data` is a power of two.
  RingReader(perf_event_mmap_page& control, std::span<const char> data) : control_(&control), data_(data) {}

  // Hands over everything in the ring and frees its room. Only a record that wraps is copied.
  Status drain(const std::function<Status(std::string_view records)>& deliver);
  // Whether it has ever had too little room for a large record.
  bool has_been_full() const { return has_been_full_; }

 private:
  perf_event_mmap_page* control_;
  std::span<const char> data_;
  std::string wrapped_;
  bool has_been_full_ = false;
};

}  // namespace sonde::capture
