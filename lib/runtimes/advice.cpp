#include "sonde/runtimes/advice.h"

#include <algorithm>

namespace sonde::runtimes {

Advice::Samples& Advice::if_sampled(const Notice& notice) {
  const std::lock_guard lock(mutex_);
  const auto known = std::ranges::find(entries_, notice, &Entry::notice);
  return known != entries_.end() ? known->samples : entries_.emplace_back(notice).samples;
}

std::vector<Notice> Advice::notices() const {
  const std::lock_guard lock(mutex_);
  std::vector<Notice> due;
  for (const Entry& entry : entries_)
    if (entry.samples >= kEnoughSamples) due.push_back(entry.notice);
  return due;
}

}  // namespace sonde::runtimes
