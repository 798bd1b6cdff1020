// Finds, while recording, which objects were sampled, and keeps them so that a later report can name their code.
//
// It notes the pages that samples touch, and the pages where each object is mapped. An object counts as sampled where
// the two meet. Processes are not told apart for that, which at worst keeps an object that was not sampled.
//
// So that its memory stays level, it tidies up whenever enough has been noted: it stores the objects found to be
// sampled, and forgets old pages, the maps of processes that have exited or exec'd, and objects that nothing maps.
// Records may be out of order by a round or two, so whatever is noted survives the first tidying after it.
// Only the list of build ids grows, by one entry for each distinct sampled object, as the file's own list must.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "sonde/base/file.h"
#include "sonde/perfdata/records.h"
#include "sonde/symbols/build_id_cache.h"

namespace sonde::record {

struct CollectorOptions {
  bool fills_cache = true;
  bool takes_all = false;  // sampled or not
  std::string cache_directory = symbols::default_cache_directory();
  size_t notes_between_tidyings = 32768;
};

class ObjectCollector {
 public:
  // The events as they are stored in the file, with their ids.
  ObjectCollector(const std::vector<perfdata::Event>& events, CollectorOptions options);

  // Whole records, as soon after they were made as can be: a file that is deleted, or is in a container, can be
  // reached only while its process lives.
  void observe(std::string_view records);
  void end_round();

  struct Collected {
    std::vector<perfdata::BuildId> build_ids;
    Status cached;  // a failure here costs no sample, so it is worth a warning only
  };
  Collected finish();

  // How many pages, maps, forks, processes and objects it remembers.
  size_t footprint() const;

 private:
  enum class Kind { kFile, kVdso, kModule, kKernel, kJitDump, kPerfMap };
  struct Candidate {
    Kind kind;
    std::string path;
    std::string build_id;
    UniqueFd file;            // for a perf map, the folder in which its process sees it
    std::string map_name;     // a perf map's, in that folder
    std::string own_key;      // in the cache, for a file that its record knows by its change time
    int64_t modified_at = 0;  // of `file`, when it was opened
    bool sampled = false;

    // A JIT's names grow for as long as its process runs, and the kernel's take long to read.
    bool is_stored_last() const { return kind == Kind::kKernel || kind == Kind::kJitDump || kind == Kind::kPerfMap; }
  };
  struct Range {
    std::shared_ptr<Candidate> object;
    uint64_t first_page;
    uint64_t last_page;
    uint64_t time;
  };
  struct Process {
    std::vector<Range> ranges;
    uint64_t renewed_at = 0;          // by its last fork or exec, which made earlier ranges void
    uint64_t renewed_at_settled = 0;  // the same, as of the last tidying
    bool has_exited = false;          // its first thread, at least
    unsigned tidyings_absent = 0;
  };
  struct Fork {
    uint64_t time;
    int32_t parent;
    int32_t child;
    bool applied = false;
  };
  // Path, build id, device, inode and its generation.
  using Identity = std::tuple<std::string, std::string, uint64_t, uint64_t, uint64_t>;

  void note_sample(perfdata::Record record);
  void note_address(uint64_t address);
  void note_task(perfdata::Record record);
  void note_map(const perfdata::MapRecord& map, uint64_t time);
  std::shared_ptr<Candidate> candidate_for(const perfdata::MapRecord& map);
  void hold_file(Candidate& candidate, const perfdata::MapRecord& map);
  void hold_jit_folder(Candidate& candidate, int32_t pid);

  void tidy();
  void mark_sampled();
  void apply_forks();
  static void drop_useless_ranges(Process& process);
  void forget_exited_processes();
  void evict_unmapped();

  void store(Candidate& candidate);
  void store_object(Candidate& candidate);
  void store_jit_file(const std::string& path, int fd);
  void store_kallsyms(const Candidate& kernel);
  symbols::BuildIdCache* cache();
  void note_outcome(Status outcome);

  perfdata::EventTable events_;
  CollectorOptions options_;
  uint64_t started_;
  bool stacks_are_copied_ = false;
  size_t descriptors_left_ = 0;

  std::array<uint64_t, 1024> recent_pages_{};  // spares most lookups in pages_
  absl::flat_hash_set<uint64_t> pages_;        // since the last tidying
  std::vector<uint64_t> earlier_pages_;        // between the last two
  std::map<Identity, std::shared_ptr<Candidate>> candidates_;
  absl::flat_hash_map<int32_t, Process> processes_;  // the kernel is -1
  std::vector<Fork> forks_;
  size_t notes_ = 0;  // since the last tidying, like the next
  size_t rounds_ = 0;

  std::optional<Result<symbols::BuildIdCache>> cache_;
  std::map<std::pair<std::string, std::string>, uint16_t> stored_;  // the CPU mode, by path and build id
  Status first_failure_;
};

}  // namespace sonde::record
