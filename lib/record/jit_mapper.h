// Turns each function in a recording's jitdumps into a file and a map record, as `perf inject --jit` does.
#pragma once

#include <map>
#include <set>
#include <string>

#include "sonde/base/notice.h"
#include "sonde/perfdata/records.h"

namespace sonde::record {

class JitMapper {
 public:
  // Appends the maps that are due by this record's time. False for a map that would hide those, and is to be dropped.
  bool pass(perfdata::Record record, const perfdata::SampleLayout& layout, std::string& out);
  std::vector<Notice> notices() const { return notices_; }

 private:
  Status load(const perfdata::MapRecord& dump, const perfdata::SampleLayout& layout, perfdata::Origin origin);

  std::multimap<uint64_t, std::string> waiting_;  // by time
  std::set<int32_t> processes_;                   // that have a jitdump
  std::set<std::string, std::less<>> dumps_;
  std::vector<Notice> notices_;
};

}  // namespace sonde::record
