// Numbers the functions that the runtimes name, by their names and files. Any thread may use it.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <mutex>
#include <string>
#include <tuple>

#include "sonde/perfdata/runtime_frames.h"

namespace sonde::runtimes {

using FunctionId = uint32_t;

class FunctionTable {
 public:
  // A program can make new names without end. Past this many, they all get one that says so.
  static constexpr size_t kMostFunctions = 1 << 20;

  FunctionId interpreted(std::string_view name, std::string_view file) { return intern(name, file, true); }
  FunctionId compiled(std::string_view name, std::string_view file) { return intern(name, file, false); }

  // The records of those that are new since the last call. They must be written before any sample that has them.
  std::string take_records(const perfdata::SampleLayout& layout, uint64_t event_id);

 private:
  using Key = std::tuple<std::string, std::string, bool>;

  FunctionId intern(std::string_view name, std::string_view file, bool is_interpreted);

  std::mutex mutex_;
  absl::flat_hash_map<Key, FunctionId> ids_;
  std::vector<Key> unwritten_;  // the last that were numbered
};

}  // namespace sonde::runtimes
