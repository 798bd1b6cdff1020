// Finds, while recording, which objects were sampled, and keeps them so that a later report can name their code.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <array>
#include <map>
#include <string>
#include <vector>

#include "sonde/base/file.h"
#include "sonde/perfdata/records.h"
#include "sonde/symbols/build_id_cache.h"

namespace sonde::replay {

class ObjectCollector {
 public:
  // The events as they are stored in the file, with their ids.
  explicit ObjectCollector(const std::vector<perfdata::Event>& events);

  // Whole records, in any order, as soon after they were made as can be: a file that is deleted, or is in a container,
  // can be reached only while its process lives.
  void observe(std::string_view records);

  struct Collected {
    std::vector<perfdata::BuildId> build_ids;
    Status cached;  // a failure here costs no sample, so it is worth a warning only
  };
  // May be called once per output file.
  Collected finish(bool fill_cache);

 private:
  struct Candidate {
    std::string path, build_id;
    bool kernel = false;
    UniqueFd file;
    std::vector<std::pair<uint64_t, uint64_t>> pages;  // the first and last of each of its mappings
  };
  // A process that has generated code, and the folder and name of its perf map as it sees them.
  struct Jit {
    UniqueFd folder;
    std::string map_name;
    std::vector<std::pair<uint64_t, uint64_t>> pages;
  };

  void note_address(uint64_t address);
  void note_map(const perfdata::MapRecord& map);
  void note_jit(const perfdata::MapRecord& map);
  void hold_file(Candidate& candidate, const perfdata::MapRecord& map);
  void collect(Candidate& candidate, symbols::BuildIdCache* cache, Collected& collected);
  void collect_jit_file(const std::string& path, int fd, symbols::BuildIdCache& cache, Collected& collected);

  perfdata::EventTable events_;
  uint64_t started_;
  bool stacks_are_copied_ = false;
  std::array<uint64_t, 1024> recent_pages_{};
  absl::flat_hash_set<uint64_t> pages_;
  std::map<std::tuple<std::string, std::string, uint64_t>, Candidate> candidates_;
  std::map<int32_t, Jit> jits_;
  size_t descriptors_left_;
};

}  // namespace sonde::replay
