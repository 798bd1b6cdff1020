// The names and maps of the tasks that are alive at some point of a capture, and the functions named by then. A file
// that starts at that point begins with them, and so opens by itself.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "sonde/perfdata/records.h"

namespace sonde::record {

class TaskLedger {
 public:
  explicit TaskLedger(const perfdata::SampleLayout& layout) : layout_(layout) {}

  void observe(std::string_view records);
  void end_round();
  // Records that stand for all that has been observed.
  std::string summary() const;

 private:
  struct Timed {
    uint64_t time;
    std::string record;
  };
  struct Map {
    uint64_t start;
    uint64_t end;
    std::string record;
  };
  struct Process {
    std::map<int32_t, std::string> names;  // a COMM record, or "", for each live thread
    std::vector<Map> maps;                 // oldest first
  };

  void apply(std::string record);
  void apply_name(const perfdata::CommRecord& comm, std::string record);
  void apply_map(const perfdata::MapRecord& map, const std::string& record);
  void apply_fork(const perfdata::TaskRecord& task);
  void apply_exit(const perfdata::TaskRecord& task);

  perfdata::SampleLayout layout_;
  std::map<int32_t, Process> processes_;     // the kernel is -1
  std::map<uint64_t, std::string> symbols_;  // KSYMBOL records by address
  std::string definitions_;                  // the records of runtimes' functions, and of cgroups
  // Records wait here until no older one can come, and no sample can come that they would take a name or map from.
  std::vector<Timed> recent_;
  uint64_t latest_ = 0;
  uint64_t latest_of_last_round_ = 0;
};

}  // namespace sonde::record
