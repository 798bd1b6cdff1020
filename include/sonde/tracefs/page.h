// Decodes one page of the kernel's trace ring buffer, as trace_pipe_raw and trace.dat hold it.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "sonde/base/bytes.h"

namespace sonde::tracefs {

struct PageLayout {
  bool swapped = false;
  uint8_t commit_size = sizeof(long);
};

// Every payload starts with its type (2 bytes), flags (1), preemption count (1) and thread (4).
constexpr size_t kCommonFieldsSize = 8;

struct RawEvent {
  uint64_t time = 0;
  std::string_view payload;  // at least the common fields
  bool swapped = false;

  uint16_t type() const { return ByteReader(payload, swapped).u16(); }
  uint8_t flags() const { return payload[2]; }
  uint8_t preempt_count() const { return payload[3]; }
  int32_t tid() const { return static_cast<int32_t>(ByteReader(payload.substr(4), swapped).u32()); }
};

class PageDecoder {
 public:
  PageDecoder() = default;
  PageDecoder(std::string_view page, PageLayout layout);

  // False at the end of the page.
  bool next(RawEvent& event);

  // Before the first next(), the time of the page's start.
  uint64_t time() const { return time_; }
  // Set where the kernel overwrote events just before this page: how many, or 0 if the page had no room to say.
  std::optional<uint64_t> lost() const { return lost_; }
  // How much of the page means anything.
  size_t used_size() const { return used_size_; }
  // Whether a length led outside the page, so that the rest of it was skipped.
  bool damaged() const { return damaged_; }

 private:
  ByteReader events_{{}};
  uint64_t time_ = 0;
  std::optional<uint64_t> lost_;
  size_t used_size_ = 0;
  bool damaged_ = false;
};

}  // namespace sonde::tracefs
