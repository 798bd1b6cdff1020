// What the runtimes have to say at the end of a recording, each thing once. Any thread may use it.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <vector>

#include "sonde/base/notice.h"

namespace sonde::runtimes {

class Advice {
 public:
  using Samples = std::atomic<uint64_t>;
  // A runtime that a build only passes through is not worth a warning.
  static constexpr uint64_t kEnoughSamples = 20;

  // It is given once the caller has counted enough samples that it is about. The count lasts as long as this.
  Samples& if_sampled(const Notice& notice);
  void always(const Notice& notice) { if_sampled(notice) = kEnoughSamples; }

  std::vector<Notice> notices() const;

 private:
  struct Entry {
    explicit Entry(Notice text) : notice(std::move(text)) {}
    Notice notice;
    Samples samples = 0;
  };

  mutable std::mutex mutex_;
  std::deque<Entry> entries_;
};

}  // namespace sonde::runtimes
