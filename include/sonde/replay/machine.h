// The recorded machine at the moment being replayed: its threads, their names, and what is mapped where.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "sonde/perfdata/records.h"
#include "sonde/symbols/object_store.h"

namespace sonde::replay {

struct MappedRange {
  uint64_t start, end;
  uint64_t offset;  // in the object, of `start`
  symbols::Object* object;
};

class AddressSpace {
 public:
  // Cuts away whatever the new range overlaps.
  void map(const MappedRange& range, uint32_t generation);
  const MappedRange* find(uint64_t address) const;
  // Names these exact contents, so that caches need no flushing: copies share it, and every change replaces it.
  uint32_t generation() const { return generation_; }

 private:
  std::shared_ptr<std::vector<MappedRange>> ranges_;  // sorted; shared with forks until one of them changes
  uint32_t generation_ = 1;
};

using CommId = uint32_t;

struct Thread {
  int32_t pid, tid;
  CommId comm;
  bool named = false;
  bool exited = false;
  std::shared_ptr<AddressSpace> space;
};

class Machine {
 public:
  Machine(const perfdata::Metadata& metadata, symbols::SearchOptions options);

  // Follows MMAP, MMAP2, COMM, FORK, EXIT and KSYMBOL. False where the record is malformed.
  bool apply(perfdata::Record record);
  // A thread that was never announced is named ":TID", as in perf. Valid until the next call to this or apply().
  Thread& thread(int32_t pid, int32_t tid);

  const AddressSpace& kernel() const { return kernel_; }
  const std::string& comm(CommId id) const { return comms_[id]; }
  symbols::ObjectStore& objects() { return objects_; }

 private:
  void map(const perfdata::MapRecord& record);
  void map_kernel(const MappedRange& range);
  void fork(const perfdata::TaskRecord& task, bool synthesised);
  void exit(const perfdata::TaskRecord& task);
  bool apply_kernel_symbol(perfdata::Record record);
  void forget_oldest_exited();
  CommId intern_comm(std::string_view name);

  symbols::ObjectStore objects_;
  std::vector<MappedRange> modules_;
  AddressSpace kernel_;
  uint32_t last_generation_ = 1;
  absl::flat_hash_map<int32_t, Thread> threads_;
  std::deque<int32_t> exited_;
  std::deque<std::string> comms_;
  absl::flat_hash_map<std::string_view, CommId> comm_ids_;
};

}  // namespace sonde::replay
