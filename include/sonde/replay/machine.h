// The recorded machine at the moment being replayed: its threads, their names, and what is mapped where.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "sonde/perfdata/records.h"
#include "sonde/replay/address_space.h"
#include "sonde/symbols/object_store.h"

namespace sonde::replay {

using CommId = uint32_t;

struct Thread {
  int32_t pid, tid;
  CommId comm;
  bool named = false;
  bool exited = false;
  std::shared_ptr<AddressSpace> space;
  bool was_absent = false;  // from the system, when that was last asked
};

class Machine {
 public:
  Machine(const perfdata::Metadata& metadata, symbols::SearchOptions options);

  // Whether records of this type change anything here.
  static bool follows(uint32_t type);
  // False where the record is malformed.
  bool apply(perfdata::Record record);
  // A thread that was never announced is named ":TID", as in perf. Valid until the next call to this or apply().
  Thread& thread(int32_t pid, int32_t tid);

  const AddressSpace& kernel() const { return kernel_; }
  // The text stays where it is until forget_unused().
  const std::string& comm(CommId id) const { return comms_.at(id); }
  symbols::ObjectStore& objects() { return objects_; }
  const symbols::ObjectStore& objects() const { return objects_; }
  // For those that watch this system without end, to call now and then: lets go of the threads that have gone, of the
  // names that no thread has any more, whose ids are not used again, and of the objects that nothing maps or holds.
  void forget_unused();
  // It calls these two, each at its own pace. Where threads have piled up, the first asks the system which of them have
  // gone without an EXIT record. The second lets go of those that had exited by its last call.
  void find_lost_exits();
  void forget_earlier_exits();

 private:
  void map(const perfdata::MapRecord& record);
  void map_into(AddressSpace& space, const MappedRange& range);
  void map_kernel(const MappedRange& range);
  void fork(const perfdata::TaskRecord& task, bool synthesised);
  void exit(int32_t tid);
  bool apply_kernel_symbol(perfdata::Record record);
  void forget_oldest_exited();
  CommId intern_comm(std::string_view name);

  symbols::ObjectStore objects_;
  std::vector<MappedRange> modules_;
  AddressSpace kernel_;
  uint32_t last_generation_ = AddressSpace::kEmptyGeneration;
  absl::flat_hash_map<int32_t, Thread> threads_;
  std::deque<int32_t> exited_;
  uint64_t searched_at_ = 0, swept_at_ = 0;
  size_t old_exits_ = 0;       // how many at the front of `exited_` were there at the last sweep
  size_t threads_in_use_ = 0;  // when the system was last asked
  absl::node_hash_map<CommId, std::string> comms_;
  CommId next_comm_ = 0;
  size_t comms_in_use_ = 0;  // when last counted
  absl::flat_hash_map<std::string_view, CommId> comm_ids_;
};

}  // namespace sonde::replay
