// A bar on standard error that appears once work has taken a second, on a terminal only.
#pragma once

#include <cstdint>
#include <string>

namespace sonde {

uint64_t monotonic_nanos();

class Progress {
 public:
  // A `total` of 0 means unknown: the amount done is shown as a size.
  Progress(std::string label, uint64_t total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  // Reads the clock: call it once per chunk, not per item.
  void update(uint64_t done);

 private:
  std::string label_;
  uint64_t total_;
  uint64_t next_draw_;
  bool on_terminal_;
  bool drawn_ = false;
};

}  // namespace sonde
