// Decodes records in place. They are in this machine's byte order, but not always aligned.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "sonde/base/bytes.h"
#include "sonde/perfdata/metadata.h"

namespace sonde::perfdata {

// A record whose `size()` bytes are known to be there.
struct Record {
  const char* data;

  uint32_t type() const { return load<uint32_t>(data); }
  uint16_t misc() const { return load<uint16_t>(data + 4); }
  uint16_t size() const { return load<uint16_t>(data + 6); }
  std::string_view bytes() const { return {data, size()}; }
  std::string_view body() const { return bytes().substr(sizeof(perf_event_header)); }
};

// Whole records, end to end. `owner` keeps them in memory; it is null for records in a mapped file.
struct Chunk {
  std::string_view records;
  std::shared_ptr<const void> owner;
};

template <typename Visit>
void for_each_record(std::string_view records, const Visit& visit) {
  for (Record record{records.data()}; record.data < records.data() + records.size(); record.data += record.size())
    visit(record);
}

// A run of 64-bit values.
struct Words {
  std::string_view bytes;

  size_t size() const { return bytes.size() / 8; }
  bool empty() const { return bytes.empty(); }
  uint64_t operator[](size_t index) const { return load<uint64_t>(bytes.data() + index * 8); }
};

// Fields that the event does not record keep these values; `period` is then the event's fixed period.
struct Sample {
  uint16_t misc = 0;
  int32_t pid = -1, tid = -1, cpu = -1;
  uint64_t ip = 0, time = 0, address = 0, id = 0, period = 1;
  Words read;
  Words callchain;
  std::string_view raw;
  Words branches;  // from, to and flags of each
  uint64_t registers_abi = PERF_SAMPLE_REGS_ABI_NONE;
  Words registers;         // user registers, one per bit of attr.sample_regs_user
  std::string_view stack;  // the part of the user stack's copy that is valid
  uint64_t weight = 0, data_source = 0, transaction = 0, physical_address = 0, cgroup = 0;

  // For rewriting: the encoded call chain, and the encoded registers and stack. Empty but in place where absent.
  std::string_view callchain_field, user_state_fields;

  uint16_t cpu_mode() const { return misc & PERF_RECORD_MISC_CPUMODE_MASK; }
};

struct CounterValue {
  uint64_t id, value;
};

// Where one event's fields are.
class SampleLayout {
 public:
  explicit SampleLayout(const perf_event_attr& attr);

  // False where the record is shorter than its fields claim.
  bool decode(Record record, Sample& sample) const;
  // The pid, tid, time, id and cpu that end every other record, where the event has sample_id_all.
  void decode_trailer(Record record, Sample& sample) const;
  size_t trailer_size() const { return trailer_size_; }
  // The counters in `sample.read`. Empty where they have no ids.
  std::vector<CounterValue> counters(const Sample& sample) const;

  // 0 where the record has none.
  uint64_t time_of(Record record) const {
    if (record.type() == PERF_RECORD_SAMPLE)
      return time_ && time_ + 8 <= record.size() ? load<uint64_t>(record.data + time_) : 0;
    const bool present = time_from_end_ && sizeof(perf_event_header) + time_from_end_ <= record.size();
    return present ? load<uint64_t>(record.data + record.size() - time_from_end_) : 0;
  }
  std::optional<uint64_t> id_of(Record record) const;
  bool every_record_has_time() const { return time_from_end_ != 0; }
  const perf_event_attr& attr() const { return attr_; }

 private:
  bool decode_variable_fields(ByteReader reader, Sample& sample) const;

  perf_event_attr attr_;
  // Offsets from the start of a sample; 0 where absent.
  uint16_t ip_ = 0, tid_ = 0, time_ = 0, address_ = 0, id_ = 0, cpu_ = 0, period_ = 0, fixed_size_ = 0;
  // Offsets back from the end of another record; 0 where absent.
  uint16_t tid_from_end_ = 0, time_from_end_ = 0, id_from_end_ = 0, cpu_from_end_ = 0, trailer_size_ = 0;
};

// Finds each record's event.
class EventTable {
 public:
  static constexpr uint32_t kNoEvent = UINT32_MAX;

  EventTable() = default;
  explicit EventTable(const std::vector<Event>& events) { update(events); }
  // Takes in the events and ids that have been appended since the last call.
  void update(const std::vector<Event>& events);

  size_t size() const { return layouts_.size(); }
  const SampleLayout& layout(uint32_t event) const { return layouts_[event]; }
  uint32_t event_with_id(uint64_t id) const;
  // kNoEvent for a sample with an unknown id, and where there are no events.
  uint32_t event_of(Record record) const { return layouts_.size() == 1 ? 0 : search(record); }

 private:
  uint32_t search(Record record) const;

  std::vector<SampleLayout> layouts_;
  std::vector<size_t> ids_taken_;
  absl::flat_hash_map<uint64_t, uint32_t> event_by_id_;
};

// MMAP or MMAP2.
struct MapRecord {
  int32_t pid = 0, tid = 0;
  uint64_t start = 0, length = 0, file_offset = 0;
  uint64_t inode = 0;  // 0 where unknown
  std::string_view build_id;
  std::string_view path;
  bool executable = true;
  bool kernel = false;
};
std::optional<MapRecord> decode_map(Record record);

struct CommRecord {
  int32_t pid, tid;
  std::string_view name;
};
std::optional<CommRecord> decode_comm(Record record);

// FORK or EXIT.
struct TaskRecord {
  int32_t pid, parent_pid, tid, parent_tid;
};
std::optional<TaskRecord> decode_task(Record record);

// How many records or samples a LOST or LOST_SAMPLES record stands for.
uint64_t lost_count(Record record);

}  // namespace sonde::perfdata
