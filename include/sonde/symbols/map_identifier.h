// Makes each map record of a recording in progress say exactly which file was mapped.
//
// Records made from /proc, those of older kernels, and those of files without a build id have only an inode. That says
// too little later, when the path may hold another build and the inode other contents. So this looks at the file at
// once, and writes into the record its build id. Where it has none, or shares it with another build that now has
// its path, it gets its change time. That takes the place of the inode's generation, which perf only compares.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sonde/perfdata/records.h"
#include "sonde/symbols/file_status.h"

namespace sonde::symbols {

class MapIdentifier {
 public:
  // Takes whole records, as soon after they were made as can be, and gives them back in the same order. The result is
  // `records` itself, or a copy that is valid until the next call.
  std::string_view identify(std::string_view records, const perfdata::EventTable& events);

 private:
  void note_record_time(uint64_t time);
  bool changed_after(const FileStatus& file, uint64_t record_time) const;
  bool append_identified(perfdata::MapRecord map, const perfdata::SampleLayout& layout, const perfdata::Origin& origin);

  // The monotonic clock is at most this far ahead of the records' clock, which user space cannot read.
  std::optional<int64_t> clock_lead_;
  uint64_t lead_measured_at_ = 0;
  std::string copy_;
};

// Where readers look in the build-id cache for a file that its record knows by its change time. "" for any other.
std::string cache_key_by_change_time(const perfdata::MapRecord& map);

}  // namespace sonde::symbols
