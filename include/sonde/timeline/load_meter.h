// How busy each CPU has been, from /proc/stat.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

namespace sonde::timeline {

class LoadMeter {
 public:
  // Each CPU's number and its percentage since the previous call. Empty the first time.
  std::vector<std::pair<uint32_t, unsigned>> measure(std::string_view proc_stat);

 private:
  struct Ticks {
    uint64_t busy = 0;
    uint64_t all = 0;
  };

  std::map<uint32_t, Ticks> ticks_;
};

}  // namespace sonde::timeline
